/* probe.h - a trial of every source on this machine, for `jobprof check`. */
#ifndef JP_PROBE_H
#define JP_PROBE_H

#include "preload/agent/node.h"

/* Measures this process for a moment as if it were a job's only rank, and writes the journal to
 * stdout. Returns the exit status. */
int jp_probe(struct jp_node *node);

#endif
