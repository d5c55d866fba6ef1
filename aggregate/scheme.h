/* scheme.h - a plan with its events and metrics numbered through, ready to be evaluated. */
#ifndef JP_SCHEME_H
#define JP_SCHEME_H

#include "aggregate/metric_list.h"
#include "aggregate/scopes.h"
#include "groups/plan.h"

struct jp_scheme_event {
    struct jp_job_amount job;
    struct jp_job_line line;
    int missed; /* by how many nodes */
};

struct jp_scheme_metric {
    const struct jp_metric *metric;
    size_t first_event, events; /* its set's; none for a global metric */
    bool global;
    int row; /* in the report, or -1 if it is not published */
};

struct jp_scheme {
    json_t *json;
    struct jp_plan *plan;
    size_t first_row;           /* of its events in the report */
    JP_ROWS(size_t) set_starts; /* each set's first event */
    JP_ROWS(struct jp_scheme_event) events;
    JP_ROWS(struct jp_scheme_metric) metrics; /* the sets', then the global ones */
    int nodes;
    double variables[JP_VARIABLES]; /* summed over the nodes */
    double *scratch;
    struct jp_amount *results; /* of the last evaluation, by metric */
};

/* Adds the plan's events, published metrics and files to the report. NULL if it makes no sense. */
struct jp_scheme *jp_scheme_new(json_t *json, struct jp_metric_list *list, struct jp_error *err);
void jp_scheme_free(struct jp_scheme *scheme);

/* Whether `plan` counts and evaluates the same. */
bool jp_scheme_matches(const struct jp_scheme *scheme, const json_t *plan);

/* The number of an event, or -1 if the plan has no such one. */
ptrdiff_t jp_scheme_event(const struct jp_scheme *scheme, json_int_t set, json_int_t event);

/* Fills `results` from one unit's amount of each event. */
void jp_scheme_evaluate(struct jp_scheme *scheme, const struct jp_amount *events,
                        const double variables[JP_VARIABLES]);

/* Why the last evaluation gave a metric no value, from the reasons in the report's events. */
const char *jp_scheme_explain(const struct jp_scheme *scheme, size_t metric,
                              const struct jp_report *report);

#endif
