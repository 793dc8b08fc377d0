#include "runtime/cgroup.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    const int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length >= 0 && length < PATH_MAX ? fopen(path, "re") : NULL;
}

/* The number that follows the label and `skipped` others, on the first line that starts with the
 * label. NaN if there is none, as for "max", or it is negative. */
static double read_number(const char *folder, const char *name, const char *label, int skipped) {
    FILE *file = open_in(folder, name);
    if (!file) return NAN;
    char line[128];
    bool found = false;
    while (!found && fgets(line, sizeof line, file)) {
        found = strncmp(line, label, strlen(label)) == 0;
    }
    (void)fclose(file);
    long long number = -1;
    for (char *at = line + strlen(label), *end = NULL; found && skipped-- >= 0; at = end) {
        number = strtoll(at, &end, 10);
        found = end != at;
    }
    return found && number >= 0 ? (double)number : NAN;
}

/* A folder has the files of version 2, or those of one of version 1's controllers. */
static void lower_to_group(nbc_cgroup_limits *limits, const char *folder) {
    const double memory = fmin(read_number(folder, "memory.max", "", 0),
                               read_number(folder, "memory.limit_in_bytes", "", 0));
    const double cores =
        fmin(read_number(folder, "cpu.max", "", 0) / read_number(folder, "cpu.max", "", 1),
             read_number(folder, "cpu.cfs_quota_us", "", 0) /
                 read_number(folder, "cpu.cfs_period_us", "", 0));
    struct stat status;
    limits->cores = fmin(limits->cores, cores);
    /* Of equal limits, the outer one is shared by more processes. */
    if (memory <= limits->memory && stat(folder, &status) == 0) {
        limits->memory = memory;
        limits->memory_group = (int)(status.st_ino % INT_MAX);
    }
}

/* Slurm limits the job and the step, and runs each task in a group below them. A container may
 * have its own group mounted at the top, with none of the folders that its path names. */
static void lower_to_ancestors(nbc_cgroup_limits *limits, const char *root, const char *controllers,
                               const char *group) {
    char folder[PATH_MAX];
    const int length =
        snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controllers, group);
    if (length < 0 || length >= PATH_MAX) return;
    char *below_mount = folder + length - strlen(group);
    for (char *cut = folder + length; cut; cut = strrchr(below_mount, '/')) {
        *cut = '\0';
        lower_to_group(limits, folder);
    }
}

nbc_cgroup_limits nbc_read_cgroup_limits(const char *root) {
    nbc_cgroup_limits limits = {INFINITY, INFINITY, 0};
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups) return limits;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, groups)) {
        char *group = line;
        line[strcspn(line, "\n")] = '\0';
        (void)strsep(&group, ":");
        const char *controllers = strsep(&group, ":");
        if (!group || strncmp(group, "/..", 3) == 0) continue; /* outside the mounted groups */
        if (!*controllers || strstr(controllers, "memory") || strstr(controllers, "cpu"))
            lower_to_ancestors(&limits, root, controllers, group);
    }
    (void)fclose(groups);
    /* A group may swap past its limit, and a run that could finish must not be refused. */
    limits.memory += 1024 * fmax(0, read_number(root, "proc/meminfo", "SwapTotal:", 0));
    return limits;
}
