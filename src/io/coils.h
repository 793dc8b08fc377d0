/* Reads MAKEGRID's coils files, as segments and circles: see docs/formats.md. */
#ifndef IO_COILS_H
#define IO_COILS_H

#include "io/held_input.h"
#include "io/text.h"

enum { MOST_COIL_GROUPS = 10000, GROUP_NAME_BYTES = 30 };

struct coil_group {
    int number; /* in the file; 0 if it has none */
    char name[GROUP_NAME_BYTES + 1];
    double current;         /* of its first coil */
    double largest_current; /* in magnitude, with its sign; of equals, the first */
    int64_t first_segment, segments, first_circle, circles;
};

struct coils {
    struct held_input held; /* group by group */
    int periods;
    int groups;
    struct coil_group group[MOST_COIL_GROUPS]; /* in order of first appearance */
};

bool is_coils_text(struct span text);

/* `name` must outlive the input, but the text need not. */
struct input *coils_parse(const char *name, struct span text, enum coil_current rule,
                          struct error *error);

/* NULL for an input of another kind. */
struct coils *coils_of(struct input *input);

/* Scales each group so that its first coil carries the current in a list such as "1e3,-200". */
bool coils_set_currents(struct coils *coils, const char *list, struct error *error);

/* From now on the input has only this group's filaments. */
void coils_select(struct coils *coils, int group);

#endif
