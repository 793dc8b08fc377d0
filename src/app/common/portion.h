/* A rank's portion of a problem, on its way from rank 0's input into the library. */
#ifndef APP_PORTION_H
#define APP_PORTION_H

#include "app/common/solver.h"

struct portion {
    /* Set by the caller. */
    bool ring; /* every rank brings 1/P of the sources; otherwise rank 0 brings all */
    bool keep; /* hold the arrays for portion_give_again; otherwise only the library does */

    /* The shares of all ranks, as in shares.h. */
    int64_t *source_start, *field_start, *system_start, *segment_start, *circle_start;

    int64_t *system_size;
    void *position, *strength, *core_size, *field;
    void *filaments[FILAMENT_ROLES];
};

/* Divides the problem, evenly or by each rank's rate, and checks that it fits in memory along with
 * results of so many bytes a field point. Collective. */
bool portion_plan(struct portion *portion, struct job *job, const struct problem *problem,
                  const double *rate, int64_t result_bytes);

/* Brings this rank's sources, of every kind, and systems into the arrays above. Collective. */
bool portion_deal_sources(struct portion *portion, struct job *job, const struct problem *problem);
void portion_release_sources(struct portion *portion);

/* Gives the solver this rank's sources, or its field points. Collective. */
bool portion_load_sources(struct portion *portion, struct job *job, const struct problem *problem,
                          nbc_solver *solver);
bool portion_load_field(struct portion *portion, struct job *job, const struct problem *problem,
                        nbc_solver *solver);

/* Gives the solver the filaments of the group that problem_select_group chose. Collective. */
bool portion_load_group(struct portion *portion, struct job *job, const struct problem *problem,
                        nbc_solver *solver);

/* Gives the solver its sources and field points anew, from the arrays that were kept.
 * Collective. */
bool portion_give_again(const struct portion *portion, struct job *job,
                        const struct problem *problem, nbc_solver *solver);

void portion_free(struct portion *portion);

#endif
