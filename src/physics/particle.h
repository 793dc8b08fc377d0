/* What a particle of strength W adds at offset d, rho = |d|, leaving out the 1/(4 pi):
 *
 *   A = W phi(rho)     V = (W x d) k,  k = -phi'/rho     grad V = k grad(W x d) + (W x d) d k'/rho
 *
 * docs/physics.md lists phi for each law. */
#ifndef NBC_PHYSICS_PARTICLE_H
#define NBC_PHYSICS_PARTICLE_H

#include "physics/gaussian_fit.h"
#include "physics/variant.h"
#include "physics/vector.h"

/* k'/rho is kept as two factors, steep and reach, as rho^-5 alone would overflow for close pairs.
 */
typedef struct {
    real phi, k, steep, reach;
} radial;

/* A core size in the form that its law's loop wants. */
PHYSICS real packed_core(int law, int mode, real core) {
    if (law == NBC_OFFSET) return core;
    const real lift = mode == NBC_QUICK ? DISTANCE_FLOOR : REAL(0.0);
    if (law == NBC_SINGULAR) return lift;
    if (law == NBC_GAUSSIAN_ERF) return splat(NBC_GAUSSIAN_SPREAD) * core * core;
    return choose(less(core * core, lift), lift, core * core);
}

/* Tested on the coordinates, not on rho^2, which may underflow: a pair too close for the precision
 * then shows as an overflow, and is not silently lost. */
PHYSICS mask is_apart(vec3 d, real core) {
    return less(REAL(0.0), magnitude(d.x) + magnitude(d.y) + magnitude(d.z) + core);
}

PHYSICS real offset_k(real rho2, real core) {
    const real rho = square_root(rho2);
    return reciprocal(rho * (rho + core) * (rho + core));
}

/* Whether (1 + c/rho)^-2 is 1 - 2 c/rho to single precision, from this rho^2 on. */
PHYSICS mask offset_is_slight(real core, real rho2) {
    return less(core * core, REAL(1e-8) * rho2);
}

/* Where it is, k + base takes one special function and not two. */
PHYSICS real slight_offset_k_plus(real rho2, real core, real base) {
    const real inverse = inverse_root(rho2);
    const real squared = inverse * inverse;
    return madd(squared, madd(REAL(-2.0) * core, squared, inverse), base);
}

/* phi = 1/(rho + c): equation 3 of report ARL-CR-0629. */
PHYSICS radial offset_radial(int mode, vec3 d, real core) {
    radial f = {REAL(0.0), REAL(0.0), REAL(0.0), REAL(0.0)};
    if (mode == NBC_QUICK) {
        f.k = offset_k(inner_plus(d, d, DISTANCE_FLOOR), core);
        return f;
    }
    const real rho2 = inner(d, d);
    const real inverse = choose(is_apart(d, REAL(0.0)), inverse_root(rho2), REAL(0.0));
    f.phi = choose(is_apart(d, core), reciprocal(madd(rho2, inverse, core)), REAL(0.0));
    f.k = inverse * f.phi * f.phi;
    f.steep = -f.k;
    f.reach = inverse * madd(REAL(2.0), f.phi, inverse);
    return f;
}

/* phi = q^(-1/2), where q is rho^2 plus a constant: `singular` and `rosenhead` as they are, and the
 * base of the other smooth laws. */
PHYSICS radial power_radial(int mode, vec3 d, real core, real q) {
    radial f;
    f.phi = inverse_root(q);
    if (mode != NBC_QUICK) f.phi = choose(is_apart(d, core), f.phi, REAL(0.0));
    f.reach = f.phi * f.phi;
    f.k = f.reach * f.phi;
    f.steep = REAL(-3.0) * f.k;
    return f;
}

PHYSICS radial winckelmans_radial(int mode, vec3 d, real core, real q) {
    radial f = power_radial(mode, d, core, q);
    const real y = core * f.reach;
    f.phi *= madd(REAL(0.5), y, REAL(1.0));
    f.k *= madd(REAL(1.5), y, REAL(1.0));
    f.steep *= madd(REAL(2.5), y, REAL(1.0));
    return f;
}

#define GAUSSIAN_FIT(name, y)                                                                      \
    (NBC_DOUBLE ? gaussian_##name##_double(y) : gaussian_##name##_single(y))

/* Fits in c^2/q replace erf and exp, and have no cancellation at small rho. Beyond their reach the
 * law is `singular` to rounding. */
PHYSICS radial gaussian_radial(int mode, vec3 d, real core) {
    const real rho2 = mode == NBC_QUICK ? inner_plus(d, d, DISTANCE_FLOOR) : inner(d, d);
    if (!any_of(less(rho2, madd(GAUSSIAN_REACH, core, DISTANCE_FLOOR))))
        return power_radial(NBC_QUICK, d, core, rho2);
    const mask inside = less(rho2, GAUSSIAN_REACH * core);
    radial f = power_radial(mode, d, core, choose(inside, rho2 + core, rho2));
    const real y = core * f.reach;
    f.phi *= choose(inside, GAUSSIAN_FIT(potential, y), REAL(1.0));
    f.k *= choose(inside, GAUSSIAN_FIT(curl, y), REAL(1.0));
    f.steep *= choose(inside, GAUSSIAN_FIT(slope, y), REAL(1.0));
    return f;
}

PHYSICS radial particle_radial(int law, int mode, vec3 d, real core) {
    if (law == NBC_OFFSET) return offset_radial(mode, d, core);
    if (law == NBC_WINCKELMANS) return winckelmans_radial(mode, d, core, inner_plus(d, d, core));
    if (law == NBC_GAUSSIAN_ERF) return gaussian_radial(mode, d, core);
    const real q = inner_plus(d, d, core);
    radial f = power_radial(mode, d, core, q);
#ifdef PREFERS_DIVISION
    if (mode == NBC_QUICK) f.k = reciprocal(q * square_root(q));
#endif
    return f;
}

/* k for a pair that is apart, and for gaussian-erf beyond its reach. q is rho^2, plus the packed
 * core for `rosenhead` and `winckelmans`. */
PHYSICS real distant_k(int law, real q, real core) {
    const vec3 unused = vec(q, q, q);
    if (law == NBC_OFFSET) return offset_k(q, core);
    if (law == NBC_WINCKELMANS) return winckelmans_radial(NBC_QUICK, unused, core, q).k;
    return power_radial(NBC_QUICK, unused, core, q).k;
}

PHYSICS void add_particle(int law, int mode, vec3 point, source from, real *sum) {
    const vec3 d = minus(point, from.position);
    const radial f = particle_radial(law, mode, d, from.size);
    const vec3 swirl = crossed(from.vector, d);
    accumulate(sum, f.k, swirl);
    if (mode & NBC_WITH_POTENTIAL) accumulate(sum + NBC_POTENTIAL_AT, f.phi, from.vector);
    if (mode & NBC_WITH_GRADIENT) {
        real *gradient = sum + NBC_GRADIENT_AT(mode);
        accumulate_outer(gradient, times(f.steep, swirl), times(f.reach, d));
        accumulate_turn(gradient, f.k, from.vector);
    }
}

#endif
