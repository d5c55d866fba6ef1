/* launcher.h - what a rank can learn of its run from the launcher, before MPI_Init. */
#ifndef JP_LAUNCHER_H
#define JP_LAUNCHER_H

#include <stdint.h>

struct jp_launch {
    char run[40];               /* the same for all ranks of a run, and safe in a file name */
    int rank;                   /* -1 if unknown, as the next two */
    int local_rank, local_size; /* among the ranks on this node */
};

void jp_launch_read(struct jp_launch *launch);

/* Mixes `text`, which may be NULL, into a hash that starts as 0. */
uint64_t jp_hash(uint64_t hash, const char *text);

#endif
