/* counters.h - the distinct events of a plan, each on every rank or socket of the job.
 *
 * A counter covers all of them or none, since a sum with some left out would look complete.
 */
#ifndef JP_PERF_COUNTERS_H
#define JP_PERF_COUNTERS_H

#include "preload/sources/perf/meter.h"

/* The most descriptors that all counters hold together, and what is left to the rest of the agent
 * where the process's limit is lower. */
enum { JP_PERF_MAX_FDS = 32768, JP_PERF_SPARE_FDS = 128 };

enum jp_counter_state {
    JP_COUNTER_CLOSED,
    JP_COUNTER_OPENING, /* to be opened by jp_counters_open */
    JP_COUNTER_ON,
    JP_COUNTER_PAUSED,
    JP_COUNTER_FAILED, /* for good */
};

struct jp_counter {
    struct jp_perf_code code;
    JP_ROWS(struct jp_event_id) events; /* those of the plan that it stands for */
    enum jp_counter_state state;
    JP_ROWS(struct jp_meter) meters; /* by place in the placement's ranks, or by socket */
};

struct jp_counters {
    JP_ROWS(struct jp_counter) all;
};

/* Takes over `code`, or joins `event` to the counter that has the same. */
void jp_counters_add(struct jp_counters *counters, struct jp_perf_code *code,
                     struct jp_event_id event);

/* Opens the counters that are OPENING, in order, and closes paused ones if that makes room. One
 * that does not open is refused in `sample`, and is CLOSED if it lacked room and FAILED if not. */
void jp_counters_open(struct jp_counters *counters, const struct jp_context *context,
                      struct jp_sample *sample);

/* Lets go of ranks that have ended, and moves on to the sockets that the job is on now. */
void jp_counters_follow(struct jp_counters *counters, const struct jp_context *context,
                        struct jp_sample *sample);

void jp_counter_refuse(const struct jp_counter *counter, struct jp_sample *sample,
                       const char *reason);
void jp_counter_close(struct jp_counter *counter);
void jp_counters_clear(struct jp_counters *counters);

#endif
