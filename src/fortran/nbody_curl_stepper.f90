! The stepper as a Fortran type. Its procedures are those of nbody_curl.h, less the counts.
module nbody_curl_stepper
    use nbody_curl_c
    use nbody_curl_arrays
    use nbody_curl_object
    use nbody_curl_solver, only: nbc_solver
    implicit none
    private

    type, public, extends(nbc_object) :: nbc_stepper
    contains
        procedure :: create, destroy, give_text, give_number
        generic :: set_ballistic => set_ballistic32, set_ballistic64
        generic :: set_boxes => set_boxes32, set_boxes64
        generic :: advance => advance32, advance64
        procedure :: get_state, get_number, diagnostics
        procedure, private :: set_ballistic32, set_ballistic64, set_boxes32, set_boxes64
        procedure, private :: advance32, advance64
    end type

contains

    ! A stepper that was already created is destroyed first.
    subroutine create(self, solver, stat)
        class(nbc_stepper), intent(inout) :: self
        class(nbc_solver), intent(in) :: solver
        integer, intent(out), optional :: stat
        call self%destroy()
        self%message_owner = solver%handle
        self%problem = ''
        if (.not. c_associated(solver%handle)) self%problem = 'create the solver before its stepper'
        if (refused(self, stat)) return
        call finish(self, nbc_stepper_create(solver%handle, self%handle), stat)
    end subroutine

    ! Destroy a stepper before its solver.
    subroutine destroy(self)
        class(nbc_stepper), intent(inout) :: self
        call nbc_stepper_destroy(self%handle)
        call forget(self)
    end subroutine

    integer(c_int) function give_text(self, name, value)
        class(nbc_stepper), intent(in) :: self
        character(*), intent(in) :: name, value
        give_text = nbc_stepper_set_option(self%handle, nbc_to_c(name), nbc_to_c(value))
    end function

    integer(c_int) function give_number(self, name, value)
        class(nbc_stepper), intent(in) :: self
        character(*), intent(in) :: name
        real(c_double), intent(in) :: value
        give_number = nbc_stepper_set_number(self%handle, nbc_to_c(name), value)
    end function

    subroutine set_ballistic32(self, position, velocity, stat)
        class(nbc_stepper), intent(inout) :: self
        real(c_float), intent(in), target, contiguous :: position(:, :), velocity(:, :)
        integer, intent(out), optional :: stat
        call set_any_ballistic(self, position, velocity, stat)
    end subroutine

    subroutine set_ballistic64(self, position, velocity, stat)
        class(nbc_stepper), intent(inout) :: self
        real(c_double), intent(in), target, contiguous :: position(:, :), velocity(:, :)
        integer, intent(out), optional :: stat
        call set_any_ballistic(self, position, velocity, stat)
    end subroutine

    subroutine set_any_ballistic(self, position, velocity, stat)
        class(nbc_stepper), intent(inout) :: self
        class(*), intent(in), target :: position(:, :), velocity(:, :)
        integer, intent(out), optional :: stat
        type(nbc_array) :: positions, velocities
        integer(c_int64_t) :: count
        call begin(self)
        count = size(position, 2, c_int64_t)
        call describe_vectors('position', position, count, positions, self%problem)
        call describe_vectors('velocity', velocity, count, velocities, self%problem)
        if (refused(self, stat)) return
        call finish(self, nbc_stepper_set_ballistic(self%handle, count, positions, velocities), stat)
    end subroutine

    subroutine set_boxes32(self, half_width, acceleration, stat)
        class(nbc_stepper), intent(inout) :: self
        real(c_float), intent(in) :: half_width(:), acceleration(:, :)
        integer, intent(out), optional :: stat
        call set_boxes64(self, real(half_width, c_double), real(acceleration, c_double), stat)
    end subroutine

    subroutine set_boxes64(self, half_width, acceleration, stat)
        class(nbc_stepper), intent(inout) :: self
        real(c_double), intent(in), target, contiguous :: half_width(:), acceleration(:, :)
        integer, intent(out), optional :: stat
        type(nbc_array) :: widths, pulls
        integer(c_int64_t) :: count
        call begin(self)
        count = size(half_width, 1, c_int64_t)
        call describe_scalars('half_width', half_width, count, widths, self%problem)
        call describe_vectors('acceleration', acceleration, count, pulls, self%problem)
        if (refused(self, stat)) return
        call finish(self, nbc_stepper_set_boxes(self%handle, count, widths, pulls), stat)
    end subroutine

    subroutine advance32(self, dt, steps, stat)
        class(nbc_stepper), intent(inout) :: self
        real(c_float), intent(in) :: dt
        integer, intent(in) :: steps
        integer, intent(out), optional :: stat
        call advance64(self, real(dt, c_double), steps, stat)
    end subroutine

    subroutine advance64(self, dt, steps, stat)
        class(nbc_stepper), intent(inout) :: self
        real(c_double), intent(in) :: dt
        integer, intent(in) :: steps
        integer, intent(out), optional :: stat
        call begin(self)
        if (refused(self, stat)) return
        call finish(self, nbc_stepper_advance(self%handle, dt, int(steps, c_int64_t)), stat)
    end subroutine

    ! Fills those that are present. `vector` is the strength or the velocity.
    subroutine get_state(self, position, vector, core_size, stat)
        class(nbc_stepper), intent(inout) :: self
        class(*), intent(inout), target, optional :: position(:, :), vector(:, :), core_size(:)
        integer, intent(out), optional :: stat
        type(nbc_array) :: positions, vectors, cores
        real(c_double) :: particles
        integer(c_int64_t) :: count
        call self%get_number('particles', particles, stat)
        if (len(self%message()) > 0) return
        count = int(particles, c_int64_t)
        call describe_vectors('position', position, count, positions, self%problem)
        call describe_vectors('vector', vector, count, vectors, self%problem)
        call describe_scalars('core_size', core_size, count, cores, self%problem)
        if (refused(self, stat)) return
        call finish(self, nbc_stepper_get_state(self%handle, count, positions, vectors, cores), stat)
    end subroutine

    subroutine get_number(self, name, value, stat)
        class(nbc_stepper), intent(inout) :: self
        character(*), intent(in) :: name
        real(c_double), intent(out) :: value
        integer, intent(out), optional :: stat
        value = 0
        call begin(self)
        if (refused(self, stat)) return
        call finish(self, nbc_stepper_get_number(self%handle, nbc_to_c(name), value), stat)
    end subroutine

    subroutine diagnostics(self, values, stat)
        class(nbc_stepper), intent(inout) :: self
        real(c_double), intent(inout) :: values(:)
        integer, intent(out), optional :: stat
        call begin(self)
        if (refused(self, stat)) return
        call finish(self, nbc_stepper_diagnostics(self%handle, size(values, 1, c_int), values), stat)
    end subroutine
end module
