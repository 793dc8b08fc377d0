/* Adding rows to the columns of a set of particles, and taking rows out. A wake does both in every
 * step, so neither packs the state into records, or allocates once the buffers have grown. */
#ifndef NBC_STEP_COLUMNS_H
#define NBC_STEP_COLUMNS_H

#include "step/state.h"

/* Writes the particles of `from` behind those of `to`, on the state's device and in double
 * precision. `to` keeps its count, and has them once it is given the summary `longer`. */
nbc_status nbc_append_particles(nbc_simulation *sim, nbc_set *to, const nbc_set *from,
                                nbc_set_summary *longer);

/* Both are collective. If any rank lacks the room, none changes its state. The first gives the
 * particles consecutive ids. The second takes rows in any order, and more than once. */
nbc_status nbc_lengthen_state(nbc_simulation *sim, const nbc_set *added, double first_id,
                              bool is_static);
nbc_status nbc_shorten_state(nbc_simulation *sim, int64_t count, const int64_t *rows);

#endif
