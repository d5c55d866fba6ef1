#include "aggregate/builder.h"
#include "aggregate/scheme.h"
#include "common/text.h"

#include <math.h>

/* What the node in hand says of one event. */
struct event {
    JP_ROWS(struct jp_count_row) counts;
    JP_ROWS(const struct jp_timeline_record *) timelines;
    bool absent;
    bool twice; /* another agent on the host may have counted the same socket */
};

struct node_counters {
    struct jp_builder *builder;
    struct jp_scheme *scheme;
    struct event *events;
    struct jp_amount *amounts; /* by unit, then by event */
    double variables[JP_VARIABLES];
};

/* Each event's rate over time in one unit. */
struct rates {
    float points[JP_POINTS];
};

static int node_rows(const struct jp_builder *builder)
{
    return (int)builder->report->nodes.count;
}

static struct jp_scheme *find_scheme(struct jp_builder *builder)
{
    json_t *plan = json_object_get(builder->journal->json, "plan");
    JP_EACH (known, builder->schemes)
        if (jp_scheme_matches(*known, plan))
            return *known;
    struct jp_error err;
    struct jp_scheme *scheme = jp_scheme_new(plan, &builder->metrics, &err);
    if (scheme)
        *JP_ADD(builder->schemes) = scheme;
    else
        jp_builder_note(builder, "groups", err.text, true);
    return scheme;
}

static ptrdiff_t event_of(const struct jp_scheme *scheme, const json_t *measure)
{
    if (json_integer_value(json_object_get(measure, "kind")) != JP_KIND_EVENT)
        return -1;
    return jp_scheme_event(scheme, json_integer_value(json_object_get(measure, "set")),
                           json_integer_value(json_object_get(measure, "event")));
}

static void name_source(struct jp_builder *builder, const char *name)
{
    const char *names = builder->job.counters;
    if (!strstr(names, name) && strlen(names) < 100)
        builder->job.counters =
            jp_report_text(builder->report, "%s%s%s", names, *names ? ", " : "", name);
}

static void sort_source(struct node_counters *node, const struct jp_source_part *source)
{
    const json_t *measures = json_object_get(source->json, "measures");
    size_t count = json_array_size(measures);
    g_autofree ptrdiff_t *numbers = g_new(ptrdiff_t, count);
    for (size_t i = 0; i < count; i++) {
        numbers[i] = event_of(node->scheme, json_array_get(measures, i));
        if (numbers[i] >= 0 && json_is_true(json_object_get(json_array_get(measures, i), "absent")))
            node->events[numbers[i]].absent = true;
    }
    bool counted = false;
    JP_EACH (series, source->series) {
        ptrdiff_t number = series->measure < count ? numbers[series->measure] : -1;
        if (number < 0 || series->scope > JP_SCOPE_SOCKET || !isfinite(series->amount) ||
            jp_layout_find(node->builder->layout, series->scope, series->id) < 0)
            continue;
        node->events[number].twice |= series->scope == JP_SCOPE_SOCKET && node->builder->repeated;
        if (node->events[number].twice)
            continue;
        *JP_ADD(node->events[number].counts) =
            (struct jp_count_row){.event = (int32_t)(node->scheme->first_row + (size_t)number),
                                  .node = node->builder->node,
                                  .scope = (uint8_t)series->scope,
                                  .id = series->id,
                                  .count = series->amount,
                                  .seconds = series->seconds};
        counted = true;
    }
    JP_EACH (timeline, source->timelines)
        if (timeline->measure < count && numbers[timeline->measure] >= 0)
            *JP_ADD(node->events[numbers[timeline->measure]].timelines) = timeline;
    if (counted)
        name_source(node->builder, source->name);
}

/* What each source of counters has to say about an event that the node lacks. */
static const char *explain_event(const struct node_counters *node, size_t number)
{
    if (node->events[number].twice)
        return "several agents on one host count the same sockets";
    g_autoptr(GString) text = g_string_new(NULL);
    JP_EACH (source, node->builder->journal->sources) {
        static const char *const counting[] = {"likwid", "perf", "counters", NULL};
        if (!g_strv_contains(counting, source->name))
            continue;
        const char *reason = "";
        const json_t *measures = json_object_get(source->json, "measures");
        for (size_t i = 0; i < json_array_size(measures) && !*reason; i++)
            if (event_of(node->scheme, json_array_get(measures, i)) == (ptrdiff_t)number)
                reason = jp_json_get_text(json_array_get(measures, i), "unavailable");
        reason = *reason ? reason : source->failure;
        if (*reason)
            g_string_append_printf(text, "%s%s: %s", text->len ? "; " : "", source->name, reason);
    }
    if (node->events[number].counts.count)
        g_string_prepend(text, text->len ? "only some of the job's CPUs were counted; "
                                         : "only some of the job's CPUs were counted");
    else if (!text->len)
        g_string_append(text, "the job ended before its event set had a turn");
    return jp_report_text(node->builder->report, "%s", text->str);
}

