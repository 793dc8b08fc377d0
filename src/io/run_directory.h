/* The directory of a run of advance: its names, its snapshots, and one writer at a time. */
#ifndef IO_RUN_DIRECTORY_H
#define IO_RUN_DIRECTORY_H

#include "io/error.h"

#include <dirent.h>
#include <limits.h>

#define SERIES_NAME "series.xmf"
#define DIAGNOSTICS_NAME "diagnostics.csv"
#define LOCK_NAME ".nbody_curl.lock"

enum { SNAPSHOT_NAME_SIZE = 32 };

struct run_directory {
    const char *path;
    DIR *handle; /* NULL until it exists */
    bool is_locked;
    int lock;       /* LOCK_NAME's descriptor, while locked */
    int64_t *steps; /* of the snapshots that were found, ascending */
    int64_t snapshots;
};

/* Succeeds, with no handle, if there is no such directory and `create` is false. */
bool run_directory_open(struct run_directory *directory, const char *path, bool create,
                        struct error *error);

/* Sets is_locked, unless another run has the directory. */
bool run_directory_try_lock(struct run_directory *directory, struct error *error);

bool run_directory_find_snapshots(struct run_directory *directory, struct error *error);

/* Removes the unfinished files of a run that was killed. */
void run_directory_sweep(const struct run_directory *directory);

/* Whether a run in this directory might write the file. */
bool run_directory_owns(const struct run_directory *directory, const char *path);

/* Whether the file is one of the snapshots that were found. */
bool run_directory_has_snapshot(const struct run_directory *directory, const char *path);

void run_directory_close(struct run_directory *directory);

void snapshot_name(int64_t step, char name[SNAPSHOT_NAME_SIZE]);
void run_file_path(const struct run_directory *directory, const char *name, char path[PATH_MAX]);
void snapshot_path(const struct run_directory *directory, int64_t step, char path[PATH_MAX]);

#endif
