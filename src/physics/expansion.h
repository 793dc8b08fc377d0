/* Expansions in products T_a(x) T_b(y) T_c(z) of Chebyshev polynomials, with a + b + c at most the
 * order, over a cell scaled to [-1, 1]^3. Terms go by degree, so a lower order is a leading block.
 */
#ifndef NBC_PHYSICS_EXPANSION_H
#define NBC_PHYSICS_EXPANSION_H

typedef struct {
    int power[3];
} term;

DEVICE_FUNCTION int terms_up_to(int order) {
    return (order + 1) * (order + 2) * (order + 3) / 6;
}

DEVICE_FUNCTION int degree_of(term t) {
    return t.power[0] + t.power[1] + t.power[2];
}

/* The Gauss nodes that give a segment's moments exactly. */
DEVICE_FUNCTION int nodes_for(int order) {
    return order / 2 + 1;
}

DEVICE_FUNCTION int term_index(int a, int b, int c) {
    return terms_up_to(a + b + c - 1) + (b + c) * (b + c + 1) / 2 + c;
}

/* From term (a, b, c) to term (a, b, c + 1). */
DEVICE_FUNCTION int term_stride(int a, int b, int c) {
    return (a + b + c + 1) * (a + b + c + 2) / 2 + b + c + 2;
}

/* The inverse of (u + v)(u + v + 1)/2 + v: sets *v and returns u. */
DEVICE_FUNCTION int pair_at(int index, int *v) {
    int sum = 0;
    while (index > sum) {
        index -= ++sum;
    }
    *v = index;
    return sum - index;
}

DEVICE_FUNCTION term term_at(int index) {
    int degree = 0;
    while (terms_up_to(degree) <= index) {
        degree++;
    }
    term t;
    t.power[1] = pair_at(index - terms_up_to(degree - 1), &t.power[2]);
    t.power[0] = degree - t.power[1] - t.power[2];
    return t;
}

#endif
