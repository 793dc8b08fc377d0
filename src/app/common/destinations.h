/* Refuses, before any work is done, a file that must not or could not be written. On rank 0. */
#ifndef APP_DESTINATIONS_H
#define APP_DESTINATIONS_H

#include "app/common/options.h"
#include "io/file_kind.h"
#include "io/input.h"

/* Without --force, a file is replaced only by another of its kind. */
bool check_replaceable(const struct options *options, const char *path, enum file_kind kind,
                       struct error *error);

/* Not even --force lets -o or --json replace an input, which may be NULL. */
bool check_input_is_spared(const struct options *options, const struct input *input,
                           struct error *error);

/* Checks -o, which is to be a file of this kind and about so many bytes, and --json. */
bool check_destinations(const struct options *options, enum file_kind kind, double bytes,
                        struct error *error);

#endif
