/* The reference: each law from its textbook formula, in double precision with the C library's
 * functions. It shares nothing with the tuned loops, so that each can check the other. */
#ifndef NBC_PHYSICS_PLAIN_H
#define NBC_PHYSICS_PLAIN_H

/* Without the 1/(4 pi). */
typedef struct {
    double curl[3], potential[3], gradient[3][3];
} nbc_plain_field;

/* slope is k'/rho times rho^2, which keeps it in range for any unit of length. */
typedef struct {
    double phi, k, slope;
} nbc_radial;

nbc_radial nbc_plain_radial(int law, double rho, double c);

/* `row` holds a source's columns side by side, in the order of its set. Within the distance `blur`
 * the point is on the particle. */
void nbc_plain_particle(int law, int outputs, const double point[3], double blur, const double *row,
                        nbc_plain_field *sum);

/* `rounding` is that of the point's coordinates, which decides whether it is on the wire. */
void nbc_plain_segment(const double point[3], double rounding, const double *row,
                       nbc_plain_field *sum);
void nbc_plain_circle(int outputs, const double point[3], double rounding, const double *row,
                      nbc_plain_field *sum);

#endif
