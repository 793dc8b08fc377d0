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
DEVICE_FUNCTION real packed_core(int law, real core) {
    if (law == NBC_OFFSET) return core;
    if (law == NBC_SINGULAR) return REAL(0.0);
    return splat(law == NBC_GAUSSIAN_ERF ? NBC_GAUSSIAN_SPREAD : 1) * core * core;
}

/* A field point and a particle. */
typedef struct {
    vec3 d;
    real core;
    mask is_apart; /* false if the point is on the particle */
} pair;

/* Whether the loop must test for a point that is on a particle. A smooth law needs no test outside
 * the careful modes, as its cores are then wide enough to keep every term finite. */
DEVICE_FUNCTION int tests_apartness(int law, int mode) {
    return law <= NBC_SINGULAR || (mode & NBC_CAREFUL);
}

/* The careful modes test the offset's components, because rho^2 may underflow. A pair that is too
 * close for the precision then shows as an overflow, and is not silently dropped. */
DEVICE_FUNCTION pair pair_of(int mode, field_point point, source from) {
    pair p;
    p.d = minus(point.position, from.position);
    p.core = from.size;
    p.is_apart = less(point.blur, inner(p.d, p.d));
    if (mode & NBC_CAREFUL) {
        p.d = choose_vec(less(inner(p.d, p.d), point.blur), vec(REAL(0.0), REAL(0.0), REAL(0.0)),
                         p.d);
        p.is_apart = less(REAL(0.0), magnitude(p.d.x) + magnitude(p.d.y) + magnitude(p.d.z));
    }
    return p;
}

/* Returns phi, or 0 if the point is on a particle that has no core. */
DEVICE_FUNCTION real where_finite(int law, pair p, real phi) {
    if (law == NBC_SINGULAR) return choose(p.is_apart, phi, REAL(0.0));
    return choose(either(p.is_apart, less(REAL(0.0), p.core)), phi, REAL(0.0));
}

DEVICE_FUNCTION real offset_k(real rho2, real core) {
    const real rho = square_root(rho2);
    return reciprocal(rho * (rho + core) * (rho + core));
}

/* Whether (1 + c/rho)^-2 is 1 - 2 c/rho to single precision, from this rho^2 on. */
DEVICE_FUNCTION mask offset_is_slight(real core, real rho2) {
    return less(core * core, REAL(1e-8) * rho2);
}

/* k + base where offset_is_slight holds, with one special function where offset_k has two. */
DEVICE_FUNCTION real slight_offset_k_plus(real rho2, real core, real base) {
    const real inverse = inverse_root(rho2);
    const real squared = inverse * inverse;
    return madd(squared, madd(REAL(-2.0) * core, squared, inverse), base);
}

/* For phi = 1/(rho + c). */
DEVICE_FUNCTION radial offset_radial_from(real phi, real inverse) {
    radial f;
    f.phi = phi;
    f.k = inverse * f.phi * f.phi;
    f.steep = -f.k;
    f.reach = inverse * madd(REAL(2.0), f.phi, inverse);
    return f;
}

DEVICE_FUNCTION radial offset_radial(pair p) {
    const real rho2 = inner(p.d, p.d);
    const real inverse = choose(p.is_apart, inverse_root(rho2), REAL(0.0));
    const real phi = where_finite(NBC_OFFSET, p, reciprocal(madd(rho2, inverse, p.core)));
    return offset_radial_from(phi, inverse);
}

/* For phi = q^(-1/2), where q is rho^2 plus a constant: `singular` and `rosenhead` as they are, and
 * the base of the other smooth laws. */
DEVICE_FUNCTION radial power_radial(real phi) {
    radial f;
    f.phi = phi;
    f.reach = f.phi * f.phi;
    f.k = f.reach * f.phi;
    f.steep = REAL(-3.0) * f.k;
    return f;
}

DEVICE_FUNCTION real power_phi(int law, int mode, pair p, real q) {
    return tests_apartness(law, mode) ? where_finite(law, p, inverse_root(q)) : inverse_root(q);
}

DEVICE_FUNCTION real power_k(real q) {
#ifdef PREFERS_DIVISION
    return reciprocal(q * square_root(q));
#else
    return power_radial(inverse_root(q)).k;
#endif
}

