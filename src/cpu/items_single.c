#define NBC_DOUBLE 0
#define TABLE NBC_CPU_TABLE(items, NBC_ISA, single)
#include "cpu/items.h"
