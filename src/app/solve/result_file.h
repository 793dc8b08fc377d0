/* The result of solve, as HDF5 with an XDMF file beside it, or as a text table. */
#ifndef APP_RESULT_FILE_H
#define APP_RESULT_FILE_H

#include "app/common/results.h"

struct result_file {
    const struct options *options;
    const struct problem *problem;
    const struct results *results;
    const int64_t *field_start;
    const struct method *method;
    const char *backend; /* on rank 0 */
};

/* Refuses a -o or --json that could not be written, or that would replace a protected file
 * or what the problem or `reference` (which may be NULL) draws on. On rank 0 alone. */
bool result_file_check(struct job *job, const struct options *options,
                       const struct problem *problem, const struct input *reference);

/* Collective. */
bool result_file_save(const struct result_file *file, struct job *job);

#endif
