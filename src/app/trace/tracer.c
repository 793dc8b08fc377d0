#include "app/trace/tracer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DUE_CELLS = 64, MOST_PROBED_LINES = 8 };

/* A line goes so far in a round. If it went on to its end, the few lines that each new fit sets
 * free would keep the other threads idle for that long. */
enum { TURN_POINTS = 1 << 14 };

/* Each operation on a line waits for the last, so a core does more with several lines abreast. That
 * needs enough of them for each thread, and changes no result. */
enum { MOST_ABREAST = 4, LINES_TO_SPARE = 8 * MOST_ABREAST };

enum state { RESTING, BUSY, FAILED };

/* Collective: sums this rank's points, unless all ranks rest or one has failed. */
static enum state take_part(struct tracer *tracer, int64_t count) {
    struct job *job = tracer->job;
    nbc_solver *solver = tracer->solver;
    if (tracer->has_failed) return FAILED;
    if (job->error.code == EXIT_DONE)
        (void)solver_did(job, solver,
                         nbc_set_field(solver, count, host_array(tracer->points, REAL64)));
    int state = job->error.code != EXIT_DONE ? FAILED : count > 0 ? BUSY : RESTING;
    MPI_Allreduce(MPI_IN_PLACE, &state, 1, MPI_INT, MPI_MAX, job->world);
    if (state == BUSY) {
        const nbc_status status =
            nbc_evaluate(solver, host_array(tracer->values, REAL64), nbc_none(), nbc_none());
        if (!solver_did(job, solver, status)) state = FAILED;
        tracer->summed_points += count;
    }
    tracer->has_failed = state == FAILED;
    return (enum state)state;
}

static bool make_room(struct tracer *tracer, int64_t lines) {
    const int64_t points = lines + (int64_t)MOST_DUE_CELLS * CELL_NODES;
    if (tracer->capacity >= points) return true;
    free(tracer->points);
    tracer->points = allocate(2 * points, sizeof(vector), "the points", &tracer->job->error);
    tracer->values = tracer->points ? tracer->points + points : NULL;
    tracer->capacity = tracer->points ? points : 0;
    return tracer->points;
}

static bool waits(const struct line *line) {
    return line->ending == GOING && line->is_waiting;
}

static bool runs(const struct line *line) {
    return line->ending == GOING && !line->is_waiting;
}

/* On copies, as the array's next line is another thread's, and shares a cache line with these. */
static void take_turn(const struct interpolant *interpolant, struct line *shared, int64_t count,
                      const struct rules *rules) {
    struct line lines[MOST_ABREAST];
    struct sample fields[MOST_ABREAST];
    for (int i = 0; i < count; i++) {
        lines[i] = shared[i];
        lines[i].is_waiting = false;
    }
    bool has_moved = true;
    for (int taken = 0; taken < TURN_POINTS && has_moved; taken++) {
        has_moved = false;
        for (int i = 0; i < count; i++)
            if (runs(&lines[i]))
                lines[i].is_waiting = !interpolant_sample(interpolant, lines[i].asked,
                                                          &lines[i].whereabouts, &fields[i]);
        for (int i = 0; i < count; i++) {
            if (!runs(&lines[i])) continue;
            line_take(&lines[i], &fields[i], rules);
            has_moved = true;
        }
    }
    memcpy(shared, lines, (size_t)count * sizeof *lines);
}

static void interpolate(const struct tracer *tracer, struct line *lines, int64_t count,
                        const struct rules *rules) {
    const int threads = tracer->job->threads;
    const int64_t abreast = count / threads >= LINES_TO_SPARE ? MOST_ABREAST : 1;
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (count > 8)
    for (int64_t i = 0; i < count; i += abreast)
        take_turn(&tracer->interpolant, lines + i, count - i < abreast ? count - i : abreast,
                  rules);
}

