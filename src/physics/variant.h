/* The constants that a tuned loop is compiled for: a law, which is the kind of interaction, and a
 * mode, which says what it sums. */
#ifndef NBC_PHYSICS_VARIANT_H
#define NBC_PHYSICS_VARIANT_H

/* The laws, in the order of the kernel option's names; then the filaments'. */
enum {
    NBC_OFFSET,
    NBC_SINGULAR,
    NBC_ROSENHEAD,
    NBC_WINCKELMANS,
    NBC_GAUSSIAN_ERF,
    NBC_SEGMENT,
    NBC_CIRCLE,
    NBC_LAWS
};

/* gaussian-erf is fitted in q = rho^2 + NBC_GAUSSIAN_SPREAD c^2. The script that makes the fits,
 * build-aux/fit_gaussian.py, must use the same value. */
enum { NBC_GAUSSIAN_SPREAD = 16 };

/* A mode always sums the curl; its bits add the other outputs. The careful modes are for particles
 * that the others cannot take, such as smooth kernels with cores near zero. That is rare, so there
 * are only two: one with the curl alone, and one with every output. */
enum { NBC_WITH_POTENTIAL = 1, NBC_WITH_GRADIENT = 2, NBC_CAREFUL = 4, NBC_MODES = 8 };

/* A point's sums are the curl, then the potential and the gradient where the mode has them. */
#define NBC_POTENTIAL_AT 3
#define NBC_GRADIENT_AT(mode) (3 + 3 * !!((mode)&NBC_WITH_POTENTIAL))
#define NBC_COMPONENTS(mode) (NBC_GRADIENT_AT(mode) + 9 * !!((mode)&NBC_WITH_GRADIENT))
#define NBC_MAX_COMPONENTS 15

/* X(law, mode) for every variant, in the order of NBC_VARIANT_INDEX. */
#define NBC_VARIANT_INDEX(law, mode)                                                               \
    (6 * (law) + ((mode) < 5 ? (mode) : 5) - 2 * ((law) == NBC_CIRCLE))
#define NBC_EACH_FILAMENT_MODE(X, law) X(law, 0) X(law, 1) X(law, 2) X(law, 3)
#define NBC_EACH_MODE(X, law) NBC_EACH_FILAMENT_MODE(X, law) X(law, 4) X(law, 7)
#define NBC_EACH_VARIANT(X)                                                                        \
    NBC_EACH_MODE(X, NBC_OFFSET)                                                                   \
    NBC_EACH_MODE(X, NBC_SINGULAR)                                                                 \
    NBC_EACH_MODE(X, NBC_ROSENHEAD)                                                                \
    NBC_EACH_MODE(X, NBC_WINCKELMANS)                                                              \
    NBC_EACH_MODE(X, NBC_GAUSSIAN_ERF)                                                             \
    NBC_EACH_FILAMENT_MODE(X, NBC_SEGMENT)                                                         \
    NBC_EACH_FILAMENT_MODE(X, NBC_CIRCLE)

#endif
