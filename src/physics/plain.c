#include "physics/plain.h"

#include "physics/variant.h"

#include <math.h>
#include <nbody_curl.h>

/* Inside the core erf and exp cancel, so their Taylor series are subtracted term by term. */
static nbc_radial gaussian(double rho, double c) {
    const double t = 0.5 * (rho / c) * (rho / c);
    const double peak = sqrt(2 / M_PI) / c;
    if (t > 1) {
        const double bump = peak * exp(-t);
        const double phi = erf(sqrt(t)) / rho;
        const double k = (phi - bump) / (rho * rho);
        return (nbc_radial){phi, k, bump / (c * c) - 3 * k};
    }
    nbc_radial f = {0, 0, 0};
    double term = peak;
    for (int n = 0; n < 20; n++) {
        f.phi += term / (2 * n + 1);
        f.k += term / (2 * n + 3);
        f.slope += term / (2 * n + 5);
        term *= -t / (n + 1);
    }
    return (nbc_radial){f.phi, f.k / (c * c), -2 * t * f.slope / (c * c)};
}

nbc_radial nbc_plain_radial(int law, double rho, double c) {
    if (law == NBC_SINGULAR || c == 0) {
        if (rho == 0) return (nbc_radial){0, 0, 0};
        const double k = 1 / (rho * rho * rho);
        return (nbc_radial){1 / rho, k, -3 * k};
    }
    if (law == NBC_OFFSET) {
        const double phi = 1 / (rho + c);
        const double k = rho > 0 ? phi * phi / rho : 0;
        return (nbc_radial){phi, k, -k * (1 + 2 * rho * phi)};
    }
    if (law == NBC_GAUSSIAN_ERF) return gaussian(rho, c);
    const double q = rho * rho + c * c;
    const double phi = 1 / sqrt(q);
    const double inner = c * c / q;
    const double outer = rho * rho / q;
    if (law == NBC_ROSENHEAD) return (nbc_radial){phi, phi / q, -3 * outer * phi / q};
    return (nbc_radial){phi * (outer + 1.5 * inner), phi / q * (outer + 2.5 * inner),
                        -outer * phi / q * (3 * outer + 10.5 * inner)};
}

void nbc_plain_particle(int law, int outputs, const double point[3], double blur, const double *row,
                        nbc_plain_field *sum) {
    const double *w = row + 3;
    double d[3] = {point[0] - row[0], point[1] - row[1], point[2] - row[2]};
    double rho = sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
    if (rho < blur) rho = d[0] = d[1] = d[2] = 0;
    const double swirl[3] = {w[1] * d[2] - w[2] * d[1], w[2] * d[0] - w[0] * d[2],
                             w[0] * d[1] - w[1] * d[0]};
    const nbc_radial f = nbc_plain_radial(law, rho, row[6]);
    for (int a = 0; a < 3; a++) {
        sum->curl[a] += f.k * swirl[a];
        sum->potential[a] += f.phi * w[a];
    }
    if (!(outputs & NBC_GRADIENT)) return;
    const double turn[3][3] = {{0, -w[2], w[1]}, {w[2], 0, -w[0]}, {-w[1], w[0], 0}};
    for (int a = 0; a < 3; a++) {
        for (int b = 0; b < 3; b++) {
            sum->gradient[a][b] +=
                f.k * turn[a][b] + (rho > 0 ? f.slope * (swirl[a] / rho) * (d[b] / rho) : 0);
        }
    }
}
