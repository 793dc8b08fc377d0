/* The reference for filaments: segments in closed form in long double, circles by quadrature. */
#include "physics/plain.h"

#include "physics/variant.h"

#include <stdbool.h>
#include <tgmath.h>

typedef long double number;
typedef struct {
    number at[3];
} vector;

static const double wire_roundings = 8;

static vector load(const double *v) {
    return (vector){{v[0], v[1], v[2]}};
}

static vector mix(number s, vector a, number t, vector b) {
    return (vector){
        {s * a.at[0] + t * b.at[0], s * a.at[1] + t * b.at[1], s * a.at[2] + t * b.at[2]}};
}

static number dot(vector a, vector b) {
    return a.at[0] * b.at[0] + a.at[1] * b.at[1] + a.at[2] * b.at[2];
}

static vector cross(vector a, vector b) {
    return (vector){{a.at[1] * b.at[2] - a.at[2] * b.at[1], a.at[2] * b.at[0] - a.at[0] * b.at[2],
                     a.at[0] * b.at[1] - a.at[1] * b.at[0]}};
}

static bool is_on_line(const double *row, vector e, vector n, double rounding) {
    for (int c = 0; c < 3; c++) {
        const int i = (c + 1) % 3;
        const int j = (c + 2) % 3;
        const number entering = fabs(e.at[i]) * (fabs(row[j]) + fabs(row[3 + j])) +
                                fabs(e.at[j]) * (fabs(row[i]) + fabs(row[3 + i]));
        if (fabs(n.at[c]) > wire_roundings / 2 * rounding * entering) return false;
    }
    return true;
}

static bool is_at_end(const double *row, vector from_end, double rounding) {
    for (int c = 0; c < 3; c++) {
        if (fabs(from_end.at[c]) >
            wire_roundings / 2 * rounding * (fabs(row[c]) + fabs(row[3 + c])))
            return false;
    }
    return true;
}

/* In the wire's own coordinates: x and y along it from its ends, and d from its line. */
void nbc_plain_segment(const double point[3], double rounding, const double *row,
                       nbc_plain_field *sum) {
    const vector e = mix(1, load(row + 3), -1, load(row));
    const vector u = mix(1, load(point), -1, load(row));
    const vector v = mix(1, load(point), -1, load(row + 3));
    const vector from_end = dot(u, u) < dot(v, v) ? u : v;
    const vector n = cross(e, from_end);
    const number length = sqrt(dot(e, e));
    if (length == 0) return;
    const number x = dot(u, e) / length;
    const number y = dot(v, e) / length;
    const number actual2 = dot(n, n) / (length * length);
    const number d2 = fmax(actual2, (number)row[7] * row[7]);
    const bool is_in_line = d2 == actual2 && is_on_line(row, e, n, rounding);
    const bool is_on_end = is_in_line && is_at_end(row, from_end, rounding);
    if ((is_in_line && dot(u, v) <= 0) || (is_on_end && actual2 > 0)) return;

    const number ru = sqrt(x * x + d2);
    const number rv = sqrt(y * y + d2);
    const number s = ru + rv;
    const number q =
        x * y + d2 >= 0 ? ru * rv + x * y + d2 : length * length * d2 / (ru * rv - x * y - d2);
    const number f = row[6] * s / (ru * rv * q);
    const number potential =
        row[6] * log1p(length * (s + length) / q) + f * length * (d2 - actual2) / 2;
    const number f_along =
        -row[6] * (x + y) / (s * ru * rv) * (1 / (ru * ru) + 1 / (ru * rv) + 1 / (rv * rv));
    const number f_across =
        d2 > actual2 ? 0 : f * ((1 - s * s / q) / (ru * rv) - 1 / (ru * ru) - 1 / (rv * rv));
    const vector slope = mix(f_along / length, e, f_across / (length * length), cross(n, e));
    for (int b = 0; b < 3; b++) {
        const vector turn = cross(e, (vector){{b == 0, b == 1, b == 2}});
        if (!is_in_line) sum->curl[b] += (double)(f * n.at[b]);
        sum->potential[b] += (double)(potential * e.at[b] / length);
        for (int a = 0; a < 3 && !is_on_end; a++) {
            sum->gradient[a][b] += (double)(f * turn.at[a] + n.at[a] * slope.at[b]);
        }
    }
}

/* Half of the 12-point Gauss-Legendre rule. */
static const double nodes[] = {0.1252334085114689154, 0.3678314989981801938, 0.5873179542866174473,
                               0.7699026741943046870, 0.9041172563704748567, 0.9815606342467192507};
static const double weights[] = {0.2491470458134027850, 0.2334925365383548088,
                                 0.2031674267230659217, 0.1600783285433462263,
                                 0.1069393259953184310, 0.0471753363865118272};

/* Panels double in width away from the nearest point of the circle. Far away the parts cancel, so
 * the error grows with the distance in radii. */
void nbc_plain_circle(int outputs, const double point[3], double rounding, const double *row,
                      nbc_plain_field *sum) {
    const number radius = row[6];
    const vector normal = load(row + 3);
    const vector axis = mix(1 / sqrt(dot(normal, normal)), normal, 0, normal);
    const vector d = mix(1, load(point), -1, load(row));
    const number z = dot(d, axis);
    vector tangent = cross(axis, d);
    const number p = sqrt(dot(tangent, tangent));
    const number nearest = hypot(p - radius, z);
    if (radius == 0 ||
        nearest <= wire_roundings * rounding * sqrt(dot(load(row), load(row)) + radius * radius))
        return;
    if (p <= 0x1p-60 * fabs(z))
        tangent = cross(axis, (vector){{fabs(axis.at[0]) < 0.5, fabs(axis.at[0]) >= 0.5, 0}});
    vector outward = cross(tangent, axis);
    outward = mix(1 / sqrt(dot(outward, outward)), outward, 0, outward);
    tangent = cross(axis, outward);

    double from = 0, to = fmin((double)(nearest / fmax(radius, p)), 1);
    while (from < M_PI) {
        for (int k = 0; k < 24; k++) {
            const double angle = (k & 1 ? -1 : 1) *
                                 ((from + to) + (k & 2 ? -1 : 1) * (to - from) * nodes[k / 4]) / 2;
            const number element = row[7] * radius * weights[k / 4] * (to - from) / 2;
            const number inward = p - radius + 2 * radius * sin(angle / 2) * sin(angle / 2);
            const vector offset =
                mix(1, mix(inward, outward, -radius * sin(angle), tangent), z, axis);
            const vector w = mix(-element * sin(angle), outward, element * cos(angle), tangent);
            const double from_element[3] = {(double)offset.at[0], (double)offset.at[1],
                                            (double)offset.at[2]};
            const double particle[7] = {0, 0, 0, (double)w.at[0], (double)w.at[1], (double)w.at[2],
                                        0};
            nbc_plain_particle(NBC_SINGULAR, outputs, from_element, 0, particle, sum);
        }
        from = to;
        to = fmin(2 * to, M_PI);
    }
}
