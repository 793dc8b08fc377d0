/* Runs the program's pure functions on made-up rates, GPU layouts, clocks and control groups.
 *
 *   items COUNT PARTS [RATE...]           prints the starts
 *   systems PARTS [RATE...] : SIZE...     prints the starts
 *   memory ROOT                           prints the cap and its group
 *   placement RANK...                     warns; see parse_place
 *   progress bar|log FRACTION ELAPSED...  shows the progress
 */
#include "app/common/placement.h"
#include "app/common/progress.h"
#include "app/common/shares.h"
#include "runtime/cgroup.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 256 };

static int integer(const char *text) {
    return (int)strtol(text, NULL, 10);
}

static void share(bool systems, char **words) {
    const int64_t items = systems ? 0 : strtoll(*words++, NULL, 10);
    const int parts = integer(*words++);
    double rate[MOST];
    int64_t size[MOST];
    int64_t start[MOST + 1];
    int rates = 0;
    int count = 0;
    while (*words && **words != ':')
        rate[rates++] = strtod(*words++, NULL);
    while (*words && *++words)
        size[count++] = integer(*words);
    if (systems)
        share_systems(count, size, parts, rates ? rate : NULL, start);
    else
        share_items(items, parts, rates ? rate : NULL, start);
    for (int p = 0; p <= parts; p++)
        printf("%" PRId64 " ", start[p]);
}

/* node,backend,id,device,devices,cores,node_cores,threads_given */
static struct placement parse_place(char *text) {
    struct placement place = {.node = integer(strsep(&text, ","))};
    snprintf(place.host, sizeof place.host, "n%d", place.node);
    snprintf(place.backend, sizeof place.backend, "%s", strsep(&text, ","));
    snprintf(place.device_id, sizeof place.device_id, "%s", strsep(&text, ","));
    place.on_gpu = strcmp(place.backend, "cpu") != 0;
    place.device = integer(strsep(&text, ","));
    place.devices = integer(strsep(&text, ","));
    place.cores = integer(strsep(&text, ","));
    place.node_cores = integer(strsep(&text, ","));
    place.threads_given = integer(strsep(&text, ","));
    return place;
}

int main(int argc, char **argv) {
    if (argc < 3 || argc > MOST) return 2;
    if (strcmp(argv[1], "placement") == 0) {
        static struct placement places[MOST];
        static struct warnings warnings;
        for (int i = 2; i < argc; i++)
            places[i - 2] = parse_place(argv[i]);
        placement_warn(places, argc - 2, &warnings);
    } else if (strcmp(argv[1], "progress") == 0) {
        struct progress progress = progress_begin(stdout, strcmp(argv[2], "bar") == 0, "sum");
        for (int i = 3; i + 1 < argc; i += 2)
            progress_update(&progress, strtod(argv[i], NULL), strtod(argv[i + 1], NULL));
        progress_end(&progress);
    } else if (strcmp(argv[1], "limits") == 0) {
        const nbc_cgroup_limits limits = nbc_read_cgroup_limits(argv[2]);
        printf("%.0f %d %g", limits.memory, limits.memory_group, limits.cores);
    } else {
        share(strcmp(argv[1], "systems") == 0, argv + 2);
    }
    return 0;
}
