#include "app/memory_cap.h"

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
    return length >= 0 && length < PATH_MAX ? fopen(path, "r") : NULL;
}

/* The number on the first line that starts with the label; infinite if none, as for "max". */
static double read_number(const char *folder, const char *name, const char *label) {
    FILE *file = open_in(folder, name);
    if (!file) return INFINITY;
    const size_t skip = strlen(label);
    char line[128];
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, label, skip) == 0;
    (void)fclose(file);
    if (!found) return INFINITY;
    char *end = NULL;
    const unsigned long long number = strtoull(line + skip, &end, 10);
    return end == line + skip ? INFINITY : (double)number;
}

/* Slurm limits the job and the step, and runs each task in a group below them. A container may
 * have its own group mounted at the top, with none of the folders that its path names. */
static void lower_to_ancestors(struct memory_cap *cap, const char *root, const char *mount,
                               const char *group, const char *limit_file) {
    char folder[PATH_MAX];
    const int length = snprintf(folder, sizeof folder, "%s%s%s", root, mount, group);
    if (length < 0 || length >= PATH_MAX) return;
    char *below_mount = folder + length - strlen(group);
    for (char *cut = folder + length; cut; cut = strrchr(below_mount, '/')) {
        *cut = '\0';
        const double limit = read_number(folder, limit_file, "");
        struct stat status;
        /* Of equal limits, the outer one is shared by more ranks. */
        if (isfinite(limit) && limit <= cap->bytes && stat(folder, &status) == 0)
            *cap = (struct memory_cap){limit, (int)(status.st_ino % INT_MAX)};
    }
}

struct memory_cap memory_cap_read(const char *root) {
    struct memory_cap cap = {INFINITY, 0};
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups) return cap;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, groups)) {
        char *group = line;
        line[strcspn(line, "\n")] = '\0';
        (void)strsep(&group, ":");
        const char *controller = strsep(&group, ":");
        if (!group || strncmp(group, "/..", 3) == 0) continue; /* outside the mounted groups */
        if (strcmp(controller, "") == 0)
            lower_to_ancestors(&cap, root, "/sys/fs/cgroup", group, "memory.max");
        else if (strcmp(controller, "memory") == 0)
            lower_to_ancestors(&cap, root, "/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
    }
    (void)fclose(groups);
    /* A group may swap past its limit, and a run that could finish must not be refused. */
    cap.bytes += 1024 * read_number(root, "proc/meminfo", "SwapTotal:");
    return cap;
}
