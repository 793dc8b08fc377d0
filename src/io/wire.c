#include "io/wire.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define LITERALLY "--coil-current rows takes each row's current to the next row"

static double distance(const struct wire_row *a, const struct wire_row *b) {
    return hypot(hypot(a->point[0] - b->point[0], a->point[1] - b->point[1]),
                 a->point[2] - b->point[2]);
}

/* Whether two points are the same, to within the rounding of a printed number. */
static bool coincide(const struct wire *wire, const struct wire_row *a, const struct wire_row *b) {
    return distance(a, b) <= 1e-3 * wire->longest;
}

static bool is_closed(const struct wire *wire) {
    return wire->rows > 2 && coincide(wire, &wire->first, &wire->last);
}

static bool same_label(struct span a, struct span b) {
    return a.end - a.at == b.end - b.at &&
           (span_is_empty(a) || memcmp(a.at, b.at, (size_t)(a.end - a.at)) == 0);
}

bool wire_finish(struct wire *wire, struct error *error) {
    const int64_t rows = wire->rows;
    const bool may_be_loop =
        rows > 2 && !is_closed(wire) && distance(&wire->first, &wire->last) <= 1.5 * wire->longest;
    wire->rows = 0;
    if (rows == 0 || wire->last.current == 0 || wire->rule == CURRENT_OF_EACH_ROW) return true;
    if (rows == 1)
        return fail_at(&wire->last.where, error,
                       "has a current, but its wire has no second point to take it to");
    return !may_be_loop ||
           fail_at(&wire->last.where, error,
                   "ends the wire from line %" PRId64 " one step short of its start; repeat the "
                   "first point to close it, or give this row the current 0 to leave it open",
                   wire->first.where.number);
}

/* Refuses what may be two wires, as a segment between them would add a field of its own. */
static bool check_link(const struct wire *wire, const struct wire_row *row, bool is_apart,
                       struct error *error) {
    const struct wire_row *last = &wire->last;
    if (wire->rule == CURRENT_OF_EACH_ROW) return true;
    if (is_apart ||
        (is_closed(wire) && !coincide(wire, row, &wire->second) && !coincide(wire, row, last)))
        return fail_at(&last->where, error,
                       "may be the end of a wire, as %s; if so, give it the current 0. " LITERALLY,
                       is_apart ? "a gap follows" : "it is back at the first point");
    if (wire->rule == CURRENT_OF_FIRST_ROW || row->current == 0 || row->current == last->current)
        return true;
    return fail_at(&row->where, error,
                   "has the current %.9g, but the row above has %.9g; end each wire with a row of "
                   "current 0. " LITERALLY ", and --coil-current first the first row's throughout",
                   row->current, last->current);
}

static bool add_segment(struct wire *wire, const struct wire_row *row, struct error *error) {
    struct held_input *held = wire->held;
    const struct wire_row *last = &wire->last;
    const double *current =
        wire->rule == CURRENT_OF_FIRST_ROW ? &wire->first.current : &last->current;
    wire->longest = fmax(wire->longest, distance(last, row));
    return held_input_append(held, ROLE_SEGMENT_START, last->point, error) &&
           held_input_append(held, ROLE_SEGMENT_END, row->point, error) &&
           held_input_append(held, ROLE_SEGMENT_STRENGTH, current, error) &&
           (!input_has(&held->input, ROLE_SEGMENT_CORE_SIZE) ||
            held_input_append(held, ROLE_SEGMENT_CORE_SIZE, &last->radius, error));
}

bool wire_add(struct wire *wire, const struct wire_row *row, struct error *error) {
    const int64_t lines = row->where.number - wire->last.where.number;
    if (wire->rows > 0 && !wire->spacing) {
        wire->spacing = lines;
        /* Some programs give each row the current that arrives there. */
        if (wire->last.current == 0 && row->current != 0 && wire->rule == CURRENT_UNSAID)
            return fail_at(&wire->last.where, error,
                           "starts a wire with no current, but a row's current flows to the next "
                           "row; give it the wire's. " LITERALLY);
    }
    const bool is_apart = wire->rows > 0 && lines > wire->spacing;
    const bool has_stopped =
        wire->last.current == 0 && (wire->rule != CURRENT_OF_FIRST_ROW || wire->rows > 1);
    if ((has_stopped || !same_label(wire->last.label, row->label) ||
         (is_apart && is_closed(wire))) &&
        !wire_finish(wire, error))
        return false;
    if (wire->rows == 0) {
        wire->first = *row;
        wire->longest = 0;
    } else if (!check_link(wire, row, is_apart, error) || !add_segment(wire, row, error)) {
        return false;
    }
    if (++wire->rows == 2) wire->second = *row;
    wire->last = *row;
    return true;
}
