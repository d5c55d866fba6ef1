/* json.c - the JSON export. docs/export.md lists its fields. */
#include "common/cpus.h"
#include "tools/export/buckets.h"
#include "tools/export/formats.h"
#include "tools/export/stream.h"
#include "tools/format.h"

#include <math.h>
#include <stdlib.h>

enum { RANKS_PER_BUCKET = 1024 };

/* Members that have the same name in the row and in the export. */
#define TEXT(row, member) jp_stream_text(json, #member, (row)->member)
#define OPTIONAL(row, member) jp_stream_text(json, #member, *(row)->member ? (row)->member : NULL)
#define INTEGER(row, member) jp_stream_integer(json, #member, (row)->member)
#define COUNT(row, member) jp_stream_count(json, #member, (row)->member)
#define NUMBER(row, member) jp_stream_number(json, #member, (row)->member)
#define FLAG(row, member) jp_stream_flag(json, #member, (row)->member)

static void write_host(struct jp_stream *json, const struct jp_report *report, int32_t node)
{
    jp_stream_text(json, "host", node < 0 ? NULL : report->nodes.row[node].host);
}

/* Spells out a list such as "2-3,7", as far as its members rise and stay below `limit`. */
static void write_list(struct jp_stream *json, const char *key, const char *list, long limit)
{
    jp_stream_open(json, key, '[');
    long next = 0;
    while (g_ascii_isdigit(*list)) {
        char *end;
        long first = strtol(list, &end, 10);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        for (next = MAX(next, first); next <= last && next < limit; next++)
            jp_stream_integer(json, NULL, next);
        list = end + (*end == ',');
    }
    jp_stream_close(json, ']');
}

static void write_job(struct jp_stream *json, const struct jp_job_row *job)
{
    jp_stream_open(json, "job", '{');
    TEXT(job, status);
    OPTIONAL(job, ending);
    TEXT(job, command);
    TEXT(job, program);
    TEXT(job, run);
    OPTIONAL(job, tag);
    OPTIONAL(job, user);
    OPTIONAL(job, directory);
    OPTIONAL(job, mpi_library);
    OPTIONAL(job, slurm_job);
    OPTIONAL(job, slurm_step);
    OPTIONAL(job, counters);
    TEXT(job, version);
    INTEGER(job, ranks);
    INTEGER(job, nodes);
    INTEGER(job, hwthreads);
    NUMBER(job, start_time);
    NUMBER(job, runtime_s);
    NUMBER(job, rank_s);
    NUMBER(job, cpu_s);
    NUMBER(job, mpi_s);
    NUMBER(job, max_rss_bytes);
    NUMBER(job, step_s);
    NUMBER(job, agent_cpu_s);
    NUMBER(job, agent_rss_bytes);
    NUMBER(job, overhead_s);
    write_list(json, "missing_ranks", job->missing_ranks, job->ranks);
    jp_stream_open(json, "efficiency", '{');
    jp_stream_number(json, "parallel", job->parallel_efficiency);
    NUMBER(job, load_balance);
    jp_stream_number(json, "communication", job->communication_efficiency);
    jp_stream_close(json, '}');
    jp_stream_close(json, '}');
}

static void write_findings(struct jp_stream *json, const struct jp_report *report)
{
    jp_stream_open(json, "findings", '[');
    JP_EACH (finding, report->findings) {
        jp_stream_open(json, NULL, '{');
        TEXT(finding, id);
        TEXT(finding, title);
        TEXT(finding, text);
        TEXT(finding, advice);
        NUMBER(finding, stake);
        jp_stream_close(json, '}');
    }
    jp_stream_close(json, ']');
}

static void write_notes(struct jp_stream *json, const struct jp_report *report, bool failures)
{
    jp_stream_open(json, failures ? "sources" : "notes", '[');
    JP_EACH (note, report->notes) {
        if (failures && !note->failure)
            continue;
        jp_stream_open(json, NULL, '{');
        jp_stream_text(json, failures ? "name" : "topic", note->topic);
        jp_stream_text(json, failures ? "unavailable" : "text", note->text);
        write_host(json, report, note->node);
        INTEGER(note, nodes);
        jp_stream_close(json, '}');
    }
    jp_stream_close(json, ']');
}

static void write_environment(struct jp_stream *json, const struct jp_report *report)
{
    jp_stream_open(json, "environment", '{');
    JP_EACH (variable, report->environment) {
        jp_stream_text(json, variable->name, variable->text);
    }
    jp_stream_close(json, '}');
}

