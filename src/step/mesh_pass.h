/* One pass of remeshing: records are spread to the nodes of a sparse mesh, which also diffuses
 * them, and the divergence is damped there. Each rank does so for its own records, and the parts of
 * a node are then added up. Both steps are linear, so no rank needs another's nodes. */
#ifndef NBC_STEP_MESH_PASS_H
#define NBC_STEP_MESH_PASS_H

#include "step/records.h"

typedef struct {
    nbc_mesh mesh;
    double variance; /* that the records which are nodes gain */
    bool is_closing; /* it has only nodes, and no variance */
    double filter;   /* the part that a closing pass takes from the shortest wave along an axis */
    double cutoff;   /* nodes under this part of the largest are dropped */
    double memory;   /* that this rank may take */
    double dropped;  /* so far, as a part of the sum of |W| */
} nbc_mesh_pass;

/* Collective, and given this rank's status so far. The records are on the mesh, and are replaced by
 * its nodes, in Morton order over all ranks. */
nbc_status nbc_run_mesh_pass(nbc_bench *bench, nbc_status status, nbc_mesh_pass *pass,
                             nbc_records *records);

/* Collective: fails if any rank needs more than it may take. */
nbc_status nbc_refuse_to_outgrow(nbc_simulation *sim, nbc_status status, double bytes,
                                 double memory);

#endif
