/* clustercockpit.c - meta.json and data.json of a ClusterCockpit job archive, version 3.
 *
 * The importer refuses any field that it does not know, so nothing may be added to either file.
 */
#include "common/text.h"
#include "tools/export/archive.h"
#include "tools/export/formats.h"
#include "tools/export/stream.h"

#include <math.h>
#include <signal.h>

static const char *first_of(const char *given, const char *recorded, const char *otherwise)
{
    return given ? given : recorded ? recorded : otherwise;
}

static void write_unit(struct jp_stream *json, const struct jp_archive_metric *metric)
{
    jp_stream_open(json, "unit", '{');
    jp_stream_text(json, "base", metric->base);
    if (metric->prefix)
        jp_stream_text(json, "prefix", metric->prefix);
    jp_stream_close(json, '}');
}

static void write_figures(struct jp_stream *json, const struct jp_series *series)
{
    jp_stream_float(json, "min", series->min);
    jp_stream_float(json, "avg", series->avg);
    jp_stream_float(json, "max", series->max);
}

static void write_scope(struct jp_stream *json, const struct jp_report *report,
                        const struct jp_archive *archive, const struct jp_archive_metric *metric,
                        bool accelerators)
{
    const struct jp_series *series = accelerators ? metric->accelerators.row : metric->nodes.row;
    size_t count = accelerators ? metric->accelerators.count : metric->nodes.count;
    if (count == 0)
        return;
    jp_stream_open(json, accelerators ? "accelerator" : "node", '{');
    write_unit(json, metric);
    jp_stream_integer(json, "timestep", archive->timestep);
    jp_stream_open(json, "series", '[');
    for (; count--; series++) {
        jp_stream_open(json, NULL, '{');
        jp_stream_text(json, "hostname", report->nodes.row[series->node].host);
        if (accelerators)
            jp_stream_text(json, "id", report->devices.row[series->id].name);
        jp_stream_open(json, "statistics", '{');
        write_figures(json, series);
        jp_stream_close(json, '}');
        jp_stream_open(json, "data", '[');
        for (size_t i = 0; i < archive->points; i++)
            jp_stream_float(json, NULL, series->points[i]);
        jp_stream_close(json, ']');
        jp_stream_close(json, '}');
    }
    jp_stream_close(json, ']');
    jp_stream_close(json, '}');
}

static void write_data(FILE *out, const struct jp_report *report, const struct jp_archive *archive)
{
    struct jp_stream json = {.out = out, .line_depth = 4};
    jp_stream_open(&json, NULL, '{');
    JP_EACH (metric, archive->metrics) {
        if (metric->nodes.count == 0)
            continue;
        jp_stream_open(&json, metric->name, '{');
        write_scope(&json, report, archive, metric, false);
        write_scope(&json, report, archive, metric, true);
        jp_stream_close(&json, '}');
    }
    jp_stream_close(&json, '}');
}

/* The archive's statistics describe one node, and not the sum over the job. */
static void write_statistics(struct jp_stream *json, const struct jp_archive *archive)
{
    g_autoptr(GString) missing = g_string_new(NULL);
    jp_stream_open(json, "statistics", '{');
    JP_EACH (metric, archive->metrics) {
        if (metric->nodes.count == 0) {
            if (metric->required)
                g_string_append_printf(missing, "%s%s", missing->len ? ", " : "", metric->name);
            continue;
        }
        struct jp_series all = {.min = INFINITY};
        JP_EACH (series, metric->nodes) {
            all.min = fmin(all.min, series->min);
            all.max = fmax(all.max, series->max);
            all.avg += series->avg / (double)metric->nodes.count;
        }
        jp_stream_open(json, metric->name, '{');
        write_unit(json, metric);
        write_figures(json, &all);
        jp_stream_close(json, '}');
    }
    jp_stream_close(json, '}');
    if (missing->len)
        jp_complain("not measured, and so left out: %s; an import with validation demands them",
                    missing->str);
}

/* Returns the number of the node's accelerators. */
static int write_accelerators(struct jp_stream *json, const struct jp_report *report,
                              const struct jp_archive *archive, int32_t node)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    int count = 0;
    JP_EACH (metric, archive->metrics) {
        JP_EACH (series, metric->accelerators) {
            if (series->node != node || !g_hash_table_add(seen, GINT_TO_POINTER(series->id)))
                continue;
            if (count++ == 0)
                jp_stream_open(json, "accelerators", '[');
            jp_stream_text(json, NULL, report->devices.row[series->id].name);
        }
    }
    if (count)
        jp_stream_close(json, ']');
    return count;
}

static void write_resources(struct jp_stream *json, const struct jp_report *report,
                            const struct jp_archive *archive)
{
    int64_t hwthreads = 0, accelerators = 0;
    size_t at = 0;
    jp_stream_open(json, "resources", '[');
    for (int32_t node = 0; (size_t)node < report->nodes.count; node++) {
        jp_stream_open(json, NULL, '{');
        jp_stream_text(json, "hostname", report->nodes.row[node].host);
        jp_stream_open(json, "hwthreads", '[');
        for (; at < report->hwthreads.count && report->hwthreads.row[at].node == node; at++) {
            if (report->hwthreads.row[at].allowed) {
                jp_stream_integer(json, NULL, report->hwthreads.row[at].id);
                hwthreads++;
            }
        }
        jp_stream_close(json, ']');
        accelerators += write_accelerators(json, report, archive, node);
        jp_stream_close(json, '}');
    }
    jp_stream_close(json, ']');
    jp_stream_count(json, "numNodes", report->nodes.count);
    if (hwthreads)
        jp_stream_integer(json, "numHwthreads", hwthreads);
    if (accelerators)
        jp_stream_integer(json, "numAcc", accelerators);
}