static void write_nodes(struct jp_stream *json, const struct jp_report *report)
{
    jp_stream_open(json, "nodes", '[');
    JP_EACH (node, report->nodes) {
        jp_stream_open(json, NULL, '{');
        TEXT(node, host);
        OPTIONAL(node, cpu);
        OPTIONAL(node, kernel);
        INTEGER(node, ranks);
        INTEGER(node, sockets);
        INTEGER(node, numa_domains);
        INTEGER(node, cores);
        INTEGER(node, hwthreads);
        INTEGER(node, allowed_cores);
        INTEGER(node, used_cores);
        NUMBER(node, memory_bytes);
        NUMBER(node, base_hz);
        NUMBER(node, start_time);
        NUMBER(node, runtime_s);
        NUMBER(node, agent_cpu_s);
        NUMBER(node, agent_rss_bytes);
        jp_stream_close(json, '}');
    }
    jp_stream_close(json, ']');
}

static void write_functions(struct jp_stream *json, const struct jp_report *report)
{
    jp_stream_open(json, "functions", '[');
    JP_EACH (function, report->functions) {
        jp_stream_open(json, NULL, '{');
        TEXT(function, name);
        jp_stream_text(json, "family", jp_family_names[function->family]);
        COUNT(function, count);
        COUNT(function, bytes);
        NUMBER(function, time_s);
        NUMBER(function, min_time_s);
        NUMBER(function, max_time_s);
        INTEGER(function, min_rank);
        INTEGER(function, max_rank);
        jp_stream_open(json, "sizes", '[');
        JP_EACH (size, report->function_sizes) {
            if (size->function != function - report->functions.row)
                continue;
            jp_stream_open(json, NULL, '{');
            COUNT(size, min_bytes);
            COUNT(size, count);
            jp_stream_close(json, '}');
        }
        jp_stream_close(json, ']');
        jp_stream_close(json, '}');
    }
    jp_stream_close(json, ']');
}

static void write_events(struct jp_stream *json, const struct jp_report *report)
{
    jp_stream_open(json, "events", '[');
    JP_EACH (event, report->events) {
        jp_stream_open(json, NULL, '{');
        TEXT(event, group);
        TEXT(event, counter);
        TEXT(event, name);
        INTEGER(event, set);
        FLAG(event, absent);
        OPTIONAL(event, unavailable);
        jp_stream_close(json, '}');
    }
    jp_stream_close(json, ']');
}

static void collect_calls(const void *rows, size_t count, void *buckets)
{
    for (const struct jp_call_row *call = rows; count--; call++)
        jp_buckets_add(buckets, (size_t)call->rank / RANKS_PER_BUCKET, call);
}

static int by_rank(const void *a, const void *b)
{
    const struct jp_call_row *x = a, *y = b;
    return x->rank != y->rank ? x->rank - y->rank : x->function - y->function;
}

static void write_rank_members(struct jp_stream *json, const struct jp_report *report,
                               const struct jp_rank_row *rank)
{
    INTEGER(rank, rank);
    write_host(json, report, rank->node);
    INTEGER(rank, pid);
    TEXT(rank, program);
    jp_stream_text(json, "state", jp_rank_state_names[rank->state]);
    INTEGER(rank, code);
    INTEGER(rank, threads);
    FLAG(rank, bound);
    write_list(json, "hwthreads", rank->hwthreads, JP_MAX_CPUS);
    INTEGER(rank, cores);
    INTEGER(rank, numa_domains);
    NUMBER(rank, runtime_s);
    NUMBER(rank, cpu_s);
    NUMBER(rank, mpi_s);
    NUMBER(rank, max_rss_bytes);
    bool in_call = rank->current_call >= 0;
    jp_stream_text(json, "current_call",
                   in_call ? report->functions.row[rank->current_call].name : NULL);
    jp_stream_number(json, "current_call_s", in_call ? rank->current_call_s : NAN);
}

/* Writes the rank's calls from position `at` of the sorted `calls`. Returns where they end. */
static guint write_calls(struct jp_stream *json, const struct jp_report *report, int32_t rank,
                         const GArray *calls, guint at)
{
    jp_stream_open(json, "calls", '{');
    for (; at < calls->len; at++) {
        const struct jp_call_row *call = &g_array_index(calls, struct jp_call_row, at);
        if (call->rank > rank)
            break;
        if (call->rank < rank)
            continue;
        jp_stream_open(json, report->functions.row[call->function].name, '{');
        COUNT(call, count);
        COUNT(call, bytes);
        NUMBER(call, time_s);
        jp_stream_close(json, '}');
    }
    jp_stream_close(json, '}');
    return at;
}

static int write_ranks(struct jp_stream *json, struct jp_report *report, struct jp_error *err)
{
    g_autoptr(jp_buckets_t) buckets = jp_buckets_new(sizeof(struct jp_call_row));
    if (jp_report_load(report, JP_TABLE_RANKS, err) < 0 ||
        jp_report_scan(report, JP_TABLE_CALLS, collect_calls, buckets, err) < 0)
        return -1;
    jp_stream_open(json, "ranks", '[');
    for (size_t i = 0; i < report->ranks.count;) {
        int32_t key = report->ranks.row[i].rank / RANKS_PER_BUCKET;
        g_autoptr(GArray) calls = jp_buckets_take(buckets, (size_t)key, err);
        if (!calls)
            return -1;
        g_array_sort(calls, by_rank);
        guint at = 0;
        for (; i < report->ranks.count && report->ranks.row[i].rank / RANKS_PER_BUCKET == key;
             i++) {
            jp_stream_open(json, NULL, '{');
            write_rank_members(json, report, &report->ranks.row[i]);
            at = write_calls(json, report, report->ranks.row[i].rank, calls, at);
            jp_stream_close(json, '}');
        }
    }
    jp_stream_close(json, ']');
    return 0;
}

