/* The types and constants that depend on NBC_DOUBLE (0 or 1). Every dialect includes them. */
#ifndef NBC_KERNELS_PRECISION_H
#define NBC_KERNELS_PRECISION_H

/* DISTANCE_FLOOR is a squared distance so small that its power -3/2 is only just finite. */
#if NBC_DOUBLE
typedef double scalar;
#define LITERAL(x) x
#define DISTANCE_FLOOR REAL(0x1p-660)
#define ROUNDING REAL(0x1p-53)
#else
typedef float scalar;
#define LITERAL(x) x##f
#define DISTANCE_FLOOR REAL(0x1p-82)
#define ROUNDING REAL(0x1p-24)
#endif

#define REAL(x) splat(LITERAL(x))

#endif