static void add_event(struct node_counters *node, size_t number)
{
    struct jp_report *report = node->builder->report;
    struct jp_scheme *scheme = node->scheme;
    const struct event *event = &node->events[number];
    JP_EACH (count, event->counts)
        *JP_ADD(report->counts) = *count;
    struct jp_amount *whole_node = &node->amounts[number];
    jp_layout_spread(node->builder->layout, event->counts.row, event->counts.count, event->absent,
                     whole_node, scheme->events.count);
    jp_job_amount_add(&scheme->events.row[number].job, whole_node,
                      &report->nodes.row[node->builder->node]);
    struct jp_event_row *row = &report->events.row[scheme->first_row + number];
    row->absent |= whole_node->absent;
    if (!whole_node->measured && scheme->events.row[number].missed++ == 0)
        row->unavailable = explain_event(node, number);
}

static bool has_value(const struct jp_scheme *scheme, size_t metric)
{
    return scheme->metrics.row[metric].row >= 0 && scheme->results[metric].measured &&
           !scheme->results[metric].absent;
}

/* Evaluates each point as if it were a run of one second. `totals` are the unit's amounts. */
static void add_timelines(struct jp_builder *builder, struct jp_scheme *scheme,
                          const struct jp_amount *totals, const struct rates *rates,
                          const double variables[JP_VARIABLES], enum jp_scope scope,
                          struct jp_timeline_row like)
{
    size_t events = scheme->events.count, metrics = scheme->metrics.count;
    g_autofree struct jp_amount *amounts = g_new(struct jp_amount, events + 1);
    g_autofree struct rates *lines = g_new(struct rates, metrics);
    double one_second[JP_VARIABLES];
    memcpy(one_second, variables, sizeof one_second);
    one_second[JP_VAR_TIME] = 1;
    for (size_t point = 0; point < JP_POINTS; point++) {
        for (size_t i = 0; i < events; i++) {
            amounts[i] = totals[i];
            amounts[i].value = totals[i].absent ? 0 : rates[i].points[point];
            amounts[i].measured &= !isnan(amounts[i].value);
        }
        jp_scheme_evaluate(scheme, amounts, one_second);
        for (size_t i = 0; i < metrics; i++)
            lines[i].points[point] = has_value(scheme, i) ? (float)scheme->results[i].value : NAN;
    }
    for (size_t i = 0; i < metrics; i++) {
        like.metric = scheme->metrics.row[i].row;
        memcpy(like.points, lines[i].points, sizeof like.points);
        if (like.metric >= 0)
            jp_metric_list_add_timeline(&builder->metrics, scope, &like);
    }
}

/* Where two sources counted an event in turn, the later one fills the gaps of the earlier. */
static void find_rates(const struct event *event, const struct jp_scope_unit *unit, double step_s,
                       struct rates *rates)
{
    for (size_t point = 0; point < JP_POINTS; point++)
        rates->points[point] = NAN;
    JP_EACH (each, event->timelines) {
        if ((*each)->scope != unit->scope || (*each)->id != unit->id)
            continue;
        struct jp_timeline_record timeline = **each;
        jp_timeline_coarsen(timeline.points, timeline.step_s, step_s, false);
        for (size_t point = 0; point < JP_POINTS; point++)
            if (isnan(rates->points[point]))
                rates->points[point] = timeline.points[point];
    }
}

static void add_unit_timelines(struct node_counters *node, const struct jp_scope_unit *unit,
                               const struct jp_amount *totals)
{
    struct jp_scheme *scheme = node->scheme;
    double step_s = 0;
    for (size_t i = 0; i < scheme->events.count; i++)
        JP_EACH (timeline, node->events[i].timelines)
            step_s = fmax(step_s, (*timeline)->step_s);
    if (step_s == 0)
        return;
    g_autofree struct rates *rates = g_new(struct rates, scheme->events.count);
    for (size_t i = 0; i < scheme->events.count; i++) {
        find_rates(&node->events[i], unit, step_s, &rates[i]);
        if (unit->scope == JP_SCOPE_NODE)
            jp_job_line_add(&scheme->events.row[i].line, rates[i].points, step_s,
                            jp_builder_until(node->builder), JP_COMBINE_SUM, false);
    }
    add_timelines(
        node->builder, scheme, totals, rates, node->variables, unit->scope,
        (struct jp_timeline_row){.node = node->builder->node, .id = unit->id, .step_s = step_s});
}

static void add_unit(struct node_counters *node, const struct jp_scope_unit *unit,
                     const struct jp_amount *amounts)
{
    struct jp_scheme *scheme = node->scheme;
    jp_scheme_evaluate(scheme, amounts, node->variables);
    for (size_t i = 0; i < scheme->metrics.count; i++)
        if (has_value(scheme, i))
            jp_metric_list_add_value(&node->builder->metrics, unit->scope,
                                     &(struct jp_value_row){scheme->metrics.row[i].row,
                                                            node->builder->node, unit->id,
                                                            scheme->results[i].shared,
                                                            scheme->results[i].value, NAN, NAN});
    if (unit->scope == JP_SCOPE_SOCKET || unit->scope == JP_SCOPE_NODE)
        add_unit_timelines(node, unit, amounts);
}

