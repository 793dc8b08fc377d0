#include "io/hdf5_lzf.h"

#include "config.h"

#ifdef NBC_HAVE_LZF
#include <errno.h>
#include <hdf5.h>
#include <limits.h>
#include <lzf.h>

/* The third of h5py's parameters is the size of a chunk; its oldest files lack it. */
static size_t unpack(unsigned flags, size_t parameters, const unsigned *parameter, size_t packed,
                     size_t *room, void **chunk) {
    if (!(flags & H5Z_FLAG_REVERSE) || packed == 0 || packed > UINT_MAX) return 0;
    for (size_t size = parameters > 2 && parameter[2] ? parameter[2] : packed; size <= UINT_MAX;
         size *= 2) {
        void *unpacked = H5allocate_memory(size, 0);
        if (!unpacked) return 0;
        const size_t length = lzf_decompress(*chunk, (unsigned)packed, unpacked, (unsigned)size);
        const int reason = errno;
        (void)H5free_memory(length ? *chunk : unpacked);
        if (length) {
            *chunk = unpacked;
            *room = size;
        }
        if (length || reason != E2BIG) return length;
    }
    return 0;
}

/* A failure to register is not reported here. Reading such data then fails, and names the
 * filter. */
void hdf5_offer_lzf(void) {
    static const H5Z_class2_t lzf = {.version = H5Z_CLASS_T_VERS,
                                     .id = 32000,
                                     .decoder_present = 1,
                                     .name = "lzf",
                                     .filter = unpack};
    (void)H5Zregister(&lzf);
}
#else
void hdf5_offer_lzf(void) {}
#endif
