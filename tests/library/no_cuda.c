/* Takes the place of cuda_arrays.c and tensor_cores.c where there is no CUDA runtime to link to. */
#include "topics.h"

static void cuda_alone(void) {
    skip("built without CUDA");
}

const test_case cuda_array_cases[] = {CASE(cuda_alone), {0}};
const test_case tensor_core_cases[] = {{0}};
