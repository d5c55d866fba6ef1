/* metric_list.h - a report's metrics while their values come in, node by node. */
#ifndef JP_METRIC_LIST_H
#define JP_METRIC_LIST_H

#include "aggregate/report.h"

/* A job-wide timeline, made from those of nodes whose steps may differ. Zeroed memory is empty. */
struct jp_job_line {
    double step_s;
    float sum[JP_POINTS], nodes[JP_POINTS];
    float gaps[JP_POINTS]; /* 1 where a node was at work and has no point */
};

/* `until_s` is when the node was done, or infinite if it was still at work when last heard of. */
void jp_job_line_add(struct jp_job_line *line, const float points[JP_POINTS], double step_s,
                     double until_s, enum jp_combine combine, bool peak);

/* False if no node has added to it. */
bool jp_job_line_get(const struct jp_job_line *line, double step_s, enum jp_combine combine,
                     bool peak, float points[JP_POINTS]);

struct jp_spread {
    size_t count;
    double sum;
    struct jp_value_row min, max;
};

struct jp_metric_state {
    struct jp_spread spread[JP_SCOPES];
    int nodes; /* that have given the job's value something */
    struct jp_job_line line;
};

struct jp_metric_list {
    struct jp_report *report;
    size_t first; /* the report's metrics before this one are not the list's */
    JP_ROWS(struct jp_metric_state) states;
    GHashTable *index;
};

void jp_metric_list_init(struct jp_metric_list *list, struct jp_report *report);
void jp_metric_list_clear(struct jp_metric_list *list);

/* The index of the metric with the group, name and unit of `like`, which is added if it is new.
 * -1 if the report has too many. */
int jp_metric_list_find(struct jp_metric_list *list, const struct jp_metric_row *like);

static inline struct jp_metric_state *jp_metric_state(const struct jp_metric_list *list, int metric)
{
    return &list->states.row[(size_t)metric - list->first];
}

void jp_metric_list_add_value(struct jp_metric_list *list, enum jp_scope scope,
                              const struct jp_value_row *value);

/* Adds a timeline unless it is all gaps, rounded to what a plot can show so that it packs well. */
void jp_metric_list_add_timeline(struct jp_metric_list *list, enum jp_scope scope,
                                 const struct jp_timeline_row *timeline);

/* Says why the job has no value, unless there is a reason already. */
void jp_metric_list_refuse(struct jp_metric_list *list, int metric, const char *reason);

/* Fills in each metric's spread, and takes the value from those that have a reason. */
void jp_metric_list_finish(struct jp_metric_list *list);

#endif
