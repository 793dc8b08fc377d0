/* Callers' arrays on a CUDA device. Built only where there is a CUDA runtime to link to. */
#include "gpu_memory.h"
#include "layout.h"
#include "motion.h"
#include "topics.h"
#include "wires.h"

#include <math.h>

static void need_cuda(void) {
    if (!backend_is("cuda")) skip("device arrays belong to the cuda back end");
}

static void *on_device(const void *host, size_t bytes) {
    void *device = NULL;
    EXPECT(gpu_allocate(&device, bytes));
    at_case_end(gpu_free, device);
    EXPECT(gpu_upload(device, host, bytes));
    return device;
}

static nbc_array device_doubles(const double *values, int64_t count) {
    return nbc_on_cuda(nbc_doubles(on_device(values, (size_t)count * sizeof *values)));
}

static size_t bytes_before_first(const laid_out *table) {
    return (size_t)table->first * (table->array.type == NBC_FLOAT32 ? 4 : 8);
}

static void send(laid_out *table) {
    table->array.data = (char *)on_device(table->block, table->bytes) + bytes_before_first(table);
    table->array.memory = NBC_CUDA;
}

static void fetch(laid_out *table) {
    if (table->array.memory != NBC_CUDA) return;
    const char *block = (const char *)table->array.data - bytes_before_first(table);
    EXPECT(gpu_download(table->block, block, table->bytes));
}

static void send_some(laid_out *table) {
    if (uniform(0, 1) < 0.5) send(table);
}

static void cuda_arrays_in_any_layout(void) {
    need_cuda();
    check_layouts(send, fetch);
}

static void cuda_and_host_arrays_mixed(void) {
    need_cuda();
    check_layouts(send_some, fetch);
}

static void load_from_device(nbc_solver *solver, const problem *task) {
    load(solver, &(problem){.kind = task->kind, .core_size = task->core_size});
    OK(solver,
       nbc_set_sources(solver, task->sources, device_doubles(task->position, 3 * task->sources),
                       device_doubles(task->strength, 3 * task->sources), nbc_none()));
    OK(solver, nbc_set_field(solver, task->points, device_doubles(task->field, 3 * task->points)));
}

static answer evaluate_on_device(nbc_solver *solver, const problem *task) {
    answer got = blank_answer(task->points, NBC_CURL);
    nbc_array curl = device_doubles(got.value[CURL], 3 * task->points);
    OK(solver, nbc_evaluate(solver, curl, nbc_none(), nbc_none()));
    EXPECT(gpu_download(got.value[CURL], curl.data, 3 * (size_t)task->points * sizeof(double)));
    return got;
}

static void cuda_arrays_in_little_memory(void) {
    need_cuda();
    nbc_solver *solver = new_solver();
    set_option(solver, "memory_limit", "64K");
    problem tasks[] = {cloud(&PLAIN_DOUBLE, 3001, 5), cloud(&PLAIN_DOUBLE, 5, 3001)};
    for (int t = 0; t < COUNT_OF(tasks); t++) {
        load_from_device(solver, &tasks[t]);
        EXPECT_EXACT(evaluate_on_device(solver, &tasks[t]), &tasks[t]);
    }
}

static void cuda_arrays_in_the_fmm(void) {
    need_cuda();
    nbc_solver *solver = new_solver();
    use_small_tree(solver);
    problem task = strand(&PLAIN_DOUBLE, 200, 150);
    load_from_device(solver, &task);
    EXPECT_CLOSE(evaluate_on_device(solver, &task), exact(&task), SMALL_TREE_TOLERANCE);
    expect_real_tree(solver);
}

static void cuda_arrays_of_filaments(void) {
    need_cuda();
    nbc_solver *solver = new_solver();
    problem task = cloud(&PLAIN_DOUBLE, 5, 9);
    wires all = random_wires(20);
    nbc_array a = device_doubles(all.first, 60), b = device_doubles(all.second, 60);
    nbc_array strength = device_doubles(all.strength, 20), size = device_doubles(all.size, 20);
    load_from_device(solver, &task);
    OK(solver, nbc_set_segments(solver, 20, a, b, strength, size));
    OK(solver, nbc_set_circles(solver, 7, a, b, size, strength));
    EXPECT_CLOSE(evaluate_on_device(solver, &task), plain_sum(&task, &all, 20, 7), 1e-13);
}

