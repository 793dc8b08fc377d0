/* m2l on the tensor cores in single precision, from factors split as in kernels/halves.h.
 *
 * A group takes a batch of target cells, some rows of their expansions, and a part of the
 * translations. The first part adds to the locals, and each other fills a slot as in
 * kernels/m2l_share.h. A warp takes eight of the cells. The left factor is the matrix, and each
 * component of the cells' moments is a right factor. */
#pragma once

enum {
    ROW_BLOCKS = NBC_TENSOR_ROWS(0) / NBC_ROW_BLOCK,
    WARP_CELLS = 8,
    NEAR_SIDE = 6 /* the cells along an axis whose parents are neighbours of a target's */
};

/* A block of a cell's moments. Lane 4 g + t takes terms 4 t to 4 t + 3 of each component. */
struct split_block {
    uint4 xy[4];
    uint2 z[4];
};

/* A level's moments: [cell][block], with the high halves before the low, and then each cell's
 * scale. Cell -1 is all zeros, and stands for an absent one. */
struct split_moments {
    int high_blocks, blocks;
    split_block *first;
    float *scales;

    __device__ split_moments(const nbc_m2l_job &job, void *buffer)
        : high_blocks(blocks_of((int)job.coefficients)),
          blocks(high_blocks + fine_blocks_of((int)job.coefficients)),
          first(static_cast<split_block *>(buffer) + blocks),
          scales(reinterpret_cast<float *>(first + job.level_cells * blocks) + 1) {}

    __device__ split_block *of(int32_t cell) const {
        return first + (int64_t)cell * blocks;
    }
};

/* A warp takes a cell. */
__global__ void split_moments_kernel(nbc_m2l_job job, int64_t, m2l_buffers buffers) {
    const int32_t cell = (int32_t)((GROUP * THREADS + THREAD) / WARP) - 1;
    if (cell >= job.level_cells) return;
    const split_moments to(job, buffers.halves);
    const bool has_sources = cell >= 0 && buffers.cells[cell].all_sources > 0;
    const int numbers = has_sources ? 3 * (int)job.coefficients : 0;
    const float *moments =
        buffers.moments + (has_sources ? (cell * job.channels + job.channel) * numbers : 0);
    float largest = 0x1p-100F; /* so that both the scale and its inverse are normal */
    UNROLL_BY_4
    for (int at = lane_in_warp(); at < numbers; at += WARP) {
        largest = fmaxf(largest, fabsf(moments[at]));
    }
    const uint32_t exponent =
        (__float_as_uint(over_warp(largest, greatest())) >> 23) - NBC_HALF_EXPONENT;
    const float inverse = __uint_as_float((254 - exponent) << 23);
    if (lane_in_warp() == 0) to.scales[cell] = __uint_as_float(exponent << 23);

    for (int at = lane_in_warp(); at < 4 * to.blocks; at += WARP) {
        const bool is_low = at >= 4 * to.high_blocks;
        const int first = 12 * (is_low ? at - 4 * to.high_blocks : at);
        float values[12];
        UNROLL
        for (int n = 0; n < 12; n++) {
            values[n] = first + n < numbers ? inverse * moments[first + n] : 0;
            if (is_low) values[n] -= first_half(as_halves(values[n], 0));
        }
        split_block *block = to.of(cell) + at / 4;
        block->xy[at % 4] = {as_halves(values[0], values[3]), as_halves(values[6], values[9]),
                             as_halves(values[1], values[4]), as_halves(values[7], values[10])};
        block->z[at % 4] = {as_halves(values[2], values[5]), as_halves(values[8], values[11])};
    }
}

/* A lane's part of a block of moments. */
struct right_factors {
    uint4 xy;
    uint2 z;

    /* From the floats that are the four terms' signs. */
    __device__ right_factors mirrored(uint4 signs) const {
        const uint32_t a = (signs.x >> 16 | (signs.y & 0xffff0000)) & 0x80008000;
        const uint32_t b = (signs.z >> 16 | (signs.w & 0xffff0000)) & 0x80008000;
        return {{xy.x ^ a, xy.y ^ b, xy.z ^ a, xy.w ^ b}, {z.x ^ a, z.y ^ b}};
    }

