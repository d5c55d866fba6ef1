/* snapshot.h - the node's journal as it stands now. */
#ifndef JP_SNAPSHOT_H
#define JP_SNAPSHOT_H

#include "preload/agent/node.h"

/* Appends it to `journal`. The node must have started. */
void jp_snapshot_take(struct jp_node *node, GByteArray *journal);

#endif
