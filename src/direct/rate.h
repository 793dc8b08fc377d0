#ifndef NBC_DIRECT_RATE_H
#define NBC_DIRECT_RATE_H

#include "data/plan.h"

/* Times the device on a made-up sum like the plan's, at so many points, in interactions a second.
 */
nbc_status nbc_time_device(nbc_context *context, const nbc_plan *plan, int64_t targets,
                           double *rate);

#endif