static void write_identity(struct jp_stream *json, const struct jp_report *report,
                           const struct jp_export_options *options)
{
    const char *partition = jp_report_variable(report, "SLURM_JOB_PARTITION");
    const char *cluster =
        first_of(options->cluster, jp_report_variable(report, "SLURM_CLUSTER_NAME"), NULL);
    gint64 id =
        options->job_id ? options->job_id : g_ascii_strtoll(report->job->slurm_job, NULL, 10);
    if (!cluster)
        jp_complain("the report names no cluster, so it is 'unknown'; an import needs --cluster");
    if (id == 0)
        jp_complain("the report has no Slurm job id, so it is 0; set one with --job-id");
    cluster = cluster ? cluster : "unknown";
    jp_stream_integer(json, "jobId", id);
    jp_stream_text(json, "user", *report->job->user ? report->job->user : "unknown");
    jp_stream_text(json, "project",
                   first_of(options->project, jp_report_variable(report, "SLURM_JOB_ACCOUNT"), ""));
    jp_stream_text(json, "cluster", cluster);
    jp_stream_text(json, "subCluster", first_of(options->subcluster, partition, cluster));
    if (partition)
        jp_stream_text(json, "partition", partition);
}

/* Whether SIGTERM or SIGINT came first. A launcher also sends those after some rank has failed. */
static bool was_told_to_stop(const struct jp_report *report)
{
    const double together_s = 0.02; /* for ranks whose signal the agent could not learn */
    double told = INFINITY, failed = INFINITY;
    JP_EACH (rank, report->ranks) {
        bool killed = rank->state == JP_RANK_KILLED;
        if (killed && (rank->code == SIGTERM || rank->code == SIGINT))
            told = fmin(told, rank->runtime_s);
        else if (killed && (rank->code == 0 || rank->code == SIGKILL))
            failed = fmin(failed, rank->runtime_s + (rank->code ? 0 : together_s));
        else if (killed || rank->state == JP_RANK_ABORTED)
            return false;
        else if (rank->state == JP_RANK_EXITED)
            failed = fmin(failed, rank->runtime_s);
    }
    return told < failed;
}

/* The minute allows for the nodes' clocks, and for a signal sent ahead of the limit. */
static bool met_time_limit(const struct jp_report *report)
{
    const char *limit = jp_report_variable(report, "SLURM_JOB_END_TIME");
    return limit &&
           report->job->start_time + report->job->runtime_s >= g_ascii_strtod(limit, NULL) - 60;
}

static const char *state_of(const struct jp_report *report)
{
    if (was_told_to_stop(report))
        return met_time_limit(report) ? "timeout" : "cancelled";
    JP_EACH (rank, report->ranks)
        if (rank->state != JP_RANK_FINALIZED)
            return "failed";
    return "completed";
}

static void write_meta(FILE *out, const struct jp_report *report,
                       const struct jp_export_options *options, const struct jp_archive *archive)
{
    const struct jp_job_row *job = report->job;
    bool whole_nodes = true;
    JP_EACH (node, report->nodes)
        whole_nodes &= node->allowed_cores == node->cores;

    struct jp_stream json = {.out = out, .line_depth = 2};
    jp_stream_open(&json, NULL, '{');
    write_identity(&json, report, options);
    jp_stream_text(&json, "shared", whole_nodes ? "none" : "multi_user");
    jp_stream_text(&json, "jobState", state_of(report));
    jp_stream_number(&json, "startTime", floor(job->start_time));
    jp_stream_number(&json, "duration", fmax(round(job->runtime_s), 1));
    write_resources(&json, report, archive);
    jp_stream_open(&json, "metaData", '{');
    jp_stream_text(&json, "jobName",
                   first_of(NULL, jp_report_variable(report, "SLURM_JOB_NAME"), job->program));
    jp_stream_text(&json, "command", job->command);
    jp_stream_text(&json, "jobprofStatus", job->status);
    jp_stream_close(&json, '}');
    write_statistics(&json, archive);
    jp_stream_close(&json, '}');
}

int jp_export_clustercockpit(struct jp_report *report, const struct jp_export_options *options,
                             FILE *const *out, struct jp_error *err)
{
    if (jp_report_load(report, JP_TABLE_RANKS, err) < 0 ||
        jp_report_load(report, JP_TABLE_HWTHREADS, err) < 0)
        return -1;
    struct jp_archive archive;
    int result = jp_archive_read(&archive, report, err);
    if (result == 0) {
        write_meta(out[0], report, options, &archive);
        write_data(out[1], report, &archive);
    }
    jp_archive_clear(&archive);
    return result;
}
