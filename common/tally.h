/* tally.h - one rank's MPI call totals, in memory that it shares with the node agent. libc only.
 *
 * The rank writes and the agent reads, so the totals outlive a rank that is killed. The memory
 * starts as zeroes, and only the pages that are touched become resident.
 */
#ifndef JP_TALLY_H
#define JP_TALLY_H

#include <stdint.h>

struct jp_tally {
    uint64_t threads;
};

#endif
