! The solver as a Fortran type. Its procedures are those of nbody_curl.h, less the counts.
!
! Vectors are (3, n), of either real kind; the gradient is g(b, a, i) = dV_a/dx_b at point i.
module nbody_curl_solver
    use nbody_curl_c
    use nbody_curl_arrays
    use nbody_curl_object
    implicit none
    private

    integer(c_int64_t), parameter :: at_sources = -1

    !> Holds options, sources, field points and a device. Give it data only through these
    !> procedures, which keep the counts.
    type, public, extends(nbc_object) :: nbc_solver
        integer(c_int64_t), private :: sources = 0, segments = 0, field_points = at_sources
    contains
        !> Creates the solver. One that was already created is destroyed first.
        procedure :: create
        !> Frees the solver. It is not a finalizer, since under MPI it is collective.
        procedure :: destroy
        !> Sets the particles: position(3, n), strength(3, n) and core_size(n). See nbc_set_sources.
        generic :: set_sources => set_sources32, set_sources64
        !> Replaces the particles' strengths, (3, n).
        generic :: set_strengths => set_strengths32, set_strengths64
        !> Sets the straight filaments: start(3, k), end(3, k), the circulation or current
        !> strength(k), and the wire radius core_size(k). See nbc_set_segments.
        generic :: set_segments => set_segments32, set_segments64
        !> Sets the circular filaments: center(3, c), normal(3, c), radius(c) and strength(c). See
        !> nbc_set_circles.
        generic :: set_circles => set_circles32, set_circles64
        !> Sets the field points, position(3, m).
        generic :: set_field => set_field32, set_field64
        !> Makes the particles the field points, which is the default.
        procedure :: set_field_at_sources
        !> Divides the particles into consecutive independent systems. See nbc_set_systems.
        procedure :: set_systems
        !> Starts the device and builds kernels ahead of time. `outputs` is a sum of NBC_CURL,
        !> NBC_POTENTIAL and NBC_GRADIENT.
        procedure :: prepare
        !> Fills those of curl(3, m), potential(3, m) and gradient(3, 3, m) that are present.
        !> gradient(b, a, i) is dV_a/dx_b at point i.
        procedure :: evaluate
        !> Computes the plain double-precision sum of nbc_evaluate_reference, at all field points or
        !> at `points`, which count from 1.
        procedure :: evaluate_reference
        !> From a loss's derivatives by_curl(3, m) or by_potential(3, m), fills those with respect
        !> to the particles, (3, n) each. See nbc_adjoint_sources.
        procedure :: adjoint_sources
        !> Likewise fills the segments' by_start(3, k), by_end(3, k) and by_strength(k).
        procedure :: adjoint_segments
        !> Likewise fills the field points' by_position(3, m).
        procedure :: adjoint_field
        !> Gets a fact that is text, such as 'backend'. See nbc_get_text.
        procedure :: get_text
        !> Gets a fact that is a number, such as 'seconds_compute'.
        procedure :: get_number
        !> A warning of the last prepare or evaluate, counting from 1; '' past the last.
        procedure :: warning
        procedure :: give_text, give_number
        procedure, private :: set_sources32, set_sources64, set_strengths32, set_strengths64
        procedure, private :: set_segments32, set_segments64, set_circles32, set_circles64
        procedure, private :: set_field32, set_field64
    end type

