/* placement.h - the hardware threads on which a rank's work may run.
 *
 * That is the binding of its main thread, and of every other thread that does a real share of the
 * work. So an OpenMP team counts, while the idle helpers of MPI or a GPU runtime, which keep the
 * wide mask that a rank had before it bound itself, do not.
 */
#ifndef JP_PLACEMENT_H
#define JP_PLACEMENT_H

#include "preload/agent/rank.h"

/* Updates the rank's `cpus` and `threads`. Returns whether `cpus` has changed. */
bool jp_placement_update(struct jp_rank *rank);

#endif
