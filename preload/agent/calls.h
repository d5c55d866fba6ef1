/* calls.h - the agent's reading of one rank's tally. */
#ifndef JP_CALLS_H
#define JP_CALLS_H

#include "common/journal.h"
#include "common/rows.h"
#include "common/tally.h"

#include <stdbool.h>

struct jp_calls;

/* `tally` stays mapped for as long as the result lives. The rank may have scribbled on it. */
struct jp_calls *jp_calls_new(struct jp_tally *tally);
void jp_calls_free(struct jp_calls *calls);

/* Whether the rank has asked to be watched since the last time. */
bool jp_calls_take_wish(struct jp_calls *calls);

/* Looks at the call that a running rank is in, and with `renew` lets it go on sampling. Returns the
 * seconds until it wants to look again, or infinity; the agent may come earlier. `now` is jp_now(),
 * and `age` the time since MPI_Init. */
double jp_calls_watch(struct jp_calls *calls, double now, double age, bool renew);

struct jp_call_records {
    JP_ROWS(struct jp_call_record) calls;
    JP_ROWS(struct jp_size_record) sizes;
};

/* Reads the totals up to `until`, which is now or the moment at which the rank ended, including
 * a call in progress. Takes `rank` and `runtime_s` from `rank`, and fills in its `mpi_s`,
 * `current_call`, `current_call_s` and `overhead_s`. Appends to `records` unless it is NULL. */
void jp_calls_read(struct jp_calls *calls, double until, struct jp_rank_record *rank,
                   struct jp_call_records *records);

/* The name of the function with that index in the records, or NULL past the last one. */
const char *jp_calls_function(size_t index, enum jp_family *family);

#endif
