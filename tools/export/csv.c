/* csv.c - the CSV export: one number to a row. docs/export.md lists its columns. */
#include "common/text.h"
#include "tools/export/formats.h"
#include "tools/export/stream.h"

#include <inttypes.h>
#include <math.h>

struct csv {
    FILE *out;
    const struct jp_report *report;
    enum jp_scope scope; /* of the table that is being scanned */
};

struct place {
    enum jp_scope scope;
    int32_t node, id;
};

static const struct place whole_job = {JP_SCOPE_JOB, -1, 0};

/* A spreadsheet runs a cell that starts with one of "=+-@" as a formula, unless an apostrophe
 * comes first. Where the decimal sign is a comma, it also starts a cell at every semicolon. */
static void write_guarded(FILE *out, const char *bytes)
{
    g_autofree char *text = jp_printable(bytes);
    bool cell_starts = true;
    putc_unlocked('"', out);
    for (const char *at = text; *at; at++) {
        if (cell_starts && strchr("=+-@", *at))
            putc_unlocked('\'', out);
        cell_starts = *at == ';' || (cell_starts && strchr(" \"", *at));
        if (*at == '"')
            putc_unlocked('"', out);
        putc_unlocked(*at, out);
    }
    putc_unlocked('"', out);
}

static void write_text(FILE *out, const char *text, char separator)
{
    const char *end = text;
    while (g_ascii_isalnum(*end) || (end > text && *end && strchr("_-./: ", *end)))
        end++;
    if (*end)
        write_guarded(out, text);
    else
        fputs_unlocked(text, out);
    putc_unlocked(separator, out);
}

static void write_number(FILE *out, double value)
{
    if (isfinite(value))
        jp_write_exactly(out, value);
    putc_unlocked(',', out);
}

/* The columns up to the value. */
static void start_row(const struct csv *csv, const char *group, const char *name, const char *unit,
                      struct place place)
{
    write_text(csv->out, group, ',');
    write_text(csv->out, name, ',');
    write_text(csv->out, unit, ',');
    write_text(csv->out, jp_scope_names[place.scope], ',');
    write_text(csv->out, place.node < 0 ? "" : csv->report->nodes.row[place.node].host, ',');
    if (place.scope == JP_SCOPE_DEVICE)
        write_text(csv->out, csv->report->devices.row[place.id].name, ',');
    else
        write_number(csv->out, place.scope == JP_SCOPE_JOB ? (double)NAN : place.id);
}

static void write_fact(const struct csv *csv, const char *group, const char *name, const char *unit,
                       struct place place, double value, const char *note)
{
    start_row(csv, group, name, unit, place);
    write_number(csv->out, value);
    fputs_unlocked(",,,,", csv->out);
    write_text(csv->out, note, '\n');
}

