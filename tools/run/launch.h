/* launch.h - getting the library and the settings through a launcher to every rank. */
#ifndef JP_LAUNCH_H
#define JP_LAUNCH_H

#include <stdbool.h>

/* Whether this process is one of a launcher's tasks, and `command` the program of its rank. */
bool jp_launch_is_inside(const char *command);

/* Whether this task is the first on its node. */
bool jp_launch_is_first(void);

/* Puts `library` in front of LD_PRELOAD, unless it is in there. */
void jp_launch_preload(const char *library);

/* A copy of `command` with the options that make its launcher forward LD_PRELOAD and the JOBPROF_
 * variables to all nodes and programs. May set variables to the same end. */
char **jp_launch_forwarding(char **command, const char *library);

#endif
