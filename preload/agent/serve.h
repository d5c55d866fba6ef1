/* serve.h - the agent's life: it admits the node's ranks, follows them, and sees the run out. */
#ifndef JP_SERVE_H
#define JP_SERVE_H

#include "preload/agent/node.h"

/* Answers the ranks on JP_LISTENER_FD, and returns when they have been told the outcome. */
void jp_serve(struct jp_node *node);

/* The signals that it takes from a signalfd, which all threads must have blocked. */
sigset_t jp_awaited_signals(void);

#endif
