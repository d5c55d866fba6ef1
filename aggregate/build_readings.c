#include "aggregate/builder.h"
#include "common/text.h"

#include <math.h>

enum { MAX_DEVICES = 1 << 16 };

/* One of a source's measures on the node in hand. */
struct measure {
    int metric; /* -1 for an event, which is not ours */
    bool usable, has_node_value;
};

/* The report's id for a unit of the journal, or -1 if there is no such unit. */
static int unit_id(struct jp_builder *builder, const struct jp_source_part *source,
                   enum jp_scope scope, int id)
{
    if (scope == JP_SCOPE_RANK || scope == JP_SCOPE_HWTHREAD)
        return jp_layout_find(builder->layout, scope, id) < 0 ? -1 : id;
    if (scope != JP_SCOPE_DEVICE)
        return scope == JP_SCOPE_NODE ? 0 : id;
    struct jp_report *report = builder->report;
    const char *name =
        json_string_value(json_array_get(json_object_get(source->json, "devices"), (size_t)id));
    int found = name ? GPOINTER_TO_INT(g_hash_table_lookup(builder->devices, name)) : 0;
    if (found || !name || report->devices.count == MAX_DEVICES)
        return found - 1;
    name = jp_report_text(report, "%s", name);
    *JP_ADD(report->devices) = (struct jp_text_row){name, ""};
    g_hash_table_insert(builder->devices, (char *)name,
                        GINT_TO_POINTER((int)report->devices.count));
    return (int)report->devices.count - 1;
}

/* The other sources see the whole node. */
static bool is_of_ranks(const char *source)
{
    return g_str_equal(source, "process");
}

static bool is_shared(const struct jp_builder *builder, const struct jp_source_part *source,
                      enum jp_scope scope, int id)
{
    if (is_of_ranks(source->name))
        return false;
    size_t count;
    int unit = jp_layout_find(builder->layout, scope == JP_SCOPE_DEVICE ? JP_SCOPE_NODE : scope,
                              scope == JP_SCOPE_DEVICE ? 0 : id);
    return unit < 0 || jp_layout_units(builder->layout, &count)[unit].shared;
}

static struct measure find_measure(struct jp_builder *builder, const struct jp_source_part *source,
                                   const json_t *json)
{
    json_int_t kind = json_integer_value(json_object_get(json, "kind"));
    json_int_t combine = json_integer_value(json_object_get(json, "combine"));
    if (kind < 0 || kind >= JP_KIND_EVENT || combine < 0 || combine >= JP_COMBINES)
        return (struct measure){.metric = -1};
    int metric = jp_metric_list_find(&builder->metrics,
                                     &(struct jp_metric_row){.group = source->name,
                                                             .name = jp_json_get_text(json, "name"),
                                                             .unit = jp_json_get_text(json, "unit"),
                                                             .formula = "",
                                                             .kind = (uint8_t)kind,
                                                             .combine = (uint8_t)combine});
    if (metric < 0 || builder->report->metrics.row[metric].kind != kind)
        return (struct measure){.metric = -1};
    /* A mean or a rate holds for the time that was seen. A total that misses the end does not. */
    return (struct measure){.metric = metric, .usable = kind != JP_KIND_TOTAL || !*source->failure};
}

static void add_to_job(struct jp_builder *builder, const struct jp_value_row *value, double seconds)
{
    struct jp_metric_row *metric = &builder->report->metrics.row[value->metric];
    double runtime_s = builder->journal->node->runtime_s;
    bool first = jp_metric_state(&builder->metrics, value->metric)->nodes++ == 0;
    metric->job = first || metric->combine == JP_COMBINE_MAX ? fmax(metric->job, value->value)
                                                             : metric->job + value->value;
    metric->coverage =
        (first ? 0 : metric->coverage) + (seconds < runtime_s ? seconds / runtime_s : 1);
    metric->shared |= value->shared;
}

static bool is_mpi_share(const struct jp_metric_row *metric)
{
    return is_of_ranks(metric->group) && g_str_equal(metric->name, "mpi_share");
}

/* The agent's series go on until the node's last rank ends. A share is of the ranks' own time. */
static double mpi_share_of(const struct jp_journal *journal, const struct jp_series_record *series)
{
    double mpi_s = 0, rank_s = 0;
    JP_EACH (rank, journal->ranks) {
        if (series->scope == JP_SCOPE_NODE || rank->rank == series->id) {
            mpi_s += rank->mpi_s;
            rank_s += rank->runtime_s;
        }
    }
    return rank_s > 0 ? 100 * mpi_s / rank_s : 0;
}

