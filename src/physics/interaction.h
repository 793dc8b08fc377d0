/* All that a device's loop needs of the physics. */
#ifndef NBC_PHYSICS_INTERACTION_H
#define NBC_PHYSICS_INTERACTION_H

#include "physics/circle.h"
#include "physics/particle.h"
#include "physics/segment.h"

DEVICE_FUNCTION void add_source(int law, int mode, field_point point, source from, real *sum) {
    if (law == NBC_SEGMENT) {
        add_segment(mode, point, from, sum);
    } else if (law == NBC_CIRCLE) {
        add_circle(mode, point, from, sum);
    } else {
        add_particle(law, mode, point, from, sum);
    }
}

/* Moves a tile's partial sum into the total, and leaves what rounding lost as the start of the next
 * tile's: Kahan's compensation, without a register of its own. */
DEVICE_FUNCTION void carry_over(real *total, real *partial) {
    const real sum = *total + *partial;
    *partial -= sum - *total;
    *total = sum;
}

#endif
