#define NBC_DOUBLE 1
#define TABLE NBC_CPU_TABLE(items, NBC_ISA, double)
#include "cpu/items.h"
