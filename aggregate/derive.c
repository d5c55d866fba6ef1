/* derive.c - a new metric from a finished report's counts. */
#include "aggregate/metric_list.h"
#include "aggregate/scopes.h"

#include <math.h>

struct derivation {
    struct jp_report *report;
    struct jp_metric_list list;
    struct jp_formula *formula;
    int metric;
    /* Input 2i is event i by its name, and input 2i + 1 by its counter. */
    size_t inputs;
    double *scratch;
    struct jp_job_amount *job;
    GArray **counts; /* by node: the counts that the formula needs */
    bool *needed;    /* by event */
};

static bool is_usable(const struct jp_event_row *event)
{
    return !*event->unavailable;
}

/* A name goes to an event that was counted, if there is one. A counter has a name only if it held
 * the same event in every set. */
static const char **name_inputs(const struct jp_report *report)
{
    const char **names = g_new0(const char *, 2 * report->events.count + 1);
    for (size_t i = 0; i < report->events.count; i++) {
        const struct jp_event_row *event = &report->events.row[i];
        bool by_name = true, by_counter = true;
        JP_EACH (other, report->events) {
            bool same_name = other->name == event->name,
                 same_counter = other->counter == event->counter;
            bool better = is_usable(other) && !is_usable(event);
            by_name &= !(same_name && better);
            by_counter &= !same_counter || (same_name && !better);
        }
        names[2 * i] = by_name ? event->name : NULL;
        names[2 * i + 1] = by_counter ? event->counter : NULL;
    }
    return names;
}

/* An event's name stands for all boxes of its set that count it. Equal texts are one string. */
static bool feeds(const struct jp_report *report, size_t event, size_t input)
{
    const struct jp_event_row *a = &report->events.row[event], *b = &report->events.row[input / 2];
    return a == b || (input % 2 == 0 && a->set == b->set && a->name == b->name &&
                      g_strcmp0(strchr(a->counter, ':'), strchr(b->counter, ':')) == 0);
}

static void keep_counts(const void *rows, size_t count, void *data)
{
    struct derivation *derivation = data;
    for (const struct jp_count_row *row = rows; count--; row++)
        if (derivation->needed[row->event])
            g_array_append_val(derivation->counts[row->node], *row);
}

static void fill_input(struct derivation *derivation, const struct jp_layout *layout, int node,
                       size_t input, struct jp_amount *amounts, size_t units)
{
    const struct jp_report *report = derivation->report;
    const GArray *all = derivation->counts[node];
    g_autofree struct jp_amount *part = g_new(struct jp_amount, units);
    g_autofree struct jp_count_row *counts = g_new(struct jp_count_row, all->len + 1);
    for (size_t unit = 0; unit < units; unit++)
        amounts[unit * derivation->inputs + input] = JP_NO_NODES;
    for (size_t event = 0; event < report->events.count; event++) {
        if (!feeds(report, event, input))
            continue;
        size_t count = 0;
        for (guint i = 0; i < all->len; i++)
            if ((size_t)g_array_index(all, struct jp_count_row, i).event == event)
                counts[count++] = g_array_index(all, struct jp_count_row, i);
        jp_layout_spread(layout, counts, count, report->events.row[event].absent, part, 1);
        for (size_t unit = 0; unit < units; unit++)
            jp_amount_add(&amounts[unit * derivation->inputs + input], &part[unit]);
    }
    jp_job_amount_add(&derivation->job[input], &amounts[input], &report->nodes.row[node]);
}

static void derive_on_node(struct derivation *derivation, int node, const GArray *hwthreads,
                           const GArray *ranks)
{
    const struct jp_node_row *row = &derivation->report->nodes.row[node];
    struct jp_layout *layout = jp_layout_new(row, (void *)hwthreads->data, hwthreads->len,
                                             (void *)ranks->data, ranks->len);
    size_t count, used_count;
    const struct jp_scope_unit *units = jp_layout_units(layout, &count);
    const size_t *used = jp_formula_inputs(derivation->formula, &used_count);
    g_autofree struct jp_amount *amounts = g_new(struct jp_amount, count * derivation->inputs + 1);
    for (size_t i = 0; i < used_count; i++)
        if (used[i] >= JP_VARIABLES)
            fill_input(derivation, layout, node, used[i] - JP_VARIABLES, amounts, count);
    jp_node_variables(row, derivation->scratch);
    for (size_t i = 0; i < count; i++) {
        struct jp_amount result = jp_amount_evaluate(
            derivation->formula, false, amounts + i * derivation->inputs, derivation->scratch);
        if (result.measured && !result.absent && units[i].scope != JP_SCOPE_NUMA)
            jp_metric_list_add_value(&derivation->list, units[i].scope,
                                     &(struct jp_value_row){derivation->metric, node, units[i].id,
                                                            result.shared, result.value, NAN, NAN});
    }
    jp_layout_free(layout);
}

static GArray **arrays_by_node(const struct jp_report *report, guint row_size)
{
    GArray **arrays = g_new(GArray *, report->nodes.count + 1);
    for (size_t i = 0; i < report->nodes.count; i++)
        arrays[i] = g_array_new(FALSE, FALSE, row_size);
    return arrays;
}

