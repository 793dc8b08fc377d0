/* All that a device's loop needs of the physics. */
#ifndef NBC_PHYSICS_INTERACTION_H
#define NBC_PHYSICS_INTERACTION_H

#include "physics/particle.h"

PHYSICS void add_source(int law, int mode, vec3 point, source from, real *sum) {
    add_particle(law, mode, point, from, sum);
}

/* Moves a tile's partial sum into the total, and leaves what rounding lost as the start of the next
 * tile's: Kahan's compensation, without a register of its own. */
PHYSICS void carry_over(real *total, real *partial) {
    const real sum = *total + *partial;
    *partial -= sum - *total;
    *total = sum;
}

#endif
