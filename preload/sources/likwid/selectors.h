/* selectors.h - a table of the node's event selectors, the registers that say what is counted. */
#ifndef JP_LIKWID_SELECTORS_H
#define JP_LIKWID_SELECTORS_H

#include "preload/sources/likwid/daemon.h"

enum jp_selector_kind {
    JP_SELECTOR_CORE,   /* of one PMC */
    JP_SELECTOR_FIXED,  /* of all of Intel's fixed counters */
    JP_SELECTOR_MARK,   /* not a selector but the count of FIXC0; it follows its FIXED row */
    JP_SELECTOR_SWITCH, /* not a selector either: it starts and stops a CPU's counters on Intel */
    JP_SELECTOR_BOX,    /* of one uncore counter */
};

struct jp_selector {
    char counter[16];
    enum jp_selector_kind kind;
    int cpu; /* -1 for a register of the whole socket */
    int socket;
    struct jp_access access; /* the request that reads it */

    /* For the table's user. */
    bool held, watched, unreadable;
    uint64_t now, ours, before;
};

typedef JP_ROWS(struct jp_selector) jp_selectors;

/* Lists what LIKWID knows for this processor, whether or not this model has every box. Call it
 * between perfmon_init() and the first group. */
void jp_selectors_list(jp_selectors *table, const struct jp_likwid *lib, int connection,
                       const struct jp_topology *topology);

#endif
