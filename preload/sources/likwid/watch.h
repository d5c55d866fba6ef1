/* watch.h - one stretch of counting: a fixed list of CPUs, on which the event sets take turns. */
#ifndef JP_LIKWID_WATCH_H
#define JP_LIKWID_WATCH_H

#include "preload/sources/likwid/claim.h"
#include "preload/sources/likwid/ledger.h"
#include "preload/sources/likwid/library.h"

struct jp_watch;

/* A watch for `context->placement` as it is now. There can be one at a time. */
struct jp_watch *jp_watch_new(const struct jp_likwid *lib, const struct jp_context *context);

/* Whether the placement still asks for the same. */
bool jp_watch_fits(const struct jp_watch *watch);

/* Starts counting. `turn` counts the sets that have had their turn, in this watch or before. */
int jp_watch_start(struct jp_watch *watch, struct jp_claim_record *record, size_t turn,
                   struct jp_sample *sample, struct jp_error *err);

/* Gives `ledger` the counts since the last call, or nothing if it fails. */
int jp_watch_read(struct jp_watch *watch, struct jp_ledger *ledger, struct jp_sample *sample,
                  struct jp_error *err);

/* After a read: moves on to the next set if that is `due`. */
int jp_watch_rotate(struct jp_watch *watch, bool due, size_t *turn, struct jp_sample *sample,
                    struct jp_error *err);

/* After a failure: if another tool has taken over, clears what that tool cannot be using, and
 * returns whether more could be cleared once it has gone. Accepts NULL. */
bool jp_watch_withdraw(struct jp_watch *watch);

/* Clears the counters, or as many of them as another tool has not taken. Accepts NULL. */
void jp_watch_free(struct jp_watch *watch);

#endif
