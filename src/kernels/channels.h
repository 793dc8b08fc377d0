/* Dealing a source's strength out to the channels, by interpolating in its core size.
 *
 * The variable is t = (r - m)/(r + m), scaled to [-1, 1]. Here r is the core size, made larger by
 * half a cell's width (in quadrature, where the law takes c^2), and m is the geometric middle of
 * its range. So t goes as the packed core in wide cells, and about as log c in cells that are
 * narrower than the cores. The channels lie at Chebyshev's nodes. */
#ifndef NBC_KERNELS_CHANNELS_H
#define NBC_KERNELS_CHANNELS_H

#include "kernels/buffers.h"

enum { SOURCE_LANES = 4 }; /* the sources that p2m takes at once */

/* Written so that nothing cancels where the cells are far wider than the cores. Only the one
 * difference then needs to be wide. */
DEVICE_FUNCTION real variable_of(const nbc_channels *channels, wide core) {
    const real shifted = (real)(core + widen(channels->shift));
    const real sum =
        (channels->is_squared ? square_root(shifted) : shifted) + (real)widen(channels->radius);
    return (real)(core - widen(channels->middle)) *
           reciprocal((channels->is_squared ? sum * sum : sum) * (real)widen(channels->reach));
}

/* Goes through the nodes by the recurrence of the cosine. */
typedef struct {
    wide node, before, factor;
} node_walk;

DEVICE_FUNCTION void begin_walk(const nbc_channels *channels, node_walk *walk) {
    walk->node = walk->before = widen(channels->first_node);
    walk->factor = 4 * walk->node * walk->node - 2;
}

DEVICE_FUNCTION void walk_on(node_walk *walk) {
    const wide next = walk->factor * walk->node - walk->before;
    walk->before = walk->node;
    walk->node = next;
}

DEVICE_FUNCTION wide node_of(const nbc_channels *channels, int channel) {
    node_walk walk;
    begin_walk(channels, &walk);
    for (int n = 0; n < channel; n++) {
        walk_on(&walk);
    }
    return walk.node;
}

/* The packed core of a channel. */
DEVICE_FUNCTION wide core_of(const nbc_channels *channels, int channel) {
    const wide radius = widen(channels->radius);
    const wide u = node_of(channels, channel) * widen(channels->reach);
    const wide rise = 2 * radius * u / (1 - u);
    return widen(channels->middle) + rise * (channels->is_squared ? 2 * radius + rise : 1);
}

/* Multiplies `shares` by the parts of these packed cores that go to a channel: Lagrange's weights.
 */
DEVICE_FUNCTION void take_shares(const nbc_channels *channels, int channel,
                                 const wide cores[SOURCE_LANES], real shares[SOURCE_LANES]) {
    const real own = (real)node_of(channels, channel);
    real t[SOURCE_LANES];
    real below = REAL(1.0);
    node_walk walk;
    UNROLL
    for (int s = 0; s < SOURCE_LANES; s++) {
        t[s] = variable_of(channels, cores[s]);
    }
    begin_walk(channels, &walk);
    for (int other = 0; other < (int)channels->count; other++, walk_on(&walk)) {
        if (other == channel) continue;
        below *= own - (real)walk.node;
        UNROLL
        for (int s = 0; s < SOURCE_LANES; s++) {
            shares[s] *= t[s] - (real)walk.node;
        }
    }
    UNROLL
    for (int s = 0; s < SOURCE_LANES; s++) {
        shares[s] /= below;
    }
}

#endif
