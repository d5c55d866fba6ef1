/* topology.h - the node's hardware threads, cores, sockets and NUMA domains, from hwloc. */
#ifndef JP_TOPOLOGY_H
#define JP_TOPOLOGY_H

#include "common/settings.h"
#include "preload/sources/source.h"

/* On failure the topology is empty, and only what needs none can be measured. */
int jp_topology_load(struct jp_topology *topology, struct jp_error *err);

/* The unit that JOBPROF_PIN gives to the node's rank number `local_rank`. Ranks take the units of
 * the job's cpuset in order, round and round; hardware threads go to different cores first. */
void jp_topology_pin(const struct jp_topology *topology, enum jp_pin pin, int local_rank,
                     struct jp_cpus *cpus);

/* The rate of the reference cycles, or NaN. On x86 it gets better the later it is asked for. */
double jp_topology_base_hz(void);

#endif
