/* Counts the process's allocations, by standing in front of glibc's allocator. */
#include "topics.h"

#include <errno.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZED
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED
#endif

static atomic_long allocations;

#if defined(__GLIBC__) && !defined(SANITIZED)
static const bool counting = true;

void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *memory, size_t size) __asm__("__libc_realloc");
void *glibc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

void *malloc(size_t size) {
    allocations++;
    return glibc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    allocations++;
    return glibc_calloc(count, size);
}

void *realloc(void *memory, size_t size) {
    allocations++;
    return glibc_realloc(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size) {
    allocations++;
    return glibc_memalign(alignment, size);
}

int posix_memalign(void **memory, size_t alignment, size_t size) {
    *memory = aligned_alloc(alignment, size);
    return *memory ? 0 : ENOMEM;
}
#else
static const bool counting = false;
#endif

static void check_allocations(const variant *kind, int threads) {
    problem task = cloud(kind, sized(4096, 200), sized(1000, 50));
    nbc_array position = stored(&task, task.position, 3 * task.sources);
    nbc_array strength = stored(&task, task.strength, 3 * task.sources);
    nbc_array cores = stored(&task, task.cores, task.sources);
    nbc_array field = stored(&task, task.field, 3 * task.points);
    answer got = blank_answer(task.points, kind->outputs);
    nbc_solver *solver = new_solver();
    set_number(solver, "threads", threads);
    load(solver, &task);
    long before = allocations;
    OK(solver, evaluate_into(solver, &got));
    EXPECT(allocations > before); /* so the library's allocations are seen */

    before = allocations;
    OK(solver, evaluate_into(solver, &got));
    OK(solver, nbc_set_strengths(solver, task.sources, strength));
    OK(solver, evaluate_into(solver, &got));
    OK(solver, nbc_set_sources(solver, task.sources, position, strength, cores));
    OK(solver, nbc_set_field(solver, task.points, field));
    OK(solver, evaluate_into(solver, &got));
    if (allocations != before) FAIL("%ld allocations on %d threads", allocations - before, threads);
}

static void repeated_evaluation_allocates_nothing(void) {
    if (!backend_is("cpu")) skip("a device's runtime allocates for itself");
    if (!counting) skip("counting allocations needs glibc and no sanitizer");
    FOR_EACH_VARIANT(kind, typical_variants()) {
        check_allocations(kind, 1);
        check_allocations(kind, 3);
    }
}

static double bytes_in_use(void) {
#if defined(__GLIBC__) && (__GLIBC__ > 2 || __GLIBC_MINOR__ >= 33) && !defined(SANITIZED)
    const struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
#else
    skip("measuring the heap needs glibc 2.33 and no sanitizer");
#endif
}

/* The limits run from too little for the points, past too little for the tree, to enough. */
static void fmm_keeps_to_the_memory_limit(void) {
    if (!backend_is("cpu") || settings.small) skip("only the CPU's heap is measured, at full size");
    const double besides = 0.7e6; /* the check's sample, and other small buffers of the host's */
    problem task = cloud(&PLAIN_DOUBLE, 6000, AT_SOURCES);
    answer got = blank_answer(task.points, NBC_CURL);
    int fast_sums = 0, trials = 0;
    for (int megabytes = 2; megabytes <= 64; megabytes *= 2, trials++) {
        describe("a limit of %d MB", megabytes);
        nbc_solver *solver = new_solver();
        load(solver, &task);
        set_option(solver, "method", "fmm");
        set_number(solver, "tolerance", 1e-5);
        set_number(solver, "leaf_size", 16);
        set_number(solver, "memory_limit", 1e6 * megabytes);
        const double before = bytes_in_use();
        if (evaluate_into(solver, &got) == NBC_OK) {
            fast_sums++;
        } else {
            EXPECT_MESSAGE(solver, "direct sum");
        }
        EXPECT(bytes_in_use() - before < 1e6 * megabytes + besides);
        set_option(solver, "method", "direct");
        OK(solver, evaluate_into(solver, &got));
        EXPECT(bytes_in_use() - before < 1e6 * megabytes + besides);
    }
    EXPECT(fast_sums > 0 && fast_sums < trials);
}

const test_case allocation_cases[] = {
    CASE(repeated_evaluation_allocates_nothing),
    CASE(fmm_keeps_to_the_memory_limit),
    {0},
};
