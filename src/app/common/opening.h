/* Opens the files that the options name, as --dataset and --currents direct. On rank 0 alone. */
#ifndef APP_OPENING_H
#define APP_OPENING_H

#include "app/common/job.h"
#include "io/input.h"

/* INPUT for FOR_SOLVE and FOR_ADVANCE; else the file of --field or --reference. */
struct input *open_named(struct job *job, const struct options *options, enum purpose purpose);

#endif