static void write_job(const struct csv *csv)
{
    const struct jp_job_row *job = csv->report->job;
    const struct {
        const char *name, *unit;
        double value;
        const char *note;
    } facts[] = {
        {"status", "", NAN, job->status},
        {"ending", "", NAN, job->ending},
        {"command", "", NAN, job->command},
        {"missing_ranks", "", NAN, job->missing_ranks},
        {"ranks", "", job->ranks, ""},
        {"nodes", "", job->nodes, ""},
        {"hwthreads", "", job->hwthreads, ""},
        {"start_time", "s", job->start_time, ""},
        {"runtime_s", "s", job->runtime_s, ""},
        {"cpu_s", "s", job->cpu_s, ""},
        {"mpi_s", "s", job->mpi_s, ""},
        {"max_rss_bytes", "B", job->max_rss_bytes, ""},
        {"parallel_efficiency", "", job->parallel_efficiency, ""},
        {"load_balance", "", job->load_balance, ""},
        {"communication_efficiency", "", job->communication_efficiency, ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        write_fact(csv, "job", facts[i].name, facts[i].unit, whole_job, facts[i].value,
                   facts[i].note);
    JP_EACH (finding, csv->report->findings)
        write_fact(csv, "finding", finding->id, "", whole_job, finding->stake, finding->text);
}

static void write_ranks(const void *rows, size_t count, void *csv)
{
    for (const struct jp_rank_row *rank = rows; count--; rank++) {
        struct place place = {JP_SCOPE_RANK, rank->node, rank->rank};
        write_fact(csv, "job", "runtime_s", "s", place, rank->runtime_s, "");
        write_fact(csv, "job", "cpu_s", "s", place, rank->cpu_s, "");
        write_fact(csv, "job", "mpi_s", "s", place, rank->mpi_s, "");
        write_fact(csv, "job", "max_rss_bytes", "B", place, rank->max_rss_bytes, "");
    }
}

static void write_call(const struct csv *csv, const char *function, struct place place,
                       const struct jp_call_row *call)
{
    start_row(csv, function, "count", "", place);
    fprintf(csv->out, "%" PRIu64 ",,,,,\n", call->count);
    start_row(csv, function, "bytes", "B", place);
    fprintf(csv->out, "%" PRIu64 ",,,,,\n", call->bytes);
    write_fact(csv, function, "time_s", "s", place, call->time_s, "");
}

static int compare_with_rank(const void *wanted, const void *row)
{
    return *(const int32_t *)wanted - ((const struct jp_rank_row *)row)->rank;
}

static void write_calls(const void *rows, size_t count, void *data)
{
    const struct csv *csv = data;
    const struct jp_report *report = csv->report;
    for (const struct jp_call_row *call = rows; count--; call++) {
        const struct jp_rank_row *rank = bsearch(
            &call->rank, report->ranks.row, report->ranks.count, sizeof *rank, compare_with_rank);
        struct place place = {JP_SCOPE_RANK, rank ? rank->node : -1, call->rank};
        write_call(csv, report->functions.row[call->function].name, place, call);
    }
}

/* The columns after the value's minimum and maximum. */
static void end_metric_row(const struct csv *csv, const struct jp_metric_row *metric, bool shared,
                           const char *note)
{
    write_number(csv->out, shared);
    write_number(csv->out, metric->coverage);
    write_text(csv->out, note, '\n');
}

static void write_values(const void *rows, size_t count, void *data)
{
    const struct csv *csv = data;
    for (const struct jp_value_row *value = rows; count--; value++) {
        const struct jp_metric_row *metric = &csv->report->metrics.row[value->metric];
        start_row(csv, metric->group, metric->name, metric->unit,
                  (struct place){csv->scope, value->node, value->id});
        write_number(csv->out, jp_shown_value(metric, value->value));
        write_number(csv->out, jp_has_extremes(metric) ? value->min : NAN);
        write_number(csv->out, jp_has_extremes(metric) ? value->max : NAN);
        end_metric_row(csv, metric, value->shared, "");
    }
}

int jp_export_csv(struct jp_report *report, const struct jp_export_options *options,
                  FILE *const *out, struct jp_error *err)
{
    (void)options;
    if (jp_report_load(report, JP_TABLE_RANKS, err) < 0)
        return -1;
    struct csv csv = {.out = *out, .report = report};
    fputs("group,metric,unit,scope,host,id,value,min,max,shared,coverage,note\n", csv.out);

    /* The job's rows come first, so that they survive a spreadsheet's limit on rows. */
    write_job(&csv);
    JP_EACH (metric, report->metrics) {
        start_row(&csv, metric->group, metric->name, metric->unit, whole_job);
        write_number(csv.out, jp_shown_job_value(metric));
        fputs(",,", csv.out);
        end_metric_row(&csv, metric, metric->shared, metric->unavailable);
    }
    JP_EACH (function, report->functions) {
        struct jp_call_row sum = {
            .count = function->count, .bytes = function->bytes, .time_s = function->time_s};
        write_call(&csv, function->name, whole_job, &sum);
    }

    write_ranks(report->ranks.row, report->ranks.count, &csv);
    for (int scope = JP_SCOPE_JOB - 1; scope >= 0; scope--) {
        csv.scope = (enum jp_scope)scope;
        if (jp_report_scan(report, JP_TABLE_VALUES + csv.scope, write_values, &csv, err) < 0)
            return -1;
    }
    return jp_report_scan(report, JP_TABLE_CALLS, write_calls, &csv, err);
}
