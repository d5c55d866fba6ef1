#include "aggregate/scheme.h"

enum { MAX_EVENTS = 1 << 14 }; /* in a report */

static void add_metric(struct jp_scheme *scheme, struct jp_metric_list *list,
                       struct jp_scheme_metric entry)
{
    const struct jp_metric *metric = entry.metric;
    struct jp_metric_row like = {.group = metric->group,
                                 .name = metric->name,
                                 .unit = metric->unit,
                                 .formula = metric->text ? metric->text : "",
                                 .kind = JP_KIND_FORMULA,
                                 .combine = metric->averaged ? JP_COMBINE_MEAN : JP_COMBINE_SUM,
                                 .invalid_to_zero = metric->invalid_to_zero};
    entry.row = metric->publish ? jp_metric_list_find(list, &like) : -1;
    *JP_ADD(scheme->metrics) = entry;
}

static void add_set(struct jp_scheme *scheme, struct jp_metric_list *list, const struct jp_set *set)
{
    struct jp_report *report = list->report;
    size_t first = *JP_ADD(scheme->set_starts) = scheme->events.count;
    int32_t number =
        report->events.count ? report->events.row[report->events.count - 1].set + 1 : 0;
    JP_EACH (event, set->events) {
        JP_ADD(scheme->events)->job.sum = JP_NO_NODES;
        *JP_ADD(report->events) =
            (struct jp_event_row){.group = jp_report_text(report, "%s", set->group),
                                  .counter = jp_report_text(report, "%s", event->counter),
                                  .name = jp_report_text(report, "%s", event->name),
                                  .unavailable = "",
                                  .set = number};
    }
    JP_EACH (metric, set->metrics)
        add_metric(scheme, list,
                   (struct jp_scheme_metric){
                       .metric = metric, .first_event = first, .events = set->events.count});
}

static void add_file(struct jp_report *report, const struct jp_plan_file *file)
{
    /* Equal texts of a report are one string. */
    struct jp_text_row row = {jp_report_text(report, "%s", file->path),
                              jp_report_text(report, "%s", file->text)};
    JP_EACH (known, report->files)
        if (known->name == row.name && known->text == row.text)
            return;
    *JP_ADD(report->files) = row;
}

struct jp_scheme *jp_scheme_new(json_t *json, struct jp_metric_list *list, struct jp_error *err)
{
    struct jp_plan *plan = jp_plan_from_json(json, err);
    if (!plan)
        return NULL;
    size_t events = list->report->events.count;
    JP_EACH (set, plan->sets)
        events += set->events.count;
    if (events > MAX_EVENTS) {
        jp_fail(err, "the nodes have more than %d events between them", MAX_EVENTS);
        jp_plan_free(plan);
        return NULL;
    }
    struct jp_scheme *scheme = g_new0(struct jp_scheme, 1);
    scheme->json = json_incref(json);
    scheme->plan = plan;
    scheme->first_row = list->report->events.count;
    JP_EACH (set, plan->sets)
        add_set(scheme, list, set);
    JP_EACH (metric, plan->globals)
        add_metric(scheme, list, (struct jp_scheme_metric){.metric = metric, .global = true});
    JP_EACH (file, plan->files)
        add_file(list->report, file);
    scheme->scratch = g_new0(double, JP_VARIABLES + scheme->events.count + scheme->metrics.count);
    scheme->results = g_new0(struct jp_amount, scheme->metrics.count + 1);
    return scheme;
}

void jp_scheme_free(struct jp_scheme *scheme)
{
    json_decref(scheme->json);
    jp_plan_free(scheme->plan);
    g_free(scheme->set_starts.row);
    g_free(scheme->events.row);
    g_free(scheme->metrics.row);
    g_free(scheme->scratch);
    g_free(scheme->results);
    g_free(scheme);
}

bool jp_scheme_matches(const struct jp_scheme *scheme, const json_t *plan)
{
    return json_equal(json_object_get(scheme->json, "sets"), json_object_get(plan, "sets")) &&
           json_equal(json_object_get(scheme->json, "globals"), json_object_get(plan, "globals"));
}

ptrdiff_t jp_scheme_event(const struct jp_scheme *scheme, json_int_t set, json_int_t event)
{
    if ((size_t)set >= scheme->plan->sets.count ||
        (size_t)event >= scheme->plan->sets.row[set].events.count)
        return -1;
    return (ptrdiff_t)(scheme->set_starts.row[set] + (size_t)event);
}

void jp_scheme_evaluate(struct jp_scheme *scheme, const struct jp_amount *events,
                        const double variables[JP_VARIABLES])
{
    memcpy(scheme->scratch, variables, JP_VARIABLES * sizeof *variables);
    for (size_t i = 0; i < scheme->metrics.count; i++) {
        const struct jp_scheme_metric *entry = &scheme->metrics.row[i];
        /* Even a metric that reads no event, such as a group's run time, needs its set counted. */
        bool counted = entry->global;
        for (size_t k = 0; k < entry->events && !counted; k++)
            counted = events[entry->first_event + k].measured;
        scheme->results[i] = jp_amount_evaluate(
            counted ? entry->metric->formula : NULL, entry->metric->averaged,
            entry->global ? scheme->results : events + entry->first_event, scheme->scratch);
    }
}

/* NULL if the metric's own events give no reason. */
static const char *explain_by_events(const struct jp_scheme *scheme,
                                     const struct jp_scheme_metric *entry,
                                     const struct jp_report *report)
{
    if (!entry->metric->formula)
        return entry->metric->broken ? entry->metric->broken : "its formula is broken";
    size_t count, named = 0, first = scheme->first_row + entry->first_event;
    const size_t *used = jp_formula_inputs(entry->metric->formula, &count);
    for (size_t i = 0; i < count && !entry->global; i++) {
        named += used[i] >= JP_VARIABLES;
        if (used[i] >= JP_VARIABLES &&
            *report->events.row[first + used[i] - JP_VARIABLES].unavailable)
            return report->events.row[first + used[i] - JP_VARIABLES].unavailable;
    }
    return !named && entry->events && *report->events.row[first].unavailable
               ? report->events.row[first].unavailable
               : NULL;
}

const char *jp_scheme_explain(const struct jp_scheme *scheme, size_t metric,
                              const struct jp_report *report)
{
    const struct jp_scheme_metric *entry = &scheme->metrics.row[metric];
    if (scheme->results[metric].measured)
        return "this processor does not have the boxes that it reads";
    const char *reason = explain_by_events(scheme, entry, report);
    size_t count = 0;
    const size_t *used =
        entry->global && !reason ? jp_formula_inputs(entry->metric->formula, &count) : NULL;
    for (size_t i = 0; i < count && !reason; i++)
        if (used[i] >= JP_VARIABLES && !scheme->results[used[i] - JP_VARIABLES].measured)
            reason =
                explain_by_events(scheme, &scheme->metrics.row[used[i] - JP_VARIABLES], report);
    return reason ? reason : "the processor's base frequency is not known";
}
