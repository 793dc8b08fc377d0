! Biot-Savart sums from Fortran: pkg-config nbody_curl_fortran. This is the module to use.
! nbody_curl_c has the C interface as it is, for callbacks, streams and device arrays.
module nbody_curl
    use nbody_curl_c, only: NBC_OK, NBC_ERROR_RUNTIME, NBC_ERROR_ARGUMENT, NBC_ERROR_TOLERANCE, &
                            NBC_CANCELLED, NBC_CURL, NBC_POTENTIAL, NBC_GRADIENT, &
                            nbc_mpi_set_fortran_communicator
    use nbody_curl_solver, only: nbc_solver
    use nbody_curl_stepper, only: nbc_stepper
    implicit none
    public
end module
