/* Item kernels that make one set of rows from another: by setting some apart from the fast
 * multipole method, by cutting segments, or by adding their images in a wall. */
#ifndef NBC_KERNELS_SETS_H
#define NBC_KERNELS_SETS_H

#include "kernels/rows.h"
#include "physics/motion.h"

/* The squares of the cells that a row's length and radius need. Both are 1 outside the box. */
DEVICE_FUNCTION void find_needs(const nbc_sift_job *job, GLOBAL const void *positions,
                                GLOBAL const void *ends, GLOBAL const void *radii, int64_t row,
                                wide needs[2]) {
    int is_inside = 1;
    needs[0] = needs[1] = 0;
    UNROLL
    for (int c = 0; c < 3; c++) {
        const wide x = load_element(positions, &job->positions, row, c);
        is_inside &= x >= widen(job->sieve.lowest[c]) && x <= widen(job->sieve.highest[c]);
        if (!job->has_ends) continue;
        const wide along =
            (load_element(ends, &job->ends, row, c) - x) * widen(job->sieve.length_factor);
        needs[0] += along * along;
    }
    if (job->has_radii) {
        needs[1] = load_element(radii, &job->radii, row, 0) * widen(job->sieve.radius_factor);
        needs[1] *= needs[1];
    }
    if (!is_inside) needs[0] = needs[1] = 1;
}

DEVICE_FUNCTION int grade_of(wide squared) {
    if (!(squared < 1)) return 0;
    return squared < 0x1p-55F ? NBC_GRADES - 1 : -ilogb(squared * squared);
}

/* 0 if the row is set apart. */
DEVICE_FUNCTION int64_t pieces_of(const nbc_sift_job *job, GLOBAL const void *positions,
                                  GLOBAL const void *ends, GLOBAL const void *radii, int64_t row) {
    wide needs[2];
    find_needs(job, positions, ends, radii, row, needs);
    const int grade = grade_of(needs[0]);
    const int by_radius = grade_of(needs[1]);
    if (grade == 0 || grade < job->sieve.first_cut || by_radius < job->sieve.first_kept ||
        by_radius >= NBC_GRADES - job->sieve.thin_grades)
        return 0;
    if (grade >= job->sieve.first_kept) return 1;
    return (int64_t)(sqrt(needs[0]) / widen(job->sieve.longest_piece)) + 1;
}

DEVICE_FUNCTION int64_t end_of_run(const nbc_sift_job *job, int64_t run) {
    return smaller((run + 1) * job->rows_each, job->rows);
}

DEVICE_FUNCTION int64_t end_of_block(int64_t runs, int64_t block) {
    return smaller((block + 1) * NBC_RUNS_IN_A_BLOCK, runs);
}

/* The counts are [run][length, radius][grade]. They are private until the end, as a GPU would wait
 * for each update of a buffer. */
DEVICE_FUNCTION void count_grades(const nbc_sift_job *job, int64_t run,
                                  count_grades_buffers buffers) {
    int32_t counts[2 * NBC_GRADES] = {0};
    for (int64_t row = run * job->rows_each; row < end_of_run(job, run); row++) {
        wide needs[2];
        find_needs(job, buffers.positions, buffers.ends, buffers.radii, row, needs);
        counts[grade_of(needs[0])]++;
        counts[NBC_GRADES + grade_of(needs[1])]++;
    }
    for (int at = 0; at < 2 * NBC_GRADES; at++) {
        buffers.of_runs[run * 2 * NBC_GRADES + at] = counts[at];
    }
}

/* An item is a block and one of its counts. */
DEVICE_FUNCTION void total_counts(const nbc_totals_job *job, int64_t item,
                                  total_counts_buffers buffers) {
    const int64_t width = job->width;
    const int64_t block = item / width;
    int64_t total = 0;
    for (int64_t run = block * NBC_RUNS_IN_A_BLOCK; run < end_of_block(job->runs, block); run++) {
        total += buffers.of_runs[run * width + item % width];
    }
    buffers.of_blocks[item] = total;
}

DEVICE_FUNCTION void count_parts(const nbc_sift_job *job, int64_t run,
                                 count_parts_buffers buffers) {
    nbc_parts parts = {0, 0};
    for (int64_t row = run * job->rows_each; row < end_of_run(job, run); row++) {
        const int64_t pieces = pieces_of(job, buffers.positions, buffers.ends, buffers.radii, row);
        parts.apart += (pieces == 0) != job->is_inverted;
        parts.pieces += pieces;
    }
    buffers.of_runs[run] = parts;
}

/* Adds those of a block's runs before `end`. */
DEVICE_FUNCTION void add_parts(GLOBAL const nbc_parts *of_runs, int64_t block, int64_t end,
                               nbc_parts *total) {
    for (int64_t run = block * NBC_RUNS_IN_A_BLOCK; run < end; run++) {
        total->apart += of_runs[run].apart;
        total->pieces += of_runs[run].pieces;
    }
}

DEVICE_FUNCTION void total_parts(const nbc_sift_job *job, int64_t block,
                                 total_parts_buffers buffers) {
    nbc_parts total = {0, 0};
    add_parts(buffers.of_runs, block, end_of_block(job->runs, block), &total);
    buffers.of_blocks[block] = total;
}