static void cuda_arrays_in_the_reference_loop(void) {
    need_cuda();
    nbc_solver *solver = new_solver();
    problem task = cloud(&PLAIN_DOUBLE, 40, 9);
    load_from_device(solver, &task);
    answer got = blank_answer(task.points, NBC_CURL);
    OK(solver, nbc_evaluate_reference(solver, task.points, NULL, output_array(&got, CURL),
                                      nbc_none(), nbc_none()));
    EXPECT_EXACT(got, &task);
}

static void cuda_arrays_wait_for_the_stream(void) {
    need_cuda();
    void *streams[2] = {NULL, NULL};
    EXPECT(gpu_create_stream(&streams[1]));
    at_case_end(gpu_destroy_stream, streams[1]);
    nbc_solver *solver = new_solver();
    for (int i = 0; i < COUNT_OF(streams); i++) {
        describe(i ? "a stream of the caller's" : "the default stream");
        if (i) OK(solver, nbc_set_stream(solver, streams[i]));
        problem task = cloud(&PLAIN_DOUBLE, 50, 50);
        size_t bytes = 150 * sizeof(double);
        load_from_device(solver, &task);

        /* The strengths arrive only when the stream gets to them, and are spoilt afterwards. */
        task.strength = cloud(&PLAIN_DOUBLE, 50, 0).strength;
        void *arriving = on_device(task.position, bytes), *junk = on_device(task.field, bytes);
        EXPECT(gpu_queue_copy(arriving, on_device(task.strength, bytes), bytes, streams[i]));
        OK(solver, nbc_set_strengths(solver, 50, nbc_on_cuda(nbc_doubles(arriving))));
        EXPECT(gpu_upload(arriving, task.field, bytes));

        /* Were this copy to come after the results, it would overwrite them. */
        EXPECT(gpu_queue_copy(arriving, junk, bytes, streams[i]));
        OK(solver,
           nbc_evaluate(solver, nbc_on_cuda(nbc_doubles(arriving)), nbc_none(), nbc_none()));
        EXPECT(gpu_finish(streams[i]));
        answer got = blank_answer(50, NBC_CURL);
        EXPECT(gpu_download(got.value[CURL], arriving, bytes));
        EXPECT_EXACT(got, &task);
    }
}

static void cuda_arrays_are_checked(void) {
    need_cuda();
    nbc_solver *solver = new_solver();
    problem task = cloud(&PLAIN_DOUBLE, 400, 4);
    load_from_device(solver, &task);
    nbc_array mislabelled = nbc_on_cuda(nbc_doubles(copy_of(task.position, 1200)));
    REFUSED(solver, nbc_set_field(solver, 400, mislabelled));
    REFUSED(solver, nbc_set_strengths(solver, 400, mislabelled));
    REFUSED(solver, nbc_evaluate(solver, mislabelled, nbc_none(), nbc_none()));

    double *spoilt = copy_of(task.position, 1200);
    spoilt[3 * 377 + 1] = NAN;
    REFUSED(solver, nbc_set_strengths(solver, 400, device_doubles(spoilt, 1200)));
    EXPECT_MESSAGE(solver, "377");
    nbc_array good = device_doubles(task.position, 1200);
    spoilt[123] = -1;
    REFUSED(solver, nbc_set_sources(solver, 400, good, good, device_doubles(spoilt, 400)));
    EXPECT_MESSAGE(solver, "123");
    REFUSED(solver, nbc_evaluate_reference(solver, 4, NULL, good, nbc_none(), nbc_none()));
    EXPECT_EXACT(evaluate_on_device(solver, &task), &task);
}

/* A GPU deals the rows out in turn, so the earliest is not in the first survey that has a bad one.
 * The counts take no round of merging, one, and two. */
static void cuda_arrays_name_their_first_bad_row(void) {
    need_cuda();
    nbc_solver *solver = new_solver();
    const int64_t counts[] = {1001, 5003, 70001};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        const int64_t count = counts[i];
        problem task = cloud(&PLAIN_DOUBLE, count, 0);
        double *cores = copy_of(task.position, count), *spoilt = copy_of(task.strength, 3 * count);
        for (int64_t row = 0; row < count; row++) {
            const bool is_bad = row == 251 || row > count / 2;
            cores[row] = is_bad ? -1 : 1;
            if (is_bad) spoilt[3 * row + 2] = INFINITY;
        }
        nbc_array good = device_doubles(task.position, 3 * count);
        nbc_array bad = device_doubles(spoilt, 3 * count);
        REFUSED(solver, nbc_set_sources(solver, count, good, bad, nbc_doubles(cores)));
        EXPECT_MESSAGE(solver, "strength is not finite in row 251");
        REFUSED(solver, nbc_set_sources(solver, count, good, good, device_doubles(cores, count)));
        EXPECT_MESSAGE(solver, "negative in row 251");

        task.position[3 * count - 1] = NAN;
        REFUSED(solver, nbc_set_field(solver, count, device_doubles(task.position, 3 * count)));
    }
}

