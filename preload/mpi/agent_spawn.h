/* agent_spawn.h - starting the node agent without the application noticing. */
#ifndef JP_AGENT_SPAWN_H
#define JP_AGENT_SPAWN_H

#include "common/error.h"

/* Fails unless the agent is installed beside this library. */
int jp_agent_find(struct jp_error *err);

/* Starts the agent of `run`, which takes over `listener`. It is no child of this process, raises
 * no SIGCHLD, has a session of its own and inherits no other descriptor. */
int jp_agent_spawn(const char *run, int listener, struct jp_error *err);

#endif
