! Describes Fortran arrays of either real kind to the library, without a copy. C cannot see their
! shapes, so those are checked here: a fault is put in `problem`, and an absent array is nbc_none().
module nbody_curl_arrays
    use nbody_curl_c
    implicit none
    private
    public :: describe_scalars, describe_vectors, describe_tensors

contains

    subroutine describe_scalars(name, values, count, array, problem)
        character(*), intent(in) :: name
        class(*), intent(in), target, optional :: values(:)
        integer(c_int64_t), intent(in) :: count
        type(nbc_array), intent(out) :: array
        character(:), allocatable, intent(inout) :: problem
        if (.not. present(values)) return
        if (.not. has_rows(name, shape(values, c_int64_t), [count], array, problem)) return
        call point_at(name, values(1), array, problem)
        array%column_stride = 1
        if (count > 1) array%row_stride = distance(array, values(2))
    end subroutine

    subroutine describe_vectors(name, values, count, array, problem)
        character(*), intent(in) :: name
        class(*), intent(in), target, optional :: values(:, :)
        integer(c_int64_t), intent(in) :: count
        type(nbc_array), intent(out) :: array
        character(:), allocatable, intent(inout) :: problem
        if (.not. present(values)) return
        if (.not. has_rows(name, shape(values, c_int64_t), [integer(c_int64_t) :: 3, count], &
                           array, problem)) return
        call point_at(name, values(1, 1), array, problem)
        array%column_stride = distance(array, values(2, 1))
        if (count > 1) array%row_stride = distance(array, values(1, 2))
    end subroutine

    subroutine describe_tensors(name, values, count, array, problem)
        character(*), intent(in) :: name
        class(*), intent(in), target, optional :: values(:, :, :)
        integer(c_int64_t), intent(in) :: count
        type(nbc_array), intent(out) :: array
        character(:), allocatable, intent(inout) :: problem
        if (.not. present(values)) return
        if (.not. has_rows(name, shape(values, c_int64_t), [integer(c_int64_t) :: 3, 3, count], &
                           array, problem)) return
        call point_at(name, values(1, 1, 1), array, problem)
        array%column_stride = distance(array, values(2, 1, 1))
        if (count > 1) array%row_stride = distance(array, values(1, 1, 2))
        if (distance(array, values(1, 2, 1)) /= 3*array%column_stride) then
            problem = name//' must have the nine values of a point evenly spaced in memory'
        end if
    end subroutine

    ! Whether the shape is right and not empty. An empty array still has to count as given.
    logical function has_rows(name, actual, wanted, array, problem)
        character(*), intent(in) :: name
        integer(c_int64_t), intent(in) :: actual(:), wanted(:)
        type(nbc_array), intent(inout) :: array
        character(:), allocatable, intent(inout) :: problem
        has_rows = all(actual == wanted) .and. all(wanted > 0)
        array%type = NBC_FLOAT64
        if (any(actual /= wanted)) then
            problem = name//' must have shape ('//listed(wanted)//'), not ('//listed(actual)//')'
        end if
    end function

    function listed(numbers) result(text)
        integer(c_int64_t), intent(in) :: numbers(:)
        character(:), allocatable :: text
        character(22*size(numbers)) :: buffer
        write (buffer, '(*(i0, :, ", "))') numbers
        text = trim(buffer)
    end function

    subroutine point_at(name, element, array, problem)
        character(*), intent(in) :: name
        class(*), intent(in), target :: element
        type(nbc_array), intent(out) :: array
        character(:), allocatable, intent(inout) :: problem
        array = starting_at(element)
        if (array%type == NBC_NO_ARRAY) problem = name//' must be real(real32) or real(real64)'
    end subroutine

    type(nbc_array) function starting_at(element) result(array)
        class(*), intent(in), target :: element
        select type (element)
        type is (real(c_float))
            array = nbc_array(c_loc(element), NBC_FLOAT32)
        type is (real(c_double))
            array = nbc_array(c_loc(element), NBC_FLOAT64)
        class default
            array = nbc_array()
        end select
    end function

    ! The distance from the array's first element to another, in elements.
    integer(c_int64_t) function distance(array, element)
        type(nbc_array), intent(in) :: array
        class(*), intent(in), target :: element
        type(nbc_array) :: other
        other = starting_at(element)
        distance = (transfer(other%data, 0_c_intptr_t) - transfer(array%data, 0_c_intptr_t)) &
                   /merge(4, 8, array%type == NBC_FLOAT32)
    end function
end module
