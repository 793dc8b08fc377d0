#define NBC_DOUBLE 1
#define TABLE NBC_CPU_TABLE(sum, NBC_ISA, double)
#include "cpu/sum.h"
