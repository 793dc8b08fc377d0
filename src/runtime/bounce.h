/* Copies between the host and a device, through a pinned bounce buffer. That is quicker than a
 * driver's own way, as all threads fill the buffer, and a write returns before the device has taken
 * the data. */
#ifndef NBC_RUNTIME_BOUNCE_H
#define NBC_RUNTIME_BOUNCE_H

#include "runtime/backend.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    void *memory;
    void *handle; /* whatever else the driver needs to release it */
} nbc_pinned;

/* What a back end provides. Its copies are only queued, and need the host's memory until the next
 * finish. */
typedef struct {
    nbc_status (*pin)(nbc_device *device, size_t bytes, nbc_pinned *pinned);
    void (*unpin)(nbc_device *device, nbc_pinned pinned);
    nbc_status (*write)(nbc_device *device, void *buffer, size_t offset, const void *from,
                        size_t bytes);
    nbc_status (*read)(nbc_device *device, void *buffer, size_t offset, void *to, size_t bytes);
    /* Whether they reach this memory of the host at full speed. */
    nbc_status (*reaches)(nbc_device *device, const void *memory, bool *answer);
} nbc_driver_copies;

typedef struct {
    nbc_device *device;
    const nbc_driver_copies *driver;
    nbc_pinned pinned;
    size_t bytes;
    size_t used;           /* what queued copies may still need; the back end's finish clears it */
    size_t pageable_bytes; /* in all large copies so far */
} nbc_bounce;

/* Closing also takes one that is zeroed, or that failed to open. */
nbc_status nbc_open_bounce(nbc_bounce *bounce, nbc_device *device, const nbc_driver_copies *driver);
void nbc_close_bounce(nbc_bounce *bounce);

/* As a back end's write and read. */
nbc_status nbc_bounce_write(nbc_bounce *bounce, void *buffer, size_t offset, const void *from,
                            size_t bytes);
nbc_status nbc_bounce_read(nbc_bounce *bounce, void *buffer, size_t offset, void *to, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
