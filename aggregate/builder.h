/* builder.h - the steps that turn one node's journal into rows, and the rows into the job's. */
#ifndef JP_BUILDER_H
#define JP_BUILDER_H

#include "aggregate/journal_reader.h"
#include "aggregate/metric_list.h"
#include "aggregate/scopes.h"

#include <math.h>

struct jp_scheme;

struct jp_function_state {
    size_t callers; /* how many ranks, from the first that was added, all called it */
    uint64_t sizes[65];
};

struct jp_builder {
    struct jp_report *report;
    struct jp_job_row job;
    struct jp_metric_list metrics;
    GHashTable *notes, *functions, *devices; /* by text; 1 more than the row */
    GHashTable *hosts;
    GHashTable *silenced; /* by source: why one went silent on some node */
    JP_ROWS(struct jp_function_state) function_states;
    JP_ROWS(struct jp_scheme *) schemes; /* one for each distinct plan */
    uint8_t *reported;                   /* by rank */
    bool torn;                           /* whether some journal was */
    bool unprofiled;                     /* whether an agent knew some rank not to be profiled */

    /* The node in hand. */
    const struct jp_journal *journal;
    int node;
    bool repeated; /* another agent has spoken for the same host */
    struct jp_layout *layout;
};

/* A line about the node in hand, or about the job if there is none. */
void jp_builder_note(struct jp_builder *builder, const char *topic, const char *text, bool failure);

/* When the node in hand was done; infinite if it was still at work when last heard of. */
static inline double jp_builder_until(const struct jp_builder *builder)
{
    return builder->journal->node->closed ? builder->journal->node->runtime_s : INFINITY;
}

/* build_ranks.c: the node, its hardware threads and its ranks. Makes the layout. */
void jp_build_node(struct jp_builder *builder);

/* build_calls.c: the MPI calls. The node's ranks are the report's last rows. */
void jp_build_calls(struct jp_builder *builder);
void jp_finish_calls(struct jp_builder *builder);

/* build_counters.c: events, and the formulas over them. */
void jp_build_counters(struct jp_builder *builder);
void jp_finish_counters(struct jp_builder *builder);

/* build_readings.c: what the collectors and the agent read. */
void jp_build_readings(struct jp_builder *builder);
void jp_finish_readings(struct jp_builder *builder);

/* build_job.c: the job's row. Its times come first, as the other steps need them to finish. */
void jp_start_job(struct jp_builder *builder);
void jp_finish_job(struct jp_builder *builder);

#endif