static void cuda_callers_device_stays_current(void) {
    need_cuda();
    nbc_solver *solver = new_solver();
    int count = 0, before = -1, after = -1;
    OK(solver, nbc_device_count(solver, "cuda", &count));
    if (count < 2) skip("needs two devices");
    EXPECT(gpu_current_device(&before));
    set_number(solver, "device", (before + 1) % count);
    problem task = cloud(&PLAIN_DOUBLE, 30, 10);
    load(solver, &task);
    OK(solver, nbc_prepare(solver, NBC_CURL)); /* starting a device makes it current */
    EXPECT(gpu_choose_device(before));
    EXPECT_SOLVES(solver, &task);
    EXPECT(gpu_current_device(&after) && after == before);
}

static void cuda_arrays_in_the_stepper(void) {
    need_cuda();
    for (int trial = 0; trial < 2; trial++) {
        run (*start)(nbc_solver *, const problem *) = trial ? start_vortices : start_ballistic;
        problem task = vortices(&RICH_DOUBLE, 40), other = vortices(&RICH_DOUBLE, 40);
        run from_host = start(new_solver(), &task), moving = start(new_solver(), &other);
        nbc_array x = device_doubles(task.position, 120), w = device_doubles(task.strength, 120);
        OK(moving.solver,
           trial ? nbc_set_sources(moving.solver, 40, x, w, device_doubles(task.cores, 40))
                 : nbc_stepper_set_ballistic(moving.stepper, 40, x, w));
        REFUSED(moving.solver, nbc_stepper_set_boxes(moving.stepper, 1, nbc_none(), x));
        OK(moving.solver, nbc_stepper_advance(moving.stepper, 0.1, 2));
        OK(moving.solver, nbc_stepper_get_state(moving.stepper, 40, w, x, nbc_none()));
        answer got = blank_answer(40, NBC_CURL | NBC_POTENTIAL);
        EXPECT(gpu_download(got.value[POSITIONS], w.data, 120 * sizeof(double)));
        EXPECT(gpu_download(got.value[VECTORS], x.data, 120 * sizeof(double)));
        EXPECT_SAME_BITS(got, state_after(&from_host, 0.1, 2));
    }
}

static void cuda_arrays_take_a_state_in_any_layout(void) {
    need_cuda();
    problem task = vortices(&RICH_DOUBLE, 20);
    task.cores = NULL;
    for (order how = PACKED; how < ORDER_COUNT; how++) {
        run moving = start_vortices(new_solver(), &task);
        laid_out x = lay_out(NULL, 20, 3, NBC_FLOAT64, how);
        laid_out cores = lay_out(NULL, 20, 1, NBC_FLOAT64, how);
        send(&x);
        send(&cores);
        OK(moving.solver,
           nbc_stepper_get_state(moving.stepper, 20, x.array, nbc_none(), cores.array));
        fetch(&x);
        fetch(&cores);
        EXPECT_SAME_BITS(((answer){20, {read_back(&x)}}), ((answer){20, {task.position}}));
        const double *got = read_back(&cores);
        for (int i = 0; i < 20; i++)
            EXPECT(got[i] == task.core_size);
    }
}

const test_case cuda_array_cases[] = {
    CASE(cuda_arrays_take_a_state_in_any_layout),
    CASE(cuda_arrays_in_the_stepper),
    CASE(cuda_arrays_in_the_fmm),
    CASE(cuda_arrays_of_filaments),
    CASE(cuda_arrays_in_any_layout),
    CASE(cuda_and_host_arrays_mixed),
    CASE(cuda_arrays_in_little_memory),
    CASE(cuda_arrays_in_the_reference_loop),
    CASE(cuda_arrays_wait_for_the_stream),
    CASE(cuda_arrays_are_checked),
    CASE(cuda_arrays_name_their_first_bad_row),
    CASE(cuda_callers_device_stays_current),
    {0},
};
