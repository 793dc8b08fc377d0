#include "io/role.h"

static const struct {
    const char *path;
    int columns;
    bool is_integer;
} roles[ROLE_COUNT] = {
    [ROLE_POSITION] = {"/sources/position", 3},
    [ROLE_STRENGTH] = {"/sources/strength", 3},
    [ROLE_CORE_SIZE] = {"/sources/core_size", 1},
    [ROLE_VELOCITY] = {"/sources/velocity", 3},
    [ROLE_SYSTEM_SIZE] = {"/systems/size", 1, true},
    [ROLE_HALF_WIDTH] = {"/systems/half_width", 1},
    [ROLE_ACCELERATION] = {"/systems/acceleration", 3},
    [ROLE_FIELD] = {"/field/position", 3},
    [ROLE_REFERENCE] = {"/reference/curl", 3},
    [ROLE_CURL] = {"/result/curl", 3},
    [ROLE_POTENTIAL] = {"/result/potential", 3},
    [ROLE_GRADIENT] = {"/result/gradient", 9},
    [ROLE_INDEX] = {"/xdmf/index", 1, true},
};

const char *role_path(enum role role) {
    return roles[role].path;
}

bool role_is_integer(enum role role) {
    return roles[role].is_integer;
}

int role_columns(enum role role) {
    return roles[role].columns;
}
