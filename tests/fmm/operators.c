/* Each operator against its definition, with T_n(x) = cos(n acos x) in place of any recurrence. */
#include "fmm/indicator.h"
#include "fmm/terms.h"
#include "stages.h"

#include <complex.h>
#include <math.h>

enum { LEVEL = NBC_FIRST_FAR_LEVEL };

/* T_a(x) T_b(y) T_c(z). Rounding may put a corner of the root just outside [-1, 1]. */
static double basis(int index, const double x[3]) {
    double product = 1;
    for (int axis = 0; axis < 3; axis++) {
        product *= creal(ccos(term_at(index).power[axis] * cacos(x[axis])));
    }
    return product;
}

static int terms_of(const stages *s) {
    return terms_up_to(s->attempt.plan->order);
}

static double *expansions_in(const stages *s, const nbc_buffer *of_level, int level) {
    return copy_of(&of_level[level], s->fmm->tree.count[level] * terms_of(s), 3 * sizeof(double));
}

static double value_of(const stages *s, const double *expansions, int64_t cell, const double x[3],
                       int axis) {
    double sum = 0;
    for (int t = 0; t < terms_of(s); t++) {
        sum += expansions[(cell * terms_of(s) + t) * 3 + axis] * basis(t, x);
    }
    return sum;
}

static void place_in_cell(const stages *s, int level, const nbc_cell *cell, const double *position,
                          double x[3]) {
    for (int axis = 0; axis < 3; axis++) {
        x[axis] = in_cell(s, level, cell, position, axis);
    }
}

static void expect_moments_of_cell(const stages *s, int level, const nbc_cell *cell,
                                   const double *moments) {
    for (int t = 0; t < terms_of(s); t++) {
        double sum[3] = {0};
        double size = 0;
        for (int64_t i = cell->first_source; i < cell->first_source + cell->sources; i++) {
            const double *source = s->sources + i * NBC_RECORD;
            double x[3];
            place_in_cell(s, level, cell, source, x);
            const double factor = basis(t, x);
            for (int axis = 0; axis < 3; axis++) {
                sum[axis] += factor * source[STRENGTH_AT + axis];
                size += fabs(source[STRENGTH_AT + axis]);
            }
        }
        for (int axis = 0; axis < 3; axis++) {
            EXPECT(fabs(moments[3 * t + axis] - sum[axis]) <= 1e-11 * size);
        }
    }
}

static void expect_moments(bool of_split_cells) {
    const stages s = sum_of_clouds();
    int cells = 0;
    for (int l = LEVEL; l < s.fmm->tree.levels; l++) {
        const double *moments = expansions_in(&s, s.fmm->moments.now.of_level, l);
        for (int64_t c = 0; c < s.fmm->tree.count[l]; c++) {
            const nbc_cell *cell = &s.cells[l][c];
            if (cell->sources == 0 || (cell->splits_sources != 0) != of_split_cells) continue;
            describe("level %d, cell %d", l, (int)c);
            expect_moments_of_cell(&s, l, cell, moments + c * terms_of(&s) * 3);
            cells++;
        }
    }
    EXPECT(cells > 10);
}

static void p2m_sums_a_leafs_sources(void) {
    expect_moments(false);
}

static void m2m_gives_the_moments_of_all_sources_below(void) {
    expect_moments(true);
}

/* The sources lie well inside the coarse cells, as sum_at wants the first order to pass. */
static void slices_add_up_to_a_crowded_leaf(void) {
    double *positions = cloud(SOURCE_COUNT, 0.3);
    for (int i = 0; i < 3 * SOURCE_COUNT; i++) {
        positions[i] = 0.7 + 1e-9 * positions[i];
    }
    const stages s = sum_at(solver_of(positions, cloud(SOURCE_COUNT, -0.5)), cloud(POINT_COUNT, 0));
    const int last = s.fmm->tree.levels - 1;
    EXPECT(s.cells[last]->sources == SOURCE_COUNT);
    EXPECT(s.fmm->moments.now.made_with[last].slices == 2);
    /* Compared at the top, as positions in the deepest cell have lost 21 bits. */
    int64_t top = 0;
    while (s.cells[LEVEL][top].sources == 0) {
        top++;
    }
    const double *moments = expansions_in(&s, s.fmm->moments.now.of_level, LEVEL);
    expect_moments_of_cell(&s, LEVEL, &s.cells[LEVEL][top], moments + top * terms_of(&s) * 3);

    double total = 0;
    for (int i = 0; i < 3 * SOURCE_COUNT; i++) {
        total += fabs(s.sources[i / 3 * NBC_RECORD + STRENGTH_AT + i % 3]);
    }
    EXPECT(nbc_total_strengths(s.fmm, &s.attempt) == NBC_OK);
    const double *found = copy_of(&s.fmm->scratch.strengths[last], 1, sizeof *found);
    EXPECT(fabs(*found - total) < 1e-5 * total); /* the indicators are in single precision */
}

/* Of the sources in the cells that are not adjacent, times the cell's half width. */
static double far_potential(const stages *s, const nbc_cell *cell, const double x[3], int axis) {
    double sum = 0;
    for (int64_t c = 0; c < s->fmm->tree.count[LEVEL]; c++) {
        const nbc_cell *from = &s->cells[LEVEL][c];
        if (are_adjacent(cell, from)) continue;
        for (int64_t i = from->first_source; i < from->first_source + from->sources; i++) {
            double y[3];
            place_in_cell(s, LEVEL, cell, s->sources + i * NBC_RECORD, y);
            sum += s->sources[i * NBC_RECORD + STRENGTH_AT + axis] /
                   hypot(hypot(x[0] - y[0], x[1] - y[1]), x[2] - y[2]);
        }
    }
    return sum;
}

