#include "evaluate/exact.h"

#include "evaluate/periods.h"
#include "parallel/reference.h"
#include "runtime/collective.h"

enum { FEW_POINTS = 2048 };

void nbc_release_exact_sum(nbc_exact_sum *exact) {
    NBC_RELEASE_ALL(exact->picker);
    NBC_RELEASE_ALL(exact->values);
    nbc_release_gathering(&exact->gathering);
    nbc_release_set(&exact->points);
}

static nbc_status fetch_points(nbc_exact_sum *exact, nbc_context *context, const nbc_plan *plan,
                               const nbc_set *targets, int64_t count,
                               nbc_view values[NBC_OUTPUTS]) {
    for (int output = 0; output < NBC_OUTPUTS; output++) {
        const int64_t width = nbc_output_forms[output].width;
        if (!(plan->outputs >> output & 1)) continue;
        NBC_TRY(nbc_reserve(&exact->values[output], context->host,
                            nbc_room_for(count) * (size_t)width * sizeof(double)));
        values[output] = nbc_view_of(&exact->values[output], true, width);
    }
    exact->points.kind = NBC_FIELD;
    return nbc_pick_subset(context, &exact->picker, targets, 1, count, &exact->points);
}

typedef struct {
    nbc_workspace *work;
    const nbc_plan *plan;
    const nbc_sources *sources;
} own_part;

static nbc_status sum_own_part(void *argument, const nbc_set *points,
                               const nbc_view outputs[NBC_OUTPUTS]) {
    const own_part *own = argument;
    if (!nbc_is_periodic(own->plan))
        return nbc_direct_sum(&own->work->direct, own->plan, own->sources, points, outputs,
                              &(nbc_usage){0});
    bool has_begun = false;
    for (nbc_set_kind kind = 0; kind < NBC_TREE_KINDS && points->summary.count > 0; kind++) {
        const nbc_set *sources = own->sources->of[kind];
        if (sources->summary.count == 0) continue;
        nbc_plan tree = nbc_plan_for_tree(own->plan, kind);
        tree.adds_to_outputs = has_begun;
        NBC_TRY(nbc_sum_own_sources(&own->work->fast, &tree, sources, points, outputs));
        has_begun = true;
    }
    return NBC_OK;
}

/* Some of the rows cannot be cut into systems, so they take the reference loop there, as they do
 * where a device lacks double precision. */
nbc_status nbc_sum_exactly(nbc_exact_sum *exact, nbc_status status, nbc_workspace *work,
                           const nbc_plan *plan, const nbc_sources *sources, const nbc_set *targets,
                           int64_t count, bool is_every_row) {
    nbc_context *context = work->context;
    nbc_view values[NBC_OUTPUTS] = {{0}};
    if (status == NBC_OK) status = fetch_points(exact, context, plan, targets, count, values);
    NBC_TRY(nbc_agree(context, status));
    if ((plan->has_systems && !is_every_row) || !plan->all_have_double)
        return nbc_reference_sum(context, plan, sources, targets, count, exact->picker.rows.handle,
                                 values);
    nbc_plan direct = nbc_plan_in_precision(plan, true);
    direct.order = 0;
    direct.has_few_points = count <= FEW_POINTS;
    if (plan->order == 0 || (context->comm.size == 1 && !nbc_is_periodic(plan)))
        return nbc_sum_plan(work, &direct, sources, &exact->points, values, &(nbc_sum_report){0});
    if (nbc_is_periodic(plan)) direct = nbc_plan_periodic_reference(plan);
    own_part own = {work, &direct, sources};
    if (context->comm.size == 1) return sum_own_part(&own, &exact->points, values);
    return nbc_gathered_sum(&exact->gathering, context, sum_own_part, &own, plan->outputs,
                            &exact->points, values);
}