/* Adds the free stream, and returns the noise: a tolerance bounds the root mean square error. */
static double finish_values(struct tracer *tracer, int64_t first, int64_t count) {
    double squares = 0;
    for (int64_t i = first; i < first + count; i++) {
        squares += dot(tracer->values[i], tracer->values[i]);
        tracer->values[i] = plus(tracer->values[i], 1, vector_of(tracer->freestream));
    }
    return tracer->tolerance * sqrt(squares / (double)count);
}

/* One sum, for the points that the `waiting` lines have asked for. */
static bool sum_for(struct tracer *tracer, struct line *lines, int64_t count, int64_t waiting,
                    const struct rules *rules, bool may_fit) {
    struct interpolant *interpolant = &tracer->interpolant;
    int64_t due[MOST_DUE_CELLS];
    int64_t visitor[MOST_DUE_CELLS];
    int64_t cells = 0;
    for (int64_t i = 0; may_fit && i < waiting && cells < MOST_DUE_CELLS; i++) {
        due[cells] = interpolant_visit(interpolant, tracer->points[i],
                                       1 + tracer->call_points / (double)waiting);
        if (due[cells] < 0) continue;
        interpolant_nodes(interpolant, due[cells], tracer->points + waiting + cells * CELL_NODES);
        visitor[cells++] = i;
    }
    if (take_part(tracer, waiting + cells * CELL_NODES) != BUSY) return false;
    struct sample field = {.noise = finish_values(tracer, 0, waiting)};
    for (int64_t i = 0, row = 0; i < count; i++) {
        if (!waits(&lines[i])) continue;
        field.value = tracer->values[row++];
        line_take(&lines[i], &field, rules);
    }
    for (int64_t c = 0, first = waiting; c < cells; c++, first += CELL_NODES) {
        const struct witness witness = {tracer->points[visitor[c]], tracer->values[visitor[c]]};
        if (!interpolant_fit(interpolant, due[c], tracer->values + first,
                             finish_values(tracer, first, CELL_NODES), witness,
                             &tracer->job->error))
            return false;
    }
    return true;
}

static bool find_symmetry(struct tracer *tracer, const struct line *lines, int64_t count) {
    const int64_t points = count < MOST_PROBED_LINES ? count : MOST_PROBED_LINES;
    if (tracer->knows_symmetry || points == 0) return true;
    for (int64_t i = 0; i < points; i++)
        symmetry_probes(vector_of(lines[i * count / points].position), tracer->points + i * PROBES);
    if (take_part(tracer, points * PROBES) != BUSY) return false;
    (void)finish_values(tracer, 0, points * PROBES);
    tracer->interpolant.symmetry =
        symmetry_find(tracer->values, (int)points, tracer->interpolant.accuracy / 10);
    tracer->knows_symmetry = true;
    return true;
}

bool tracer_follow(struct tracer *tracer, struct line *lines, int64_t count,
                   const struct rules *rules) {
    const bool may_interpolate = rules->accuracy >= tracer->interpolant.accuracy;
    if (!make_room(tracer, count) || !find_symmetry(tracer, lines, count)) return false;
    for (;;) {
        if (may_interpolate) interpolate(tracer, lines, count, rules);
        int64_t going = 0;
        int64_t waiting = 0;
        for (int64_t i = 0; i < count; i++) {
            if (lines[i].ending == OUT_OF_MEMORY)
                return fail(&tracer->job->error, EXIT_RUNTIME,
                            "there is no memory for the lines: give fewer, or more ranks");
            going += lines[i].ending == GOING;
            if (waits(&lines[i])) tracer->points[waiting++] = vector_of(lines[i].asked);
        }
        if (going == 0) return true;
        if (waiting > 0 && !sum_for(tracer, lines, count, waiting, rules, may_interpolate))
            return false;
    }
}

bool tracer_rest(struct tracer *tracer) {
    while (take_part(tracer, 0) == BUSY) {
    }
    return job_agree(tracer->job);
}

void tracer_close(struct tracer *tracer) {
    interpolant_close(&tracer->interpolant);
    free(tracer->points);
}
