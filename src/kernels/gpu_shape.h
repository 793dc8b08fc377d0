/* How the GPU loop spreads field points over threads; the host needs it to size a launch. */
#ifndef NBC_KERNELS_GPU_SHAPE_H
#define NBC_KERNELS_GPU_SHAPE_H

#include "physics/variant.h"

/* A thread takes several points, which share each read of a source. The registers for their sums
 * limit how many. The narrow loop takes at most two: it is for short tasks, such as leaves, which
 * would not fill four. */
#define NBC_POINTS_PER_THREAD(law, mode, is_narrow)                                                \
    ((law) >= NBC_SEGMENT                        ? ((mode)&NBC_WITH_GRADIENT ? 1 : 2)              \
     : (is_narrow) || ((mode)&NBC_WITH_GRADIENT) ? 2                                               \
                                                 : 4)
#define NBC_MAX_POINTS_PER_THREAD 4

/* On tensor cores: the threads of a group, each with one point, and the sources in a tile. */
enum { NBC_TENSOR_BLOCK = 128, NBC_TENSOR_TILE = 256 };

#endif
