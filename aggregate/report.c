#include "aggregate/report.h"

#include "aggregate/build.h"
#include "aggregate/file.h"
#include "common/journal.h"
#include "common/parts.h"

#include <math.h>

struct jp_report *jp_report_new(void)
{
    struct jp_report *report = g_new0(struct jp_report, 1);
    report->strings = g_string_chunk_new(4096);
    return report;
}

void jp_report_close(struct jp_report *report)
{
    if (!report)
        return;
    jp_file_close(report, &(struct jp_error){0});
    for (enum jp_table table = 0; table < JP_TABLES; table++)
        if (jp_tables[table].path)
            g_free(jp_table_rows(report, table)->row);
    g_string_chunk_free(report->strings);
    g_free(report);
}

const char *jp_report_text(struct jp_report *report, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *bytes = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    return g_string_chunk_insert_const(report->strings, text);
}

/* What the columns alone cannot say is wrong. */
struct checker {
    const struct jp_report *report;
    enum jp_table table;
    void (*visit)(const void *rows, size_t count, void *data);
    void *data;
    bool sound;
};

static bool is_device(const struct jp_report *report, int32_t id)
{
    return (size_t)id < report->devices.count;
}

static bool is_rank(const struct jp_report *report, int32_t rank)
{
    return rank >= 0 && rank < report->job->ranks;
}

static bool settle_timeline(const struct jp_report *report, enum jp_scope scope,
                            struct jp_timeline_row *row)
{
    bool peak = report->metrics.row[row->metric].kind == JP_KIND_PEAK;
    if (!(row->step_s > 1e-3) || (row->node < 0) != (scope == JP_SCOPE_JOB))
        return false;
    jp_timeline_coarsen(row->points, row->step_s, report->job->step_s, peak);
    row->step_s = report->job->step_s;
    return scope == JP_SCOPE_DEVICE ? is_device(report, row->id)
                                    : scope != JP_SCOPE_RANK || is_rank(report, row->id);
}

static bool settle_row(const struct jp_report *report, enum jp_table table, void *row)
{
    const struct jp_job_row *job = row;
    const struct jp_metric_row *metric = row;
    if (table >= JP_TABLE_TIMELINES)
        return settle_timeline(report, table - JP_TABLE_TIMELINES, row);
    switch ((int)table) {
    case JP_TABLE_JOB:
        return job->ranks > 0 && job->ranks <= JP_MAX_RANKS && job->runtime_s >= 0 &&
               job->runtime_s <= JP_MAX_RUNTIME_S && job->step_s > 1e-3 &&
               job->step_s <= JP_MAX_RUNTIME_S;
    case JP_TABLE_METRICS:
        return metric->scope != JP_SCOPE_DEVICE || (metric->min_node < 0 && metric->max_node < 0) ||
               (is_device(report, metric->min_id) && is_device(report, metric->max_id));
    case JP_TABLE_RANKS:
    case JP_TABLE_CALLS:
    case JP_TABLE_SIZES:
        return is_rank(report, *(int32_t *)row); /* the first member of each */
    case JP_TABLE_VALUES + JP_SCOPE_RANK:
        return is_rank(report, ((struct jp_value_row *)row)->id);
    case JP_TABLE_VALUES + JP_SCOPE_DEVICE:
        return is_device(report, ((struct jp_value_row *)row)->id);
    default:
        return true;
    }
}

static void check_rows(const void *rows, size_t count, void *data)
{
    struct checker *checker = data;
    for (size_t i = 0; i < count && checker->sound; i++)
        checker->sound = settle_row(checker->report, checker->table,
                                    (char *)rows + i * jp_tables[checker->table].row_size);
    if (checker->sound)
        checker->visit(rows, count, checker->data);
}

int jp_report_scan(struct jp_report *report, enum jp_table table,
                   void (*visit)(const void *rows, size_t count, void *data), void *data,
                   struct jp_error *err)
{
    if (!jp_tables[table].path)
        return 0;
    const struct jp_any_rows *rows = jp_table_rows(report, table);
    if (report->loaded[table]) {
        if (rows->count)
            visit(rows->row, rows->count, data);
        return 0;
    }
    struct checker checker = {report, table, visit, data, true};
    int result = jp_file_scan(report, table, check_rows, &checker, err);
    if (result == 0 && !checker.sound)
        result = jp_fail(err, "table /%s holds an impossible value", jp_tables[table].path);
    return result < 0 ? jp_fail_within(err, "'%s' is damaged", report->path) : 0;
}

