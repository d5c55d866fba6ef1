/* agent_link.h - a rank's side of its link to the node agent. No call blocks for long. */
#ifndef JP_AGENT_LINK_H
#define JP_AGENT_LINK_H

#include "common/error.h"
#include "common/link.h"
#include "preload/mpi/launcher.h"

/* Makes this rank's link and hands it to the run's agent, which the node's first rank starts. */
struct jp_link *jp_agent_join(const struct jp_launch *launch, struct jp_error *err);

/* Returns a connection on which `request` has been sent, or -1 if the agent is gone. */
int jp_agent_call(enum jp_request request);

/* Has the agent look at the link. False if it is gone. */
bool jp_agent_ring(void);

/* Waits for one of `bits` for as long as the agent shows life. */
bool jp_agent_await(struct jp_link *link, uint32_t bits);

#endif
