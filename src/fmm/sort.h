/* Morton order: by the back end's own sort where it has one, else by item kernels. */
#ifndef NBC_FMM_SORT_H
#define NBC_FMM_SORT_H

#include "fmm/model.h"

#include <math.h>

/* Scratch space. The tree's passes count into `counters` too. */
typedef struct {
    nbc_buffer spare_keys, spare_rows, counters, chunk_totals;
} nbc_sorter;

/* `keys` are in order, and `rows` says which row of `packed` each belongs to. */
typedef struct {
    nbc_buffer packed, keys, rows, sorted;
} nbc_sorted_set;

/* Makes room for so many counters. */
nbc_status nbc_reserve_counters(const nbc_attempt *attempt, nbc_sorter *sorter, int64_t count);

/* Replaces the counters by their exclusive scan. `total` may be NULL. */
nbc_status nbc_scan_counters(const nbc_attempt *attempt, nbc_sorter *sorter, int64_t count,
                             int64_t *total);

/* What a sort takes besides the keys and row numbers; a back end's own takes less. */
size_t nbc_sort_bytes(const nbc_attempt *attempt, int64_t count);

/* Gives a packed set, with rows of `width` numbers, its keys and row numbers. */
nbc_status nbc_sort(const nbc_attempt *attempt, nbc_sorter *sorter, nbc_grid root,
                    nbc_sorted_set *set, int64_t count, int64_t width);

/* Fills `sorted` with a part of the order that `rows` gives. */
nbc_status nbc_permute(const nbc_attempt *attempt, nbc_sorted_set *set, const nbc_buffer *rows,
                       nbc_range part, int64_t width);

static inline nbc_grid nbc_grid_at(nbc_grid root, int level) {
    root.width = ldexp(root.width, -level);
    return root;
}

#endif
