/* The memory that a scheduler or a container allows this process, through its control group. */
#ifndef NBC_APP_MEMORY_CAP_H
#define NBC_APP_MEMORY_CAP_H

struct memory_cap {
    double bytes; /* infinite where there is none */
    int group;    /* not negative; the same for the processes of a node that share the cap */
};

/* Reads ROOT/proc and ROOT/sys, where root is "" except in tests. What cannot be read sets no cap.
 */
struct memory_cap memory_cap_read(const char *root);

#endif
