#include "app/common/stream.h"

#include "app/common/shares.h"

#include <stdlib.h>

enum { TAG_PIECE = 1 };

/* How many of the rows from `first` up to `end` make the next piece. */
static int64_t piece_rows(const struct job *job, int64_t bytes_in_row, int64_t first, int64_t end) {
    const int64_t most = job->piece_bytes > bytes_in_row ? job->piece_bytes / bytes_in_row : 1;
    return end - first < most ? end - first : most;
}

static void *allocate_piece(struct job *job, int64_t bytes_in_row, int64_t rows) {
    return allocate(piece_rows(job, bytes_in_row, 0, rows), bytes_in_row, "a piece of an array",
                    &job->error);
}

bool stream_read(struct job *job, struct rows from, struct consumer to) {
    const int64_t bytes = row_bytes(from.role, from.type);
    const int64_t rows = from.input->arrays[from.role].rows;
    void *piece = allocate_piece(job, bytes, rows);
    bool going = piece;
    for (int64_t first = 0, count; going && first < rows; first += count) {
        count = piece_rows(job, bytes, first, rows);
        going = input_read(from.input, from.role, first, count, from.type, piece, &job->error) &&
                to.take(to.context, first, count, piece, &job->error);
    }
    free(piece);
    return going;
}

/* After a failure, an empty piece tells each waiting rank that no more will come. */
static void send_share(struct job *job, struct rows from, const int64_t *start, int rank,
                       char *buffer) {
    const int64_t bytes = row_bytes(from.role, from.type);
    double since = clock_now();
    bool going = true;
    for (int64_t first = start[rank], count; going && first < start[rank + 1]; first += count) {
        count = piece_rows(job, bytes, first, start[rank + 1]);
        char *piece = rank == 0 ? buffer + first * bytes : buffer;
        going = job->error.code == EXIT_DONE &&
                input_read(from.input, from.role, first, count, from.type, piece, &job->error);
        job_charge(job, PHASE_READ, &since);
        if (rank == 0) continue;
        MPI_Send(piece, going ? (int)(count * bytes) : 0, MPI_BYTE, rank, TAG_PIECE, job->world);
        job_charge(job, PHASE_DISTRIBUTE, &since);
    }
}

static void receive_share(struct job *job, int64_t bytes, int64_t rows, char *mine) {
    int received = 1;
    for (int64_t first = 0, count; received && first < rows; first += count) {
        count = piece_rows(job, bytes, first, rows);
        MPI_Status status;
        MPI_Recv(mine + first * bytes, (int)(count * bytes), MPI_BYTE, 0, TAG_PIECE, job->world,
                 &status);
        MPI_Get_count(&status, MPI_BYTE, &received);
    }
}

bool stream_deal(struct job *job, struct rows from, const int64_t *start, void **mine) {
    const int64_t bytes = row_bytes(from.role, from.type);
    const int64_t rows = share_size(start, job->rank);
    *mine = allocate(rows, bytes, role_path(from.role), &job->error);
    char *piece = job->rank == 0 ? allocate_piece(job, bytes, start[job->ranks] - rows) : NULL;
    if (job_agree(job)) {
        if (job->rank > 0) receive_share(job, bytes, rows, *mine);
        for (int rank = 0; job->rank == 0 && rank < job->ranks; rank++)
            send_share(job, from, start, rank, rank == 0 ? *mine : piece);
    }
    free(piece);
    return job_agree(job);
}

bool stream_collect(struct job *job, const void *mine, int64_t bytes_in_row, const int64_t *start,
                    struct consumer to, enum phase moving, enum phase taking) {
    void *buffer =
        job->rank == 0 ? allocate_piece(job, bytes_in_row, start[job->ranks] - start[1]) : NULL;
    const bool ready = job_agree(job);
    const int last = job->rank == 0 ? job->ranks - 1 : job->rank;
    double since = clock_now();
    for (int rank = job->rank; ready && rank <= last; rank++) {
        for (int64_t first = start[rank], count; first < start[rank + 1]; first += count) {
            count = piece_rows(job, bytes_in_row, first, start[rank + 1]);
            const int bytes = (int)(count * bytes_in_row);
            const void *piece = buffer;
            if (rank == job->rank)
                piece = (const char *)mine + (first - start[rank]) * bytes_in_row;
            else
                MPI_Recv(buffer, bytes, MPI_BYTE, rank, TAG_PIECE, job->world, MPI_STATUS_IGNORE);
            if (job->rank > 0) {
                /* Synchronous, or small pieces from all ranks would pile up on rank 0. */
                MPI_Ssend(piece, bytes, MPI_BYTE, 0, TAG_PIECE, job->world);
                continue;
            }
            job_charge(job, moving, &since);
            /* After a failure the rest is received and dropped, so that no sender waits. */
            if (job->error.code == EXIT_DONE)
                (void)to.take(to.context, first, count, piece, &job->error);
            job_charge(job, taking, &since);
        }
    }
    free(buffer);
    return job_agree(job);
}
