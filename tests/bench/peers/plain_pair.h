/* What the plain loop and the textbook kernel share: k(rho), as one would first write it. */
#ifndef SINGLE
#define SINGLE 1
#endif
#ifndef ROSENHEAD
#define ROSENHEAD 0
#endif

#if SINGLE
typedef float real;
#define ROOT sqrtf
#else
typedef double real;
#define ROOT sqrt
#endif

#define ONE_OVER_4_PI ((real)0.07957747154594767)

#ifdef __CUDACC__
#define INLINE __device__ inline
#define INVERSE_ROOT rsqrt
#else
#include <math.h>
#define INLINE static inline
#define INVERSE_ROOT(x) (1 / ROOT(x))
#endif

INLINE real weight(real squared, real core) {
    if (ROSENHEAD) {
        real inverse = INVERSE_ROOT(squared + core * core);
        return inverse * inverse * inverse;
    }
    real rho = ROOT(squared);
    return 1 / (rho * (rho + core) * (rho + core));
}
