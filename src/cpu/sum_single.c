#define NBC_DOUBLE 0
#define TABLE NBC_CPU_TABLE(sum, NBC_ISA, single)
#include "cpu/sum.h"