struct loader {
    struct jp_any_rows *rows;
    size_t row_size;
};

static void keep_rows(const void *rows, size_t count, void *data)
{
    const struct loader *loader = data;
    struct jp_any_rows *kept = loader->rows;
    if (kept->count + count > kept->capacity) {
        kept->capacity = kept->count + kept->count / 2 + count;
        kept->row = g_realloc_n(kept->row, kept->capacity, loader->row_size);
    }
    memcpy(kept->row + kept->count * loader->row_size, rows, count * loader->row_size);
    kept->count += count;
}

int jp_report_load(struct jp_report *report, enum jp_table table, struct jp_error *err)
{
    if (report->loaded[table] || !jp_tables[table].path)
        return 0;
    struct loader loader = {jp_table_rows(report, table), jp_tables[table].row_size};
    loader.rows->count = 0;
    if (jp_report_scan(report, table, keep_rows, &loader, err) < 0)
        return -1;
    report->loaded[table] = true;
    return 0;
}

/* Parts become a report in memory, so that there is one way to read both. */
static int attach_parts(struct jp_report *report, const char *parts, struct jp_error *err)
{
    struct jp_report *built = jp_report_new();
    int result = jp_file_create(built, NULL, err);
    if (result == 0)
        result = jp_build(built, parts, NULL, NULL, err);
    if (result == 0)
        report->file = g_steal_pointer(&built->file);
    jp_report_close(built);
    return result;
}

static int attach(struct jp_report *report, const char *path, struct jp_error *err)
{
    g_autofree char *parts = jp_parts_of(path);
    /* The parts of a job that is just ending may become its report under our hands. */
    if (parts && attach_parts(report, parts, err) == 0)
        return 0;
    if (parts && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return -1;
    return jp_file_open(report, path, err) < 0 ? jp_fail_within(err, "read '%s'", path) : 0;
}

struct jp_report *jp_report_peek(const char *path, struct jp_error *err)
{
    struct jp_report *report = jp_report_new();
    report->path = g_string_chunk_insert(report->strings, path);
    int result = attach(report, path, err);
    if (result == 0)
        result = jp_report_load(report, JP_TABLE_JOB, err);
    if (result == 0 && report->jobs.count != 1)
        result = jp_fail(err, "'%s' is damaged: table /job has not exactly one row", path);
    report->job = report->jobs.row;
    if (result == 0 && jp_report_load(report, JP_TABLE_FINDINGS, err) == 0)
        return report;
    jp_report_close(report);
    return NULL;
}

struct jp_report *jp_report_open(const char *path, struct jp_error *err)
{
    struct jp_report *report = jp_report_peek(path, err);
    int result = report ? 0 : -1;
    for (enum jp_table table = 0; result == 0 && table < JP_TABLE_FILES; table++)
        result = jp_report_load(report, table, err);
    if (result == 0 && jp_report_load(report, JP_TABLE_TIMELINES + JP_SCOPE_JOB, err) == 0)
        return report;
    jp_report_close(report);
    return NULL;
}

const struct jp_metric_row *jp_report_metric(const struct jp_report *report, const char *group,
                                             const char *name)
{
    const struct jp_metric_row *found = NULL;
    JP_EACH (metric, report->metrics)
        if (g_str_equal(metric->name, name) && (!group || g_str_equal(metric->group, group)) &&
            (!found || (*found->unavailable && !*metric->unavailable)))
            found = metric;
    return found;
}

double jp_shown_value(const struct jp_metric_row *metric, double value)
{
    return isnan(value) && metric->invalid_to_zero ? 0 : value;
}

double jp_shown_job_value(const struct jp_metric_row *metric)
{
    return *metric->unavailable ? NAN : jp_shown_value(metric, metric->job);
}
