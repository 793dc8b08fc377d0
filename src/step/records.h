/* Vortex particles as packed records, in which form they are chosen, joined and sent. The layout is
 * that of kernels/remesh_jobs.h. */
#ifndef NBC_STEP_RECORDS_H
#define NBC_STEP_RECORDS_H

#include "parallel/owners.h"
#include "step/state.h"

typedef struct {
    nbc_buffer buffer;
    int64_t count;
} nbc_records;

/* Scratch space. While it is open, the context's device is the state's. It may not move. */
typedef struct {
    nbc_simulation *sim;
    nbc_device *device_of_sums;
    nbc_plan plan; /* only to pick the kernels of double precision */
    nbc_attempt attempt;
    nbc_sorter sorter;
    nbc_journey journey;
    nbc_cuts cuts;
    nbc_exchanger exchanger;
    nbc_buffer keys, spare;
} nbc_bench;

void nbc_open_bench(nbc_bench *bench, nbc_simulation *sim);
void nbc_close_bench(nbc_bench *bench);

/* So many numbers of each record, from `column` on. */
nbc_view nbc_view_records(const nbc_records *records, int64_t column, int64_t columns);

/* Makes room for more records, and keeps those that are there. */
nbc_status nbc_extend_records(nbc_device *device, nbc_records *records, int64_t more);

/* Each appends to `to`: the state; and the records whose number in a column is from `lowest` to
 * `highest`. */
nbc_status nbc_pack_state(nbc_simulation *sim, nbc_records *to);
nbc_status nbc_choose_records(nbc_bench *bench, const nbc_records *from, int64_t column,
                              double lowest, double highest, nbc_records *to);

/* Gives consecutive ids to the records from `first` on. */
nbc_status nbc_mark_records(const nbc_records *records, int64_t first, double first_id,
                            bool is_static);

/* Collective, and given this rank's status so far: the records become the state. If any rank lacks
 * the room, none changes it. */
nbc_status nbc_unpack_state(nbc_simulation *sim, nbc_status status, const nbc_records *from);

/* Leaves in the bench the keys of the records' places in the root. */
nbc_status nbc_key_records(nbc_bench *bench, nbc_grid root, const nbc_records *records);

/* Collective, and given this rank's status so far. Sends each record to the rank that owns its
 * place in the root, and sorts them there. Their keys are left in the bench. */
nbc_status nbc_sort_records(nbc_bench *bench, nbc_status status, nbc_grid root,
                            nbc_records *records);

/* Collective. All ranks' records are rows `first` on of a list of `all`. Appends to `to` those of
 * them that are in this rank's even share of that list. */
nbc_status nbc_deal_records(nbc_bench *bench, const nbc_records *from, int64_t first, int64_t all,
                            nbc_records *to);

#endif
