/* What a run tells its user, on rank 0: as a table, and as JSON. */
#ifndef APP_REPORT_H
#define APP_REPORT_H

#include "app/comparison.h"
#include "app/placement.h"
#include "io/json.h"

/* The customary count for one pair of the curl, whatever the kernel really takes. */
enum { FLOPS_PER_INTERACTION = 29 };

struct report {
    const struct job *job;
    const struct options *options;
    const struct problem *problem;
    const struct placement *places;
    const struct comparison *comparison;
    const struct method *method; /* NULL if there is no sum */
    double seconds[PHASE_COUNT]; /* the most of any rank */
};

extern const char *const phase_names[PHASE_COUNT];
extern const char *const norm_names[NORM_COUNT];

/* Source and field-point pairs; within systems, if there are any. */
double report_interactions(const struct report *report);

/* Not finite if nothing was timed, and for the fast multipole method. */
double report_rate(const struct report *report);

/* That of the first rank that has one; else 0. */
int report_block_size(const struct report *report);

/* Whether any rank did. */
bool report_used_tensor_cores(const struct report *report);

/* The parts that any command's report has. */
void print_settings(const struct report *report);
void print_placement(const struct report *report);
void print_phases(const struct report *report);
void json_settings(struct json *json, const struct report *report);
void json_work(struct json *json, const struct report *report); /* pairs, placement and seconds */

void print_solve_report(const struct report *report);
bool save_solve_report(const struct report *report, const char *path, struct error *error);

/* Whether the options leave standard output to a table. */
bool table_wanted(const struct options *options);

#endif
