#include "app/solve/freestream.h"

#include "app/common/numbers.h"
#include "app/common/uniform_field.h"

#include <float.h>
#include <math.h>

bool freestream_of(const struct options *options, double velocity[3]) {
    if (parse_numbers(option_text(options, OPTION_FREESTREAM), ",,", velocity)) return true;
    velocity[0] = velocity[1] = velocity[2] = 0;
    return false;
}

bool freestream_check(const struct options *options, const struct problem *problem,
                      struct error *error) {
    if (!option_given(options, OPTION_FREESTREAM)) return true;
    double velocity[3];
    if (!uniform_field_read(options, velocity, error)) return false;
    if (option_given(options, OPTION_MGRID))
        return fail(error, EXIT_USAGE,
                    "--freestream cannot go with --mgrid, whose every field belongs to a group of "
                    "coils; leave one out");
    if (problem->outputs & NBC_POTENTIAL)
        return fail(error, EXIT_USAGE,
                    "--freestream cannot go with the potential, as a uniform field has none that "
                    "vanishes far away; leave one out");
    return uniform_field_check(velocity, problem, error);
}

bool freestream_add(struct results *results, struct job *job, const struct options *options) {
    double velocity[3];
    void *curl = results->values[0];
    if (!freestream_of(options, velocity)) return true;
    const double most = results->type == REAL32 ? FLT_MAX : DBL_MAX;
    for (int64_t i = 0; curl && i < 3 * results->points; i++) {
        const double value = get_real(curl, results->type, i) + velocity[i % 3];
        if (fabs(value) > most) {
            record_failure(&job->error, EXIT_RUNTIME,
                           "with --freestream, the curl is out of the range of %s precision; use "
                           "other units",
                           precision_name(results->type));
            break;
        }
        set_real(curl, results->type, i, value);
    }
    return job_agree(job);
}
