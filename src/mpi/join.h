/* How the MPI library hands its communicator to a solver. These are exported for that library
 * alone, and are not part of the API. */
#ifndef NBC_MPI_JOIN_H
#define NBC_MPI_JOIN_H

#include "runtime/comm.h"

NBC_API nbc_error *nbc_private_error(nbc_solver *solver);
NBC_API nbc_status nbc_private_make_room(nbc_solver *solver, int ranks);
NBC_API void nbc_private_join(nbc_solver *solver, const nbc_comm *comm);

#endif
