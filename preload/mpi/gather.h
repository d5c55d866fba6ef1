/* gather.h - bringing the nodes' journals to rank 0 over MPI, inside MPI_Finalize.
 *
 * Ranks that are not profiled take no part, and look just like late ones. So every step is
 * non-blocking and has a deadline, which moves only while some rank is known to be running.
 */
#ifndef JP_GATHER_H
#define JP_GATHER_H

#include "common/link.h"

/* Returns whether this node's journal is safe on rank 0's disk; on rank 0, whether all others'
 * are. A rank without an agent passes NULL, and only helps the others along. */
bool jp_gather(struct jp_link *link, int rank);

#endif