static void add_series(struct jp_builder *builder, const struct jp_source_part *source,
                       const struct jp_series_record *series, struct measure *measure)
{
    enum jp_kind kind = builder->report->metrics.row[measure->metric].kind;
    bool gauge = kind == JP_KIND_GAUGE || kind == JP_KIND_PEAK;
    struct jp_value_row value = {.metric = measure->metric,
                                 .node = builder->node,
                                 .id = unit_id(builder, source, series->scope, series->id),
                                 .shared = is_shared(builder, source, series->scope, series->id),
                                 .value = series->amount,
                                 .min = NAN,
                                 .max = NAN};
    if (kind != JP_KIND_TOTAL) {
        value.min = series->min;
        value.max = series->max;
        value.value = series->amount / series->seconds;
    }
    /* Rounding must not move a constant's mean, and one reading has no duration. */
    if (gauge)
        value.value = fmin(fmax(value.value, value.min), value.max);
    if (is_mpi_share(&builder->report->metrics.row[measure->metric])) {
        value.value = mpi_share_of(builder->journal, series);
        value.min = fmin(value.min, value.value);
        value.max = fmax(value.max, value.value);
    }
    if (value.id < 0 || !isfinite(value.value))
        return;
    jp_metric_list_add_value(&builder->metrics, series->scope, &value);
    if (series->scope == JP_SCOPE_NODE && !measure->has_node_value)
        add_to_job(builder, &value, series->seconds);
    measure->has_node_value |= series->scope == JP_SCOPE_NODE;
}

static void add_timeline(struct jp_builder *builder, const struct jp_source_part *source,
                         const struct jp_timeline_record *record, int metric)
{
    const struct jp_metric_row *row = &builder->report->metrics.row[metric];
    struct jp_timeline_row timeline = {metric,
                                       builder->node,
                                       unit_id(builder, source, record->scope, record->id),
                                       record->step_s,
                                       {0}};
    memcpy(timeline.points, record->points, sizeof timeline.points);
    if (timeline.id < 0)
        return;
    jp_metric_list_add_timeline(&builder->metrics, record->scope, &timeline);
    if (record->scope == JP_SCOPE_NODE)
        jp_job_line_add(&jp_metric_state(&builder->metrics, metric)->line, record->points,
                        record->step_s, jp_builder_until(builder), row->combine,
                        row->kind == JP_KIND_PEAK);
}

static void add_source(struct jp_builder *builder, const struct jp_source_part *source)
{
    const json_t *listed = json_object_get(source->json, "measures");
    size_t count = json_array_size(listed);
    g_autofree struct measure *measures = g_new(struct measure, count);
    for (size_t i = 0; i < count; i++)
        measures[i] = find_measure(builder, source, json_array_get(listed, i));
    JP_EACH (series, source->series)
        if (series->measure < count && measures[series->measure].usable)
            add_series(builder, source, series, &measures[series->measure]);
    JP_EACH (timeline, source->timelines)
        if (timeline->measure < count && measures[timeline->measure].metric >= 0)
            add_timeline(builder, source, timeline, measures[timeline->measure].metric);
    for (size_t i = 0; i < count; i++) {
        const char *reason = jp_json_get_text(json_array_get(listed, i), "unavailable");
        if (!*reason)
            reason = *source->failure ? source->failure : "it was not read twice while the job ran";
        if (measures[i].metric >= 0 && !measures[i].has_node_value)
            jp_metric_list_refuse(&builder->metrics, measures[i].metric, reason);
    }
}

void jp_build_readings(struct jp_builder *builder)
{
    struct jp_report *report = builder->report;
    JP_EACH (source, builder->journal->sources) {
        if (builder->repeated && !is_of_ranks(source->name))
            continue;
        add_source(builder, source);
        if (source->silenced)
            g_hash_table_insert(
                builder->silenced, (char *)jp_report_text(report, "%s", source->name),
                (char *)jp_report_text(report, "on %s, %s", report->nodes.row[builder->node].host,
                                       source->failure));
    }
}

/* A node that lacks the source altogether, as one without GPUs, adds nothing and lowers the
 * coverage. */
void jp_finish_readings(struct jp_builder *builder)
{
    for (int i = 0; i < (int)builder->report->metrics.count; i++) {
        struct jp_metric_row *metric = &builder->report->metrics.row[i];
        const struct jp_metric_state *state = jp_metric_state(&builder->metrics, i);
        if (metric->kind == JP_KIND_FORMULA)
            continue;
        int nodes =
            is_of_ranks(metric->group) ? (int)builder->report->nodes.count : builder->job.nodes;
        const char *silence = g_hash_table_lookup(builder->silenced, metric->group);
        if (state->nodes < nodes && (silence || builder->torn))
            jp_metric_list_refuse(&builder->metrics, i,
                                  silence ? silence : "a node's journal is damaged");
        if (metric->combine == JP_COMBINE_MEAN)
            metric->job /= state->nodes;
        if (is_mpi_share(metric) && builder->job.rank_s > 0)
            metric->job = 100 * builder->job.mpi_s / builder->job.rank_s;
        metric->coverage /= nodes;
        struct jp_timeline_row timeline = {.metric = i, .node = -1, .step_s = builder->job.step_s};
        if (!*metric->unavailable && jp_job_line_get(&state->line, timeline.step_s, metric->combine,
                                                     metric->kind == JP_KIND_PEAK, timeline.points))
            jp_metric_list_add_timeline(&builder->metrics, JP_SCOPE_JOB, &timeline);
    }
}
