/* What a scheduler or a container allows this process, through its control groups. */
#ifndef NBC_RUNTIME_CGROUP_H
#define NBC_RUNTIME_CGROUP_H

/* A limit that is not set is infinite. */
typedef struct {
    double cores, memory;
    int memory_group; /* alike for processes that share that limit */
} nbc_cgroup_limits;

/* `root` is "", or for tests a folder that stands for /. */
nbc_cgroup_limits nbc_read_cgroup_limits(const char *root);

#endif
