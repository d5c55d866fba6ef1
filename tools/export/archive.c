#include "tools/export/archive.h"

#include <math.h>

#define NO_QUANTITY JP_QUANTITIES

/* A metric is taken from the first of `sources` that was measured, or else from the quantity. A
 * source is the sum of one or two metrics. flops_any has a source, because a site's thresholds go
 * with the site's own formula. */
static const struct {
    const char *name, *prefix, *base;
    double factor; /* from the unit without a prefix */
    enum jp_quantity quantity;
    bool required, on_accelerators;
    const char *sources[2][2];
} table[] = {
    {"cpu_user", NULL, "", 1, NO_QUANTITY, .required = true, .sources = {{"cpu_user"}}},
    {"cpu_load", NULL, "", 1, NO_QUANTITY, .required = true, .sources = {{"load_one"}}},
    {"mem_used", "G", "B", 1e-9, JP_Q_MEM_USED, .required = true},
    {"flops_any", "G", "F/s", 1e-9, JP_Q_FLOPS, .required = true, .sources = {{"flops_any"}}},
    {"mem_bw", "G", "B/s", 1e-9, JP_Q_MEM_BW, .required = true},
    {"flops_dp", "G", "F/s", 1e-9, .quantity = JP_Q_FLOPS_DP},
    {"flops_sp", "G", "F/s", 1e-9, .quantity = JP_Q_FLOPS_SP},
    {"vectorization_ratio", NULL, "", 1, .quantity = JP_Q_VECTORIZATION},
    {"ipc", NULL, "IPC", 1, .quantity = JP_Q_IPC},
    {"clock", "M", "Hz", 1e-6, .quantity = JP_Q_CLOCK},
    {"cpu_power", NULL, "W", 1, .quantity = JP_Q_CPU_POWER},
    {"mem_power", NULL, "W", 1, .quantity = JP_Q_MEM_POWER},
    {"net_bw", "M", "B/s", 1e-6, NO_QUANTITY,
     .sources = {{"net_bytes_in", "net_bytes_out"}, {"net_bytes_in_bw", "net_bytes_out_bw"}}},
    {"ib_recv", NULL, "B/s", 1, NO_QUANTITY, .sources = {{"ib_recv"}, {"ib_recv_bw"}}},
    {"ib_xmit", NULL, "B/s", 1, NO_QUANTITY, .sources = {{"ib_xmit"}, {"ib_xmit_bw"}}},
    {"acc_utilization", NULL, "", 1, JP_Q_GPU_UTIL, .on_accelerators = true},
    {"acc_mem_used", "G", "B", 1e-9, JP_Q_GPU_MEMORY, .on_accelerators = true},
    {"acc_power", NULL, "W", 1, JP_Q_GPU_POWER, .on_accelerators = true},
    {"mpi_share", NULL, "", 1, .quantity = JP_Q_MPI_SHARE},
};

struct scan {
    struct jp_archive *archive;
    const struct jp_report *report;
    enum jp_scope scope;
};

static bool add_source(struct jp_terms *terms, const struct jp_report *report, const char *name,
                       const char *base)
{
    const struct jp_metric_row *metric = jp_report_metric(report, "likwid", name);
    metric = metric ? metric : jp_report_metric(report, NULL, name);
    if (!metric || isnan(metric->job))
        return false;
    struct jp_unit unit = jp_unit_parse(metric->unit);
    if (*base && unit.dimension <= JP_DIM_NONE) /* its prefix would be a guess */
        return false;
    terms->term[terms->count++] =
        (struct jp_term){.metric = (int32_t)(metric - report->metrics.row), .factor = unit.factor};
    return true;
}

static struct jp_terms terms_of(const struct jp_report *report, size_t entry)
{
    for (size_t i = 0; i < G_N_ELEMENTS(table->sources); i++) {
        const char *const *names = table[entry].sources[i];
        struct jp_terms terms = {0};
        if (names[0] && add_source(&terms, report, names[0], table[entry].base) &&
            (!names[1] || add_source(&terms, report, names[1], table[entry].base)))
            return terms;
    }
    if (table[entry].quantity == NO_QUANTITY)
        return (struct jp_terms){0};
    struct jp_terms terms = jp_quantity_terms(report, table[entry].quantity);
    return terms.partial ? (struct jp_terms){0} : terms;
}

/* The series that a row belongs to. Nodes have one each from the start. */
static struct jp_series *series_of(struct jp_archive_metric *metric, enum jp_scope scope,
                                   int32_t node, int32_t id)
{
    if (scope == JP_SCOPE_NODE)
        return &metric->nodes.row[node];
    JP_EACH (series, metric->accelerators)
        if (series->node == node && series->id == id)
            return series;
    struct jp_series *series = JP_ADD(metric->accelerators);
    *series = (struct jp_series){.node = node, .id = id};
    return series;
}

/* Calls `add` for each series that has the report's metric `index` among its terms. */
static void distribute(const struct scan *scan, int32_t index, int32_t node, int32_t id,
                       void (*add)(const struct scan *, struct jp_series *, const struct jp_term *,
                                   const void *),
                       const void *row)
{
    for (size_t entry = 0; entry < G_N_ELEMENTS(table) && node >= 0; entry++) {
        struct jp_archive_metric *metric = &scan->archive->metrics.row[entry];
        if (scan->scope == JP_SCOPE_DEVICE && !table[entry].on_accelerators)
            continue;
        for (size_t i = 0; i < metric->terms.count; i++)
            if (metric->terms.term[i].metric == index)
                add(scan, series_of(metric, scan->scope, node, id), &metric->terms.term[i], row);
    }
}