static void free_arrays(const struct jp_report *report, GArray **arrays)
{
    for (size_t i = 0; i < report->nodes.count; i++)
        g_array_unref(arrays[i]);
    g_free(arrays);
}

static void derive_on_nodes(struct derivation *derivation, const char *missing)
{
    struct jp_report *report = derivation->report;
    GArray **hwthreads = arrays_by_node(report, sizeof(struct jp_hwthread_row));
    GArray **ranks = arrays_by_node(report, sizeof(struct jp_rank_row));
    JP_EACH (hwthread, report->hwthreads)
        g_array_append_val(hwthreads[hwthread->node], *hwthread);
    JP_EACH (rank, report->ranks)
        g_array_append_val(ranks[rank->node], *rank);
    double means[JP_VARIABLES] = {0};
    for (size_t node = 0; node < report->nodes.count; node++) {
        derive_on_node(derivation, (int)node, hwthreads[node], ranks[node]);
        for (int i = 0; i < JP_VARIABLES; i++)
            means[i] += derivation->scratch[i] / (double)report->nodes.count;
    }
    free_arrays(report, hwthreads);
    free_arrays(report, ranks);

    memcpy(derivation->scratch, means, sizeof means);
    derivation->scratch[JP_VAR_TIME] = report->job->runtime_s;
    g_autofree struct jp_amount *totals = g_new(struct jp_amount, derivation->inputs + 1);
    for (size_t i = 0; i < derivation->inputs; i++)
        totals[i] = jp_job_amount_get(&derivation->job[i], report->job->runtime_s);
    struct jp_amount job =
        jp_amount_evaluate(derivation->formula, false, totals, derivation->scratch);
    struct jp_metric_row *metric = &report->metrics.row[derivation->metric];
    metric->job = job.value;
    metric->coverage = job.coverage;
    metric->shared = job.shared;
    if (!job.measured || job.absent || isnan(job.value))
        jp_metric_list_refuse(&derivation->list, derivation->metric,
                              *missing                      ? missing
                              : job.measured && !job.absent ? "its formula divides by a count of 0"
                                                            : "not every node has what it reads");
    jp_metric_list_finish(&derivation->list);
}

/* Returns why one of the events that it needs is missing, or "". */
static const char *mark_needed(struct derivation *derivation)
{
    const char *missing = "";
    size_t count;
    const size_t *used = jp_formula_inputs(derivation->formula, &count);
    for (size_t i = 0; i < count; i++) {
        for (size_t event = 0; used[i] >= JP_VARIABLES && event < derivation->report->events.count;
             event++) {
            if (!feeds(derivation->report, event, used[i] - JP_VARIABLES))
                continue;
            derivation->needed[event] = true;
            derivation->job[used[i] - JP_VARIABLES].sum = JP_NO_NODES;
            missing = *missing ? missing : derivation->report->events.row[event].unavailable;
        }
    }
    return missing;
}

int jp_report_derive(struct jp_report *report, const char *name, const char *formula,
                     struct jp_error *err)
{
    for (enum jp_scope scope = 0; scope < JP_SCOPE_JOB; scope++)
        if (jp_report_load(report, JP_TABLE_VALUES + scope, err) < 0)
            return -1;
    if (jp_report_load(report, JP_TABLE_HWTHREADS, err) < 0 ||
        jp_report_load(report, JP_TABLE_RANKS, err) < 0)
        return -1;
    g_autofree const char **names = name_inputs(report);
    struct derivation derivation = {
        .report = report, .inputs = 2 * report->events.count, .metric = -1};
    derivation.formula = jp_formula_parse(formula, JP_DIALECT_GROUP, names, derivation.inputs, err);
    if (!derivation.formula)
        return jp_fail_within(err, "formula '%s'", formula);
    derivation.scratch = g_new0(double, JP_VARIABLES + derivation.inputs);
    derivation.job = g_new0(struct jp_job_amount, derivation.inputs + 1);
    derivation.needed = g_new0(bool, report->events.count + 1);
    derivation.counts = arrays_by_node(report, sizeof(struct jp_count_row));
    jp_metric_list_init(&derivation.list, report);

    const char *missing = mark_needed(&derivation);
    if (jp_report_scan(report, JP_TABLE_COUNTS, keep_counts, &derivation, err) == 0) {
        derivation.metric =
            jp_metric_list_find(&derivation.list, &(struct jp_metric_row){.group = "custom",
                                                                          .name = name,
                                                                          .unit = "",
                                                                          .formula = formula,
                                                                          .kind = JP_KIND_FORMULA});
        if (derivation.metric < 0)
            jp_fail(err, "the report has too many metrics");
        else
            derive_on_nodes(&derivation, missing);
    }
    jp_metric_list_clear(&derivation.list);
    free_arrays(report, derivation.counts);
    g_free(derivation.needed);
    g_free(derivation.job);
    g_free(derivation.scratch);
    jp_formula_free(derivation.formula);
    return derivation.metric;
}
