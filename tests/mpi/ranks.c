#include "ranks.h"

const char *const DISTRIBUTIONS[2] = {"replicate", "ring"};

int cancel_at_once(void *context, double fraction) {
    (void)context;
    return fraction >= 0;
}

static team team_of(MPI_Comm ranks) {
    team group = {.solver = new_solver(), .ranks = ranks};
    EXPECT_MPI(MPI_Comm_rank(ranks, &group.rank));
    EXPECT_MPI(MPI_Comm_size(ranks, &group.size));
    return group;
}

team join(MPI_Comm ranks) {
    team group = team_of(ranks);
    OK(group.solver, nbc_mpi_set_communicator(group.solver, ranks));
    return group;
}

/* By its Fortran handle, and freed at once, as callers are allowed to. */
team join_group(int colour, int key) {
    MPI_Comm ranks;
    EXPECT_MPI(MPI_Comm_split(MPI_COMM_WORLD, colour, key, &ranks));
    team group = team_of(ranks);
    OK(group.solver, nbc_mpi_set_fortran_communicator(group.solver, MPI_Comm_c2f(ranks)));
    EXPECT_MPI(MPI_Comm_free(&group.ranks));
    return group;
}

static int64_t boundary(int64_t total, int64_t rank, int64_t size, split how) {
    if (rank == 0 || rank == size) return rank ? total : 0;
    switch (how) {
    case EVEN:
        return total * rank / size;
    case UNEVEN:
        return total * rank * rank / (size * size);
    default:
        return how == ALL_ON_FIRST ? total : 0;
    }
}

share share_of(const team *group, int64_t total, split how) {
    int64_t first = boundary(total, group->rank, group->size, how);
    return (share){first, boundary(total, group->rank + 1, group->size, how) - first};
}

shared_problem deal(const team *group, const problem *whole, split sources, split points) {
    bool at_sources = whole->field == whole->position;
    share own = share_of(group, whole->sources, sources);
    share field = at_sources ? own : share_of(group, whole->points, points);
    shared_problem task = {.meant = field_range(whole, field.first, field.count)};
    task.given = source_range(&task.meant, own.first, own.count);
    if (at_sources) task.given.field = task.given.position;
    return task;
}

void expect_right_sum(const team *group, const shared_problem *task) {
    EXPECT_EXACT(solve(group->solver, &task->given), &task->meant);
}
