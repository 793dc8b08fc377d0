/* Buffers that are kept between evaluations, and views of arrays in them or in callers' memory. */
#ifndef NBC_RUNTIME_MEMORY_H
#define NBC_RUNTIME_MEMORY_H

#include "runtime/backend.h"

#include <string.h>

typedef struct {
    nbc_device *device;
    void *handle; /* on the host, a pointer */
    size_t capacity;
} nbc_buffer;

/* Makes room on that device. What the buffer held is lost if it has to grow or move. */
nbc_status nbc_reserve(nbc_buffer *buffer, nbc_device *device, size_t bytes);

/* The same with room to spare, for counts that change from step to step. */
#define NBC_AMPLE 1.125
nbc_status nbc_reserve_ample(nbc_buffer *buffer, nbc_device *device, size_t bytes);
void nbc_release(nbc_buffer *buffer);

/* For an array of buffers, or a struct that holds nothing else. */
#define NBC_RELEASE_ALL(group) nbc_release_all((nbc_buffer *)&(group), sizeof(group))
#define NBC_BYTES_IN(group) nbc_bytes_in((const nbc_buffer *)&(group), sizeof(group))
void nbc_release_all(nbc_buffer *first, size_t group_size);
size_t nbc_bytes_in(const nbc_buffer *first, size_t group_size);

/* These take zero bytes too. */
nbc_status nbc_write(const nbc_buffer *buffer, size_t offset, const void *from, size_t bytes);
nbc_status nbc_read(const nbc_buffer *buffer, size_t offset, void *to, size_t bytes);
nbc_status nbc_zero(const nbc_buffer *buffer, size_t bytes);
nbc_status nbc_upload(nbc_buffer *buffer, nbc_device *device, const void *from, size_t bytes);

/* Queues an item kernel, over any number of items. */
nbc_status nbc_run(nbc_device *device, const nbc_items *items);
nbc_status nbc_finish(nbc_device *device);

/* An array that someone else owns; absent if it has no device. */
typedef struct {
    nbc_device *device;
    void *handle;
    nbc_layout layout;
    int64_t columns;
} nbc_view;

nbc_view nbc_view_of(const nbc_buffer *buffer, bool is_double, int64_t columns);
nbc_view nbc_view_from(nbc_view view, int64_t row);

/* Copies between any types and strides: within a device, or between one and the host, in which case
 * the rows on the device must be packed. `staging` is a host buffer that it may use. */
nbc_status nbc_copy(nbc_view to, nbc_view from, int64_t rows, nbc_buffer *staging);

static inline size_t nbc_real_size(bool is_double) {
    return is_double ? sizeof(double) : sizeof(float);
}

static inline double nbc_get_real(const void *array, bool is_double, int64_t at) {
    return is_double ? ((const double *)array)[at] : ((const float *)array)[at];
}

static inline void nbc_put_real(void *array, bool is_double, int64_t at, double value) {
    if (is_double) {
        ((double *)array)[at] = value;
    } else {
        ((float *)array)[at] = (float)value;
    }
}

static inline int64_t nbc_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}
static inline int64_t nbc_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}
static inline int64_t nbc_clamp(int64_t x, int64_t low, int64_t high) {
    return nbc_max(low, nbc_min(x, high));
}
static inline int64_t nbc_divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

/* For structs whose fields are all eight bytes wide, and so have no padding. They only say what a
 * cache holds, so a -0 beside a 0 does no harm. */
static inline bool nbc_same_bytes(const void *a, const void *b, size_t size) {
    return memcmp(a, b, size) == 0;
}

#define NBC_COUNT_OF(array) (sizeof(array) / sizeof *(array))

#endif
