/* sets.h - the plan's event sets as LIKWID groups, and the reason for each event that is left out.
 *
 * LIKWID drops or alters what it cannot count and carries on, so each such case is looked for.
 */
#ifndef JP_LIKWID_SETS_H
#define JP_LIKWID_SETS_H

#include "preload/sources/likwid/guard.h"

enum jp_likwid_kind {
    JP_LIKWID_THREAD,      /* a count of each hardware thread */
    JP_LIKWID_CORE_GAUGE,  /* a temperature or a voltage */
    JP_LIKWID_CORE_ENERGY, /* AMD only */
    JP_LIKWID_ENERGY,      /* of a socket */
    JP_LIKWID_BOX,         /* an uncore count */
};

struct jp_likwid_event {
    struct jp_event_id id;
    const struct jp_event *event;
    char *counter; /* without options */
    enum jp_likwid_kind kind;
    int index;    /* in the group, or -1 if it is not there */
    bool counted; /* known once the set is vetted */
};

struct jp_likwid_set {
    JP_ROWS(struct jp_likwid_event) events;
    int group;      /* negative if nothing can be counted */
    char *warnings; /* LIKWID's, about these events */
};

typedef JP_ROWS(struct jp_likwid_set) jp_likwid_sets;

/* Picks the events that are `wanted`, and says in `scope` what kinds of counter they program. */
void jp_likwid_sets_choose(jp_likwid_sets *sets, const struct jp_plan *plan, unsigned wanted,
                           struct jp_guard_scope *scope, struct jp_sample *sample);

/* Hands them to the library, which programs nothing yet. With `if_idle`, fails if the library's own
 * test finds a counter in use. */
int jp_likwid_sets_add(jp_likwid_sets *sets, const struct jp_likwid *lib, bool with_fixed,
                       bool if_idle, struct jp_error *err);

/* Finds out which events are counted, and tells `sample` about the others. Call it after the group
 * was first set up, or at once if there is none. */
void jp_likwid_set_vet(struct jp_likwid_set *set, const struct jp_likwid *lib,
                       const struct jp_guard *guard, struct jp_sample *sample);

void jp_likwid_sets_clear(jp_likwid_sets *sets);

#endif
