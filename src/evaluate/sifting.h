/* Passing one rank's rows through a sieve (kernels/set_jobs.h), and parting them. */
#ifndef NBC_EVALUATE_SIFTING_H
#define NBC_EVALUATE_SIFTING_H

#include "evaluate/subset.h"
#include "kernels/set_jobs.h"

/* Only segments have ends, and not all have radii. Those of particles are their cores. */
typedef struct {
    int64_t count;
    nbc_view positions, ends, radii;
    bool is_inverted; /* those that pass are then the ones set apart */
} nbc_sifted_rows;

nbc_sifted_rows nbc_rows_to_sift(const nbc_set *set);

/* It sets apart nothing but a position that is NaN. */
extern const nbc_sieve nbc_open_sieve;

typedef struct {
    nbc_sifted_rows rows;
    nbc_sift_job job;
    int64_t apart, pieces; /* rows; and what the others make, at one piece or more each */
    struct {
        nbc_buffer of_runs[2], of_blocks[2]; /* on the rows' device, and on the host */
        nbc_buffer apart;
    } buffers;
} nbc_sifting;

enum { NBC_BY_LENGTH, NBC_BY_RADIUS };

/* How many sources each grade has, by either measure. */
nbc_status nbc_count_grades(nbc_context *context, nbc_sifting *sifting, const nbc_set *set,
                            nbc_sieve sieve, int64_t in_grade[2][NBC_GRADES]);

/* Gives each row a float on its device: the number of the sieve that it passes, or else `count`.
 * There must be a sieve, and no row may pass two. */
nbc_status nbc_label_rows(nbc_sifted_rows rows, const nbc_sieve *sieves, int count,
                          nbc_buffer *labels);

/* The first fills in `apart` and `pieces`. The second then lists the former on their device. */
nbc_status nbc_count_apart(nbc_context *context, nbc_sifting *sifting, nbc_sifted_rows rows,
                           nbc_sieve sieve);
nbc_status nbc_list_apart(nbc_context *context, nbc_sifting *sifting, nbc_buffer *list);

/* Does both, and brings the list to the picker. */
nbc_status nbc_sift(nbc_context *context, nbc_sifting *sifting, nbc_sifted_rows rows,
                    nbc_sieve sieve, nbc_picker *picker);

/* The calls below follow nbc_sift, for the set that its rows are of. */

/* Makes a set of the pieces. A field point's coordinates have the relative error `rounding`. */
nbc_status nbc_cut_segments(nbc_context *context, nbc_sifting *sifting, const nbc_set *segments,
                            const nbc_plan *tree, nbc_set *pieces);

/* Makes a copy of particles or points in which all keep their rows. Those that were listed move to
 * `place`, and lose their strength. */
nbc_status nbc_keep_in_place(nbc_context *context, const nbc_sifting *sifting, nbc_picker *picker,
                             const nbc_set *set, const double place[3], nbc_set *kept);

#endif
