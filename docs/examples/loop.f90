! The magnetic field and its gradient along the axis of a current loop.
!
!   gfortran loop.f90 $(pkg-config --cflags --libs nbody_curl_fortran) -o loop
program loop
    use, intrinsic :: iso_fortran_env, only: real64
    use nbody_curl
    implicit none
    integer, parameter :: n = 200, m = 4
    real(real64), parameter :: current = 1000, piece = 2*acos(-1.0_real64)/n
    real(real64) :: position(3, n), strength(3, n), points(3, m), b(3, m), g(3, 3, m)
    type(nbc_solver) :: solver
    integer :: i

    do i = 1, n  ! a radius of 1 m; strengths in A m
        position(:, i) = [cos(i*piece), sin(i*piece), 0.0_real64]
        strength(:, i) = current*piece*[-sin(i*piece), cos(i*piece), 0.0_real64]
    end do
    points = 0
    points(3, :) = [(0.5_real64*i, i=1, m)]

    call solver%create()
    call solver%set_option('magnetic', .true.)
    call solver%set_sources(position, strength)
    call solver%set_field(points)
    call solver%evaluate(curl=b, gradient=g)
    call solver%destroy()

    print '(3a22)', 'z (m)', 'Bz (T)', 'dBz/dz (T/m)'
    print '(3es22.12)', (points(3, i), b(3, i), g(3, 3, i), i=1, m)
end program