static void add_line(const struct scan *scan, struct jp_series *series, const struct jp_term *term,
                     const void *row)
{
    (void)scan;
    const struct jp_timeline_row *line = row;
    for (size_t i = 0; i < JP_POINTS; i++)
        series->points[i] += (float)jp_term_value(term, line->points[i]);
    series->lines++;
}

static void add_value(const struct scan *scan, struct jp_series *series, const struct jp_term *term,
                      const void *row)
{
    double value = ((const struct jp_value_row *)row)->value;
    if (scan->report->metrics.row[term->metric].kind == JP_KIND_TOTAL)
        value /= scan->report->nodes.row[series->node].runtime_s;
    series->avg += jp_term_value(term, value);
    series->values++;
}

static void add_lines(const void *rows, size_t count, void *scan)
{
    for (const struct jp_timeline_row *line = rows; count--; line++)
        distribute(scan, line->metric, line->node, line->id, add_line, line);
}

static void add_values(const void *rows, size_t count, void *scan)
{
    for (const struct jp_value_row *value = rows; count--; value++)
        distribute(scan, value->metric, value->node, value->id, add_value, value);
}

/* The time-weighted mean of the points between two moments, leaving out gaps. */
static float mean_between(const float *points, double step, double from, double to)
{
    double sum = 0, seconds = 0;
    for (size_t i = 0; i < JP_POINTS; i++) {
        double overlap = fmin(to, (double)(i + 1) * step) - fmax(from, (double)i * step);
        if (overlap > 1e-6 * step && isfinite(points[i])) {
            sum += overlap * points[i];
            seconds += overlap;
        }
    }
    return seconds > 0 ? (float)(sum / seconds) : NAN;
}

/* Moves the series to the archive's time step, and says whether anything is left of it. */
static bool finish_series(const struct jp_archive *archive, const struct jp_job_row *job,
                          size_t terms, struct jp_series *series)
{
    if (series->lines != terms || series->values != terms || !(series->avg >= 0) ||
        isinf(series->avg))
        return false;
    const struct jp_series before = *series;
    double step = (double)archive->timestep;
    bool has_points = false;
    series->min = series->max = series->avg;
    for (size_t i = 0; i < archive->points; i++) {
        float point = mean_between(before.points, job->step_s, (double)i * step,
                                   fmin((double)(i + 1) * step, job->runtime_s));
        series->points[i] = point >= 0 ? point : NAN;
        series->min = fmin(series->min, series->points[i]);
        series->max = fmax(series->max, series->points[i]);
        has_points |= point >= 0;
    }
    return has_points;
}

/* Returns how many series are kept, at the front. */
static size_t finish_all(const struct jp_archive *archive, const struct jp_job_row *job,
                         size_t terms, struct jp_series *series, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (finish_series(archive, job, terms, &series[i]))
            series[kept++] = series[i];
    return kept;
}

static void add_metric(struct jp_archive *archive, const struct jp_report *report, size_t entry)
{
    struct jp_archive_metric *metric = JP_ADD(archive->metrics);
    *metric = (struct jp_archive_metric){table[entry].name, table[entry].prefix, table[entry].base,
                                         table[entry].required, .terms = terms_of(report, entry)};
    for (size_t i = 0; i < metric->terms.count; i++)
        metric->terms.term[i].factor *= table[entry].factor;
    for (size_t node = 0; metric->terms.count && node < report->nodes.count; node++)
        JP_ADD(metric->nodes)->node = (int32_t)node;
}

int jp_archive_read(struct jp_archive *archive, struct jp_report *report, struct jp_error *err)
{
    const struct jp_job_row *job = report->job;
    *archive = (struct jp_archive){.timestep = (int64_t)fmin(fmax(ceil(job->step_s), 1), 1e9)};
    archive->points = jp_timeline_points(job->runtime_s, (double)archive->timestep);
    for (size_t entry = 0; entry < G_N_ELEMENTS(table); entry++)
        add_metric(archive, report, entry);

    for (struct scan scan = {archive, report, JP_SCOPE_NODE}; scan.scope <= JP_SCOPE_DEVICE;
         scan.scope++)
        if (jp_report_scan(report, JP_TABLE_TIMELINES + scan.scope, add_lines, &scan, err) < 0 ||
            jp_report_scan(report, JP_TABLE_VALUES + scan.scope, add_values, &scan, err) < 0)
            return -1;

    JP_EACH (metric, archive->metrics) {
        metric->nodes.count =
            finish_all(archive, job, metric->terms.count, metric->nodes.row, metric->nodes.count);
        metric->accelerators.count =
            finish_all(archive, job, metric->terms.count, metric->accelerators.row,
                       metric->accelerators.count);
    }
    return 0;
}

void jp_archive_clear(struct jp_archive *archive)
{
    JP_EACH (metric, archive->metrics) {
        g_free(metric->nodes.row);
        g_free(metric->accelerators.row);
    }
    g_free(archive->metrics.row);
}