void jp_build_counters(struct jp_builder *builder)
{
    struct jp_scheme *scheme = find_scheme(builder);
    if (!scheme)
        return;
    size_t events = scheme->events.count, unit_count;
    const struct jp_scope_unit *units = jp_layout_units(builder->layout, &unit_count);
    struct node_counters node = {.builder = builder,
                                 .scheme = scheme,
                                 .events = g_new0(struct event, events + 1),
                                 .amounts = g_new(struct jp_amount, unit_count * events + 1)};
    jp_node_variables(&builder->report->nodes.row[builder->node], node.variables);
    scheme->nodes++;
    for (int i = 0; i < JP_VARIABLES; i++)
        scheme->variables[i] += node.variables[i];

    JP_EACH (source, builder->journal->sources)
        sort_source(&node, source);
    for (size_t i = 0; i < events; i++)
        add_event(&node, i);
    for (size_t i = 0; i < unit_count; i++)
        add_unit(&node, &units[i], node.amounts + i * events);

    for (size_t i = 0; i < events; i++) {
        g_free(node.events[i].counts.row);
        g_free(node.events[i].timelines.row);
    }
    g_free(node.events);
    g_free(node.amounts);
}

/* Nodes with different plans, as on different processors, have no counts in common. Their values
 * still add up if the metric grows in proportion to its counts. */
static void add_to_job(struct jp_builder *builder, const struct jp_scheme *scheme, size_t metric,
                       double doubled)
{
    int row = scheme->metrics.row[metric].row;
    const struct jp_amount *result = &scheme->results[metric];
    struct jp_metric_row *job = &builder->report->metrics.row[row];
    struct jp_metric_state *state = jp_metric_state(&builder->metrics, row);
    if (!has_value(scheme, metric))
        jp_metric_list_refuse(&builder->metrics, row,
                              jp_scheme_explain(scheme, metric, builder->report));
    else if (isnan(result->value) && !job->invalid_to_zero)
        jp_metric_list_refuse(&builder->metrics, row, "its formula divides by a count of 0");
    else if (scheme->nodes < node_rows(builder) &&
             (job->combine != JP_COMBINE_SUM ||
              !(fabs(doubled - 2 * result->value) <= 1e-9 * fabs(doubled))))
        jp_metric_list_refuse(
            &builder->metrics, row,
            "the nodes count different events, so it has values for each node only");
    job->job = (state->nodes ? job->job : 0) + result->value;
    job->coverage = fmin(job->coverage, result->coverage);
    job->shared |= result->shared;
    state->nodes += scheme->nodes;
}

static void finish_scheme(struct jp_builder *builder, struct jp_scheme *scheme)
{
    struct jp_report *report = builder->report;
    size_t events = scheme->events.count, metrics = scheme->metrics.count;
    double variables[JP_VARIABLES];
    for (int i = 0; i < JP_VARIABLES; i++)
        variables[i] =
            i == JP_VAR_TIME ? builder->job.runtime_s : scheme->variables[i] / scheme->nodes;
    g_autofree struct jp_amount *totals = g_new(struct jp_amount, events + 1);
    g_autofree struct rates *rates = g_new(struct rates, events + 1);
    for (size_t i = 0; i < events; i++) {
        const struct jp_scheme_event *event = &scheme->events.row[i];
        struct jp_event_row *row = &report->events.row[scheme->first_row + i];
        if (event->missed && event->missed < node_rows(builder))
            row->unavailable = jp_report_text(report, "on %d of %d nodes, %s", event->missed,
                                              node_rows(builder), row->unavailable);
        jp_job_line_get(&event->line, builder->job.step_s, JP_COMBINE_SUM, false, rates[i].points);
        totals[i] = jp_job_amount_get(&event->job, builder->job.runtime_s);
        totals[i].value *= 2;
    }
    jp_scheme_evaluate(scheme, totals, variables);
    g_autofree double *doubled = g_new(double, metrics + 1);
    for (size_t i = 0; i < metrics; i++)
        doubled[i] = scheme->results[i].value;

    for (size_t i = 0; i < events; i++)
        totals[i].value /= 2;
    jp_scheme_evaluate(scheme, totals, variables);
    for (size_t i = 0; i < metrics; i++)
        if (scheme->metrics.row[i].row >= 0)
            add_to_job(builder, scheme, i, doubled[i]);
    if (scheme->nodes == node_rows(builder))
        add_timelines(builder, scheme, totals, rates, variables, JP_SCOPE_JOB,
                      (struct jp_timeline_row){.node = -1, .step_s = builder->job.step_s});
}

void jp_finish_counters(struct jp_builder *builder)
{
    JP_EACH (scheme, builder->schemes)
        finish_scheme(builder, *scheme);
    for (int i = 0; i < (int)builder->report->metrics.count; i++) {
        int nodes = jp_metric_state(&builder->metrics, i)->nodes;
        if (builder->report->metrics.row[i].kind == JP_KIND_FORMULA && nodes < node_rows(builder))
            jp_metric_list_refuse(&builder->metrics, i,
                                  jp_report_text(builder->report,
                                                 "only %d of %d nodes were set to measure it",
                                                 nodes, node_rows(builder)));
    }
}
