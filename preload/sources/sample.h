/* sample.h - where a source puts what it has read.
 *
 * Sources hand over raw readings. Differences, wraps, resets, statistics, the node's figure and
 * the timeline are worked out behind these calls, once for all of them. Strings are copied.
 */
#ifndef JP_SAMPLE_H
#define JP_SAMPLE_H

#include "common/error.h"
#include "common/measure.h"

#include <stdbool.h>
#include <stddef.h>

struct jp_sample;

/* Known by its name; the first use fixes the rest. */
struct jp_measure {
    const char *name, *unit;
    enum jp_kind kind; /* GAUGE, PEAK, TOTAL or RATE */
    enum jp_combine combine;
    double scale;  /* multiplies a reading, or a running total's change; 0 means 1 */
    bool timeline; /* keep one for each rank, socket and device; a node always has one */
};

struct jp_where {
    enum jp_scope scope;
    int id;
    const char *device; /* instead of `id`, at JP_SCOPE_DEVICE */
    /* Counts towards the node's figure. Leave it out for what another reading already holds,
     * such as a partition, and where the source puts the node's figure itself. */
    bool in_node;
    /* A running total starts again from 0 at this value. If it is 0, a total that has fallen
     * was reset, and has counted its new value since. */
    long double wrap;
    bool restarted; /* the source knows that the total began at 0 after its last round */
};

#define JP_WHOLE_NODE ((struct jp_where){.scope = JP_SCOPE_NODE})

/* A gauge's reading, or a running total as it stands. The type holds 64 bits exactly. */
void jp_sample_put(struct jp_sample *sample, const struct jp_measure *measure,
                   struct jp_where where, long double value);

/* Why `measure` has no value. It is shown unless the measure gets one after all. */
void jp_sample_missing(struct jp_sample *sample, const struct jp_measure *measure,
                       const char *format, ...) JP_PRINTF(3, 4);

/* An event of the plan. */
struct jp_event_id {
    size_t set, event;
};

/* What an event counted since it was last reported, and for how many seconds of wall time.
 * `scope` is HWTHREAD, CORE or SOCKET for a count of everything there, and RANK for a count of
 * one rank's threads. Energy is in joules. A temperature is its reading times `seconds`. */
void jp_sample_count(struct jp_sample *sample, struct jp_event_id event, enum jp_scope scope,
                     int id, double count, double seconds);

/* Why the event is not counted. Unless some source counts it, its metrics are unavailable. */
void jp_sample_refuse(struct jp_sample *sample, struct jp_event_id event, const char *format, ...)
    JP_PRINTF(3, 4);

/* The event's box does not exist here while its siblings are counted, so it adds nothing. */
void jp_sample_absent(struct jp_sample *sample, struct jp_event_id event);

/* A line for the report. Saying it again changes nothing. */
void jp_sample_note(struct jp_sample *sample, const char *format, ...) JP_PRINTF(2, 3);

#endif
