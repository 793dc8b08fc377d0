/* The directory of a run of advance: its names, its snapshots, and one writer at a time. */
#ifndef IO_RUN_DIRECTORY_H
#define IO_RUN_DIRECTORY_H

#include "io/error.h"

#include <dirent.h>
#include <limits.h>

#define SERIES_NAME "series.xmf"
#define DIAGNOSTICS_NAME "diagnostics.csv"

enum { SNAPSHOT_NAME_SIZE = 32 };

struct run_directory {
    const char *path;
    DIR *handle;    /* NULL until it exists; it holds the lock */
    int64_t *steps; /* of the snapshots that were found, ascending */
    int64_t snapshots;
};

/* Succeeds, with no handle, if there is no such directory and `create` is false. */
bool run_directory_open(struct run_directory *directory, const char *path, bool create,
                        struct error *error);

/* False only while another process has it: where there are no locks, it counts as ours. */
bool run_directory_try_lock(const struct run_directory *directory);

bool run_directory_find_snapshots(struct run_directory *directory, struct error *error);

/* Removes the unfinished files of a run that was killed. */
void run_directory_sweep(const struct run_directory *directory);

/* Whether a run in this directory might write the file. */
bool run_directory_owns(const struct run_directory *directory, const char *path);

void run_directory_close(struct run_directory *directory);

void snapshot_name(int64_t step, char name[SNAPSHOT_NAME_SIZE]);
void run_file_path(const struct run_directory *directory, const char *name, char path[PATH_MAX]);
void snapshot_path(const struct run_directory *directory, int64_t step, char path[PATH_MAX]);

#endif
