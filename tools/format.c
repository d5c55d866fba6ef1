#include "tools/format.h"

#include <math.h>
#include <time.h>

/* In order of display. */
static const struct {
    enum jp_quantity quantity;
    bool high_is_worst;
    double least; /* that is worth a line */
} main_quantities[] = {
    {JP_Q_FLOPS, false, 0},
    {JP_Q_MEM_BW, false, 0},
    {JP_Q_GPU_UTIL, false, 0},
    {JP_Q_RSS, true, 0},
    {JP_Q_MPI_SHARE, true, 0},
    {JP_Q_VECTORIZATION, false, 0},
    {JP_Q_IPC, false, 0},
    {JP_Q_CPU_POWER, true, 0},
    {JP_Q_CLOCK, false, 0},
    {JP_Q_GPU_MEMORY, true, 0},
    {JP_Q_GPU_POWER, true, 0},
    {JP_Q_STORAGE_READ, true, 1e7},
    {JP_Q_STORAGE_WRITE, true, 1e7},
    {JP_Q_ENERGY, true, 0},
    {JP_Q_MEM_POWER, true, 0},
    {JP_Q_MEM_USED, true, 0},
};

bool jp_metric_is_requested(const struct jp_metric_row *metric)
{
    return metric->kind == JP_KIND_FORMULA && strcmp(metric->group, "overview") != 0;
}

static bool is_term(const struct jp_report *report, const struct jp_metric_row *metric,
                    enum jp_quantity quantity)
{
    struct jp_terms terms = jp_quantity_terms(report, quantity);
    for (size_t i = 0; i < terms.count; i++)
        if (&report->metrics.row[terms.term[i].metric] == metric)
            return true;
    return false;
}

/* Nearly every LIKWID group begins with these, whatever it is for. */
static bool is_preamble(const struct jp_metric_row *metric)
{
    return g_str_has_prefix(metric->name, "Runtime") || strcmp(metric->name, "Clock") == 0 ||
           strcmp(metric->name, "CPI") == 0;
}

/* Volumes and energies mostly repeat a rate of the same group. */
static bool is_total(const struct jp_metric_row *metric)
{
    enum jp_dimension dimension = jp_unit_parse(metric->unit).dimension;
    return dimension == JP_DIM_BYTES || dimension == JP_DIM_JOULES;
}

/* Takes turns between the groups, so that a short list shows something of each. */
static void add_requested(GPtrArray *list, const struct jp_report *report, bool totals)
{
    g_autofree bool *listed = g_new0(bool, report->metrics.count + 1);
    for (guint i = 0; i < list->len; i++)
        listed[(struct jp_metric_row *)list->pdata[i] - report->metrics.row] = true;
    for (guint before = G_MAXUINT; before != list->len;) {
        const char *served = NULL;
        before = list->len;
        for (size_t i = 0; i < report->metrics.count; i++) {
            struct jp_metric_row *metric = &report->metrics.row[i];
            if (listed[i] || g_strcmp0(served, metric->group) == 0 ||
                !jp_metric_is_requested(metric) || isnan(jp_shown_job_value(metric)) ||
                is_preamble(metric) || is_total(metric) != totals)
                continue;
            g_ptr_array_add(list, metric);
            listed[i] = true;
            served = metric->group;
        }
    }
}

static void add_quantity(GPtrArray *list, const struct jp_report *report, enum jp_quantity quantity,
                         double least, bool only_requested)
{
    struct jp_terms terms = jp_quantity_terms(report, quantity);
    for (size_t i = 0; i < terms.count; i++) {
        struct jp_metric_row *metric = &report->metrics.row[terms.term[i].metric];
        if (!(jp_term_value(&terms.term[i], metric->job) < least) &&
            (!only_requested || jp_metric_is_requested(metric)) &&
            !g_ptr_array_find(list, metric, NULL))
            g_ptr_array_add(list, metric);
    }
}

GPtrArray *jp_main_metrics(const struct jp_report *report)
{
    GPtrArray *list = g_ptr_array_new();
    add_quantity(list, report, JP_Q_FLOPS, 0, true);
    add_quantity(list, report, JP_Q_MEM_BW, 0, true);
    add_requested(list, report, false);
    add_requested(list, report, true);
    for (size_t q = 0; q < G_N_ELEMENTS(main_quantities); q++)
        add_quantity(list, report, main_quantities[q].quantity, main_quantities[q].least, false);
    return list;
}

enum jp_quantity jp_metric_quantity(const struct jp_report *report,
                                    const struct jp_metric_row *metric)
{
    /* Backwards, so that a precision is not taken for the sum that it is part of. */
    for (int quantity = JP_QUANTITIES - 1; quantity >= 0; quantity--)
        if (is_term(report, metric, (enum jp_quantity)quantity))
            return (enum jp_quantity)quantity;
    return JP_QUANTITIES;
}

const char jp_shared_legend[] = "* may include other jobs";

const char *jp_metric_label(const struct jp_report *report, const struct jp_metric_row *metric)
{
    enum jp_quantity quantity = jp_metric_quantity(report, metric);
    return jp_metric_is_requested(metric) || quantity == JP_QUANTITIES
               ? metric->name
               : jp_quantity_label(quantity);
}

