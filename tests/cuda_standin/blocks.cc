/* Runs a launch. A fiber takes thread after thread until one stops at a barrier, and only then does
 * the next fiber start, so a kernel without barriers needs just one. */
#include "standin.h"

#include <cstdint>
#include <ucontext.h>

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace {

constexpr size_t largest_shared = size_t{48} << 10;

struct fiber {
    ucontext_t context;
    dim3 index;
    alignas(64) char stack[size_t{64} << 10];
};

struct block_state {
    const std::function<void()> *thread;
    unsigned threads, started, finished;
    bool backwards;
    fiber *running;
};

fiber fibers[standin::largest_block];
ucontext_t scheduler;
block_state block;

uint64_t volume(dim3 size) {
    return uint64_t{size.x} * size.y * size.z;
}

dim3 index_in(dim3 size, uint64_t place) {
    return {static_cast<unsigned>(place % size.x), static_cast<unsigned>(place / size.x % size.y),
            static_cast<unsigned>(place / size.x / size.y)};
}

void switch_to(ucontext_t *from, const ucontext_t *to) {
    if (swapcontext(from, to) != 0) standin::die("swapcontext failed");
}

void take_threads() {
    while (block.started < block.threads) {
        const unsigned turn = block.started++;
        threadIdx = index_in(blockDim, block.backwards ? block.threads - 1 - turn : turn);
        block.running->index = threadIdx;
        (*block.thread)();
        block.finished++;
    }
}

void resume(fiber &next) {
    block.running = &next;
    threadIdx = next.index;
    switch_to(&scheduler, &next.context);
}

void start(fiber &next) {
    if (getcontext(&next.context) != 0) standin::die("getcontext failed");
    next.context.uc_stack.ss_sp = next.stack;
    next.context.uc_stack.ss_size = sizeof next.stack;
    next.context.uc_link = &scheduler;
    makecontext(&next.context, take_threads, 0);
    resume(next);
}

void run_block(const std::function<void()> &thread) {
    block = {&thread, static_cast<unsigned>(volume(blockDim)), 0, 0, !block.backwards, nullptr};
    unsigned used = 0;
    while (block.started < block.threads)
        start(fibers[used++]);
    while (block.finished == 0)
        for (unsigned i = 0; i < used; i++)
            resume(fibers[i]);
    if (block.finished < block.threads) standin::die("only some threads reached a barrier");
}

bool within(dim3 size, dim3 limit) {
    return volume(size) > 0 && size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
}

} // namespace

void __syncthreads() {
    switch_to(&block.running->context, &scheduler);
}

cudaError_t standin::launch(const cudaLaunchConfig_t &config, const std::function<void()> &thread) {
    const auto held = lock();
    if (!within(config.gridDim, {INT32_MAX, 65535, 65535}) ||
        !within(config.blockDim, {1024, 1024, 64}) || volume(config.blockDim) > largest_block)
        return report(cudaErrorInvalidConfiguration);
    if (config.dynamicSmemBytes > largest_shared) return report(cudaErrorInvalidValue);
    return enqueue(config.stream, [config, thread, device = current_device()] {
        gridDim = config.gridDim;
        blockDim = config.blockDim;
        with_memory_of(device, [&] {
            for (uint64_t place = 0; place < volume(gridDim); place++) {
                blockIdx = index_in(gridDim, place);
                run_block(thread);
            }
        });
    });
}
