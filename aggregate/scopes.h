/* scopes.h - a node's counts, added up for each hardware thread, core, rank, socket and the node.
 *
 * Counts come for hardware threads, cores, sockets or ranks. A unit has an amount only if such
 * pieces make it up exactly: a socket's counter says nothing of a core, a rank's nothing of one of
 * the sockets that it straddles, and a CPU's nothing of one of the ranks that share it.
 */
#ifndef JP_SCOPES_H
#define JP_SCOPES_H

#include "aggregate/report.h"
#include "groups/formula.h"

/* An event's count in a unit, scaled to the whole run; or a metric's value there. */
struct jp_amount {
    bool measured;
    bool shared; /* other jobs may be in it */
    bool absent; /* 0 because the processor has no such box */
    double value;
    double pieces;   /* how many were added, for a mean */
    double coverage; /* the share of the run that was counted */
};

struct jp_scope_unit {
    enum jp_scope scope;
    int id;
    bool shared; /* the job does not own all of it */
};

struct jp_layout;

/* The rows are those of one node. Only what its ranks may run on becomes a unit. */
struct jp_layout *jp_layout_new(const struct jp_node_row *node,
                                const struct jp_hwthread_row *hwthreads, size_t hwthread_count,
                                const struct jp_rank_row *ranks, size_t rank_count);
void jp_layout_free(struct jp_layout *layout);

/* The first unit is the node. */
const struct jp_scope_unit *jp_layout_units(const struct jp_layout *layout, size_t *count);

/* The position of a unit, or -1 if it is not the job's. */
int jp_layout_find(const struct jp_layout *layout, enum jp_scope scope, int id);

/* Turns one event's counts into an amount for each unit, `stride` amounts apart. */
void jp_layout_spread(const struct jp_layout *layout, const struct jp_count_row *counts,
                      size_t count, bool absent, struct jp_amount *amounts, size_t stride);

/* Adds an amount to a sum, which begins as JP_NO_NODES. */
#define JP_NO_NODES ((struct jp_amount){.measured = true, .absent = true, .coverage = 1})
void jp_amount_add(struct jp_amount *job, const struct jp_amount *node);

/* The journals of a job that was killed end at different times. A node that was still at work is
 * taken to have gone on as before, like an event set that is not having its turn. */
struct jp_job_amount {
    struct jp_amount sum;
    double open_value, open_rate; /* of those nodes */
};

void jp_job_amount_add(struct jp_job_amount *job, const struct jp_amount *amount,
                       const struct jp_node_row *node);
struct jp_amount jp_job_amount_get(const struct jp_job_amount *job, double runtime_s);

/* The variables of a formula on that node. */
void jp_node_variables(const struct jp_node_row *node, double variables[JP_VARIABLES]);

/* A formula over `inputs`, which stand for its names. `scratch` begins with the variables, and has
 * room for the inputs. A value that is not finite becomes NaN. */
struct jp_amount jp_amount_evaluate(const struct jp_formula *formula, bool averaged,
                                    const struct jp_amount *inputs, double *scratch);

#endif
