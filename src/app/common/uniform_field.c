#include "app/common/uniform_field.h"

#include "app/common/numbers.h"

bool uniform_field_read(const struct options *options, double velocity[3], struct error *error) {
    const char *text = option_text(options, OPTION_FREESTREAM);
    return !option_given(options, OPTION_FREESTREAM) || parse_numbers(text, ",,", velocity) ||
           fail(error, EXIT_USAGE, "--freestream must be three finite numbers X,Y,Z, not '%s'",
                text);
}

bool uniform_field_check(const double velocity[3], const struct problem *problem,
                         struct error *error) {
    const char wall = problem->physics.boundaries.wall_axis;
    return !wall || velocity[wall - 'x'] == 0 ||
           fail(error, EXIT_USAGE, "--freestream would flow through the wall: its %c must be 0",
                wall);
}
