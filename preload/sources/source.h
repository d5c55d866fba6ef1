/* source.h - what the agent reads: hardware counters and node collectors.
 *
 * Each source runs in a thread or process of its own, so one that blocks or crashes costs only
 * its own metrics. `open` runs while the ranks are still in MPI_Init. `read` runs when the job
 * starts, then on the schedule and whenever the placement changes, and once more at the end.
 * `close` follows if `open` succeeded.
 */
#ifndef JP_SOURCE_H
#define JP_SOURCE_H

#include "common/cpus.h"
#include "common/journal.h"
#include "groups/plan.h"
#include "preload/sources/sample.h"

#include <sys/types.h>

struct jp_topology {
    JP_ROWS(struct jp_hwthread_record) hwthreads; /* the whole node's, in order of id */
    struct jp_cpus allowed;                       /* the job's cpuset */
    double memory_bytes;
};

/* NULL if the node has no such hardware thread. */
const struct jp_hwthread_record *jp_topology_find(const struct jp_topology *topology, int id);

struct jp_placed_rank {
    int rank;
    pid_t pid;
    bool running; /* false from its MPI_Finalize or its death on */
    struct jp_cpus cpus;
};

/* The events that a counter source is asked for. The agent never asks two for the same. */
enum { JP_WANT_CORE = 1, JP_WANT_SOCKET = 2 };

struct jp_placement {
    unsigned wanted;
    struct jp_cpus cpus; /* of all ranks together */
    size_t count;
    struct jp_placed_rank ranks[]; /* in order of rank; the same ranks at every read */
};

struct jp_context {
    const struct jp_plan *plan;
    const struct jp_cpu *cpu;
    const struct jp_topology *topology;
    const json_t *options; /* this source's object in collectors.json, or NULL */
    const char *sysroot;   /* where the collectors find proc/ and sys/ */
    /* The rest is valid during `read`. */
    const struct jp_placement *placement;
    bool due;  /* the schedule asked for this read, so event sets may change */
    bool last; /* the job has ended */
};

struct jp_unit_place {
    bool in_job, running;
    int socket; /* -1 for a rank that may run on several */
};

/* Where a hardware thread, core, rank or socket stands in the context's placement. */
struct jp_unit_place jp_placement_find(const struct jp_context *context, enum jp_scope scope,
                                       int id);

/* How many of them the placement has. */
size_t jp_placement_count(const struct jp_context *context, enum jp_scope scope);

#define JP_YOUNG_S 30.0

/* What is cheap on a laptop can take milliseconds on a large node. This is the least time between
 * two readings of `cost_s` each that holds them to a `share` of a core, but at most a minute. A
 * young job gets ten times the share and two readings a second at least, for its timeline. */
double jp_pause_for(double age_s, double cost_s, double share);

struct jp_source {
    const char *name;
    bool isolated;   /* loads a foreign library, so it gets a process and not a thread */
    bool by_default; /* runs without a configuration that names it */
    bool hurries;    /* is also read by the default schedule until the first interval ends */
    double first_interval_s; /* in the first 6 s, if the default's are needlessly close; or 0 */
    double max_interval_s;   /* reads at least this often, whatever the schedule; or 0 */
    /* Failing is normal: the reason goes into the report, and should say what would help.
     * `context` stays valid until `close`. `sample` takes notes. */
    int (*open)(void **state, const struct jp_context *context, struct jp_sample *sample,
                struct jp_error *err);
    /* Failing ends the source; what it has put so far is kept. To skip a round, put nothing. */
    int (*read)(void *state, struct jp_sample *sample, struct jp_error *err);
    void (*close)(void *state);
};

extern const struct jp_source jp_source_likwid, jp_source_perf;

/* Whether this user can count hardware events of their own threads through perf_event. */
bool jp_perf_has_core_pmu(void);

/* The node collectors; ends with NULL. */
extern const struct jp_source *const jp_collectors[];

#endif
