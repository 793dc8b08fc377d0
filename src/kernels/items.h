/* The text of every item kernel. The dialect adds GLOBAL, `wide` (double, where the device has it),
 * and widen and as_number to go between that and nbc_number. */
#ifndef NBC_KERNELS_ITEMS_H
#define NBC_KERNELS_ITEMS_H

#include "kernels/pack.h"
#include "kernels/rows.h"
#include "kernels/step.h"

#endif
