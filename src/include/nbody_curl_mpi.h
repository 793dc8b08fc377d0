/* MPI support for nbody_curl. */
#ifndef NBODY_CURL_MPI_H
#define NBODY_CURL_MPI_H

#include <mpi.h>
#include <nbody_curl.h>

#ifdef __cplusplus
extern "C" {
#endif

/** ---- MPI ----
 *
 * These calls are in nbody_curl_mpi.h, and in the library of `pkg-config nbody_curl_mpi`.
 *
 * Each rank brings its own share of the sources, which may be empty, and its own field points; an
 * evaluation sums the sources of all ranks, taken in rank order. Ranks may use different back ends,
 * but options that change the physics must agree, or all ranks are refused.
 *
 * Core sizes for each source are given by all ranks that have sources, or by none.
 *
 * A collective call returns the same status and message on every rank. Where only some ranks
 * failed, the message names the first of them and its host. Setting options and data is not
 * collective, so a rank on which that failed must tell the others before they evaluate.
 *
 * The library calls MPI only from the calling thread: MPI_THREAD_FUNNELED is enough.
 */

/** Joins the solver to the other ranks' solvers, once. The communicator is duplicated, so the
 * caller may free it. Destroy the solver before MPI_Finalize. Collective. */
NBC_API nbc_status nbc_mpi_set_communicator(nbc_solver *solver, MPI_Comm communicator);

/** Does the same with a communicator's Fortran handle, which mpi4py's `comm.py2f()` also gives. */
NBC_API nbc_status nbc_mpi_set_fortran_communicator(nbc_solver *solver, int communicator);

#ifdef __cplusplus
}
#endif

#endif
