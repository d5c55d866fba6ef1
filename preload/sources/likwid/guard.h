/* guard.h - keeps jobprof and other users of the counters out of each other's way.
 *
 * Nothing arbitrates the registers, and LIKWID's own test sees one CPU, once. The guard reads the
 * event selectors of every CPU and socket in use, and knows which values are jobprof's.
 *
 * It needs the access daemon. Every function accepts NULL, for direct access, and then finds
 * nothing wrong.
 */
#ifndef JP_LIKWID_GUARD_H
#define JP_LIKWID_GUARD_H

#include "preload/sources/likwid/claim.h"
#include "preload/sources/likwid/library.h"

struct jp_guard;

struct jp_guard_scope {
    const struct jp_cpus *cpus;
    bool cores; /* their core counters will be programmed */
    bool boxes; /* the uncore of their sockets will be programmed */
};

/* Call it between perfmon_init() and the first group. NULL if the library has no daemon. */
struct jp_guard *jp_guard_new(const struct jp_likwid *lib, const struct jp_topology *topology,
                              struct jp_guard_scope scope, struct jp_claim_record *record);

/* Clears what a killed run left. Unless `force`, fails if someone else uses the counters. */
int jp_guard_enter(struct jp_guard *guard, bool force, struct jp_sample *sample,
                   struct jp_error *err);

/* Whether some socket in use has this uncore counter. */
bool jp_guard_sees(const struct jp_guard *guard, const char *counter);

/* These two go around the programming of a set. `digest` identifies the registers' new values. If
 * it is not 0 on entry, any other values are someone else's doing, and the call fails. */
void jp_guard_begin_change(struct jp_guard *guard);
int jp_guard_end_change(struct jp_guard *guard, uint64_t *digest, struct jp_error *err);

/* Fails if someone else has touched the counters since they were programmed. Unless `thorough`, it
 * only looks for a tool that has just started counting. */
int jp_guard_check(struct jp_guard *guard, bool thorough, struct jp_error *err);

/* Whether the set has run for so long that it must be started again for the checks to work. */
bool jp_guard_is_worn(const struct jp_guard *guard);

/* Returns true if the counters are still jobprof's, and the caller must clear them through LIKWID.
 * Otherwise that would wreck someone's measurement, and jp_guard_sweep() is the way out. */
bool jp_guard_leave(struct jp_guard *guard);

/* Clears jobprof's selectors wherever nobody else is at work. Returns whether any have to wait. */
bool jp_guard_sweep(struct jp_guard *guard);

/* `cleared` says that LIKWID has cleared the counters. */
void jp_guard_free(struct jp_guard *guard, bool cleared);

#endif
