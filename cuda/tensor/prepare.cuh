/* Kernels that make the tiles. */
#pragma once

enum { CURVE_LEVELS = 16, SAMPLE = NBC_TENSOR_BLOCK };

/* The place of a cell along Hilbert's curve, which unlike Morton's never jumps. At each level the
 * axes are turned and mirrored so that the curve enters alike; the digits are then a Gray code. */
DEVICE_FUNCTION uint64_t hilbert_key(uint32_t cell[3]) {
    for (uint32_t bit = 1U << (CURVE_LEVELS - 1); bit > 1; bit /= 2) {
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            const bool is_upper = cell[axis] & bit;
            const uint32_t change = (bit - 1) & (is_upper ? ~0U : cell[0] ^ cell[axis]);
            cell[0] ^= change;
            if (!is_upper) cell[axis] ^= change;
        }
    }
    uint64_t key = spread_bits(cell[0]) << 2 | spread_bits(cell[1]) << 1 | spread_bits(cell[2]);
    UNROLL
    for (int shift = 1; shift < 64; shift *= 2) {
        key ^= key >> shift;
    }
    return key;
}

__global__ void key_kernel(nbc_grid box, const real4 *records, nbc_sorting sorting) {
    const int64_t row = GROUP * THREADS + THREAD;
    if (row >= sorting.count) return;
    const real4 record = records[2 * row];
    const real position[3] = {record.x, record.y, record.z};
    const real cells = 1 << CURVE_LEVELS;
    uint32_t cell[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const real along = (position[axis] - (real)box.corner[axis]) / (real)box.width * cells;
        cell[axis] = (uint32_t)fmin(fmax(along, REAL(0.0)), cells - 1);
    }
    static_cast<uint64_t *>(sorting.keys[0])[row] =
        hilbert_key(cell) >> (3 * CURVE_LEVELS - sorting.bits);
    static_cast<int32_t *>(sorting.rows[0])[row] = (int32_t)row;
}

/* Cuts the points into SAMPLE equal runs and picks one from run `which`. The place in the run is
 * scattered, so that a period in the points' order cannot bias the sample. */
DEVICE_FUNCTION real4 sampled_point(const real4 *points, int64_t count, int64_t which) {
    const uint32_t scattered = (uint32_t)which * 2654435769U >> 16;
    return points[(which * 65536 + scattered) * count / (SAMPLE * 65536)];
}

/* A power of two above `size`, and never so small that its inverse overflows. */
DEVICE_FUNCTION real unit_above(real size) {
    return ldexp(REAL(1.0), ilogb(fmax(size, DISTANCE_FLOOR)) + 1);
}

DEVICE_FUNCTION real middle_of(real mine) {
    return (over_block(mine, greatest()) - over_block(-mine, greatest())) / 2;
}

/* The squared distance beyond which points are far, given the tile's squared radius and its least
 * and greatest packed cores. */
DEVICE_FUNCTION real far_from(int law, real squared_radius, real least, real most) {
    /* rho^-3 is finite from here on. */
    const real squared = fmax(far_radii * far_radii * squared_radius, 16 * DISTANCE_FLOOR);
    if (law == NBC_SINGULAR || law == NBC_ROSENHEAD) return squared;
    if (law != NBC_GAUSSIAN_ERF) return least == most ? squared : INFINITY;
    const real singular_from = sqrt(squared_radius) + sqrt(GAUSSIAN_REACH * most);
    return fmax(squared, singular_from * singular_from);
}

/* A block makes a tile, and a thread brings one of its sources. */
__global__ void __launch_bounds__(TILE)
    tile_kernel(int law, const real4 *records, nbc_sorting sorting, tiled_sources tiles,
                const real4 *points, int64_t point_count) {
    __shared__ tile_values values;
    const int64_t place = GROUP * TILE + THREAD;
    const int64_t row =
        static_cast<const int32_t *>(sorting.rows[0])[smaller(place, sorting.count - 1)];
    real4 *record = tiles.records + 2 * place;
    record[0] = records[2 * row];
    record[1] = place < sorting.count ? records[2 * row + 1] : real4{};
    const source mine = source_in(record);

    tile_head head;
    head.centre =
        vec(middle_of(mine.position.x), middle_of(mine.position.y), middle_of(mine.position.z));
    head.core = -over_block(-mine.size, greatest());
    const vec3 offset = minus(mine.position, head.centre);
    const real squared =
        inner_plus(offset, offset, law == NBC_ROSENHEAD ? mine.size - head.core : REAL(0.0));
    const real squared_radius = over_block(squared, greatest());
    const real strength = fmax(fabs(mine.vector.x), fmax(fabs(mine.vector.y), fabs(mine.vector.z)));
    head.far_from = far_from(law, squared_radius, head.core, over_block(mine.size, greatest()));
    head.length = unit_above(sqrt(fmax(squared_radius, DISTANCE_FLOOR)));
    head.mass = ldexp(unit_above(over_block(strength, greatest())), -mass_exponent);
    const vec3 w = times(1 / head.mass, mine.vector);
    head.strength = head.mass * sqrt(over_block(inner(w, w), added()));

    const vec3 s = times(1 / head.length, offset);
    const vec3 turning = crossed(w, s);
    const real terms[TERMS] = {s.x, s.y, s.z, squared / head.length / head.length};
    const real moments[MOMENTS] = {w.x, w.y, w.z, turning.x, turning.y, turning.z};
    UNROLL
    for (int column = 0; column < MOMENTS; column++) {
        if (column < TERMS) values.terms[THREAD][column] = terms[column];
        values.moments[THREAD][column] = moments[column];
        head.totals[column] = (real)over_block((wide)moments[column], added());
    }

    const real4 point = sampled_point(points, point_count, THREAD % SAMPLE);
    const vec3 r = minus(vec(point.x, point.y, point.z), head.centre);
    head.near_samples = over_block(int{THREAD < SAMPLE && inner(r, r) <= head.far_from}, added());
    if (THREAD == 0) tiles.heads[GROUP] = head;
    for (int step = (int)THREAD / WARP; step < STEPS; step += TILE / WARP) {
        make_operands(&values, step * STEP, tiles.steps + GROUP * STEPS + step);
    }
#if !NBC_DOUBLE
    if (tiles.second) make_second_moments(&values, tiles.second + GROUP);
#endif
}
