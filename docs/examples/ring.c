/* The speed at which a vortex ring moves itself, against thin-ring theory.
 *
 *   cc ring.c $(pkg-config --cflags --libs nbody_curl) -lm -o ring
 */
#include <math.h>
#include <nbody_curl.h>
#include <stdio.h>

enum { COUNT = 256 };

int main(void) {
    const double pi = acos(-1), core = 0.05, piece = 2 * pi / COUNT;
    double position[COUNT][3], strength[COUNT][3], velocity[COUNT][3];
    for (int i = 0; i < COUNT; i++) { /* unit radius and unit circulation */
        position[i][0] = cos(i * piece);
        position[i][1] = sin(i * piece);
        strength[i][0] = -piece * position[i][1];
        strength[i][1] = piece * position[i][0];
        position[i][2] = strength[i][2] = 0;
    }

    nbc_solver *solver;
    if (nbc_create(&solver)) return 1;
    int failed = nbc_set_option(solver, "kernel", "rosenhead") ||
                 nbc_set_number(solver, "core_size", core) ||
                 nbc_set_sources(solver, COUNT, nbc_doubles(*position), nbc_doubles(*strength),
                                 nbc_none()) ||
                 nbc_evaluate(solver, nbc_doubles(*velocity), nbc_none(), nbc_none());
    if (failed)
        fprintf(stderr, "%s\n", nbc_message(solver));
    else
        printf("speed  %.12f\ntheory %.12f\n", velocity[0][2], (log(8 / core) - 1) / (4 * pi));
    nbc_destroy(solver);
    return failed;
}