struct value_scan {
    struct jp_buckets *buckets;
    enum jp_scope scope;
};

static size_t value_key(size_t metric, enum jp_scope scope)
{
    return metric * JP_SCOPES + scope;
}

static void collect_values(const void *rows, size_t count, void *data)
{
    const struct value_scan *scan = data;
    for (const struct jp_value_row *value = rows; count--; value++)
        jp_buckets_add(scan->buckets, value_key((size_t)value->metric, scan->scope), value);
}

static void write_value(struct jp_stream *json, const struct jp_report *report, enum jp_scope scope,
                        const struct jp_value_row *value)
{
    const struct jp_metric_row *metric = &report->metrics.row[value->metric];
    jp_stream_open(json, NULL, '{');
    jp_stream_text(json, "scope", jp_scope_names[scope]);
    write_host(json, report, value->node);
    if (scope == JP_SCOPE_DEVICE)
        jp_stream_text(json, "id", report->devices.row[value->id].name);
    else
        INTEGER(value, id);
    jp_stream_number(json, "value", jp_shown_value(metric, value->value));
    FLAG(value, shared);
    if (jp_has_extremes(metric)) {
        NUMBER(value, min);
        NUMBER(value, max);
    }
    jp_stream_close(json, '}');
}

static void write_timeline(struct jp_stream *json, const struct jp_report *report,
                           const struct jp_timeline_row *line)
{
    jp_stream_open(json, "timeline", '{');
    NUMBER(line, step_s);
    jp_stream_open(json, "points", '[');
    size_t points = jp_timeline_points(report->job->runtime_s, line->step_s);
    for (size_t i = 0; i < points; i++)
        jp_stream_float(json, NULL, line->points[i]);
    jp_stream_close(json, ']');
    jp_stream_close(json, '}');
}

static int write_metric(struct jp_stream *json, const struct jp_report *report, size_t index,
                        struct jp_buckets *buckets, struct jp_error *err)
{
    const struct jp_metric_row *metric = &report->metrics.row[index];
    jp_stream_open(json, NULL, '{');
    TEXT(metric, group);
    TEXT(metric, name);
    TEXT(metric, unit);
    OPTIONAL(metric, formula);
    jp_stream_text(json, "kind", jp_kind_names[metric->kind]);
    jp_stream_number(json, "job", jp_shown_job_value(metric));
    OPTIONAL(metric, unavailable);
    NUMBER(metric, coverage);
    FLAG(metric, shared);
    const struct jp_timeline_row *line = jp_job_timeline(report, metric);
    if (line)
        write_timeline(json, report, line);
    jp_stream_open(json, "values", '[');
    for (enum jp_scope scope = 0; scope < JP_SCOPE_JOB; scope++) {
        g_autoptr(GArray) values = jp_buckets_take(buckets, value_key(index, scope), err);
        if (!values)
            return -1;
        for (guint i = 0; i < values->len; i++)
            write_value(json, report, scope, &g_array_index(values, struct jp_value_row, i));
    }
    jp_stream_close(json, ']');
    jp_stream_close(json, '}');
    return 0;
}

static int write_metrics(struct jp_stream *json, struct jp_report *report, struct jp_error *err)
{
    g_autoptr(jp_buckets_t) buckets = jp_buckets_new(sizeof(struct jp_value_row));
    for (struct value_scan scan = {buckets, 0}; scan.scope < JP_SCOPE_JOB; scan.scope++)
        if (jp_report_scan(report, JP_TABLE_VALUES + scan.scope, collect_values, &scan, err) < 0)
            return -1;
    jp_stream_open(json, "metrics", '[');
    for (size_t i = 0; i < report->metrics.count; i++)
        if (write_metric(json, report, i, buckets, err) < 0)
            return -1;
    jp_stream_close(json, ']');
    return 0;
}

int jp_export_json(struct jp_report *report, const struct jp_export_options *options,
                   FILE *const *out, struct jp_error *err)
{
    (void)options;
    struct jp_stream json = {.out = *out, .line_depth = 2};
    jp_stream_open(&json, NULL, '{');
    write_job(&json, report->job);
    write_findings(&json, report);
    write_notes(&json, report, false);
    write_notes(&json, report, true);
    write_environment(&json, report);
    write_nodes(&json, report);
    write_functions(&json, report);
    write_events(&json, report);
    if (write_ranks(&json, report, err) < 0 || write_metrics(&json, report, err) < 0)
        return -1;
    jp_stream_close(&json, '}');
    return 0;
}
