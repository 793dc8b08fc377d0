/* Remeshing puts new particles on the nodes of a mesh, before the flow has strained the old ones
 * apart. It also takes the cores back to one size, and diffuses the strengths by what viscosity has
 * added to them. */
#ifndef NBC_STEP_REMESH_H
#define NBC_STEP_REMESH_H

#include "step/simulation.h"

/* These two are the same on every rank. The first says whether steps must measure the strain. */
bool nbc_is_on_mesh(const nbc_simulation *sim);
bool nbc_remeshing_is_due(const nbc_simulation *sim);

/* The core size to return to, once there are free particles with this range of cores too. Refuses
 * those that the mesh cannot take. */
nbc_status nbc_admit_cores(const nbc_simulation *sim, double narrowest, double widest,
                           double *mesh_core);

/* Collective, before any step: finds the core size to return to, and refuses what cannot be
 * remeshed. */
nbc_status nbc_ready_mesh(nbc_simulation *sim);

/* Collective, with the particles at home, before a step of dt. Each rank ends with an even share.
 * If it fails, the state is as it was. */
nbc_status nbc_remesh(nbc_simulation *sim, double dt);

#endif