DEVICE_FUNCTION radial winckelmans_radial(real phi, real core) {
    radial f = power_radial(phi);
    const real y = core * f.reach;
    f.phi *= madd(REAL(0.5), y, REAL(1.0));
    f.k *= madd(REAL(1.5), y, REAL(1.0));
    f.steep *= madd(REAL(2.5), y, REAL(1.0));
    return f;
}

#define GAUSSIAN_FIT(name, y)                                                                      \
    (NBC_DOUBLE ? gaussian_##name##_double(y) : gaussian_##name##_single(y))

/* Polynomial fits in c^2/q replace erf and exp, and do not cancel at small rho. Beyond
 * GAUSSIAN_REACH the law equals `singular` to within rounding. */
DEVICE_FUNCTION radial gaussian_radial(int mode, pair p) {
    const real rho2 = inner(p.d, p.d);
    const mask inside = less(rho2, GAUSSIAN_REACH * p.core);
    /* With a core of zero, a pair may be outside and still too close for the plain power. */
    if (!any_of(mode & NBC_CAREFUL ? less(rho2, madd(GAUSSIAN_REACH, p.core, DISTANCE_FLOOR))
                                   : inside))
        return power_radial(inverse_root(rho2));
    radial f =
        power_radial(power_phi(NBC_GAUSSIAN_ERF, mode, p, choose(inside, rho2 + p.core, rho2)));
    const real y = p.core * f.reach;
    f.phi *= choose(inside, GAUSSIAN_FIT(potential, y), REAL(1.0));
    f.k *= choose(inside, GAUSSIAN_FIT(curl, y), REAL(1.0));
    f.steep *= choose(inside, GAUSSIAN_FIT(slope, y), REAL(1.0));
    return f;
}

DEVICE_FUNCTION radial particle_radial(int law, int mode, pair p) {
    if (law == NBC_OFFSET) return offset_radial(p);
    if (law == NBC_GAUSSIAN_ERF) return gaussian_radial(mode, p);
    const real q = law == NBC_SINGULAR ? inner(p.d, p.d) : inner_plus(p.d, p.d, p.core);
    const real phi = power_phi(law, mode, p, q);
    if (law == NBC_WINCKELMANS) return winckelmans_radial(phi, p.core);
    radial f = power_radial(phi);
    if (mode == 0) f.k = power_k(q);
    return f;
}

/* k for a pair that is apart (for gaussian-erf, beyond GAUSSIAN_REACH). q is rho^2, plus the packed
 * core for `rosenhead` and `winckelmans`. */
DEVICE_FUNCTION real distant_k(int law, real q, real core) {
    if (law == NBC_OFFSET) return offset_k(q, core);
    return law == NBC_WINCKELMANS ? winckelmans_radial(inverse_root(q), core).k : power_k(q);
}

/* Likewise, with the slope. */
DEVICE_FUNCTION radial distant_radial(int law, real q, real core) {
    const real inverse = inverse_root(q);
    if (law == NBC_OFFSET) return offset_radial_from(reciprocal(madd(q, inverse, core)), inverse);
    return law == NBC_WINCKELMANS ? winckelmans_radial(inverse, core) : power_radial(inverse);
}

DEVICE_FUNCTION void add_particle(int law, int mode, field_point point, source from, real *sum) {
    const pair p = pair_of(mode, point, from);
    const vec3 swirl = crossed(from.vector, p.d);
    if (mode == 0 && tests_apartness(law, mode)) {
        accumulate_where(p.is_apart, sum, distant_k(law, inner(p.d, p.d), p.core), swirl);
        return;
    }
    const radial f = particle_radial(law, mode, p);
    accumulate(sum, f.k, swirl);
    if (mode & NBC_WITH_POTENTIAL) accumulate(sum + NBC_POTENTIAL_AT, f.phi, from.vector);
    if (mode & NBC_WITH_GRADIENT) {
        real *gradient = sum + NBC_GRADIENT_AT(mode);
        accumulate_outer(gradient, times(f.steep, swirl), times(f.reach, p.d));
        accumulate_turn(gradient, f.k, from.vector);
    }
}

#endif
