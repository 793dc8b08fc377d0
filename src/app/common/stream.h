/* Moves arrays between rank 0's files and the ranks' shares, a piece at a time: rank 0 never holds
 * more than its own share and one piece, and no count comes near MPI's limit of 2^31. */
#ifndef APP_STREAM_H
#define APP_STREAM_H

#include "app/common/job.h"
#include "io/input.h"

/* One array of an input. The input is rank 0's alone. */
struct rows {
    struct input *input;
    enum role role;
    enum real_type type;
};

/* Takes the pieces of an array in order, on rank 0. */
struct consumer {
    bool (*take)(void *context, int64_t first, int64_t count, const void *rows,
                 struct error *error);
    void *context;
};

/* Hands a whole array to a consumer. On rank 0 alone. */
bool stream_read(struct job *job, struct rows from, struct consumer to);

/* Gives each rank its rows, as `start` shares them, in new memory. Collective. */
bool stream_deal(struct job *job, struct rows from, const int64_t *start, void **mine);

/* Hands the rows of all ranks to a consumer, charging the time of messages to `moving` and the
 * consumer's to `taking`. Collective. */
bool stream_collect(struct job *job, const void *mine, int64_t bytes_in_row, const int64_t *start,
                    struct consumer to, enum phase moving, enum phase taking);

#endif
