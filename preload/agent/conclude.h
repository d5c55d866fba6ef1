/* conclude.h - what an agent does with the parts once its node's ranks have ended. */
#ifndef JP_CONCLUDE_H
#define JP_CONCLUDE_H

#include "preload/agent/node.h"
#include "preload/agent/shelf.h"

/* Removes the journal if rank 0 has it, leaves it if other nodes still run, and otherwise has the
 * report written. Appends what the user should be told to `message`. `tick` is called now and then
 * while it waits. */
void jp_conclude(const struct jp_node *node, struct jp_shelf *shelf, bool delivered,
                 GString *message, void (*tick)(void *), void *data);

#endif
