#include "io/run_directory.h"

#include "io/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const char snapshot_prefix[] = "step_";

void snapshot_name(int64_t step, char name[SNAPSHOT_NAME_SIZE]) {
    snprintf(name, SNAPSHOT_NAME_SIZE, "%s%06" PRId64 ".h5", snapshot_prefix, step);
}

void run_file_path(const struct run_directory *directory, const char *name, char path[PATH_MAX]) {
    const char *folder = directory->path;
    snprintf(path, PATH_MAX, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
}

void snapshot_path(const struct run_directory *directory, int64_t step, char path[PATH_MAX]) {
    char name[SNAPSHOT_NAME_SIZE];
    snapshot_name(step, name);
    run_file_path(directory, name, path);
}

/* Negative unless the name is exactly a snapshot's. */
static int64_t step_of(const char *name) {
    if (strncmp(name, snapshot_prefix, strlen(snapshot_prefix)) != 0) return -1;
    const int64_t step = strtoll(name + strlen(snapshot_prefix), NULL, 10);
    char expected[SNAPSHOT_NAME_SIZE];
    snapshot_name(step, expected);
    return strcmp(name, expected) == 0 ? step : -1;
}

static bool is_ours(const char *name) {
    return step_of(name) >= 0 || strcmp(name, SERIES_NAME) == 0 ||
           strcmp(name, DIAGNOSTICS_NAME) == 0 || strcmp(name, LOCK_NAME) == 0;
}

/* A parent that cannot be made is not reported, as making the directory itself then fails. */
static bool make_with_parents(const char *path) {
    char parent[PATH_MAX];
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        (void)mkdir(parent, 0777);
    }
    return mkdir(path, 0777) == 0 || errno == EEXIST;
}

bool run_directory_open(struct run_directory *directory, const char *path, bool create,
                        struct error *error) {
    directory->path = path;
    if (strlen(path) + SNAPSHOT_NAME_SIZE >= PATH_MAX)
        return fail(error, EXIT_USAGE, "-o is too long a name for a directory");
    if (create && !make_with_parents(path))
        return fail(error, EXIT_RUNTIME, "%s: cannot be created: %s", path, strerror(errno));
    directory->handle = opendir(path);
    if (directory->handle || (errno == ENOENT && !create)) return true;
    if (errno == ENOTDIR)
        return fail(error, EXIT_USAGE, "%s: is not a directory; -o names one for the snapshots",
                    path);
    return fail(error, EXIT_RUNTIME, "%s: cannot be read: %s", path, strerror(errno));
}

/* Whether the open lock file still has its name. A run removes the file as it leaves, so a lock on
 * one that we opened just before would exclude nobody. */
static bool is_current_lock(int folder, int lock) {
    struct stat opened;
    struct stat named;
    return fstat(lock, &opened) == 0 && fstatat(folder, LOCK_NAME, &named, 0) == 0 &&
           opened.st_ino == named.st_ino;
}

/* NFS and Lustre share a lock between nodes only on a regular file that is open for writing. Where
 * there are no locks at all, the directory belongs to the run that made the file. */
bool run_directory_try_lock(struct run_directory *directory, struct error *error) {
    const int folder = dirfd(directory->handle);
    int lock = openat(folder, LOCK_NAME, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    const bool is_new = lock >= 0;
    if (!is_new && errno == EEXIST) {
        lock = openat(folder, LOCK_NAME, O_RDWR | O_CLOEXEC);
        if (lock < 0 && errno == ENOENT) return true;
    }
    if (lock < 0)
        return fail(error, EXIT_RUNTIME, "%s: cannot be written: %s: %s", directory->path,
                    LOCK_NAME, strerror(errno));
    const bool is_held = flock(lock, LOCK_EX | LOCK_NB) == 0 || (errno != EWOULDBLOCK && is_new);
    directory->is_locked = is_held && is_current_lock(folder, lock);
    directory->lock = lock;
    if (!directory->is_locked) (void)close(lock);
    return true;
}

static int ascending_steps(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static bool add_step(struct run_directory *directory, int64_t step, struct error *error) {
    int64_t *steps = realloc(directory->steps, (size_t)(directory->snapshots + 1) * sizeof *steps);
    if (!steps) return fail(error, EXIT_RUNTIME, "out of memory while listing %s", directory->path);
    steps[directory->snapshots++] = step;
    directory->steps = steps;
    return true;
}

bool run_directory_find_snapshots(struct run_directory *directory, struct error *error) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(directory->handle);
        if (!entry) break;
        const int64_t step = step_of(entry->d_name);
        if (step >= 0 && !add_step(directory, step, error)) return false;
    }
    if (errno)
        return fail(error, EXIT_RUNTIME, "%s: cannot be read: %s", directory->path,
                    strerror(errno));
    if (directory->steps)
        qsort(directory->steps, (size_t)directory->snapshots, sizeof(int64_t), ascending_steps);
    return true;
}

void run_directory_sweep(const struct run_directory *directory) {
    rewinddir(directory->handle);
    for (const struct dirent *entry; (entry = readdir(directory->handle));) {
        char name[NAME_MAX + 1];
        if (atomic_file_meant_for(entry->d_name, name, sizeof name) && is_ours(name))
            (void)unlinkat(dirfd(directory->handle), entry->d_name, 0);
    }
}

bool run_directory_owns(const struct run_directory *directory, const char *path) {
    char resolved[PATH_MAX];
    if (realpath(path, resolved)) path = resolved;
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    char ours[PATH_MAX];
    run_file_path(directory, name, ours);
    return is_ours(name) && same_file(path, ours);
}

bool run_directory_has_snapshot(const struct run_directory *directory, const char *path) {
    char snapshot[PATH_MAX];
    for (int64_t s = 0; s < directory->snapshots; s++) {
        snapshot_path(directory, directory->steps[s], snapshot);
        if (same_file(path, snapshot)) return true;
    }
    return false;
}

void run_directory_close(struct run_directory *directory) {
    if (directory->is_locked) {
        (void)unlinkat(dirfd(directory->handle), LOCK_NAME, 0);
        (void)close(directory->lock);
    }
    if (directory->handle) (void)closedir(directory->handle);
    free(directory->steps);
}
