/* The library's list of back ends, with CUDA in it whatever configure found. */
#define NBC_HAVE_CUDA 1
#include "api/backends.c" /* NOLINT(bugprone-suspicious-include) */