DEVICE_FUNCTION void list_apart(const nbc_sift_job *job, int64_t run, list_apart_buffers buffers) {
    int64_t left = buffers.of_runs[run].apart;
    if (left == 0) return;
    nbc_parts before = buffers.before_blocks[run / NBC_RUNS_IN_A_BLOCK];
    add_parts(buffers.of_runs, run / NBC_RUNS_IN_A_BLOCK, run, &before);
    for (int64_t row = run * job->rows_each; row < end_of_run(job, run) && left > 0; row++) {
        const int64_t pieces = pieces_of(job, buffers.positions, buffers.ends, buffers.radii, row);
        if ((pieces == 0) == job->is_inverted) continue;
        buffers.apart[before.apart++] = row;
        left--;
    }
}

DEVICE_FUNCTION void label_row(const nbc_label_job *job, int64_t row, label_row_buffers buffers) {
    const int passes =
        pieces_of(&job->sift, buffers.positions, buffers.ends, buffers.radii, row) > 0;
    if (passes || job->group == 0) buffers.labels[row] = (float)(passes ? job->group : job->rest);
}

/* Replaces a place in a list of rows by the row. */
DEVICE_FUNCTION void look_up_row(const nbc_look_up_job *job, int64_t i,
                                 look_up_row_buffers buffers) {
    (void)job;
    buffers.places[i] = buffers.rows[buffers.places[i]];
}

/* A thin piece gets a negative radius, which physics/segment.h explains. Its size is over twice the
 * distance within which a point counts as on the whole segment. */
DEVICE_FUNCTION void cut_segments(const nbc_cut_job *job, int64_t run,
                                  cut_segments_buffers buffers) {
    const nbc_sift_job *sift = &job->sift;
    nbc_parts before = buffers.before_blocks[run / NBC_RUNS_IN_A_BLOCK];
    add_parts(buffers.of_runs, run / NBC_RUNS_IN_A_BLOCK, run, &before);
    int64_t at = before.pieces;
    for (int64_t row = run * sift->rows_each; row < end_of_run(sift, run); row++) {
        const int64_t pieces = pieces_of(sift, buffers.positions, buffers.ends, buffers.radii, row);
        wide doubt = 8 * widen(job->slack);
        for (int c = 0; c < 3; c++) {
            const wide start = load_element(buffers.positions, &sift->positions, row, c);
            const wide end = load_element(buffers.ends, &sift->ends, row, c);
            wide joint = start;
            doubt = fmax(doubt, 32 * widen(job->rounding) * (fabs(start) + fabs(end)));
            for (int64_t p = 0; p < pieces; p++) {
                buffers.cut_starts[3 * (at + p) + c] = joint;
                joint = p + 1 < pieces ? start + (end - start) * (wide)(p + 1) / (wide)pieces : end;
                buffers.cut_ends[3 * (at + p) + c] = joint;
            }
        }
        const wide radius = sift->has_radii ? load_element(buffers.radii, &sift->radii, row, 0) : 0;
        for (int64_t p = 0; p < pieces; p++, at++) {
            buffers.cut_currents[at] = load_element(buffers.currents, &job->currents, row, 0);
            buffers.cut_radii[at] = pieces > 1 && radius < doubt ? -doubt : radius;
        }
    }
}

DEVICE_FUNCTION void place_row(const nbc_place_job *job, int64_t i, place_row_buffers buffers) {
    for (int64_t c = 0; c < job->columns; c++) {
        store_element(buffers.to, &job->to, buffers.rows[i], c,
                      load_element(buffers.from, &job->from, i, c));
    }
}

/* Each row is followed by its image, so that the order is the same on any number of ranks. */
DEVICE_FUNCTION void add_image(const nbc_image_job *job, int64_t row, add_image_buffers buffers) {
    UNROLL
    for (int c = 0; c < 3; c++) {
        if (c >= job->columns) continue;
        const wide x = load_element(buffers.from, &job->from, row, c);
        const wide image = widen(job->offset[c]) + widen(job->factor[c]) * x;
        store_element(buffers.to, &job->to, 2 * row, c, x);
        store_element(buffers.to, &job->to, 2 * row + 1, c,
                      fabs(image - x) < widen(job->snap) ? x : image);
    }
}

/* The lowest and the highest that a circle reaches along an axis. */
DEVICE_FUNCTION void span_rim(const nbc_rim_job *job, int64_t row, span_rim_buffers buffers) {
    wide normal[3];
    UNROLL
    for (int c = 0; c < 3; c++) {
        normal[c] = load_element(buffers.normals, &job->normals, row, (job->axis + c) % 3);
    }
    normalize_wide(normal);
    const wide centre = load_element(buffers.centres, &job->centres, row, job->axis);
    const wide reach =
        load_element(buffers.radii, &job->radii, row, 0) * hypot(normal[1], normal[2]);
    buffers.spans[2 * row] = centre - reach;
    buffers.spans[2 * row + 1] = centre + reach;
}

#endif
