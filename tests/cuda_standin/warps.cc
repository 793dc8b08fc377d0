/* The layouts are those of the PTX manual's mma.m16n8k16 and mma.m16n8k4. */
#include "warps.h"

#include <cmath>

namespace {

uint32_t half_of(float value) {
    const uint32_t sign = std::signbit(value) ? 0x8000 : 0;
    const float size = std::fabs(value);
    if (!(size < 65520)) return sign | (std::isnan(value) ? 0x7e00 : 0x7c00);
    const int exponent = size < 0x1p-14F ? -14 : std::ilogb(size);
    const auto steps = static_cast<uint32_t>(std::nearbyint(std::ldexp(size, 10 - exponent)));
    return sign | (static_cast<uint32_t>(exponent + 14) * 1024 + steps);
}

float float_of(uint32_t bits) {
    const uint32_t exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float size = exponent == 31 ? (fraction ? NAN : INFINITY)
                       : exponent == 0
                           ? static_cast<float>(fraction) * 0x1p-24F
                           : static_cast<float>(uint64_t{1024 + fraction} << exponent) * 0x1p-25F;
    return bits & 0x8000 ? -size : size;
}

double inner_of_halves(uint32_t a, uint32_t b) {
    return double{float_of(a)} * float_of(b) + double{float_of(a >> 16)} * float_of(b >> 16);
}

float towards_zero(double value) {
    const auto nearest = static_cast<float>(value);
    return std::fabs(nearest) > std::fabs(value) ? std::nextafter(nearest, 0.0F) : nearest;
}

/* The lanes that hold part t of this lane's rows, and of the column of its sums[at]. */
int row_lane(int t) {
    return standin::my_lane() / 4 * 4 + t;
}

int column_lane(int at, int t) {
    return (standin::my_lane() % 4 * 2 + at % 2) * 4 + t;
}

} // namespace

void __syncwarp() {
    standin::meet_warp({});
}

unsigned __ballot_sync(unsigned, bool vote) {
    const standin::offers<bool> votes(vote);
    unsigned all = 0;
    for (int lane = 0; lane < standin::warp_size; lane++)
        all |= unsigned{votes[lane]} << lane;
    return all;
}

uint32_t as_halves(float first, float second) {
    return half_of(first) | half_of(second) << 16;
}

float first_half(uint32_t word) {
    return float_of(word);
}

void multiply_halves(float sums[4], const uint32_t left[4], uint32_t right, uint32_t further) {
    struct factors {
        uint32_t left[4], right[2];
    };
    const standin::offers<factors> of({{left[0], left[1], left[2], left[3]}, {right, further}});
    for (int at = 0; at < 4; at++) {
        double sum = sums[at];
        for (int t = 0; t < 4; t++) {
            const factors row = of[row_lane(t)], column = of[column_lane(at, t)];
            sum += inner_of_halves(row.left[at / 2], column.right[0]) +
                   inner_of_halves(row.left[at / 2 + 2], column.right[1]);
        }
        sums[at] = towards_zero(sum);
    }
}

void multiply_doubles(double sums[4], double upper, double lower, double right) {
    struct factors {
        double left[2], right;
    };
    const standin::offers<factors> of({{upper, lower}, right});
    for (int at = 0; at < 4; at++)
        for (int t = 0; t < 4; t++)
            sums[at] =
                std::fma(of[row_lane(t)].left[at / 2], of[column_lane(at, t)].right, sums[at]);
}
