"""
    Solver(; options...)

Holds options, sources, field points and a device, so that repeated sums are cheap. It copies the
arrays that it is given, and takes one call at a time. The options are those of `nbody_curl.h`.
`close` frees it and its steppers at once.
"""
mutable struct Solver
    handle::Ptr{Cvoid}
    steppers::Set{Ptr{Cvoid}} # they must go first, and finalizers run in any order
    sources::Int
    field_points::Maybe{Int}

    function Solver(; options...)
        handle = Ref{Ptr{Cvoid}}(C_NULL)
        ccall(c(:nbc_create), Cint, (Ptr{Ptr{Cvoid}},), handle) == 0 || throw(OutOfMemoryError())
        solver = finalizer(close, new(handle[], Set{Ptr{Cvoid}}(), 0, nothing))
        return set_options!(solver; options...)
    end
end

function Base.close(solver::Solver)
    for stepper in solver.steppers
        ccall(c(:nbc_stepper_destroy), Cvoid, (Ptr{Cvoid},), stepper)
    end
    empty!(solver.steppers)
    ccall(c(:nbc_destroy), Cvoid, (Ptr{Cvoid},), solver.handle)
    solver.handle = C_NULL
    return nothing
end

function Base.unsafe_convert(::Type{Ptr{Cvoid}}, solver::Solver)
    solver.handle == C_NULL && throw(ArgumentError("the solver is closed"))
    return solver.handle
end

function check(solver::Solver, status::Cint)
    status == 0 && return
    GC.@preserve solver begin
        message = ccall(c(:nbc_message), Cstring, (Ptr{Cvoid},), solver)
        throw(NBodyCurlError(status, unsafe_string(message)))
    end
end

# @call solver nbc_function(argument::Type, ...), where the solver or a stepper comes first.
macro call(owner, call)
    values = [esc(argument.args[1]) for argument in call.args[2:end]]
    types = [argument.args[2] for argument in call.args[2:end]]
    name, owner = QuoteNode(call.args[1]), esc(owner)
    return :(check($owner, ccall(c($name), Cint, (Ptr{Cvoid}, $(types...)), $owner, $(values...))))
end

"Changes options of a solver or a stepper, in the order given."
function set_options!(solver::Solver; options...)
    for (name, value) in options
        @call solver nbc_set_option(name::Cstring, as_text(value)::Cstring)
    end
    return solver
end

"Sets the particles, 3 x N each. `core_size` has N numbers, or is one for all."
function set_sources!(
    solver::Solver,
    positions::AbstractMatrix,
    strengths::AbstractMatrix,
    core_size::Union{Nothing,Real,AbstractVector} = nothing,
)
    n = size(positions, 2)
    x, w = input("positions", positions, 3, n), input("strengths", strengths, 3, n)
    cores = core_size isa Real ? nothing : input("core_size", core_size, n)
    @call solver nbc_set_sources(n::Int64, x::CArray, w::CArray, cores::CArray)
    solver.sources = n
    return core_size isa Real ? set_options!(solver; core_size) : solver
end

"Replaces the particles' strengths, 3 x N."
function set_strengths!(solver::Solver, strengths::AbstractMatrix)
    w = input("strengths", strengths, 3, solver.sources)
    @call solver nbc_set_strengths(solver.sources::Int64, w::CArray)
    return solver
end

"""
Sets the straight filaments, whose `starts` and `ends` are 3 x K. `strength` and the wire radius
`core_size` have K numbers, or one for all.
"""
function set_segments!(
    solver::Solver,
    starts::AbstractMatrix,
    ends::AbstractMatrix,
    strength::Union{Real,AbstractVector},
    core_size::Union{Nothing,Real,AbstractVector} = nothing,
)
    k = size(starts, 2)
    a, b = input("starts", starts, 3, k), input("ends", ends, 3, k)
    currents, radii = input("strength", strength, k), input("core_size", core_size, k)
    @call solver nbc_set_segments(k::Int64, a::CArray, b::CArray, currents::CArray, radii::CArray)
    return solver
end

