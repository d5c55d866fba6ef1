/* ledger.h - passes on the counts whose counted time is known well enough.
 *
 * A counter starts and stops somewhere inside a call to LIKWID. If the scheduler holds that call
 * up, the interval's length is in doubt. An interval is left out while it would bring the doubt
 * about an event's total time above 1 %, which lowers the coverage and keeps the rate right.
 */
#ifndef JP_LIKWID_LEDGER_H
#define JP_LIKWID_LEDGER_H

#include "preload/sources/sample.h"

struct jp_interval {
    struct jp_event_id event;
    enum jp_scope scope;
    int id;
    double count, seconds;
    double start_doubt, end_doubt; /* the most by which each end can be off, in seconds */
    bool continues;                /* the counter has run on since the end of the interval before */
};

struct jp_ledger;

struct jp_ledger *jp_ledger_new(void);
void jp_ledger_put(struct jp_ledger *ledger, const struct jp_interval *interval,
                   struct jp_sample *sample);

/* At the end. Where every interval was left out, passes on the best one, and says how good it is.
 */
void jp_ledger_settle(struct jp_ledger *ledger, struct jp_sample *sample);

void jp_ledger_free(struct jp_ledger *ledger);

#endif
