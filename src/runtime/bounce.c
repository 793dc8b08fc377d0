#include "runtime/bounce.h"

#include "runtime/memory.h"
#include "runtime/threaded_copy.h"

/* Pinning is slow, so the buffer starts small, and takes large copies only once enough of them have
 * come to repay a large one. A copy goes through it in pieces. */
enum { SMALL_BYTES = 1 << 20, LARGE_BYTES = 16 << 20, BYTES_TO_REPAY = 64 << 20, PIECES = 4 };
enum { ALIGNMENT = 256 };

static nbc_status resize(nbc_bounce *bounce, size_t bytes) {
    nbc_pinned pinned = {0};
    NBC_TRY(bounce->driver->pin(bounce->device, bytes, &pinned));
    if (bounce->pinned.memory) bounce->driver->unpin(bounce->device, bounce->pinned);
    bounce->pinned = pinned;
    bounce->bytes = bytes;
    return NBC_OK;
}

nbc_status nbc_open_bounce(nbc_bounce *bounce, nbc_device *device,
                           const nbc_driver_copies *driver) {
    *bounce = (nbc_bounce){.device = device, .driver = driver};
    return resize(bounce, SMALL_BYTES);
}

/* A failure here has no remedy, and must not replace an earlier message. */
void nbc_close_bounce(nbc_bounce *bounce) {
    if (!bounce->pinned.memory) return;
    nbc_device *device = bounce->device;
    const nbc_error kept = *device->error;
    (void)nbc_finish(device);
    bounce->driver->unpin(device, bounce->pinned);
    *device->error = kept;
    bounce->pinned = (nbc_pinned){0};
}

static nbc_status choose_route(nbc_bounce *bounce, const void *host, size_t bytes, bool *bounces) {
    bool is_reached = false;
    *bounces = bytes <= SMALL_BYTES / PIECES;
    if (*bounces) return NBC_OK;
    NBC_TRY(bounce->driver->reaches(bounce->device, host, &is_reached));
    if (is_reached) return NBC_OK;
    bounce->pageable_bytes += bytes;
    *bounces = bounce->pageable_bytes >= BYTES_TO_REPAY;
    if (!*bounces || bounce->bytes == LARGE_BYTES) return NBC_OK;
    NBC_TRY(nbc_finish(bounce->device));
    return resize(bounce, LARGE_BYTES);
}

static size_t piece_at(const nbc_bounce *bounce, size_t at, size_t bytes) {
    return (size_t)nbc_min((int64_t)(bytes - at), (int64_t)(bounce->bytes / PIECES));
}

nbc_status nbc_bounce_write(nbc_bounce *bounce, void *buffer, size_t offset, const void *from,
                            size_t bytes) {
    nbc_device *device = bounce->device;
    bool bounces = false;
    NBC_TRY(choose_route(bounce, from, bytes, &bounces));
    if (!bounces) {
        NBC_TRY(bounce->driver->write(device, buffer, offset, from, bytes));
        return nbc_finish(device);
    }
    for (size_t at = 0, piece = 0; at < bytes; at += piece) {
        piece = piece_at(bounce, at, bytes);
        if (bounce->used + piece > bounce->bytes) NBC_TRY(nbc_finish(device));
        char *place = (char *)bounce->pinned.memory + bounce->used;
        bounce->used += (piece + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        nbc_threaded_copy(place, (const char *)from + at, piece, device->threads);
        NBC_TRY(bounce->driver->write(device, buffer, offset + at, place, piece));
    }
    return NBC_OK;
}

/* Two places in the buffer take turns, so that a piece arrives while the last is copied out. */
nbc_status nbc_bounce_read(nbc_bounce *bounce, void *buffer, size_t offset, void *to,
                           size_t bytes) {
    nbc_device *device = bounce->device;
    bool bounces = false;
    NBC_TRY(choose_route(bounce, to, bytes, &bounces));
    if (!bounces) {
        NBC_TRY(bounce->driver->read(device, buffer, offset, to, bytes));
        return nbc_finish(device);
    }
    const size_t most = bounce->bytes / PIECES;
    char *const places[2] = {bounce->pinned.memory, (char *)bounce->pinned.memory + most};
    NBC_TRY(bounce->driver->read(device, buffer, offset, places[0], piece_at(bounce, 0, bytes)));
    for (size_t at = 0, turn = 0; at < bytes; at += most, turn = 1 - turn) {
        NBC_TRY(nbc_finish(device));
        if (at + most < bytes)
            NBC_TRY(bounce->driver->read(device, buffer, offset + at + most, places[1 - turn],
                                         piece_at(bounce, at + most, bytes)));
        nbc_threaded_copy((char *)to + at, places[turn], piece_at(bounce, at, bytes),
                          device->threads);
    }
    return NBC_OK;
}
