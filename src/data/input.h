/* Taking callers' arrays. Each is checked before it is stored, so that a refusal loses nothing. */
#ifndef NBC_DATA_INPUT_H
#define NBC_DATA_INPUT_H

#include "data/sets.h"
#include "runtime/context.h"

nbc_status nbc_check_count(nbc_context *context, const char *what, int64_t count);

/* Checks a caller's array. One on a CUDA device starts that device, and waits for the caller's
 * stream. */
nbc_status nbc_view_array(nbc_context *context, nbc_array array, const char *name, int64_t rows,
                          int64_t columns, nbc_view *view);

/* The same for an array that is to be written. */
nbc_status nbc_view_output(nbc_context *context, nbc_array array, const char *name, int64_t rows,
                           int64_t columns, nbc_view *view);

/* The view has one column, or three. */
nbc_status nbc_survey_view(nbc_context *context, nbc_view view, int64_t rows, nbc_role role,
                           nbc_survey *survey);

/* After the library has changed a column itself: gives it a new version and survey. */
nbc_status nbc_review_column(nbc_context *context, nbc_set *set, int column);

/* Checks and copies a whole set. It goes to the device if any of its arrays is there. */
nbc_status nbc_take_set(nbc_context *context, nbc_set *set, int64_t count,
                        const nbc_array arrays[NBC_MAX_COLUMNS]);

/* Replaces one column of a set that has rows. */
nbc_status nbc_take_column(nbc_context *context, nbc_set *set, int column, nbc_array array);

#endif
