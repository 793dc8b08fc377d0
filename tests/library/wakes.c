/* Small runs of remeshing and of a wake, for the checkers. tests/python has the rest. */
#include "motion.h"
#include "topics.h"

#include <math.h>

static void remeshing_keeps_the_strength(void) {
    problem task = vortices(&RICH_SINGLE, 6);
    task.kind.kernel = "gaussian-erf";
    scale_and_shift(task.position, 3 * task.sources, 0.25, 0);
    scale_and_shift(task.cores, task.sources, 0.25, 0.5);
    run moving = start_vortices(new_solver(), &task);
    /* So little strain takes one closing pass, which runs the same kernels as three. */
    const char *const options[][2] = {{"remesh", "1"},
                                      {"strain", "0.3"},
                                      {"remesh_every", "1"},
                                      {"max_drift", "0"},
                                      {"remesh_cutoff", "0.001"}};
    for (int i = 0; i < COUNT_OF(options); i++)
        set_stepping(&moving, options[i][0], options[i][1]);
    OK(moving.solver, nbc_stepper_advance(moving.stepper, 0, 1));
    REFUSED(moving.solver, nbc_stepper_get_state(moving.stepper, task.sources, nbc_none(),
                                                 nbc_none(), nbc_none()));
    EXPECT_MESSAGE(moving.solver, "Remeshing changes their count");

    moving.count = (int64_t)stepper_number(&moving, "particles");
    const answer state = current_state(&moving);
    for (int c = 0; c < 3; c++) {
        double lost = 0, size = 0;
        for (int64_t j = 0; j < task.sources; j++) {
            lost += task.strength[3 * j + c];
            size += fabs(task.strength[3 * j + c]);
        }
        for (int64_t j = 0; j < moving.count; j++)
            lost -= state.value[VECTORS][3 * j + c];
        EXPECT(moving.count > 64 && fabs(lost) < 0.003 * size);
    }
}

static int blow_upwards(void *calls, double time, int64_t count, const double *position,
                        double *velocity, double *gradient) {
    (void)position;
    *(int *)calls += gradient == NULL;
    for (int64_t i = 0; i < count; i++)
        velocity[3 * i + 2] = 2 * time;
    return 0;
}

static void a_wake_with_tracers(void) {
    const problem task = vortices(&RICH_DOUBLE, 20);
    const problem first = source_range(&task, 0, 9);
    run moving = start_vortices(new_solver(), &first);
    nbc_solver *solver = moving.solver;
    int64_t id = 0, ids[20];
    int calls = 0;
    double tracer[3];
    OK(solver,
       nbc_stepper_add(moving.stepper, 14, nbc_doubles(task.position + 18),
                       nbc_doubles(task.strength + 18), nbc_doubles(task.cores + 6), false, &id));
    REFUSED(solver, nbc_stepper_remove(moving.stepper, 1, (const int64_t[]){23}));
    OK(solver, nbc_stepper_remove(moving.stepper, 4, (const int64_t[]){8, 6, 7, 8}));
    OK(solver, nbc_stepper_get_ids(moving.stepper, 20, ids, NULL));
    EXPECT(id == 9 && ids[5] == 5 && ids[6] == 9 && ids[19] == 22);
    moving.count = 20;
    OK(solver, nbc_stepper_set_tracers(moving.stepper, 1, nbc_floats((float[]){1e6F, 0, 0})));
    EXPECT_CLOSE(state_after(&moving, 0.1, 1), exact_step(&task, 0.1), 1e-13);

    OK(solver, nbc_stepper_set_outside(moving.stepper, blow_upwards, &calls));
    OK(solver, nbc_stepper_advance(moving.stepper, 0.1, 1));
    OK(solver, nbc_stepper_get_tracers(moving.stepper, 1, nbc_doubles(tracer)));
    EXPECT(calls == 3 && fabs(tracer[2] - (0.2 * 0.2 - 0.1 * 0.1)) < 1e-10);
}

const test_case wake_cases[] = {
    CASE(remeshing_keeps_the_strength),
    CASE(a_wake_with_tracers),
    {0},
};