    __device__ void multiply(uint4 matrix, float sums[3][4]) const {
        const uint32_t left[4] = {matrix.x, matrix.y, matrix.z, matrix.w};
        multiply_halves(sums[0], left, xy.x, xy.y);
        multiply_halves(sums[1], left, xy.z, xy.w);
        multiply_halves(sums[2], left, z.x, z.y);
    }
};

/* A lane's place in a cell's blocks. */
struct moment_reader {
    const uint4 *xy;
    const uint2 *z;

    __device__ explicit moment_reader(const split_block *block)
        : xy(pinned(block->xy + lane_in_warp() % 4)), z(pinned(block->z + lane_in_warp() % 4)) {}

    /* Reads a block, and goes to the one before it. */
    __device__ right_factors take() {
        const right_factors read = {__ldg(xy), __ldg(z)};
        xy -= sizeof(split_block) / sizeof *xy;
        z -= sizeof(split_block) / sizeof *z;
        return read;
    }
};

/* What a group looks up once for each of its translations. */
struct alignas(16) translation_note {
    int32_t first_packet, first_sign;
    int16_t blocks, fine_blocks;
    int16_t shift;       /* from the target to the source, among the near cells */
    int8_t mask, octant; /* only targets with these bits of their octant have that source */
};

DEVICE_FUNCTION translation_note note_for(const nbc_translation &how, int padded_terms) {
    translation_note note = {how.start / 4,
                             how.flips * padded_terms,
                             (int16_t)blocks_of(how.size),
                             (int16_t)fine_blocks_of(how.size),
                             0,
                             0,
                             0};
    UNROLL
    for (int axis = 2; axis >= 0; axis--) {
        note.shift = (int16_t)(NEAR_SIDE * note.shift + how.to_source[axis]);
        note.mask = (int8_t)(2 * note.mask + (abs(how.to_source[axis]) == 3));
        note.octant = (int8_t)(2 * note.octant + (how.to_source[axis] == -3));
    }
    return note;
}

/* One lane's view of a translation. */
struct translation_operands {
    int columns, fine_columns; /* in blocks */
    int fine_rows;             /* of the group's blocks */
    const uint4 *high, *low;
    const split_block *high_moments, *low_moments;
    const uint4 *column_signs;
    const float2 *row_factors;
    float scales[2]; /* of the cells whose sums the lane has */
};

/* The tensor cores round towards zero. To limit that bias, each translation is summed on its own,
 * and its first terms, which are the largest, are added last. The moments are the slowest operands
 * to load, so they are asked for a step ahead. */
template <int blocks>
DEVICE_FUNCTION void add_translation(const translation_operands &of, int rows, float sums[][3][4]) {
    if constexpr (blocks > 1) {
        if (rows < blocks) return add_translation<blocks - 1>(of, rows, sums);
    }
    float partial[blocks][3][4] = {};
    uint4 left[blocks];
    int column = of.columns - 1;
    const uint4 *high = pinned(of.high + column * of.columns * WARP);
    const uint4 *column_signs = pinned(of.column_signs + 4 * column);
    const auto read_matrix = [&] {
        UNROLL
        for (int block = 0; block < blocks; block++) {
            left[block] = __ldg(high + block * WARP);
        }
        high = pinned(high - of.columns * WARP);
    };
    const auto multiply = [&](const right_factors &right) {
        UNROLL
        for (int block = 0; block < blocks; block++) {
            right.multiply(left[block], partial[block]);
        }
    };
    const int fine_columns = of.fine_rows > 0 ? of.fine_columns : 0;
    moment_reader high_moments(of.high_moments + column);
    moment_reader low_moments(of.low_moments + fine_columns - 1);
    right_factors next = high_moments.take();
    right_factors next_low = fine_columns > 0 ? low_moments.take() : right_factors{};
    uint4 signs = __ldg(column_signs);
    read_matrix();
    DO_NOT_UNROLL
    for (;; column--) {
        const right_factors right = next.mirrored(signs);
        if (column > 0) next = high_moments.take();
        if (column < fine_columns) {
            const right_factors low = next_low.mirrored(signs);
            const uint4 *low_left = pinned(of.low + column * fine_columns * WARP);
            if (column > 0) next_low = low_moments.take();
            UNROLL
            for (int block = 0; block < blocks; block++) {
                if (block > 0 && block >= of.fine_rows) break;
                low.multiply(left[block], partial[block]);
                right.multiply(__ldg(low_left + block * WARP), partial[block]);
            }
        }
        if (column == 0) {
            multiply(right);
            break;
        }
        signs = __ldg(column_signs -= 4);
        multiply(right);
        read_matrix();
    }
    UNROLL
    for (int block = 0; block < blocks; block++) {
        const float2 row = __ldg(of.row_factors + block * NBC_ROW_BLOCK / 2);
        UNROLL
        for (int at = 0; at < 3 * 4; at++) {
            float &sum = sums[block][at / 4][at % 4];
            sum = madd((at % 4 < 2 ? row.x : row.y) * of.scales[at % 2],
                       partial[block][at / 4][at % 4], sum);
        }
    }
}

