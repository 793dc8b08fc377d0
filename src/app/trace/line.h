/* One field line, followed by its arc length with Dormand and Prince's pair of orders 5 and 4. It
 * asks for the field at one point after another, so that many lines can share each sum. */
#ifndef APP_LINE_H
#define APP_LINE_H

#include "app/trace/interpolant.h"

/* A growing list of points, each with a fourth number. */
struct trail {
    double (*points)[4];
    int64_t count, capacity;
};

/* The magnetic axis: R and Z at equal steps of phi from 0. */
enum { AXIS_PLANES = 256 };
struct axis_curve {
    double at[AXIS_PLANES][2];
};

/* Lines that leave it are lost. */
struct region {
    double r[2], z[2];
};

struct rules {
    double accuracy;               /* of a line's direction */
    double length;                 /* at which a line ends; or infinite, and then */
    int64_t crossings;             /* how many planes further it ends */
    int planes;                    /* of constant phi, at equal steps from 0 */
    int64_t path_crossings;        /* for how many the path is kept */
    const struct region *region;   /* NULL for the default */
    const struct axis_curve *axis; /* NULL if the turns around it are not counted */
};

enum ending { GOING, ARRIVED, LEFT_REGION, MET_WIRE, MET_NULL, TRAPPED, TOO_LONG, OUT_OF_MEMORY };

enum { STAGES = 7 };

struct mark {
    int64_t attempts;
    double length;
};

struct line {
    enum ending ending;
    bool is_waiting; /* for a sum */
    double asked[3]; /* while it is going */
    struct whereabouts whereabouts;
    double position[3], length;
    struct trail path;            /* with the field's magnitude */
    struct trail crossings;       /* with the angle around the axis, whole turns included */
    int64_t first_sector, sector; /* between the planes of this number and the next */
    bool has_turned_back;

    int stage;
    double slopes[STAGES][3], noise, magnitude, first_magnitude;
    double scale;           /* its distance from the origin: see grow_scale */
    double step, free_step; /* a step is shortened to land on a plane or the end */
    double recent_excess;   /* see judge_step */
    double phi, theta;
    int64_t attempts;
    double checked_length;
    struct mark at_farthest;
    int64_t farthest; /* in planes */
};

void line_begin(struct line *line, const double start[3], const struct rules *rules);

/* Takes the field at the point that was asked for. */
void line_take(struct line *line, const struct sample *field, const struct rules *rules);

/* Turns around the axis for each plane crossed, anticlockwise in (R, Z). NaN if it cannot tell. */
double line_winding(const struct line *line);

void line_free(struct line *line);

/* By default, a line that is to make transits is lost this many times further from the origin than
 * it began. */
enum { DEFAULT_REACH = 10 };

#endif
