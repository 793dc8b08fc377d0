/* A thin circular filament of radius a, leaving out the 1/(4 pi). At height z and distance p from
 * the axis, with all lengths in units of sqrt((a + p)^2 + z^2), m = 4 a p and e = 1 - m = (a - p)^2
 * + z^2:
 *
 *   A_phi = 16 a^2 p C        V_p = 16 a^2 p z (B/e - C)
 *   V_z = 4 a^2 (D + 4 p^2 C + ((a - p)(a + 3 p) + z^2) B/e)
 *
 * B = (E - e K)/m, D = (K - E)/m and C = (D - B)/m are Bulirsch's complete elliptic integrals. In
 * these forms nothing cancels near the axis or far away. */
#ifndef NBC_PHYSICS_CIRCLE_H
#define NBC_PHYSICS_CIRCLE_H

#include "physics/segment.h"

typedef struct {
    real b, c, d;
} elliptic;

/* By the arithmetic-geometric mean, whose differences c_n are carried as c_n/m. */
DEVICE_FUNCTION elliptic elliptic_integrals(real m, real e) {
    real geometric = square_root(e);
    real mean = madd(REAL(0.5), geometric, REAL(0.5));
    real gap = REAL(0.25) * reciprocal(mean);
    real series = REAL(2.0) * gap * gap;
    real power = REAL(2.0);
    geometric = square_root(geometric);
    for (int n = 0; n < 16; n++) {
        const mask goes_on = less(ROUNDING * mean * mean, m * m * gap * gap);
        if (!any_of(goes_on)) break;
        const real next = REAL(0.5) * (mean + geometric);
        geometric = square_root(mean * geometric);
        gap = choose(goes_on, REAL(0.25) * m * gap * gap * reciprocal(next), REAL(0.0));
        mean = choose(goes_on, next, mean);
        power += power;
        series = madd(power * gap, gap, series);
    }
    const real k = REAL(1.5707963267948966) * reciprocal(mean);
    const real c = k * series;
    const elliptic integrals = {REAL(0.5) * madd(-m, c, k), c, REAL(0.5) * madd(m, c, k)};
    return integrals;
}

DEVICE_FUNCTION void add_circle(int mode, field_point point, source from, real *sum) {
    const real zero = REAL(0.0);
    const real one = REAL(1.0);
    const vec3 axis = from.vector;
    const vec3 d = minus(point.position, from.position);
    const real height = inner(d, axis);
    const vec3 outward = times_plus(-height, axis, d);
    const real outward2 = inner(outward, outward);
    const mask off_axis = less(DISTANCE_FLOOR, outward2);
    const real over_distance = choose(off_axis, inverse_root(outward2), zero);
    /* The accurate root, because `gap` magnifies its error near the wire. */
    const real distance = choose(off_axis, nearest_root(outward2), zero);

    const real gap = from.size - distance;
    const real near2 = madd(gap, gap, height * height);
    const real blur = WIRE_ROUNDINGS * point.rounding;
    const mask counts = both(
        less(zero, from.size),
        less(blur * blur * inner_plus(from.position, from.position, from.size * from.size), near2));
    const real unit =
        inverse_root(choose(counts, madd(REAL(4.0) * from.size, distance, near2), one));
    const real a = choose(counts, from.size * unit, zero);
    const real p = choose(counts, distance * unit, zero);
    const real z = choose(counts, height * unit, zero);
    const real e = choose(counts, near2 * unit * unit, one);
    const real m = REAL(4.0) * a * p;
    const elliptic integral = elliptic_integrals(m, e);

    const real over_e = reciprocal(e);
    const real t = integral.b * over_e;
    const real h = t - integral.c;
    const real w = REAL(4.0) * p * p;
    const real y = choose(counts, madd(gap * unit, madd(REAL(3.0), p, a), z * z), zero);
    const real s = madd(t, y, madd(w, integral.c, integral.d));
    const real weight = REAL(4.0) * a * a * from.strength;
    const vec3 across = times(unit, outward);
    const real spread = REAL(4.0) * z * h; /* V_p / p */
    accumulate(sum, weight * unit, times_plus(s, axis, times(spread, across)));
    if (mode & NBC_WITH_POTENTIAL)
        accumulate(sum + NBC_POTENTIAL_AT, REAL(4.0) * weight * integral.c, crossed(axis, across));
    if (mode & NBC_WITH_GRADIENT) {
        /* Only the derivatives by z are computed. The field has no curl and no divergence, which
         * gives those by p. m_db is m dB/dm, and so on. */
        const real m_db = REAL(0.5) * m * integral.c;

        const real m_dc = REAL(0.5) * h - REAL(1.5) * integral.c;
        const real m_dd = REAL(0.5) * m * h;
        const real t_slope = (m_db + t) * over_e;
        const real axial =
            REAL(2.0) * z * (t - t_slope * y - m_dd - w * (m_dc + integral.c) - REAL(1.5) * s);
        const real shear =
            REAL(4.0) * madd(REAL(2.0) * z * z, t - t_slope + m_dc - REAL(2.5) * h, h);
        const real scale = weight * unit * unit;
        const vec3 radial_unit = times(over_distance, outward);
        real *gradient = sum + NBC_GRADIENT_AT(mode);
        accumulate_outer(gradient, times(scale, axis),
                         times_plus(axial - spread, axis, times(shear, across)));
        accumulate_outer(gradient, times(scale * shear, across), axis);
        accumulate_outer(gradient, times(-scale * madd(REAL(2.0), spread, axial), radial_unit),
                         radial_unit);
        gradient[0] = madd(scale, spread, gradient[0]);
        gradient[4] = madd(scale, spread, gradient[4]);
        gradient[8] = madd(scale, spread, gradient[8]);
    }
}

#endif
