! What a solver and a stepper share: options, and the way that they fail.
!
! As with allocate, a call that fails sets `stat` if that is present (message() then says why),
! and otherwise stops the program with the message.
module nbody_curl_object
    use, intrinsic :: iso_fortran_env, only: error_unit
    use nbody_curl_c
    implicit none
    private
    public :: begin, refused, finish, forget

    !> The parent of nbc_solver and nbc_stepper, which both have these procedures.
    type, public, abstract :: nbc_object
        type(c_ptr) :: handle = c_null_ptr ! the C object
        type(c_ptr) :: message_owner = c_null_ptr ! the solver that holds its messages
        character(:), allocatable :: problem
    contains
        !> Why the last call failed; '' if it did not.
        procedure :: message
        !> Sets an option of nbc_set_option or nbc_stepper_set_option. The value may be text, an
        !> integer, a logical or a real.
        generic :: set_option => set_text, set_integer, set_logical, set_real32, set_real64
        procedure, private :: set_text, set_integer, set_logical, set_real32, set_real64
        procedure(takes_text), deferred :: give_text
        procedure(takes_number), deferred :: give_number
    end type

    abstract interface
        integer(c_int) function takes_text(self, name, value)
            import
            class(nbc_object), intent(in) :: self
            character(*), intent(in) :: name, value
        end function

        integer(c_int) function takes_number(self, name, value)
            import
            class(nbc_object), intent(in) :: self
            character(*), intent(in) :: name
            real(c_double), intent(in) :: value
        end function
    end interface

contains

    ! Clears the handles, once the C object has been destroyed.
    subroutine forget(self)
        class(nbc_object), intent(inout) :: self
        self%handle = c_null_ptr
        self%message_owner = c_null_ptr
        if (allocated(self%problem)) deallocate (self%problem)
    end subroutine

    ! ---- Errors ----

    ! Begins a call. If a check then puts a message in `problem`, the library is not called.
    subroutine begin(self)
        class(nbc_object), intent(inout) :: self
        self%problem = ''
        if (.not. c_associated(self%handle)) then
            self%problem = 'call create before using a solver or a stepper'
        end if
    end subroutine

    ! Whether the call is over, refused for a problem that was found on this side.
    logical function refused(self, stat)
        class(nbc_object), intent(inout) :: self
        integer, intent(out), optional :: stat
        refused = len(self%problem) > 0
        if (refused) call finish(self, NBC_ERROR_ARGUMENT, stat)
    end function

    subroutine finish(self, status, stat)
        class(nbc_object), intent(in) :: self
        integer(c_int), intent(in) :: status
        integer, intent(out), optional :: stat
        if (present(stat)) then
            stat = status
        else if (status /= NBC_OK) then
            write (error_unit, '(2a)') 'nbody_curl: ', self%message()
            flush (error_unit)
            error stop 1
        end if
    end subroutine

    function message(self) result(text)
        class(nbc_object), intent(in) :: self
        character(:), allocatable :: text
        text = ''
        if (allocated(self%problem)) text = self%problem
        if (len(text) == 0 .and. c_associated(self%message_owner)) then
            text = nbc_from_c(nbc_message(self%message_owner))
        end if
    end function

    ! ---- Options ----

    subroutine set_text(self, name, value, stat)
        class(nbc_object), intent(inout) :: self
        character(*), intent(in) :: name, value
        integer, intent(out), optional :: stat
        call begin(self)
        if (refused(self, stat)) return
        call finish(self, self%give_text(name, value), stat)
    end subroutine

    subroutine set_real64(self, name, value, stat)
        class(nbc_object), intent(inout) :: self
        character(*), intent(in) :: name
        real(c_double), intent(in) :: value
        integer, intent(out), optional :: stat
        call begin(self)
        if (refused(self, stat)) return
        call finish(self, self%give_number(name, value), stat)
    end subroutine

    subroutine set_real32(self, name, value, stat)
        class(nbc_object), intent(inout) :: self
        character(*), intent(in) :: name
        real(c_float), intent(in) :: value
        integer, intent(out), optional :: stat
        call set_real64(self, name, real(value, c_double), stat)
    end subroutine

    subroutine set_integer(self, name, value, stat)
        class(nbc_object), intent(inout) :: self
        character(*), intent(in) :: name
        integer, intent(in) :: value
        integer, intent(out), optional :: stat
        call set_real64(self, name, real(value, c_double), stat)
    end subroutine

    subroutine set_logical(self, name, value, stat)
        class(nbc_object), intent(inout) :: self
        character(*), intent(in) :: name
        logical, intent(in) :: value
        integer, intent(out), optional :: stat
        call set_integer(self, name, merge(1, 0, value), stat)
    end subroutine
end module
