/* Runs a launch on fibers. One fiber runs GPU threads in turn until a thread stops at a barrier,
 * and only then does the next fiber start. A kernel without barriers therefore needs just one. */
#undef _FORTIFY_SOURCE /* it forbids a jump to another stack */

#include "standin.h"

#include <csetjmp>
#include <cstdint>
#include <ucontext.h>

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace {

constexpr size_t largest_shared = size_t{48} << 10;

/* Threads wait at a meeting until its round is over. */
struct meeting {
    unsigned arrived, round;
};

struct warp_state {
    meeting lanes;
    standin::offer offers[2][standin::warp_size]; /* a lane may be one round ahead */
};

struct fiber {
    jmp_buf place;
    dim3 index;
    const meeting *awaited; /* NULL once it has ended */
    unsigned round;
    alignas(64) char stack[size_t{64} << 10];
};

struct block_state {
    const std::function<void()> *thread;
    unsigned threads, started, finished;
    bool backwards;
    fiber *running;
    meeting all;
};

fiber fibers[standin::largest_block];
jmp_buf scheduler;
block_state block;
warp_state warps[standin::largest_block / standin::warp_size];

uint64_t volume(dim3 size) {
    return uint64_t{size.x} * size.y * size.z;
}

dim3 index_in(dim3 size, uint64_t place) {
    return {static_cast<unsigned>(place % size.x), static_cast<unsigned>(place / size.x % size.y),
            static_cast<unsigned>(place / size.x / size.y)};
}

/* Unlike swapcontext, this makes no system call. */
void switch_to(jmp_buf from, jmp_buf to) {
    if (_setjmp(from) == 0) _longjmp(to, 1);
}

void take_threads() {
    while (block.started < block.threads) {
        const unsigned turn = block.started++;
        threadIdx = index_in(blockDim, block.backwards ? block.threads - 1 - turn : turn);
        block.running->index = threadIdx;
        (*block.thread)();
        block.finished++;
    }
    block.running->awaited = nullptr;
    _longjmp(scheduler, 1);
}

void resume(fiber &next) {
    block.running = &next;
    threadIdx = next.index;
    switch_to(scheduler, next.place);
}

void start(fiber &next) {
    ucontext_t context;
    if (getcontext(&context) != 0) standin::die("getcontext failed");
    context.uc_stack.ss_sp = next.stack;
    context.uc_stack.ss_size = sizeof next.stack;
    context.uc_link = nullptr;
    makecontext(&context, take_threads, 0);
    block.running = &next;
    if (_setjmp(scheduler) == 0 && setcontext(&context) != 0) standin::die("setcontext failed");
}

void run_block(const std::function<void()> &thread) {
    block = {&thread, static_cast<unsigned>(volume(blockDim)), 0, 0, !block.backwards, nullptr, {}};
    unsigned used = 0;
    while (block.started < block.threads)
        start(fibers[used++]);
    while (block.finished < block.threads) {
        bool has_moved = false;
        for (fiber *next = fibers; next < fibers + used; next++) {
            if (!next->awaited || next->awaited->round == next->round) continue;
            resume(*next);
            has_moved = true;
        }
        if (!has_moved) standin::die("only some threads reached a barrier");
    }
}

void wait_at(meeting &place, unsigned expected) {
    block.running->awaited = &place;
    block.running->round = place.round;
    if (++place.arrived == expected) place = {0, place.round + 1};
    switch_to(block.running->place, scheduler);
}

bool within(dim3 size, dim3 limit) {
    return volume(size) > 0 && size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
}

} // namespace

void __syncthreads() {
    wait_at(block.all, block.threads);
}

int standin::my_lane() {
    return static_cast<int>(threadIdx.x) % warp_size;
}

const standin::offer *standin::meet_warp(const offer &mine) {
    warp_state &warp = warps[threadIdx.x / warp_size];
    offer *offers = warp.offers[warp.lanes.round % 2];
    offers[my_lane()] = mine;
    wait_at(warp.lanes, warp_size);
    return offers;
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
