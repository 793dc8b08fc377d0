/* How particles move. This runs once a particle, not once a pair, so it is all in `wide`. */
#ifndef NBC_PHYSICS_MOTION_H
#define NBC_PHYSICS_MOTION_H

/* A vortex particle: position, strength and core size. */
enum { VORTEX_STRENGTH = 3, VORTEX_CORE = 6, VORTEX_STATE = 7 };

/* Makes v a unit vector, or leaves it zero, and returns its length; no square can overflow. */
DEVICE_FUNCTION wide normalize_wide(wide *v) {
    const wide largest = fmax(fabs(v[0]), fmax(fabs(v[1]), fabs(v[2])));
    if (largest == 0) return 0;
    wide square = 0;
    for (int a = 0; a < 3; a++) {
        v[a] /= largest;
        square += v[a] * v[a];
    }
    const wide root = sqrt(square);
    for (int a = 0; a < 3; a++) {
        v[a] /= root;
    }
    return largest * root;
}

/* The time derivative of a particle's state. Stretching has the transposed form, S_a = W_b
 * dV_b/dx_a, which conserves the total strength. The reformulated model subtracts 3 Z W from it and
 * shrinks the core at the relative rate Z = S.W / (5 |W|^2). */
DEVICE_FUNCTION void vortex_rates(const wide *state, const wide *velocity, const wide *gradient,
                                  int is_reformulated, wide *rate) {
    const wide *strength = state + VORTEX_STRENGTH;
    wide direction[3] = {strength[0], strength[1], strength[2]};
    const wide size = is_reformulated ? normalize_wide(direction) : 0;
    wide stretching[3];
    wide z = 0;
    for (int a = 0; a < 3; a++) {
        stretching[a] = strength[0] * gradient[a] + strength[1] * gradient[3 + a] +
                        strength[2] * gradient[6 + a];
        if (size > 0) z += stretching[a] / size * direction[a] / 5;
    }
    for (int a = 0; a < 3; a++) {
        rate[a] = velocity[a];
        rate[VORTEX_STRENGTH + a] = stretching[a] - 3 * z * strength[a];
    }
    rate[VORTEX_CORE] = -state[VORTEX_CORE] * z;
}

/* Turns a strength by `fraction` of the way towards the curl of the velocity. */
DEVICE_FUNCTION void relax_strength(wide *strength, const wide *gradient, wide fraction) {
    wide vorticity[3] = {gradient[7] - gradient[5], gradient[2] - gradient[6],
                         gradient[3] - gradient[1]};
    wide direction[3] = {strength[0], strength[1], strength[2]};
    const wide size = normalize_wide(direction);
    if (normalize_wide(vorticity) == 0) return;
    for (int a = 0; a < 3; a++) {
        strength[a] = (1 - fraction) * strength[a] + fraction * size * vorticity[a];
    }
}

/* The root of S:S/2, with S the gradient's symmetric part. A plane strain stretches at that rate.
 */
DEVICE_FUNCTION wide rate_of_strain(const wide *gradient) {
    wide square = 0;
    for (int c = 0; c < 9; c++) {
        const wide part = gradient[c] + gradient[c % 3 * 3 + c / 3];
        square += part * part;
    }
    return sqrt(square / 8);
}

/* The share of a particle that goes to a node u spacings away, along one axis. It is the M4'
 * weight, which keeps the moments up to the second, plus a term that adds 2 `diffusion` to the
 * variance. */
DEVICE_FUNCTION wide remeshing_weight(wide u, wide diffusion) {
    if (u < 1) return 1 + u * u * (3 * u - 5) / 2 - diffusion * (2 + u * u * (6 * u - 9));
    return u < 2 ? (2 - u) * (2 - u) * (1 - u + diffusion * (4 * u - 2)) / 2 : 0;
}

/* Twelve times the weights of central differences of fourth order, at an offset from -2 to 2. */
DEVICE_FUNCTION int first_difference(int offset) {
    return offset * (offset % 2 ? 16 : -1) / 2;
}

DEVICE_FUNCTION int second_difference(int offset) {
    return offset == 0 ? -30 : offset % 2 ? 16 : -1;
}

/* The weights of the central eighth difference, at an offset from -4 to 4. */
DEVICE_FUNCTION int eighth_difference(int offset) {
    const int square = offset * offset; /* as Oclgrind cannot run an integer's absolute value */
    return square == 0 ? 70 : square == 1 ? -56 : square == 4 ? 28 : square == 9 ? -8 : 1;
}

/* One coordinate of a ballistic particle, between walls at plus and minus half_width. */
DEVICE_FUNCTION void fly(wide *x, wide *v, wide acceleration, wide half_width, wide dt) {
    *v += acceleration * dt;
    *x += *v * dt;
    if (fabs(*x) > half_width) {
        *x = copysign(half_width, *x);
        *v = -*v;
    }
}

#endif