struct jp_phrase jp_metric_worst(const struct jp_report *report, const struct jp_metric_row *metric)
{
    /* Within one percent, no unit is worth naming. */
    if (metric->min_node < 0 || !(metric->max - metric->min > 0.01 * fabs(metric->mean)))
        return jp_phrase("%s", "");
    bool high = metric->max - metric->mean >= metric->mean - metric->min;
    for (size_t q = 0; q < G_N_ELEMENTS(main_quantities); q++)
        if (is_term(report, metric, main_quantities[q].quantity))
            high = main_quantities[q].high_is_worst || g_ascii_strcasecmp(metric->name, "cpi") == 0;
    struct jp_phrase place =
        high ? jp_place(report, metric->scope, metric->max_node, metric->max_id)
             : jp_place(report, metric->scope, metric->min_node, metric->min_id);
    return jp_phrase("%s %s", high ? "max" : "min", place.text);
}

const struct jp_timeline_row *jp_job_timeline(const struct jp_report *report,
                                              const struct jp_metric_row *metric)
{
    JP_EACH (row, report->timelines[JP_SCOPE_JOB])
        if (&report->metrics.row[row->metric] == metric)
            return row;
    return NULL;
}

static int by_time(const void *a, const void *b)
{
    const struct jp_function_row *const *x = a, *const *y = b;
    return ((*x)->time_s < (*y)->time_s) - ((*x)->time_s > (*y)->time_s);
}

GPtrArray *jp_top_functions(const struct jp_report *report)
{
    GPtrArray *list = g_ptr_array_new();
    JP_EACH (function, report->functions)
        if (function->count > 0 || function->time_s > 0)
            g_ptr_array_add(list, function);
    g_ptr_array_sort(list, by_time);
    return list;
}

int jp_by_position(const void *a, const void *b)
{
    const struct jp_hwthread_row *x = a, *y = b;
    const int32_t left[] = {x->socket, x->numa, x->core, x->id};
    const int32_t right[] = {y->socket, y->numa, y->core, y->id};
    for (size_t i = 0; i < G_N_ELEMENTS(left); i++)
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    return 0;
}

bool jp_finding_is_grave(const struct jp_finding_row *finding)
{
    return finding->stake >= 0.25;
}

static void free_gap(void *data)
{
    struct jp_gap *gap = data;
    g_ptr_array_unref(gap->names);
    g_free(gap);
}

static struct jp_gap *find_gap(GPtrArray *gaps, const char *reason)
{
    for (guint i = 0; i < gaps->len; i++) {
        struct jp_gap *gap = gaps->pdata[i];
        if (strcmp(gap->reason, reason) == 0)
            return gap;
    }
    return NULL;
}

static void add_gap(GPtrArray *gaps, const char *name, const char *reason, bool of_collector)
{
    struct jp_gap *gap = find_gap(gaps, reason);
    if (!gap) {
        gap = g_new(struct jp_gap, 1);
        *gap = (struct jp_gap){reason, g_ptr_array_new(), of_collector};
        g_ptr_array_add(gaps, gap);
    }
    if (!g_ptr_array_find_with_equal_func(gap->names, name, g_str_equal, NULL))
        g_ptr_array_add(gap->names, (void *)name);
}

static bool is_explained(GPtrArray *gaps, const char *reason)
{
    for (guint i = 0; i < gaps->len; i++)
        if (strstr(((struct jp_gap *)gaps->pdata[i])->reason, reason))
            return true;
    return false;
}

GPtrArray *jp_gaps(const struct jp_report *report)
{
    GPtrArray *gaps = g_ptr_array_new_with_free_func(free_gap);
    for (int requested = 1; requested >= 0; requested--)
        JP_EACH (metric, report->metrics)
            if (jp_metric_is_requested(metric) == requested && isnan(jp_shown_job_value(metric)))
                add_gap(gaps, metric->name, metric->unavailable, metric->kind != JP_KIND_FORMULA);
    JP_EACH (note, report->notes)
        if (note->failure && !is_explained(gaps, note->text))
            add_gap(gaps, note->topic, note->text, true);
    return gaps;
}

bool jp_note_is_bad_option(const struct jp_note_row *note)
{
    return note->failure && g_pattern_match_simple("*option '*' must be *", note->text);
}

bool jp_note_is_on_configuration(const struct jp_note_row *note)
{
    return jp_note_is_bad_option(note) || g_str_has_prefix(note->text, "unknown option '") ||
           g_str_has_prefix(note->text, "jobprof has no collector '");
}

struct jp_phrase jp_job_size(const struct jp_job_row *job)
{
    return jp_phrase("%s on %s", jp_plural(job->ranks, "rank").text,
                     jp_plural(job->nodes, "node").text);
}

struct jp_phrase jp_date(double unix_time)
{
    struct jp_phrase date = {"-"};
    struct tm parts;
    if (unix_time > 0 && unix_time < 1e11 && localtime_r(&(time_t){(time_t)unix_time}, &parts))
        strftime(date.text, sizeof date.text, "%Y-%m-%d %H:%M", &parts);
    return date;
}

struct jp_phrase jp_own_cost(const struct jp_job_row *job)
{
    return jp_phrase("%s per rank; %s of CPU and %s per node", jp_duration(job->overhead_s).text,
                     jp_duration(job->agent_cpu_s).text, jp_bytes(job->agent_rss_bytes).text);
}