typedef int32_t near_cells[NEAR_SIDE * NEAR_SIDE * NEAR_SIDE][NBC_CELL_RUN];

/* Of an octant of the first of a parent's neighbours. */
DEVICE_FUNCTION int place_of_octant(int octant) {
    return (octant & 1) + NEAR_SIDE * ((octant >> 1 & 1) + NEAR_SIDE * (octant >> 2));
}

/* Lists the children with sources of the neighbours of each target's parent, and -1 for others. */
DEVICE_FUNCTION void list_near_cells(const m2l_buffers &buffers, int32_t target, near_cells near) {
    const int place = (int)THREAD % NBC_CELL_RUN;
    const nbc_cell *parent = buffers.parents + (target < 0 ? 0 : buffers.cells[target].parent);
    UNROLL_BY_4
    for (int n = (int)THREAD / NBC_CELL_RUN; n < NBC_NEIGHBOURS;
         n += NBC_M2L_GROUP / NBC_CELL_RUN) {
        const int32_t index = target < 0 ? -1 : __ldg(parent->neighbour + n);
        const nbc_cell *uncle = buffers.parents + (index < 0 ? 0 : index);
        const int octants = __ldg(&uncle->source_octants);
        const int corner = 2 * (n % 3 + NEAR_SIDE * (n / 3 % 3 + NEAR_SIDE * (n / 9)));
        UNROLL
        for (int octant = 0; octant < 8; octant++) {
            const int32_t child = __ldg(uncle->child + octant);
            near[corner + place_of_octant(octant)][place] =
                index >= 0 && octants >> octant & 1 ? child : -1;
        }
    }
}

/* Stores or adds a lane's sums for one of its two cells. `to` is at the lane's first row, from
 * which the expansion has so many `rows`. All reads come first, so that they overlap. */
template <int stride, bool adds>
DEVICE_FUNCTION void keep_sums(float sums[][3][4], int side, int rows, float *to) {
    const auto each_number = [&](auto action) {
        UNROLL
        for (int at = 0; at < ROW_BLOCKS * 2 * 3; at++) {
            const int block = at / 6, second = at / 3 % 2, axis = at % 3;
            const int row = block * NBC_ROW_BLOCK + second;
            if (row < rows)
                action(sums[block][axis][2 * second + side], to[(3 * row + axis) * stride]);
        }
    };
    if (adds) each_number([](float &sum, const float &kept) { sum += kept; });
    each_number([](const float &sum, float &kept) { kept = sum; });
}

/* Groups are numbered [rows][part][batch]. A part takes runs of eight translations, as those mostly
 * share a matrix. */
