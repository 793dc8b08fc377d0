/* The field on the axis of a current loop, of which each rank holds one arc.
 *
 *   mpicc loop_mpi.c $(pkg-config --cflags --libs nbody_curl_mpi) -lm -o loop_mpi
 *   mpirun -np 3 ./loop_mpi
 */
#include <math.h>
#include <nbody_curl_mpi.h>
#include <stdio.h>

enum { SHARE = 100 };

static void check(nbc_solver *solver, nbc_status status) {
    if (status == NBC_OK) return;
    fprintf(stderr, "%s\n", nbc_message(solver));
    MPI_Abort(MPI_COMM_WORLD, (int)status);
}

int main(int argc, char **argv) {
    int rank, ranks; /* MPI's default error handler ends the job, so its calls need no checks */
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    const double pi = acos(-1), current = 1000, piece = 2 * pi / SHARE / ranks;
    double position[SHARE][3], strength[SHARE][3];
    for (int i = 0; i < SHARE; i++) { /* a radius of 1 m; strengths in A m */
        position[i][0] = cos((rank * SHARE + i) * piece);
        position[i][1] = sin((rank * SHARE + i) * piece);
        strength[i][0] = -current * piece * position[i][1];
        strength[i][1] = current * piece * position[i][0];
        position[i][2] = strength[i][2] = 0;
    }
    const double point[3] = {0, 0, rank}; /* each rank has its own field points */
    double field[3];

    nbc_solver *solver;
    if (nbc_create(&solver)) MPI_Abort(MPI_COMM_WORLD, 1);
    check(solver, nbc_mpi_set_communicator(solver, MPI_COMM_WORLD));
    check(solver, nbc_set_option(solver, "magnetic", "true"));
    check(solver, nbc_set_sources(solver, SHARE, nbc_doubles(*position), nbc_doubles(*strength),
                                  nbc_none()));
    check(solver, nbc_set_field(solver, 1, nbc_doubles(point)));
    check(solver, nbc_evaluate(solver, nbc_doubles(field), nbc_none(), nbc_none()));
    printf("z = %g m: Bz = %.12e T\n", point[2], field[2]);

    nbc_destroy(solver);
    return MPI_Finalize();
}
