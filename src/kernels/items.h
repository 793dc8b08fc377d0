/* The text of every item kernel. The dialect adds GLOBAL; `wide` (double, where the device has it),
 * with widen and as_number to go between that and nbc_number; EACH_LANE, before a short loop that
 * belongs in registers; and on a CPU VECTOR_LANES, the length that suits such a loop. */
#ifndef NBC_KERNELS_ITEMS_H
#define NBC_KERNELS_ITEMS_H

#include "kernels/downward.h"
#include "kernels/indicator.h"
#include "kernels/order.h"
#include "kernels/pack.h"
#include "kernels/rows.h"
#include "kernels/sample.h"
#include "kernels/step.h"
#include "kernels/survey.h"
#include "kernels/upward.h"

#endif
