/* The coordinates that the kernels work in. Close pairs dominate the sum, so the inputs' bits are
 * kept: scales are powers of two, and the origin moves only where that gains. */
#include "core/solver.h"

#include <math.h>

/* The data's extent becomes about 2^24. rho^-3 then stays normal in single precision from there
 * down to 2^-66 of it, whatever the unit of length. */
enum { EXTENT_EXPONENT = 24, LARGEST_EXPONENT = 1000 };

/* Distances that DISTANCE_FLOOR changes by less than rounding, in single and double precision. */
static const double undisturbed[2] = {0x1p-29, 0x1p-303};

/* The survey of every column with that role, over the first `sets` sets. */
static nbc_survey survey_role(const nbc_census *whole, int sets, nbc_role role) {
    nbc_survey survey = nbc_empty_survey;
    for (int kind = 0; kind < sets; kind++) {
        for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
            if (nbc_set_forms[kind].column[c].role == role &&
                whole->sets[kind].column[c].is_given) {
                nbc_merge_surveys(&survey, &whole->sets[kind].column[c].survey);
            }
        }
    }
    return survey;
}

bool nbc_has_double_positions(const nbc_census *whole) {
    for (int kind = 0; kind < NBC_SETS; kind++) {
        for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
            if (nbc_set_forms[kind].column[c].role == NBC_POSITION &&
                whole->sets[kind].column[c].came_double)
                return true;
        }
    }
    return false;
}

/* The power of two that brings `size` to about 2^exponent. */
static double scale_to(double size, int exponent) {
    if (!(size > 0)) return 1;
    return ldexp(
        1, (int)nbc_clamp((int64_t)exponent - ilogb(size), -LARGEST_EXPONENT, LARGEST_EXPONENT));
}

/* Doubles that are to be narrowed lose least as offsets from the sources' centre, along the axes
 * where the sources are further from zero than they are wide. */
static void choose_origin(nbc_frame *frame, const nbc_census *whole) {
    const nbc_survey sources = survey_role(whole, NBC_SOURCE_KINDS, NBC_POSITION);
    for (int c = 0; c < 3; c++) {
        const double width = sources.highest[c] - sources.lowest[c];
        if (width >= 0 && (sources.lowest[c] > width || sources.highest[c] < -width))
            frame->origin[c] = sources.lowest[c] + width / 2;
    }
}

/* Two points that differ do so by at least an ulp of the finest coordinate; a smooth core hides any
 * distance. */
static bool floor_is_harmless(const nbc_plan *plan, const nbc_census *whole, double finest) {
    const nbc_set_summary *particles = &whole->sets[NBC_PARTICLES];
    double resolved = finest * (plan->variant.is_double ? 0x1p-53 : 0x1p-24);
    if (plan->variant.law > NBC_SINGULAR) {
        resolved = fmax(resolved, particles->column[NBC_CORES].is_given
                                      ? particles->column[NBC_CORES].survey.lowest[0]
                                      : plan->core_size);
    }
    return resolved * plan->frame.length_scale >= undisturbed[plan->variant.is_double];
}

/* Of the cores, wire radii and circles' radii that count. */
static double largest_size(const nbc_plan *plan, const nbc_census *whole) {
    double size = whole->sets[NBC_PARTICLES].count > 0 ? plan->core_size : 0;
    for (int kind = plan->variant.law == NBC_SINGULAR ? NBC_SEGMENTS : NBC_PARTICLES;
         kind < NBC_SOURCE_KINDS; kind++) {
        for (int c = 0; c < NBC_MAX_COLUMNS; c++) {
            const nbc_role role = nbc_set_forms[kind].column[c].role;
            if ((role == NBC_CORE || role == NBC_LENGTH) && whole->sets[kind].column[c].is_given)
                size = fmax(size, nbc_survey_peak(&whole->sets[kind].column[c].survey));
        }
    }
    return size;
}

/* A filament counts as its current times its size: a circle's radius, or at most the extent. */
static double largest_strength(const nbc_census *whole, double extent) {
    const nbc_survey strengths = survey_role(whole, NBC_SOURCE_KINDS, NBC_STRENGTH);
    const nbc_survey currents = survey_role(whole, NBC_SOURCE_KINDS, NBC_CURRENT);
    const nbc_survey radii = survey_role(whole, NBC_SOURCE_KINDS, NBC_LENGTH);
    const double size = whole->sets[NBC_SEGMENTS].count > 0
                            ? extent
                            : fmax(nbc_survey_peak(&radii), extent * 0x1p-60);
    return fmax(nbc_survey_peak(&strengths), nbc_survey_peak(&currents) * size);
}

void nbc_choose_frame(nbc_plan *plan, const nbc_census *whole) {
    plan->frame = (nbc_frame){{0}, 1};
    if (!plan->variant.is_double && (nbc_has_double_positions(whole) ||
                                     whole->sets[NBC_PARTICLES].column[NBC_POSITIONS].is_double))
        choose_origin(&plan->frame, whole);

    const nbc_survey positions = survey_role(whole, NBC_SETS, NBC_POSITION);

    double extent = largest_size(plan, whole);
    double furthest = 0;
    for (int c = 0; c < 3 && positions.highest[c] >= positions.lowest[c]; c++) {
        extent = fmax(extent, positions.highest[c] / 2 - positions.lowest[c] / 2);
        furthest = fmax(furthest, fabs(positions.highest[c] - plan->frame.origin[c]));
    }
    /* A flat set far along its own normal must not overflow either. */
    plan->frame.length_scale = scale_to(fmax(extent, furthest * 0x1p-80), EXTENT_EXPONENT);
    plan->strength_scale = scale_to(largest_strength(whole, extent), 0);

    plan->variant.mode = (plan->outputs & NBC_POTENTIAL ? NBC_WITH_POTENTIAL : 0) |
                         (plan->outputs & NBC_GRADIENT ? NBC_WITH_GRADIENT : 0);
    if (plan->variant.mode == 0 && floor_is_harmless(plan, whole, positions.finest))
        plan->variant.mode = NBC_QUICK;
}
