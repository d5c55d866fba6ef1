/* session.h - a rank's part in a profiled run, from MPI_Init to MPI_Finalize.
 *
 * The entry points of every language call these, once each, around the real function. None of
 * them fails, and all leave errno as it was.
 */
#ifndef JP_SESSION_H
#define JP_SESSION_H

#include "common/tally.h"

void jp_session_before_init(void);

/* After an MPI_Init that succeeded. Returns where to count calls, or NULL to only forward. */
struct jp_tally *jp_session_after_init(void);

/* Counting must have stopped by now. */
void jp_session_before_finalize(void);
void jp_session_after_finalize(void);

void jp_session_before_abort(int code);

#endif
