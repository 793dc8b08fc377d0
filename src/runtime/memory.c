#include "runtime/memory.h"
#include "runtime/launch.h"

enum { STAGED_ROWS = 1 << 16 };

nbc_status nbc_reserve(nbc_buffer *buffer, nbc_device *device, size_t bytes) {
    if (buffer->device == device && buffer->capacity >= bytes) return NBC_OK;
    nbc_release(buffer);
    void *handle = NULL;
    if (bytes > 0) NBC_TRY(device->backend->allocate(device, bytes, &handle));
    *buffer = (nbc_buffer){device, handle, bytes};
    return NBC_OK;
}

void nbc_release(nbc_buffer *buffer) {
    if (buffer->handle) buffer->device->backend->release(buffer->device, buffer->handle);
    *buffer = (nbc_buffer){0};
}

nbc_status nbc_reserve_ample(nbc_buffer *buffer, nbc_device *device, size_t bytes) {
    if (buffer->device == device && buffer->capacity >= bytes) return NBC_OK;
    /* The spare room must not be what takes a buffer past the device's largest. */
    const int64_t ample =
        nbc_min((int64_t)(NBC_AMPLE * (double)bytes), (int64_t)device->info.largest_buffer);
    return nbc_reserve(buffer, device, (size_t)nbc_max(ample, (int64_t)bytes));
}

void nbc_release_all(nbc_buffer *first, size_t group_size) {
    for (size_t b = 0; b < group_size / sizeof *first; b++) {
        nbc_release(&first[b]);
    }
}

size_t nbc_bytes_in(const nbc_buffer *first, size_t group_size) {
    size_t bytes = 0;
    for (size_t b = 0; b < group_size / sizeof *first; b++) {
        bytes += first[b].capacity;
    }
    return bytes;
}

nbc_status nbc_write(const nbc_buffer *buffer, size_t offset, const void *from, size_t bytes) {
    if (bytes == 0) return NBC_OK;
    return buffer->device->backend->write(buffer->device, buffer->handle, offset, from, bytes);
}

nbc_status nbc_read(const nbc_buffer *buffer, size_t offset, void *to, size_t bytes) {
    if (bytes == 0) return NBC_OK;
    return buffer->device->backend->read(buffer->device, buffer->handle, offset, to, bytes);
}

nbc_status nbc_zero(const nbc_buffer *buffer, size_t bytes) {
    if (bytes == 0) return NBC_OK;
    return buffer->device->backend->zero(buffer->device, buffer->handle, bytes);
}

nbc_status nbc_upload(nbc_buffer *buffer, nbc_device *device, const void *from, size_t bytes) {
    NBC_TRY(nbc_reserve(buffer, device, bytes));
    return nbc_write(buffer, 0, from, bytes);
}

nbc_status nbc_run(nbc_device *device, const nbc_items *items) {
    return items->items > 0 ? device->backend->run(device, items) : NBC_OK;
}

nbc_status nbc_finish(nbc_device *device) {
    return device->backend->finish(device);
}

nbc_view nbc_view_of(const nbc_buffer *buffer, bool is_double, int64_t columns) {
    return (nbc_view){buffer->device, buffer->handle, {is_double, 0, columns, 1}, columns};
}

nbc_view nbc_view_from(nbc_view view, int64_t row) {
    view.layout.offset += row * view.layout.row_stride;
    return view;
}

static bool is_packed(nbc_view view) {
    return view.layout.row_stride == view.columns &&
           (view.columns == 1 || view.layout.column_stride == 1);
}

static bool same_bytes(nbc_view a, nbc_view b) {
    return is_packed(a) && is_packed(b) && a.layout.is_double == b.layout.is_double;
}

static bool on_host(nbc_view view) {
    return view.device->backend == &nbc_cpu_backend;
}

static nbc_status transfer(nbc_view to, nbc_view from, int64_t rows) {
    const size_t size = nbc_real_size(to.layout.is_double);
    const size_t bytes = (size_t)(rows * to.columns) * size;
    const size_t to_offset = (size_t)to.layout.offset * size;
    const size_t from_offset = (size_t)from.layout.offset * size;
    if (on_host(from)) {
        return to.device->backend->write(to.device, to.handle, to_offset,
                                         (const char *)from.handle + from_offset, bytes);
    }
    return from.device->backend->read(from.device, from.handle, from_offset,
                                      (char *)to.handle + to_offset, bytes);
}

static nbc_status convert(nbc_view to, nbc_view from, int64_t rows) {
    const nbc_copy_job job = {from.layout, to.layout, to.columns};
    return NBC_LAUNCH(to.device, false, copy_row, rows, &job, .from = from.handle, .to = to.handle);
}

nbc_status nbc_copy(nbc_view to, nbc_view from, int64_t rows, nbc_buffer *staging) {
    if (rows == 0) return NBC_OK;
    if (same_bytes(to, from) && (on_host(to) || on_host(from))) return transfer(to, from, rows);
    if (to.device == from.device) return convert(to, from, rows);

    const bool is_upload = on_host(from);
    const bool is_double = (is_upload ? to : from).layout.is_double;
    const size_t row_bytes = (size_t)to.columns * nbc_real_size(is_double);
    NBC_TRY(nbc_reserve(staging, (is_upload ? from : to).device,
                        (size_t)nbc_min(rows, STAGED_ROWS) * row_bytes));
    const nbc_view between = nbc_view_of(staging, is_double, to.columns);
    for (int64_t row = 0; row < rows; row += STAGED_ROWS) {
        const int64_t count = nbc_min(STAGED_ROWS, rows - row);
        NBC_TRY((is_upload ? convert : transfer)(between, nbc_view_from(from, row), count));
        NBC_TRY((is_upload ? transfer : convert)(nbc_view_from(to, row), between, count));
    }
    return NBC_OK;
}
