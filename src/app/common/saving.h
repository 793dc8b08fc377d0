/* Filling an output file from rank 0's inputs and from arrays that are spread over the ranks. */
#ifndef APP_SAVING_H
#define APP_SAVING_H

#include "app/common/destinations.h"
#include "app/common/problem.h"
#include "io/output.h"

/* Between these, a signal that ends rank 0 first removes its unfinished file. */
void guard_signals(const struct job *job);
void restore_signals(void);

struct saving {
    struct job *job;
    struct output *output; /* on rank 0 */
};

/* saving_begin, save_shares and saving_end are collective. After a failure the rest do nothing, and
 * saving_end removes the file. */
void saving_begin(struct saving *saving, struct job *job, const char *path);
void save_copy(struct saving *saving, enum role role, struct rows from);
void save_shares(struct saving *saving, enum role role, enum real_type type, const void *mine,
                 const int64_t *start);
/* Rows that rank 0 holds. */
void save_rows(struct saving *saving, enum role role, enum real_type type, const void *rows,
               int64_t count);
/* ROLE_INDEX, for so many points. */
void save_index(struct saving *saving, int64_t points);
void save_text(struct saving *saving, const char *owner, const char *name, const char *value);
void save_number(struct saving *saving, const char *owner, const char *name, double value);
void save_integer(struct saving *saving, const char *owner, const char *name, int64_t value);

/* The attributes kernel and, unless each source has its own, core_size. */
void save_kernel(struct saving *saving, const char *owner, const struct physics *physics);

bool saving_end(struct saving *saving);

#endif