contains

    ! ---- Life ----

    subroutine create(self, stat)
        class(nbc_solver), intent(inout) :: self
        integer, intent(out), optional :: stat
        integer(c_int) :: status
        call self%destroy()
        status = nbc_create(self%handle)
        self%message_owner = self%handle
        if (status /= NBC_OK) self%problem = 'no memory for a solver'
        call finish(self, status, stat)
    end subroutine

    subroutine destroy(self)
        class(nbc_solver), intent(inout) :: self
        call nbc_destroy(self%handle)
        call forget(self)
        self%sources = 0
        self%segments = 0
        self%field_points = at_sources
    end subroutine

    ! ---- Options ----

    integer(c_int) function give_text(self, name, value)
        class(nbc_solver), intent(in) :: self
        character(*), intent(in) :: name, value
        give_text = nbc_set_option(self%handle, nbc_to_c(name), nbc_to_c(value))
    end function

    integer(c_int) function give_number(self, name, value)
        class(nbc_solver), intent(in) :: self
        character(*), intent(in) :: name
        real(c_double), intent(in) :: value
        give_number = nbc_set_number(self%handle, nbc_to_c(name), value)
    end function

    ! ---- Data ----
    ! Inputs come through a procedure for each kind, so that the compiler checks their type and
    ! evaluates expressions such as transpose(x) into plain arrays.

    subroutine set_sources32(self, position, strength, core_size, stat)
        class(nbc_solver), intent(inout) :: self
        real(c_float), intent(in), target, contiguous :: position(:, :), strength(:, :)
        real(c_float), intent(in), target, optional :: core_size(:)
        integer, intent(out), optional :: stat
        if (present(core_size)) then
            call set_any_sources(self, position, strength, core_size, stat)
        else
            call set_any_sources(self, position, strength, stat=stat)
        end if
    end subroutine

    subroutine set_sources64(self, position, strength, core_size, stat)
        class(nbc_solver), intent(inout) :: self
        real(c_double), intent(in), target, contiguous :: position(:, :), strength(:, :)
        real(c_double), intent(in), target, optional :: core_size(:)
        integer, intent(out), optional :: stat
        if (present(core_size)) then
            call set_any_sources(self, position, strength, core_size, stat)
        else
            call set_any_sources(self, position, strength, stat=stat)
        end if
    end subroutine

    subroutine set_any_sources(self, position, strength, core_size, stat)
        class(nbc_solver), intent(inout) :: self
        class(*), intent(in), target :: position(:, :), strength(:, :)
        class(*), intent(in), target, optional :: core_size(:)
        integer, intent(out), optional :: stat
        type(nbc_array) :: positions, strengths, cores
        integer(c_int64_t) :: count
        integer(c_int) :: status
        call begin(self)
        count = size(position, 2, c_int64_t)
        call describe_vectors('position', position, count, positions, self%problem)
        call describe_vectors('strength', strength, count, strengths, self%problem)
        call describe_scalars('core_size', core_size, count, cores, self%problem)
        if (refused(self, stat)) return
        status = nbc_set_sources(self%handle, count, positions, strengths, cores)
        if (status == NBC_OK) self%sources = count
        call finish(self, status, stat)
    end subroutine

    subroutine set_strengths32(self, strength, stat)
        class(nbc_solver), intent(inout) :: self
        real(c_float), intent(in), target, contiguous :: strength(:, :)
        integer, intent(out), optional :: stat
        call set_any_strengths(self, strength, stat)
    end subroutine

    subroutine set_strengths64(self, strength, stat)
        class(nbc_solver), intent(inout) :: self
        real(c_double), intent(in), target, contiguous :: strength(:, :)
        integer, intent(out), optional :: stat
        call set_any_strengths(self, strength, stat)
    end subroutine

    subroutine set_any_strengths(self, strength, stat)
        class(nbc_solver), intent(inout) :: self
        class(*), intent(in), target :: strength(:, :)
        integer, intent(out), optional :: stat
        type(nbc_array) :: strengths
        call begin(self)
        call describe_vectors('strength', strength, self%sources, strengths, self%problem)
        if (refused(self, stat)) return
        call finish(self, nbc_set_strengths(self%handle, self%sources, strengths), stat)
    end subroutine

    subroutine set_segments32(self, start, end, strength, core_size, stat)
        class(nbc_solver), intent(inout) :: self
        real(c_float), intent(in), target, contiguous :: start(:, :), end(:, :), strength(:)
        real(c_float), intent(in), target, optional :: core_size(:)
        integer, intent(out), optional :: stat
        if (present(core_size)) then
            call set_any_segments(self, start, end, strength, core_size, stat)
        else
            call set_any_segments(self, start, end, strength, stat=stat)
        end if
    end subroutine

    subroutine set_segments64(self, start, end, strength, core_size, stat)
        class(nbc_solver), intent(inout) :: self
        real(c_double), intent(in), target, contiguous :: start(:, :), end(:, :), strength(:)
        real(c_double), intent(in), target, optional :: core_size(:)
        integer, intent(out), optional :: stat
        if (present(core_size)) then
            call set_any_segments(self, start, end, strength, core_size, stat)
        else
            call set_any_segments(self, start, end, strength, stat=stat)
        end if
    end subroutine

    subroutine set_any_segments(self, start, end, strength, core_size, stat)
        class(nbc_solver), intent(inout) :: self
        class(*), intent(in), target :: start(:, :), end(:, :), strength(:)
        class(*), intent(in), target, optional :: core_size(:)
        integer, intent(out), optional :: stat
        type(nbc_array) :: starts, ends, strengths, wires
        integer(c_int64_t) :: count
        integer(c_int) :: status
        call begin(self)
        count = size(start, 2, c_int64_t)
        call describe_vectors('start', start, count, starts, self%problem)
        call describe_vectors('end', end, count, ends, self%problem)
        call describe_scalars('strength', strength, count, strengths, self%problem)
        call describe_scalars('core_size', core_size, count, wires, self%problem)
        if (refused(self, stat)) return
        status = nbc_set_segments(self%handle, count, starts, ends, strengths, wires)
        if (status == NBC_OK) self%segments = count
        call finish(self, status, stat)
    end subroutine

    subroutine set_circles32(self, center, normal, radius, strength, stat)
        class(nbc_solver), intent(inout) :: self
        real(c_float), intent(in), target, contiguous :: center(:, :), normal(:, :)
        real(c_float), intent(in), target, contiguous :: radius(:), strength(:)
        integer, intent(out), optional :: stat
        call set_any_circles(self, center, normal, radius, strength, stat)
    end subroutine

    subroutine set_circles64(self, center, normal, radius, strength, stat)
        class(nbc_solver), intent(inout) :: self
        real(c_double), intent(in), target, contiguous :: center(:, :), normal(:, :)
        real(c_double), intent(in), target, contiguous :: radius(:), strength(:)
        integer, intent(out), optional :: stat
        call set_any_circles(self, center, normal, radius, strength, stat)
    end subroutine

    subroutine set_any_circles(self, center, normal, radius, strength, stat)
        class(nbc_solver), intent(inout) :: self
        class(*), intent(in), target :: center(:, :), normal(:, :), radius(:), strength(:)
        integer, intent(out), optional :: stat
        type(nbc_array) :: centers, axes, radii, strengths
        integer(c_int64_t) :: count
        call begin(self)
        count = size(center, 2, c_int64_t)
        call describe_vectors('center', center, count, centers, self%problem)
        call describe_vectors('normal', normal, count, axes, self%problem)
        call describe_scalars('radius', radius, count, radii, self%problem)
        call describe_scalars('strength', strength, count, strengths, self%problem)
        if (refused(self, stat)) return
        call finish(self, nbc_set_circles(self%handle, count, centers, axes, radii, strengths), stat)
    end subroutine

    subroutine set_field32(self, position, stat)
        class(nbc_solver), intent(inout) :: self
        real(c_float), intent(in), target, contiguous :: position(:, :)
        integer, intent(out), optional :: stat
        call set_any_field(self, position, stat)
    end subroutine

    subroutine set_field64(self, position, stat)
        class(nbc_solver), intent(inout) :: self
        real(c_double), intent(in), target, contiguous :: position(:, :)
        integer, intent(out), optional :: stat
        call set_any_field(self, position, stat)
    end subroutine

    subroutine set_any_field(self, position, stat)
        class(nbc_solver), intent(inout) :: self
        class(*), intent(in), target :: position(:, :)
        integer, intent(out), optional :: stat
        type(nbc_array) :: positions
        integer(c_int64_t) :: count
        integer(c_int) :: status
        call begin(self)
        count = size(position, 2, c_int64_t)
        call describe_vectors('position', position, count, positions, self%problem)
        if (refused(self, stat)) return
        status = nbc_set_field(self%handle, count, positions)
        if (status == NBC_OK) self%field_points = count
        call finish(self, status, stat)
    end subroutine

    subroutine set_field_at_sources(self, stat)
        class(nbc_solver), intent(inout) :: self
        integer, intent(out), optional :: stat
        integer(c_int) :: status
        call begin(self)
        if (refused(self, stat)) return
        status = nbc_set_field_at_sources(self%handle)
        if (status == NBC_OK) self%field_points = at_sources
        call finish(self, status, stat)
    end subroutine

    subroutine set_systems(self, sizes, stat)
        class(nbc_solver), intent(inout) :: self
        integer, intent(in) :: sizes(:)
        integer, intent(out), optional :: stat
        call begin(self)
        if (refused(self, stat)) return
        call finish(self, nbc_set_systems(self%handle, size(sizes, 1, c_int64_t), &
                                          int(sizes, c_int64_t)), stat)
    end subroutine

    ! ---- Evaluation ----

    subroutine prepare(self, outputs, stat)
        class(nbc_solver), intent(inout) :: self
        integer, intent(in) :: outputs
        integer, intent(out), optional :: stat
        call begin(self)
        if (refused(self, stat)) return
        call finish(self, nbc_prepare(self%handle, int(outputs, c_int)), stat)
    end subroutine

    integer(c_int64_t) function field_count(self)
        class(nbc_solver), intent(in) :: self
        field_count = merge(self%sources, self%field_points, self%field_points == at_sources)
    end function

    subroutine begin_evaluation(self, count, curl, potential, gradient, arrays)
        class(nbc_solver), intent(inout) :: self
        integer(c_int64_t), intent(in) :: count
        class(*), intent(inout), target, optional :: curl(:, :), potential(:, :), gradient(:, :, :)
        type(nbc_array), intent(out) :: arrays(3)
        call begin(self)
        call describe_vectors('curl', curl, count, arrays(1), self%problem)
        call describe_vectors('potential', potential, count, arrays(2), self%problem)
        call describe_tensors('gradient', gradient, count, arrays(3), self%problem)
    end subroutine

    ! The outputs are class(*), as a generic name cannot tell kinds apart
    ! by arguments that are all optional.
    subroutine evaluate(self, curl, potential, gradient, stat)
        class(nbc_solver), intent(inout) :: self
        class(*), intent(inout), target, optional :: curl(:, :), potential(:, :), gradient(:, :, :)
        integer, intent(out), optional :: stat
        type(nbc_array) :: arrays(3)
        call begin_evaluation(self, field_count(self), curl, potential, gradient, arrays)
        if (refused(self, stat)) return
        call finish(self, nbc_evaluate(self%handle, arrays(1), arrays(2), arrays(3)), stat)
    end subroutine

    subroutine evaluate_reference(self, curl, potential, gradient, points, stat)
        class(nbc_solver), intent(inout) :: self
        class(*), intent(inout), target, optional :: curl(:, :), potential(:, :), gradient(:, :, :)
        integer, intent(in), optional :: points(:)
        integer, intent(out), optional :: stat
        integer(c_int64_t), allocatable, target :: rows(:)
        integer(c_int64_t) :: count
        type(nbc_array) :: arrays(3)
        type(c_ptr) :: chosen
        count = field_count(self)
        chosen = c_null_ptr
        if (present(points)) then
            count = size(points, 1, c_int64_t)
            allocate (rows(count), source=points - 1_c_int64_t)
            if (count > 0) chosen = c_loc(rows)
        end if
        call begin_evaluation(self, count, curl, potential, gradient, arrays)
        if (refused(self, stat)) return
        call finish(self, nbc_evaluate_reference(self%handle, count, chosen, &
                                                 arrays(1), arrays(2), arrays(3)), stat)
    end subroutine

    ! ---- Derivatives ----

    subroutine begin_adjoint(self, by_curl, by_potential, seeds)
        class(nbc_solver), intent(inout) :: self
        class(*), intent(in), target, optional :: by_curl(:, :), by_potential(:, :)
        type(nbc_array), intent(out) :: seeds(2)
        call begin(self)
        call describe_vectors('by_curl', by_curl, field_count(self), seeds(1), self%problem)
        call describe_vectors('by_potential', by_potential, field_count(self), seeds(2), self%problem)
    end subroutine

    subroutine adjoint_sources(self, by_curl, by_potential, by_position, by_strength, stat)
        class(nbc_solver), intent(inout) :: self
        class(*), intent(in), target, optional :: by_curl(:, :), by_potential(:, :)
        class(*), intent(inout), target, optional :: by_position(:, :), by_strength(:, :)
        integer, intent(out), optional :: stat
        type(nbc_array) :: seeds(2), positions, strengths
        call begin_adjoint(self, by_curl, by_potential, seeds)
        call describe_vectors('by_position', by_position, self%sources, positions, self%problem)
        call describe_vectors('by_strength', by_strength, self%sources, strengths, self%problem)
        if (refused(self, stat)) return
        call finish(self, nbc_adjoint_sources(self%handle, seeds(1), seeds(2), positions, strengths), &
                    stat)
    end subroutine

    subroutine adjoint_segments(self, by_curl, by_potential, by_start, by_end, by_strength, stat)
        class(nbc_solver), intent(inout) :: self
        class(*), intent(in), target, optional :: by_curl(:, :), by_potential(:, :)
        class(*), intent(inout), target, optional :: by_start(:, :), by_end(:, :), by_strength(:)
        integer, intent(out), optional :: stat
        type(nbc_array) :: seeds(2), starts, ends, strengths
        call begin_adjoint(self, by_curl, by_potential, seeds)
        call describe_vectors('by_start', by_start, self%segments, starts, self%problem)
        call describe_vectors('by_end', by_end, self%segments, ends, self%problem)
        call describe_scalars('by_strength', by_strength, self%segments, strengths, self%problem)
        if (refused(self, stat)) return
        call finish(self, nbc_adjoint_segments(self%handle, seeds(1), seeds(2), starts, ends, &
                                               strengths), stat)
    end subroutine

    subroutine adjoint_field(self, by_curl, by_potential, by_position, stat)
        class(nbc_solver), intent(inout) :: self
        class(*), intent(in), target, optional :: by_curl(:, :), by_potential(:, :)
        class(*), intent(inout), target :: by_position(:, :)
        integer, intent(out), optional :: stat
        type(nbc_array) :: seeds(2), positions
        call begin_adjoint(self, by_curl, by_potential, seeds)
        call describe_vectors('by_position', by_position, field_count(self), positions, self%problem)
        if (refused(self, stat)) return
        call finish(self, nbc_adjoint_field(self%handle, seeds(1), seeds(2), positions), stat)
    end subroutine

    ! ---- Facts ----

    subroutine get_text(self, name, value, stat)
        class(nbc_solver), intent(inout) :: self
        character(*), intent(in) :: name
        character(:), allocatable, intent(out) :: value
        integer, intent(out), optional :: stat
        type(c_ptr) :: text
        integer(c_int) :: status
        value = ''
        call begin(self)
        if (refused(self, stat)) return
        status = nbc_get_text(self%handle, nbc_to_c(name), text)
        if (status == NBC_OK) value = nbc_from_c(text)
        call finish(self, status, stat)
    end subroutine

    subroutine get_number(self, name, value, stat)
        class(nbc_solver), intent(inout) :: self
        character(*), intent(in) :: name
        real(c_double), intent(out) :: value
        integer, intent(out), optional :: stat
        value = 0
        call begin(self)
        if (refused(self, stat)) return
        call finish(self, nbc_get_number(self%handle, nbc_to_c(name), value), stat)
    end subroutine

    function warning(self, index) result(text)
        class(nbc_solver), intent(in) :: self
        integer, intent(in) :: index
        character(:), allocatable :: text
        text = ''
        if (c_associated(self%handle)) then
            text = nbc_from_c(nbc_warning(self%handle, int(index - 1, c_int)))
        end if
    end function
end module
