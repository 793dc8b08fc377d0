/* The text of every item kernel. Besides what physics/vector.h lists, the dialect must provide:
 *
 *   GLOBAL             the qualifier of pointers to buffers
 *   wide               double, or float on a device without it
 *   widen, as_number   conversions from nbc_number to wide, and back
 *   EACH_LANE          put before a short loop whose values should stay in registers
 *   VECTOR_LANES       on a CPU, the length that suits such a loop */
#ifndef NBC_KERNELS_ITEMS_H
#define NBC_KERNELS_ITEMS_H

#include "kernels/adjoint.h"
#include "kernels/downward.h"
#include "kernels/ghosts.h"
#include "kernels/indicator.h"
#include "kernels/lattice.h"
#include "kernels/order.h"
#include "kernels/owners.h"
#include "kernels/pack.h"
#include "kernels/records.h"
#include "kernels/remesh.h"
#include "kernels/rows.h"
#include "kernels/sample.h"
#include "kernels/sets.h"
#include "kernels/slices.h"
#include "kernels/step.h"
#include "kernels/survey.h"
#include "kernels/twins.h"
#include "kernels/upward.h"

#endif