__global__ void __launch_bounds__(NBC_M2L_GROUP, 2)
    tensor_m2l_kernel(nbc_m2l_job job, int64_t, m2l_buffers buffers) {
    __shared__ near_cells near;
    __shared__ translation_note notes[NBC_FAR_OFFSETS];
    const int batch = (int)GROUP % (int)job.batches;
    const int part = (int)GROUP / (int)job.batches % (int)job.parts;
    const int first_block = (int)GROUP / (int)job.batches / (int)job.parts * ROW_BLOCKS;
    int count = 0;
    for (int first = 8 * part; first < NBC_FAR_OFFSETS; first += 8 * (int)job.parts) {
        count += (int)smaller(8, NBC_FAR_OFFSETS - first);
    }
    for (int at = (int)THREAD; at < count; at += NBC_M2L_GROUP) {
        notes[at] = note_for(buffers.translations[8 * (part + at / 8 * (int)job.parts) + at % 8],
                             (int)job.padded_terms);
    }
    list_near_cells(
        buffers, target_in_batch(&job, buffers.targets, batch, (int)THREAD % NBC_CELL_RUN), near);

    const int g = lane_in_warp() / 4, t = lane_in_warp() % 4;
    const int first_place = (int)THREAD / WARP * WARP_CELLS;
    const int32_t target = target_in_batch(&job, buffers.targets, batch, first_place + g);
    int octant = 0;
    for (int axis = 2; axis >= 0 && target >= 0; axis--) {
        octant = 2 * octant + (buffers.cells[target].at[axis] & 1);
    }
    const int own_place = 2 * place_of_octant(7) + place_of_octant(octant);
    const split_moments moments(job, buffers.halves);
    BARRIER;

    float sums[ROW_BLOCKS][3][4] = {};
    for (int at = 0; at < count; at++) {
        const translation_note note = notes[at];
        if (note.blocks <= first_block) continue;
        const int32_t source = (octant & note.mask) == note.octant
                                   ? near[own_place + note.shift][first_place + g]
                                   : -1;
        if (!__ballot_sync(WHOLE_WARP, source >= 0)) continue;
        const uint4 *matrix =
            reinterpret_cast<const uint4 *>(buffers.matrices) + note.first_packet + lane_in_warp();
        const float *signs = buffers.signs + note.first_sign;
        const translation_operands operands = {
            note.blocks,
            note.fine_blocks,
            note.fine_blocks - first_block,
            matrix + first_block * WARP,
            matrix + (note.blocks * note.blocks + first_block) * WARP,
            moments.of(source),
            moments.of(source) + moments.high_blocks,
            reinterpret_cast<const uint4 *>(signs) + t,
            reinterpret_cast<const float2 *>(signs + first_block * NBC_ROW_BLOCK) + g,
            {__ldg(moments.scales + __shfl_sync(WHOLE_WARP, source, 8 * t)),
             __ldg(moments.scales + __shfl_sync(WHOLE_WARP, source, 8 * t + 4))}};
        add_translation<ROW_BLOCKS>(operands, note.blocks - first_block, sums);
    }

    UNROLL
    for (int side = 0; side < 2; side++) {
        const int64_t cell = __shfl_sync(WHOLE_WARP, target, 8 * t + 4 * side);
        const int first_row = first_block * NBC_ROW_BLOCK + 2 * g;
        const int rows = cell < 0 ? 0 : (int)job.coefficients - first_row;
        if (part == 0) {
            keep_sums<1, true>(sums, side, rows,
                               buffers.locals + (cell * job.coefficients + first_row) * 3);
        } else {
            keep_sums<NBC_CELL_RUN, false>(sums, side, rows,
                                           slot_of(&job, buffers.slots, part - 1, batch) +
                                               3 * first_row * NBC_CELL_RUN + first_place + 2 * t +
                                               side);
        }
    }
}

/* A level's first launch in each channel splits the moments for all. */
cudaError_t launch_m2l(const nbc_items *items, cudaStream_t stream) {
    const nbc_m2l_job *job = static_cast<const nbc_m2l_job *>(items->job);
    if (job->cells.first == 0) {
        nbc_items splitting = *items;
        splitting.items = (job->level_cells + 1) * WARP;
        NBC_CUDA_TRY(nbc_cuda_launch_items(split_moments_kernel, &splitting, stream));
    }
    return nbc_cuda_launch_items(tensor_m2l_kernel, items, stream);
}
