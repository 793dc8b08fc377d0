#include "app/grid.h"

#include <math.h>
#include <stdlib.h>

struct axis {
    double from, to;
    int64_t points;
};

struct grid {
    struct input input;
    struct axis axes[3];
};

/* Both ends are met exactly; a lone point stands at the first. */
static double coordinate(const struct axis *axis, int64_t index) {
    if (index == 0) return axis->from;
    if (index == axis->points - 1) return axis->to;
    const double step = (axis->to - axis->from) / (double)(axis->points - 1);
    const double offset = step * (double)index;
    return axis->from + offset;
}

static bool read_rows(struct input *input, enum role role, int64_t first, int64_t count,
                      enum real_type type, void *rows, struct error *error) {
    (void)role, (void)error;
    const struct axis *axes = ((const struct grid *)input)->axes;
    for (int64_t i = 0; i < count; i++) {
        int64_t rest = first + i;
        for (int a = 0; a < 3; a++) {
            set_real(rows, type, 3 * i + a, coordinate(&axes[a], rest % axes[a].points));
            rest /= axes[a].points;
        }
    }
    return true;
}

static bool parse_axes(const char *text, struct axis axes[3]) {
    static const char separators[] = "::,::,::";
    double values[9];
    for (int i = 0; i < 9; i++) {
        char *end;
        values[i] = strtod(text, &end);
        if (end == text || *end != separators[i] || !isfinite(values[i])) return false;
        text = end + 1;
    }
    for (size_t a = 0; a < 3; a++) {
        const double *triple = &values[3 * a];
        if (triple[2] < 1 || triple[2] > 0x1p53 || triple[2] != floor(triple[2])) return false;
        axes[a] = (struct axis){triple[0], triple[1], (int64_t)triple[2]};
    }
    return true;
}

static bool describe(struct grid *grid, const char *text, struct error *error) {
    if (!parse_axes(text, grid->axes))
        return fail(error, EXIT_USAGE,
                    "--grid must be X0:X1:NX,Y0:Y1:NY,Z0:Z1:NZ, with whole counts of 1 or more, "
                    "not '%s'",
                    text);
    double points = 1;
    for (int a = 0; a < 3; a++)
        points *= (double)grid->axes[a].points;
    if (points > 0x1p53)
        return fail(error, EXIT_USAGE, "--grid has %.3g points, more than any memory holds",
                    points);
    grid->input.arrays[ROLE_FIELD] = (struct input_array){"the grid", (int64_t)points, REAL64};
    grid->input.read = read_rows;
    return true;
}

struct input *grid_open(const char *text, struct error *error) {
    struct grid *grid = input_create(sizeof *grid, "--grid", error);
    if (!grid || describe(grid, text, error)) return (struct input *)grid;
    input_close(&grid->input);
    return NULL;
}
