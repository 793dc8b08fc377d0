#include "io/role.h"

static const struct {
    const char *path;
    int columns;
} roles[ROLE_COUNT] = {
    [ROLE_POSITION] = {"/sources/position", 3},
    [ROLE_STRENGTH] = {"/sources/strength", 3},
    [ROLE_CORE_SIZE] = {"/sources/core_size", 1},
    [ROLE_SYSTEM_SIZE] = {"/systems/size", 1},
    [ROLE_FIELD] = {"/field/position", 3},
    [ROLE_REFERENCE] = {"/reference/curl", 3},
    [ROLE_CURL] = {"/result/curl", 3},
    [ROLE_POTENTIAL] = {"/result/potential", 3},
    [ROLE_GRADIENT] = {"/result/gradient", 9},
};

const char *role_path(enum role role) {
    return roles[role].path;
}

int role_columns(enum role role) {
    return roles[role].columns;
}
