/* Takes the place of cuda_arrays.c where there is no CUDA runtime to link to. */
#include "topics.h"

static void cuda_arrays(void) {
    skip("built without CUDA");
}

const test_case cuda_array_cases[] = {CASE(cuda_arrays), {0}};
