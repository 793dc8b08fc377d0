! Rank r holds a particle of strength r + 1 at the origin, and prints the speed at (1, 0, 0).
program fortran_ranks
    use mpi_f08
    use nbody_curl
    implicit none
    type(nbc_solver) :: solver
    double precision :: v(3, 1)
    integer :: rank

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call solver%create()
    if (nbc_mpi_set_fortran_communicator(solver%handle, MPI_COMM_WORLD%MPI_VAL) /= NBC_OK) error stop
    call solver%set_option('backend', 'cpu')
    call solver%set_sources(reshape([0d0, 0d0, 0d0], [3, 1]), reshape([0d0, 0d0, rank + 1d0], [3, 1]))
    call solver%set_field(reshape([1d0, 0d0, 0d0], [3, 1]))
    call solver%evaluate(v)
    print '(es24.16)', v(2, 1)
    call solver%destroy()
    call MPI_Finalize()
end program
