#include "aggregate/metric_list.h"

#include "aggregate/tables.h"

#include <math.h>

enum { MAX_METRICS = 1 << 15 };

static void coarsen_line(struct jp_job_line *line, double step_s, bool peak)
{
    jp_timeline_coarsen(line->sum, line->step_s, step_s, peak);
    jp_timeline_coarsen(line->nodes, line->step_s, step_s, peak);
    jp_timeline_coarsen(line->gaps, line->step_s, step_s, true);
    line->step_s = fmax(line->step_s, step_s);
}

void jp_job_line_add(struct jp_job_line *line, const float points[JP_POINTS], double step_s,
                     double until_s, enum jp_combine combine, bool peak)
{
    if (line->step_s == 0)
        for (size_t i = 0; i < JP_POINTS; i++)
            line->sum[i] = line->nodes[i] = NAN;
    coarsen_line(line, step_s, peak);
    float more[JP_POINTS];
    memcpy(more, points, sizeof more);
    jp_timeline_coarsen(more, step_s, line->step_s, peak);
    for (size_t i = 0; i < JP_POINTS; i++) {
        if (isnan(more[i]) && (double)i * line->step_s < until_s)
            line->gaps[i] = 1;
        if (isnan(more[i]))
            continue;
        bool first = isnan(line->sum[i]);
        line->sum[i] = first || combine == JP_COMBINE_MAX ? fmaxf(line->sum[i], more[i])
                                                          : line->sum[i] + more[i];
        line->nodes[i] = first ? 1 : line->nodes[i] + 1;
    }
}

bool jp_job_line_get(const struct jp_job_line *line, double step_s, enum jp_combine combine,
                     bool peak, float points[JP_POINTS])
{
    struct jp_job_line coarse = *line;
    coarsen_line(&coarse, step_s, peak);
    for (size_t i = 0; i < JP_POINTS; i++)
        points[i] = line->step_s == 0 || coarse.gaps[i] == 1
                        ? NAN
                        : coarse.sum[i] / (combine == JP_COMBINE_MEAN ? coarse.nodes[i] : 1);
    return line->step_s > 0;
}

void jp_metric_list_init(struct jp_metric_list *list, struct jp_report *report)
{
    *list = (struct jp_metric_list){
        .report = report,
        .first = report->metrics.count,
        .index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void jp_metric_list_clear(struct jp_metric_list *list)
{
    g_free(list->states.row);
    g_hash_table_unref(list->index);
}

int jp_metric_list_find(struct jp_metric_list *list, const struct jp_metric_row *like)
{
    struct jp_report *report = list->report;
    g_autofree char *key = g_strjoin("\n", like->group, like->name, like->unit, NULL);
    int found = GPOINTER_TO_INT(g_hash_table_lookup(list->index, key));
    if (found || report->metrics.count >= MAX_METRICS)
        return found - 1;
    *JP_ADD(report->metrics) = (struct jp_metric_row){
        .group = jp_report_text(report, "%s", like->group),
        .name = jp_report_text(report, "%s", like->name),
        .unit = jp_report_text(report, "%s", like->unit),
        .formula = jp_report_text(report, "%s", like->formula),
        .unavailable = "",
        .kind = like->kind,
        .combine = like->combine,
        .invalid_to_zero = like->invalid_to_zero,
        .job = NAN,
        .coverage = NAN,
    };
    (void)JP_ADD(list->states);
    g_hash_table_insert(list->index, g_steal_pointer(&key),
                        GINT_TO_POINTER((int)report->metrics.count));
    return (int)report->metrics.count - 1;
}

void jp_metric_list_add_value(struct jp_metric_list *list, enum jp_scope scope,
                              const struct jp_value_row *value)
{
    *JP_ADD(list->report->values[scope]) = *value;
    struct jp_spread *spread = &jp_metric_state(list, value->metric)->spread[scope];
    if (isnan(value->value))
        return;
    if (!spread->count || value->value < spread->min.value)
        spread->min = *value;
    if (!spread->count || value->value > spread->max.value)
        spread->max = *value;
    spread->sum += value->value;
    spread->count++;
}

/* To 12 bits, which is within 0.013 %. */
static float rounded(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = (bits + 0x400) & ~UINT32_C(0x7ff);
    memcpy(&value, &bits, sizeof bits);
    return value;
}

void jp_metric_list_add_timeline(struct jp_metric_list *list, enum jp_scope scope,
                                 const struct jp_timeline_row *timeline)
{
    if (!jp_tables[JP_TABLE_TIMELINES + scope].path)
        return;
    struct jp_timeline_row row = *timeline;
    bool exact = list->report->metrics.row[row.metric].kind == JP_KIND_PEAK, any = false;
    for (size_t i = 0; i < JP_POINTS; i++) {
        float point = row.points[i];
        any |= isfinite(point) != 0;
        row.points[i] = !isfinite(point) ? NAN : exact ? point : rounded(point);
    }
    if (any)
        *JP_ADD(list->report->timelines[scope]) = row;
}

void jp_metric_list_refuse(struct jp_metric_list *list, int metric, const char *reason)
{
    struct jp_metric_row *row = &list->report->metrics.row[metric];
    if (!*row->unavailable)
        row->unavailable = jp_report_text(list->report, "%s", reason);
}

void jp_metric_list_finish(struct jp_metric_list *list)
{
    static const enum jp_scope coarsest_first[] = {JP_SCOPE_NODE,    JP_SCOPE_SOCKET, JP_SCOPE_NUMA,
                                                   JP_SCOPE_DEVICE,  JP_SCOPE_RANK,   JP_SCOPE_CORE,
                                                   JP_SCOPE_HWTHREAD};
    for (size_t i = 0; i < list->states.count; i++) {
        struct jp_metric_row *row = &list->report->metrics.row[list->first + i];
        if (*row->unavailable)
            row->job = row->coverage = NAN;
        row->scope = JP_SCOPE_NODE;
        row->min = row->mean = row->max = NAN;
        row->min_node = row->max_node = -1;
        for (size_t k = 0; k < G_N_ELEMENTS(coarsest_first); k++) {
            const struct jp_spread *spread = &list->states.row[i].spread[coarsest_first[k]];
            if (!spread->count)
                continue;
            row->scope = (uint8_t)coarsest_first[k];
            row->mean = spread->sum / (double)spread->count;
            row->min = spread->min.value;
            row->min_node = spread->min.node;
            row->min_id = spread->min.id;
            row->max = spread->max.value;
            row->max_node = spread->max.node;
            row->max_id = spread->max.id;
        }
    }
}
