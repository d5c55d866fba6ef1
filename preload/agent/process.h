/* process.h - each rank's own CPU time, faults, I/O, memory and MPI share: the group "process". */
#ifndef JP_PROCESS_H
#define JP_PROCESS_H

#include "preload/agent/rank.h"
#include "preload/sources/sample.h"

/* Puts the rank's figures as they were at the end of MPI_Init. */
void jp_process_put_start(struct jp_sample *sample, const struct jp_rank *rank);

/* Puts its latest usage. Some are known only of a rank that ended of its own accord, so they are
 * put once `all_told` says that every rank of the node has. */
void jp_process_put_usage(struct jp_sample *sample, struct jp_rank *rank, bool all_told);

/* Puts its time in MPI so far. */
void jp_process_put_mpi(struct jp_sample *sample, struct jp_rank *rank);

#endif
