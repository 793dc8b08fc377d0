"""
    Stepper(solver; options...)

Moves the solver's vortex particles through time, on its device. It lasts until it or the solver is
closed. The options are those of `nbody_curl.h`, and `freestream = (x, y, z)`.
"""
mutable struct Stepper
    solver::Solver
    handle::Ptr{Cvoid}

    function Stepper(solver::Solver; options...)
        handle = Ref{Ptr{Cvoid}}(C_NULL)
        @call solver nbc_stepper_create(handle::Ptr{Ptr{Cvoid}})
        push!(solver.steppers, handle[])
        return set_options!(new(solver, handle[]); options...)
    end
end

function Base.close(stepper::Stepper)
    if stepper.handle in stepper.solver.steppers
        delete!(stepper.solver.steppers, stepper.handle)
        ccall(c(:nbc_stepper_destroy), Cvoid, (Ptr{Cvoid},), stepper.handle)
    end
    stepper.handle = C_NULL
    return nothing
end

function Base.unsafe_convert(::Type{Ptr{Cvoid}}, stepper::Stepper)
    stepper.handle in stepper.solver.steppers || throw(ArgumentError("the stepper is closed"))
    return stepper.handle
end

# Even a call that fails may have changed the count of particles, which sizes the solver's results.
function check(stepper::Stepper, status::Cint)
    try
        check(stepper.solver, status)
    finally
        count = Ref{Cdouble}(stepper.solver.sources)
        ccall(
            c(:nbc_stepper_get_number),
            Cint,
            (Ptr{Cvoid}, Cstring, Ptr{Cdouble}),
            stepper,
            "particles",
            count,
        )
        stepper.solver.sources = Int(count[])
    end
end

function set_options!(stepper::Stepper; options...)
    for (name, value) in options
        if name == :freestream
            freestream_x, freestream_y, freestream_z = input("freestream", collect(value), 3)
            set_options!(stepper; freestream_x, freestream_y, freestream_z)
        elseif name == :model && lowercase(strip(as_text(value))) != "vortex"
            throw(ArgumentError("Julia has only the vortex model"))
        else
            @call stepper nbc_stepper_set_option(name::Cstring, as_text(value)::Cstring)
        end
    end
    return stepper
end

"A number of `nbc_stepper_get_number`, such as `:time` or `:particles`."
function fact(stepper::Stepper, name::Symbol)::Float64
    number = Ref{Cdouble}()
    @call stepper nbc_stepper_get_number(name::Cstring, number::Ptr{Cdouble})
    return number[]
end

"Takes `steps` steps of `dt`."
function advance!(stepper::Stepper, dt::Real, steps::Integer = 1)
    @call stepper nbc_stepper_advance(dt::Cdouble, steps::Int64)
    return stepper
end

"Copies of the particles' `positions`, `strengths`, `core_sizes` and `ids`."
function state(stepper::Stepper)
    n = Int(fact(stepper, :particles))
    x, w, cores, ids = zeros(3, n), zeros(3, n), zeros(n), zeros(Int64, n)
    @call stepper nbc_stepper_get_state(n::Int64, x::CArray, w::CArray, cores::CArray)
    @call stepper nbc_stepper_get_ids(n::Int64, ids::Ptr{Int64}, C_NULL::Ptr{Int32})
    return (; positions = x, strengths = w, core_sizes = cores, ids)
end

"Adds particles, and gives their ids. Static ones act, but neither move nor change."
function add!(
    stepper::Stepper,
    positions::AbstractMatrix,
    strengths::AbstractMatrix,
    core_size::Union{Nothing,Real,AbstractVector} = nothing;
    static::Bool = false,
)
    n, first = size(positions, 2), Ref{Int64}()
    @call stepper nbc_stepper_add(
        n::Int64,
        input("positions", positions, 3, n)::CArray,
        input("strengths", strengths, 3, n)::CArray,
        input("core_size", core_size, n)::CArray,
        static::Cint,
        first::Ptr{Int64},
    )
    return first[] .+ (0:n-1)
end

"Removes the particles at which `mask` is true. The rest keep their order."
function remove!(stepper::Stepper, mask::AbstractVector{Bool})
    check_size("mask", mask, (Int(fact(stepper, :particles)),))
    rows = Vector{Int64}(findall(mask) .- firstindex(mask))
    @call stepper nbc_stepper_remove(length(rows)::Int64, rows::Ptr{Int64})
    return stepper
end

"Sets the tracers, 3 x T: passive points that the flow carries."
function set_tracers!(stepper::Stepper, positions::AbstractMatrix)
    t = size(positions, 2)
    @call stepper nbc_stepper_set_tracers(t::Int64, input("positions", positions, 3, t)::CArray)
    return stepper
end

"The tracers' present positions, 3 x T."
function tracers(stepper::Stepper)::Matrix{Float64}
    positions = zeros(3, Int(fact(stepper, :tracers)))
    @call stepper nbc_stepper_get_tracers(size(positions, 2)::Int64, positions::CArray)
    return positions
end

"The total `strength`, `impulse`, `angular_impulse`, `energy` and `enstrophy`."
function diagnostics(stepper::Stepper)
    v = zeros(11)
    @call stepper nbc_stepper_diagnostics(length(v)::Cint, v::Ptr{Cdouble})
    strength, impulse, angular_impulse = v[1:3], v[4:6], v[7:9]
    return (; strength, impulse, angular_impulse, energy = v[10], enstrophy = v[11])
end
