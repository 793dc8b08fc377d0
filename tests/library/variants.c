#include "problem.h"

const variant PLAIN_SINGLE = {"offset", true, false, NBC_CURL};
const variant PLAIN_DOUBLE = {"offset", false, false, NBC_CURL};
const variant RICH_SINGLE = {"gaussian-erf", true, true, ALL_OUTPUTS};
const variant RICH_DOUBLE = {"winckelmans", false, true, ALL_OUTPUTS};

static const char *const KERNELS[] = {"offset", "singular", "rosenhead", "winckelmans",
                                      "gaussian-erf"};

static variants listed(const variant *list, int count) {
    variant *copy = scratch(count, sizeof *copy);
    for (int i = 0; i < count; i++)
        copy[i] = list[i];
    return (variants){copy, count};
}

static variants covering_variants(void) {
    const variant list[] = {PLAIN_SINGLE,
                            PLAIN_DOUBLE,
                            RICH_SINGLE,
                            RICH_DOUBLE,
                            {"singular", true, false, ALL_OUTPUTS},
                            {"gaussian-erf", false, false, ALL_OUTPUTS},
                            {"offset", false, true, NBC_POTENTIAL | NBC_GRADIENT},
                            {"rosenhead", true, false, NBC_CURL | NBC_POTENTIAL}};
    return listed(list, COUNT_OF(list));
}

static variants variants_from(int first_outputs) {
    if (settings.simulated) return typical_variants();
    if (backend_is("opencl") && !settings.slow) return covering_variants();
    variant list[COUNT_OF(KERNELS) * 4 * ALL_OUTPUTS];
    int count = 0;
    for (int kernel = 0; kernel < COUNT_OF(KERNELS); kernel++)
        for (int flags = 0; flags < 4; flags++)
            for (int outputs = first_outputs; outputs <= ALL_OUTPUTS; outputs++)
                list[count++] = (variant){KERNELS[kernel], flags & 1, flags & 2, outputs};
    return listed(list, count);
}

variants kernel_variants(void) {
    return variants_from(ALL_OUTPUTS);
}

variants output_variants(void) {
    return variants_from(NBC_CURL);
}

variants typical_variants(void) {
    const variant list[] = {PLAIN_SINGLE, RICH_DOUBLE, PLAIN_DOUBLE, RICH_SINGLE};
    return listed(list, (int)sized(4, 2));
}

const variant *enter_variant(const variant *kind) {
    describe("%s, %s, %s, outputs %d", kind->kernel, kind->single ? "single" : "double",
             kind->own_cores ? "per-source cores" : "one core size", kind->outputs);
    return kind;
}