/* The first level that translates has nothing from l2l, so its locals are m2l's alone. */
static void m2l_gives_the_far_potential(void) {
    const stages s = sum_of_clouds();
    const double *locals = expansions_in(&s, s.fmm->scratch.locals.of_level, LEVEL);
    double error = 0;
    double size = 0;
    for (int64_t c = 0; c < s.fmm->tree.count[LEVEL]; c++) {
        if (s.cells[LEVEL][c].points == 0) continue;
        const double x[3] = {uniform(-1, 1), uniform(-1, 1), uniform(-1, 1)};
        for (int axis = 0; axis < 3; axis++) {
            const double exact = far_potential(&s, &s.cells[LEVEL][c], x, axis);
            error = hypot(error, value_of(&s, locals, c, x, axis) - exact);
            size = hypot(size, exact);
        }
    }
    describe("error %g of %g", error, size);
    EXPECT(size > 0 && error < 1e-5 * size);
}

/* Gives a level's cells random locals, and takes the level below down from them without m2l. */
static const double *go_down_from_random_locals(const stages *s, int level) {
    nbc_fmm *fmm = s->fmm;
    const int64_t count = fmm->tree.count[level] * terms_of(s) * 3;
    double *locals = scratch(count, sizeof *locals);
    for (int64_t i = 0; i < count; i++) {
        locals[i] = uniform(-1, 1);
    }
    OK(s->solver,
       nbc_write(&fmm->scratch.locals.of_level[level], 0, locals, (size_t)count * sizeof *locals));
    nbc_tree tree = fmm->tree;
    tree.flags[level + 1].has_translations = 0;
    const nbc_downward pass = {.tree = &tree,
                               .lists = &fmm->lists,
                               .operators = &fmm->operators,
                               .locals = &fmm->scratch.locals,
                               .points = &fmm->points.buffers.sorted,
                               .sums = &fmm->scratch.sums,
                               .first = level};
    OK(s->solver, nbc_go_down(&s->attempt, &pass, level + 1));
    return locals;
}

static void l2l_keeps_the_polynomial(void) {
    const stages s = sum_of_clouds();
    const double *above = go_down_from_random_locals(&s, LEVEL);
    const double *below = expansions_in(&s, s.fmm->scratch.locals.of_level, LEVEL + 1);
    int octants = 0;
    for (int64_t c = 0; c < s.fmm->tree.count[LEVEL + 1]; c++) {
        const nbc_cell *cell = &s.cells[LEVEL + 1][c];
        if (cell->points == 0) continue;
        double x[3];
        double in_parent[3];
        for (int axis = 0; axis < 3; axis++) {
            x[axis] = uniform(-1, 1);
            in_parent[axis] = (x[axis] + (cell->at[axis] % 2 ? 1 : -1)) / 2;
        }
        describe("cell %d", (int)c);
        for (int axis = 0; axis < 3; axis++) {
            EXPECT(fabs(2 * value_of(&s, below, c, x, axis) -
                        value_of(&s, above, cell->parent, in_parent, axis)) < 1e-11);
        }
        octants |= 1 << (cell->at[0] % 2 + cell->at[1] % 2 * 2 + cell->at[2] % 2 * 4);
    }
    EXPECT(octants == 255);
}

static double slope_of(const stages *s, const double *locals, int64_t cell, const double x[3],
                       int axis, int along) {
    const double step = 1e-5;
    double moved[3] = {x[0], x[1], x[2]};
    moved[along] = x[along] + step;
    const double ahead = value_of(s, locals, cell, moved, axis);
    moved[along] = x[along] - step;
    return (ahead - value_of(s, locals, cell, moved, axis)) / (2 * step);
}

static void l2p_takes_the_curl(void) {
    const stages s = sum_of_clouds();
    const int level = LEVEL + 1;
    go_down_from_random_locals(&s, LEVEL);
    const double *locals = expansions_in(&s, s.fmm->scratch.locals.of_level, level);
    /* The sums are [component][value or its rounding error][point]. */
    const double *sums = copy_of(&s.fmm->scratch.sums, POINT_COUNT, 6 * sizeof *sums);
    const double half_width = s.fmm->tree.root.width / (2 << level);
    int leaves = 0;
    for (int64_t c = 0; c < s.fmm->tree.count[level]; c++) {
        const nbc_cell *cell = &s.cells[level][c];
        if (cell->points == 0 || cell->splits_points) continue;
        const int64_t point = cell->first_point + cell->points - 1;
        double x[3];
        place_in_cell(&s, level, cell, s.points + point * NBC_POINT, x);
        for (int a = 0; a < 3; a++) {
            const double curl = slope_of(&s, locals, c, x, (a + 2) % 3, (a + 1) % 3) -
                                slope_of(&s, locals, c, x, (a + 1) % 3, (a + 2) % 3);
            const double found = sums[2L * a * POINT_COUNT + point] * half_width * half_width;
            describe("point %d: %g, not %g", (int)point, found, curl);
            EXPECT(fabs(found - curl) < 1e-6 * (1 + fabs(curl)));
        }
        leaves++;
    }
    EXPECT(leaves > 10);
}

const test_case operator_cases[] = {CASE(p2m_sums_a_leafs_sources),
                                    CASE(m2m_gives_the_moments_of_all_sources_below),
                                    CASE(m2l_gives_the_far_potential),
                                    CASE(l2l_keeps_the_polynomial),
                                    CASE(l2p_takes_the_curl),
                                    CASE(slices_add_up_to_a_crowded_leaf),
                                    {0}};
