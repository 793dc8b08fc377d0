! The stepper as a Fortran type. Its procedures are those of nbody_curl.h, less the counts.
module nbody_curl_stepper
    use nbody_curl_c
    use nbody_curl_arrays
    use nbody_curl_object
    use nbody_curl_solver, only: nbc_solver
    implicit none
    private

    !> Moves particles through time on a solver's device.
    type, public, extends(nbc_object) :: nbc_stepper
    contains
        !> Creates a stepper for a solver. One that was already created is destroyed first.
        procedure :: create
        !> Frees the stepper. Call it before destroying the solver.
        procedure :: destroy
        !> Gives the ballistic model its particles: position(3, n) and velocity(3, n).
        generic :: set_ballistic => set_ballistic32, set_ballistic64
        !> Gives each system of the ballistic model a box: half_width(s) and acceleration(3, s).
        generic :: set_boxes => set_boxes32, set_boxes64
        !> Takes `steps` steps of dt. See nbc_stepper_advance.
        generic :: advance => advance32, advance64
        !> Fills those of position(3, n), vector(3, n) and core_size(n) that are present. `vector`
        !> is the strength, or in the ballistic model the velocity.
        procedure :: get_state
        !> Appends particles: position(3, n), strength(3, n) and core_size(n). Their ids count on
        !> from first_id. See nbc_stepper_add.
        generic :: add => add32, add64
        !> Removes the particles at which mask(n) is true.
        procedure :: remove
        !> Sets the particles' id(n), and which of them are static(n).
        procedure :: set_ids
        !> Copies out the particles' id(n) and static(n).
        procedure :: get_ids
        !> Sets the tracers, position(3, t): passive points that the flow carries.
        generic :: set_tracers => set_tracers32, set_tracers64
        !> Copies out the tracers' position(3, t).
        procedure :: get_tracers
        !> Gets a number of nbc_stepper_get_number, such as 'particles' or 'time'.
        procedure :: get_number
        !> Fills values(11) to values(15) with the sums of nbc_stepper_diagnostics. The ballistic
        !> model fills only the first.
        procedure :: diagnostics
        procedure :: give_text, give_number
        procedure, private :: add32, add64, set_tracers32, set_tracers64
        procedure, private :: set_ballistic32, set_ballistic64, set_boxes32, set_boxes64
        procedure, private :: advance32, advance64
    end type

contains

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

    subroutine add32(self, position, strength, core_size, static, first_id, stat)
        class(nbc_stepper), intent(inout) :: self
        real(c_float), intent(in), target, contiguous :: position(:, :), strength(:, :), core_size(:)
        logical, intent(in), optional :: static
        integer(c_int64_t), intent(out), optional :: first_id
        integer, intent(out), optional :: stat
        call add_any(self, position, strength, core_size, static, first_id, stat)
    end subroutine

    subroutine add64(self, position, strength, core_size, static, first_id, stat)
        class(nbc_stepper), intent(inout) :: self
        real(c_double), intent(in), target, contiguous :: position(:, :), strength(:, :), core_size(:)
        logical, intent(in), optional :: static
        integer(c_int64_t), intent(out), optional :: first_id
        integer, intent(out), optional :: stat
        call add_any(self, position, strength, core_size, static, first_id, stat)
    end subroutine

    subroutine add_any(self, position, strength, core_size, static, first_id, stat)
        class(nbc_stepper), intent(inout) :: self
        class(*), intent(in), target :: position(:, :), strength(:, :), core_size(:)
        logical, intent(in), optional :: static
        integer(c_int64_t), intent(out), optional :: first_id
        integer, intent(out), optional :: stat
        type(nbc_array) :: positions, strengths, cores
        integer(c_int64_t) :: count, first
        integer(c_int) :: is_static
        call begin(self)
        count = size(position, 2, c_int64_t)
        call describe_vectors('position', position, count, positions, self%problem)
        call describe_vectors('strength', strength, count, strengths, self%problem)
        call describe_scalars('core_size', core_size, count, cores, self%problem)
        if (refused(self, stat)) return
        is_static = 0
        if (present(static)) is_static = merge(1, 0, static)
        call finish(self, nbc_stepper_add(self%handle, count, positions, strengths, cores, &
                                          is_static, first), stat)
        if (present(first_id)) first_id = first
    end subroutine

    subroutine remove(self, mask, stat)
        class(nbc_stepper), intent(inout) :: self
        logical, intent(in) :: mask(:)
        integer, intent(out), optional :: stat
        integer(c_int64_t), allocatable :: rows(:)
        integer(c_int64_t) :: row
        real(c_double) :: particles
        call self%get_number('particles', particles, stat)
        if (len(self%message()) > 0) return
        if (size(mask, 1, c_int64_t) /= int(particles, c_int64_t)) &
            self%problem = 'the mask must have an entry for each particle'
        if (refused(self, stat)) return
        rows = pack([(row, row=0, size(mask, 1, c_int64_t) - 1)], mask)
        call finish(self, nbc_stepper_remove(self%handle, size(rows, 1, c_int64_t), rows), stat)
    end subroutine

    subroutine set_ids(self, id, static, stat)
        class(nbc_stepper), intent(inout) :: self
        integer(c_int64_t), intent(in) :: id(:)
        logical, intent(in) :: static(:)
        integer, intent(out), optional :: stat
        call begin(self)
        if (size(static) /= size(id)) self%problem = 'id and static must have the same size'
        if (refused(self, stat)) return
        call finish(self, nbc_stepper_set_ids(self%handle, size(id, 1, c_int64_t), id, &
                                              merge(1_c_int32_t, 0_c_int32_t, static)), stat)
    end subroutine

    subroutine get_ids(self, id, static, stat)
        class(nbc_stepper), intent(inout) :: self
        integer(c_int64_t), intent(out) :: id(:)
        logical, intent(out) :: static(:)
        integer, intent(out), optional :: stat
        integer(c_int32_t), allocatable :: flags(:)
        call begin(self)
        if (size(static) /= size(id)) self%problem = 'id and static must have the same size'
        if (refused(self, stat)) return
        allocate (flags(size(id)), source=0_c_int32_t)
        call finish(self, nbc_stepper_get_ids(self%handle, size(id, 1, c_int64_t), id, flags), stat)
        static = flags /= 0
    end subroutine

    subroutine set_tracers32(self, position, stat)
        class(nbc_stepper), intent(inout) :: self
        real(c_float), intent(in) :: position(:, :)
        integer, intent(out), optional :: stat
        call set_tracers64(self, real(position, c_double), stat)
    end subroutine

    subroutine set_tracers64(self, position, stat)
        class(nbc_stepper), intent(inout) :: self
        real(c_double), intent(in), target, contiguous :: position(:, :)
        integer, intent(out), optional :: stat
        type(nbc_array) :: positions
        integer(c_int64_t) :: count
        call begin(self)
        count = size(position, 2, c_int64_t)
        call describe_vectors('position', position, count, positions, self%problem)
        if (refused(self, stat)) return
        call finish(self, nbc_stepper_set_tracers(self%handle, count, positions), stat)
    end subroutine

    subroutine get_tracers(self, position, stat)
        class(nbc_stepper), intent(inout) :: self
        class(*), intent(inout), target :: position(:, :)
        integer, intent(out), optional :: stat
        type(nbc_array) :: positions
        integer(c_int64_t) :: count
        call begin(self)
        count = size(position, 2, c_int64_t)
        call describe_vectors('position', position, count, positions, self%problem)
        if (refused(self, stat)) return
        call finish(self, nbc_stepper_get_tracers(self%handle, count, positions), stat)
    end subroutine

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
