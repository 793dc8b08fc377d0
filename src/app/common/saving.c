#include "app/common/saving.h"

#include "io/atomic_file.h"

#include <math.h>
#include <signal.h>

/* ---- Signals while a file is unfinished ---- */

static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
enum { ENDINGS = sizeof endings / sizeof *endings };
static struct sigaction earlier[ENDINGS];

void restore_signals(void) {
    for (int i = 0; i < ENDINGS; i++)
        (void)sigaction(endings[i], &earlier[i], NULL);
}

static void abandon_and_end(int number) {
    atomic_file_abandon();
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

/* The handlers are installed for each file, as OpenCL's compilers replace them when they start. */
void guard_signals(const struct job *job) {
    const struct sigaction action = {.sa_handler = abandon_and_end};
    for (int i = 0; i < ENDINGS; i++)
        if (sigaction(endings[i], NULL, &earlier[i]) == 0 && earlier[i].sa_handler != SIG_IGN &&
            !(endings[i] == SIGTERM && job->survives_sigterm))
            (void)sigaction(endings[i], &action, NULL);
    /* A limit on file size then fails the write, instead of killing the rank. */
    (void)signal(SIGXFSZ, SIG_IGN);
}

/* ---- Saving ---- */

static bool is_writer(const struct saving *saving) {
    return saving->output && saving->job->error.code == EXIT_DONE;
}

void saving_begin(struct saving *saving, struct job *job, const char *path) {
    *saving = (struct saving){job, NULL};
    if (job->rank > 0) return;
    double since = clock_now();
    guard_signals(job);
    saving->output = output_create(path, &job->error);
    job_charge(job, PHASE_WRITE, &since);
}

struct destination {
    struct output *output;
    enum role role;
};

static bool write_piece(void *context, int64_t first, int64_t count, const void *rows,
                        struct error *error) {
    const struct destination *to = context;
    return output_write(to->output, to->role, first, count, rows, error);
}

void save_copy(struct saving *saving, enum role role, struct rows from) {
    if (!is_writer(saving)) return;
    struct job *job = saving->job;
    struct destination to = {saving->output, role};
    double since = clock_now();
    if (output_declare(to.output, role, from.input->arrays[from.role].rows, from.type, &job->error))
        (void)stream_read(job, from, (struct consumer){write_piece, &to});
    job_charge(job, PHASE_WRITE, &since);
}

void save_shares(struct saving *saving, enum role role, enum real_type type, const void *mine,
                 const int64_t *start) {
    struct job *job = saving->job;
    struct destination to = {saving->output, role};
    if (is_writer(saving))
        (void)output_declare(to.output, role, start[job->ranks], type, &job->error);
    (void)stream_collect(job, mine, row_bytes(role, type), start,
                         (struct consumer){write_piece, &to}, PHASE_GATHER, PHASE_WRITE);
}

void save_rows(struct saving *saving, enum role role, enum real_type type, const void *rows,
               int64_t count) {
    struct error *error = &saving->job->error;
    double since = clock_now();
    if (is_writer(saving) && output_declare(saving->output, role, count, type, error))
        (void)output_write(saving->output, role, 0, count, rows, error);
    job_charge(saving->job, PHASE_WRITE, &since);
}

static bool count_up(struct input *input, enum role role, int64_t first, int64_t count,
                     enum real_type type, void *rows, struct error *error) {
    (void)input;
    (void)role;
    (void)error;
    for (int64_t i = 0; i < count; i++)
        set_real(rows, type, i, (double)(first + i));
    return true;
}

void save_index(struct saving *saving, int64_t points) {
    struct input index = {.name = "the index", .read = count_up};
    index.arrays[ROLE_INDEX] = (struct input_array){"the index", points, REAL64};
    save_copy(saving, ROLE_INDEX, (struct rows){&index, ROLE_INDEX, REAL64});
}

void save_text(struct saving *saving, const char *owner, const char *name, const char *value) {
    if (is_writer(saving))
        (void)output_text(saving->output, owner, name, value, &saving->job->error);
}

void save_number(struct saving *saving, const char *owner, const char *name, double value) {
    if (is_writer(saving))
        (void)output_number(saving->output, owner, name, value, &saving->job->error);
}

void save_integer(struct saving *saving, const char *owner, const char *name, int64_t value) {
    if (is_writer(saving))
        (void)output_integer(saving->output, owner, name, value, &saving->job->error);
}

void save_kernel(struct saving *saving, const char *owner, const struct physics *physics) {
    save_text(saving, owner, "kernel", physics->kernel);
    if (!isnan(physics->core_size)) save_number(saving, owner, "core_size", physics->core_size);
}

bool saving_end(struct saving *saving) {
    struct job *job = saving->job;
    if (job->rank == 0) {
        double since = clock_now();
        (void)output_close(saving->output, &job->error);
        restore_signals();
        job_charge(job, PHASE_WRITE, &since);
    }
    return job_agree(job);
}
