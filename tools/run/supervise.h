/* supervise.h - running a job's launcher as if nothing stood between it and its caller. */
#ifndef JP_SUPERVISE_H
#define JP_SUPERVISE_H

/* Becomes `command`. If that fails, says why and returns the status that a shell would. */
int jp_execute(char **command);

/* Runs `command`, sees that each signal reaches it once, and returns its wait status. */
int jp_supervise(char **command);

/* Returns the exit status for that wait status, or dies of the same signal. */
int jp_exit_like(int status);

#endif