"""
Sets thin circular filaments, right-handed about their normals. `centers` and `normals` are 3 x C.
`radius` and `strength` have C numbers, or one for all.
"""
function set_circles!(
    solver::Solver,
    centers::AbstractMatrix,
    normals::AbstractMatrix,
    radius::Union{Real,AbstractVector},
    strength::Union{Real,AbstractVector},
)
    k = size(centers, 2)
    x, n = input("centers", centers, 3, k), input("normals", normals, 3, k)
    radii, currents = input("radius", radius, k), input("strength", strength, k)
    @call solver nbc_set_circles(k::Int64, x::CArray, n::CArray, radii::CArray, currents::CArray)
    return solver
end

"Sets the field points, 3 x M. `nothing` means at the sources, which is the default."
function set_field!(solver::Solver, points::AbstractMatrix)
    m = size(points, 2)
    @call solver nbc_set_field(m::Int64, input("points", points, 3, m)::CArray)
    solver.field_points = m
    return solver
end

function set_field!(solver::Solver, ::Nothing)
    @call solver nbc_set_field_at_sources()
    solver.field_points = nothing
    return solver
end

"Divides the particles into consecutive independent systems of these sizes."
function set_systems!(solver::Solver, sizes::AbstractVector{<:Integer})
    @call solver nbc_set_systems(length(sizes)::Int64, Vector{Int64}(sizes)::Ptr{Int64})
    return solver
end

field_points(solver::Solver)::Int = something(solver.field_points, solver.sources)

"""
    evaluate!(solver; curl, potential, gradient)

Runs the sum into the arrays that are given: 3 x M, and for the gradient 3 x 3 x M, with
`[b, a, i]` = dV_a/dx_b.
"""
function evaluate!(
    solver::Solver;
    curl::Maybe{InPlace} = nothing,
    potential::Maybe{InPlace} = nothing,
    gradient::Maybe{InPlace} = nothing,
)
    m = field_points(solver)
    v, a = output("curl", curl, 3, m), output("potential", potential, 3, m)
    @call solver nbc_evaluate(v::CArray, a::CArray, output("gradient", gradient, 3, 3, m)::CArray)
    GC.@preserve solver for index in Iterators.countfrom(0)
        text = ccall(c(:nbc_warning), Cstring, (Ptr{Cvoid}, Cint), solver, index)
        text == C_NULL && break
        @warn unsafe_string(text)
    end
    return (; curl, potential, gradient)
end

"""
Runs the sum for some of `:curl` (the default), `:potential` and `:gradient`, and returns new Float64
arrays in a named tuple.
"""
function evaluate(solver::Solver, outputs::Symbol...)
    allocate(name::Symbol) = zeros((name == :gradient ? (3, 3) : (3,))..., field_points(solver))
    names = isempty(outputs) ? (:curl,) : outputs
    return evaluate!(solver; (name => allocate(name) for name in names)...)
end

"A fact of `nbody_curl.h` about the last evaluation, as text or a number."
function fact(solver::Solver, name::Symbol)::Union{String,Float64}
    row = ccall(c(:nbc_find_row), Cint, (Cstring, Cstring), "facts", name)
    type = ccall(c(:nbc_describe), Cstring, (Cstring, Cint, Cstring), "facts", row, "type")
    if type != C_NULL && unsafe_string(type) == "text"
        text = Ref{Cstring}()
        GC.@preserve solver begin
            @call solver nbc_get_text(name::Cstring, text::Ptr{Cstring})
            return unsafe_string(text[])
        end
    end
    number = Ref{Cdouble}()
    @call solver nbc_get_number(name::Cstring, number::Ptr{Cdouble})
    return number[]
end

"The velocity or magnetic field at `field`, or else at the sources. The options are a solver's."
function curl(
    positions::AbstractMatrix,
    strengths::AbstractMatrix,
    field::Maybe{AbstractMatrix} = nothing;
    core_size::Union{Nothing,Real,AbstractVector} = nothing,
    options...,
)
    solver = Solver(; options...)
    try
        return evaluate(set_field!(set_sources!(solver, positions, strengths, core_size), field)).curl
    finally
        close(solver)
    end
end
