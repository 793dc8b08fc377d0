#include "io/table_layout.h"

#include "io/column_names.h"

#include <string.h>

/* False unless the list has a name for each column. */
static bool split_names(const char *list, int columns, struct span name[3]) {
    struct span rest = span_of(list);
    for (int a = 0; a < columns; a++) {
        const char *comma = memchr(rest.at, ',', (size_t)(rest.end - rest.at));
        name[a] = trimmed((struct span){rest.at, comma ? comma : rest.end});
        if (span_is_empty(name[a]) || !comma != (a == columns - 1)) return false;
        rest.at = comma ? comma + 1 : rest.end;
    }
    return true;
}

static void add_wanted(struct layout *layout, enum role role, const char *option, const char *usual,
                       bool is_required) {
    layout->wanted[layout->wanted_count++] =
        (struct wanted_columns){role, option, usual, .is_required = is_required};
}

static struct layout *add_layout(struct layouts *layouts, enum table_kind kind) {
    struct layout *layout = &layouts->layout[layouts->count++];
    *layout = (struct layout){.kind = kind};
    return layout;
}

static void add_filament(struct layout *layout) {
    add_wanted(layout, ROLE_SEGMENT_STRENGTH, "current", "I", true);
    add_wanted(layout, ROLE_SEGMENT_CORE_SIZE, "core_size", "core_size", false);
}

static void add_sources(struct layouts *layouts, const struct input_request *request,
                        int spelling) {
    static const char *const points[] = {"x,y,z", "r,phi,z"};
    static const char *const ends[][2] = {{"x1,y1,z1", "x2,y2,z2"}, {"x0,y0,z0", "x1,y1,z1"}};
    const char *const *chosen = request->datasets;
    const bool has_ends = chosen[ROLE_SEGMENT_START] || chosen[ROLE_SEGMENT_END];
    const bool is_advance = request->purpose == FOR_ADVANCE;
    if (!has_ends && !chosen[ROLE_SEGMENT_STRENGTH]) {
        struct layout *layout = add_layout(layouts, TABLE_OF_PARTICLES);
        add_wanted(layout, ROLE_POSITION, "position", points[spelling], true);
        add_wanted(layout, ROLE_STRENGTH, "strength", "wx,wy,wz", true);
        add_wanted(layout, ROLE_CORE_SIZE, "core_size", "core_size", false);
        if (is_advance) add_wanted(layout, ROLE_VELOCITY, "velocity", "vx,vy,vz", false);
    }
    if (chosen[ROLE_STRENGTH] || chosen[ROLE_VELOCITY]) return;
    if (!has_ends && (!is_advance || chosen[ROLE_SEGMENT_STRENGTH])) {
        struct layout *layout = add_layout(layouts, TABLE_OF_WIRES);
        add_wanted(layout, ROLE_POSITION, "position", points[spelling], true);
        add_filament(layout);
    }
    if (!chosen[ROLE_POSITION]) {
        struct layout *layout = add_layout(layouts, TABLE_OF_SEGMENTS);
        add_wanted(layout, ROLE_SEGMENT_START, "start", ends[spelling][0], true);
        add_wanted(layout, ROLE_SEGMENT_END, "end", ends[spelling][1], true);
        add_filament(layout);
    }
}

static bool name_columns(struct wanted_columns *wanted, const struct input_request *request,
                         const char *file, struct error *error) {
    const char *chosen =
        request->datasets[wanted->role == ROLE_SEGMENT_CORE_SIZE ? ROLE_CORE_SIZE : wanted->role];
    wanted->is_chosen = chosen;
    wanted->is_required = wanted->is_required || chosen;
    const char *list = chosen ? chosen : wanted->usual;
    return split_names(list, role_columns(wanted->role), wanted->name) ||
           fail(error, EXIT_USAGE,
                "%s: is a text table, so --dataset %s takes %d of its columns, by name or by "
                "number from 1, not '%s'",
                file, wanted->option, role_columns(wanted->role), list);
}

bool layouts_list(struct layouts *layouts, const struct input_request *request, const char *file,
                  struct error *error) {
    const bool has_sources = request->purpose == FOR_SOLVE || request->purpose == FOR_ADVANCE;
    if (has_sources && request->datasets[ROLE_FIELD])
        return fail(error, EXIT_USAGE,
                    "%s: is a text table, which holds sources alone; give --field FILE with "
                    "--dataset field",
                    file);
    layouts->count = 0;
    for (int spelling = 0; spelling < 2; spelling++) {
        if (has_sources) {
            add_sources(layouts, request, spelling);
            continue;
        }
        struct layout *layout = add_layout(layouts, TABLE_OF_POINTS);
        add_wanted(layout, ROLE_FIELD, "field", spelling ? "r,phi,z" : "x,y,z", true);
        if (request->purpose == FOR_REFERENCE) add_wanted(layout, ROLE_CURL, "", "vx,vy,vz", true);
    }
    for (struct layout *layout = layouts->layout; layout < layouts->layout + layouts->count;
         layout++)
        for (int w = 0; w < layout->wanted_count; w++)
            if (!name_columns(&layout->wanted[w], request, file, error)) return false;
    return layouts->count > 0 ||
           fail(error, EXIT_USAGE,
                "%s: is a text table, which holds one kind of source; give --dataset position and "
                "strength, position and current, or start, end and current",
                file);
}

bool is_by_number(const struct wanted_columns *wanted) {
    for (int a = 0; a < role_columns(wanted->role); a++)
        if (column_numbered(wanted->name[a]) < 0) return false;
    return true;
}

/* Whether a header has the wanted columns. Those given by number need no name, unless `is_sign`:
 * they then identify the layout, and must have their usual names. */
static bool has_columns(const struct wanted_columns *wanted, const struct cells *names,
                        bool is_sign) {
    struct span usual[3] = {0};
    if (!split_names(wanted->usual, role_columns(wanted->role), usual)) return false;
    /* The search starts from z, which every spelling has, so that most lines are ruled out at
     * once. */
    for (int a = role_columns(wanted->role) - 1; a >= 0; a--) {
        const bool by_number = column_numbered(wanted->name[a]) >= 0;
        int twin;
        if ((!by_number || is_sign) &&
            column_named(names, by_number ? usual[a] : wanted->name[a], &twin) < 0)
            return false;
    }
    return true;
}

const struct layout *layout_named(const struct layouts *layouts, const struct cells *names) {
    const struct layout *partial = NULL;
    for (const struct layout *layout = layouts->layout; layout < layouts->layout + layouts->count;
         layout++) {
        if (!has_columns(&layout->wanted[0], names, true)) continue;
        bool is_whole = true;
        for (const struct wanted_columns *wanted = layout->wanted + 1;
             wanted < layout->wanted + layout->wanted_count; wanted++)
            is_whole = is_whole && (!wanted->is_required || has_columns(wanted, names, false));
        if (is_whole) return layout;
        if (!partial) partial = layout;
    }
    return partial;
}
