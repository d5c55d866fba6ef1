#include "aggregate/builder.h"
#include "common/text.h"

#include <math.h>

static const char *text_of(struct jp_builder *builder, const json_t *object, const char *key)
{
    return jp_report_text(builder->report, "%s", jp_json_get_text(object, key));
}

/* The first journal, which is rank 0's if there is one, speaks for the job. */
void jp_start_job(struct jp_builder *builder)
{
    const json_t *json = builder->journal->json;
    json_t *environment = json_object_get(json, "environment"), *value;
    builder->job = (struct jp_job_row){
        .run = text_of(builder, json, "run"),
        .tag = text_of(builder, json, "tag"),
        .command = text_of(builder, json, "command"),
        .program = text_of(builder, json, "program"),
        .user = text_of(builder, json, "user"),
        .directory = text_of(builder, json, "directory"),
        .mpi_library = text_of(builder, json, "mpi_library"),
        .slurm_job = text_of(builder, environment, "SLURM_JOB_ID"),
        .slurm_step = text_of(builder, environment, "SLURM_STEP_ID"),
        .counters = "",
        .version = JP_VERSION,
        .ranks = builder->journal->node->world_size,
        .start_time = builder->journal->node->start_time,
        .max_rss_bytes = NAN,
        .agent_cpu_s = NAN,
        .agent_rss_bytes = NAN,
        .overhead_s = NAN,
    };
    builder->reported = g_malloc0((size_t)builder->job.ranks);
    const char *name;
    json_object_foreach (environment, name, value)
        *JP_ADD(builder->report->environment) = (struct jp_text_row){
            jp_report_text(builder->report, "%s", name), text_of(builder, environment, name)};
}

static char *list_missing(const struct jp_builder *builder)
{
    GString *list = g_string_new(NULL);
    for (int rank = 0; rank < builder->job.ranks; rank++) {
        if (builder->reported[rank])
            continue;
        int first = rank;
        while (rank + 1 < builder->job.ranks && !builder->reported[rank + 1])
            rank++;
        g_string_append_printf(list, "%s%d", list->len ? "," : "", first);
        if (rank > first)
            g_string_append_printf(list, "-%d", rank);
    }
    return g_string_free(list, FALSE);
}

JP_PRINTF(2, 3) static void add_clause(GString *text, const char *format, ...)
{
    if (text->len)
        g_string_append(text, "; ");
    va_list args;
    va_start(args, format);
    g_string_append_vprintf(text, format, args);
    va_end(args);
}

/* `first` is the one that ended first, and `together` how many seem to have ended with it. */
static void tell_of_killed(GString *text, const struct jp_rank_row *first, int together, int count)
{
    g_autofree char *how = first->code > 0 ? g_strdup_printf("by signal %d (%s)", first->code,
                                                             g_strsignal(first->code))
                                           : g_strdup("by a crash or a signal");
    if (count == 1)
        add_clause(text, "rank %d was killed %s", first->rank, how);
    else if (together == 1)
        add_clause(text, "rank %d was killed %s, and %d more after it", first->rank, how,
                   count - 1);
    else
        add_clause(text, "%d ranks were killed %s", count, how);
}

static void tell_of_ranks(const struct jp_builder *builder, GString *text)
{
    const struct jp_rank_row *first[JP_RANK_STATES] = {0};
    int count[JP_RANK_STATES] = {0}, together = 0;
    JP_EACH (rank, builder->report->ranks)
        if (!count[rank->state]++ || rank->runtime_s < first[rank->state]->runtime_s)
            first[rank->state] = rank;
    const struct jp_rank_row *killed = first[JP_RANK_KILLED];
    JP_EACH (rank, builder->report->ranks)
        together += killed && rank->state == JP_RANK_KILLED && rank->code == killed->code &&
                    rank->runtime_s < killed->runtime_s + 0.02;

    if (first[JP_RANK_ABORTED])
        add_clause(text, "rank %d called MPI_Abort with code %d", first[JP_RANK_ABORTED]->rank,
                   first[JP_RANK_ABORTED]->code);
    /* Ranks that lose a peer often exit of their own accord; the first to go is the cause. */
    const struct jp_rank_row *exited = first[JP_RANK_EXITED];
    bool killed_first = killed && (!exited || killed->runtime_s < exited->runtime_s - 0.1);
    if (killed_first && !text->len)
        tell_of_killed(text, killed, together, count[JP_RANK_KILLED]);
    if (exited)
        add_clause(text, "rank %d exited with status %d without calling MPI_Finalize", exited->rank,
                   exited->code);
    if (!text->len && count[JP_RANK_RUNNING] + count[JP_RANK_STARTING])
        add_clause(text, "the job is still running, or was killed without warning");
}

static const char *describe_ending(struct jp_builder *builder, const char *missing)
{
    g_autoptr(GString) text = g_string_new(NULL);
    tell_of_ranks(builder, text);
    size_t absent = (size_t)builder->job.ranks - builder->report->ranks.count;
    if (absent)
        add_clause(text, "%s %.60s%s did not report: %s", absent == 1 ? "rank" : "ranks", missing,
                   strlen(missing) > 60 ? "..." : "",
                   builder->unprofiled
                       ? "not every rank had jobprof preloaded"
                       : "jobprof was not preloaded there, or the node was late or "
                         "out of reach and keeps its journal in its own .parts folder");
    if (builder->torn)
        add_clause(text, "a journal was damaged, and only its whole parts are in here");
    JP_EACH (node, builder->report->nodes)
        if (!text->len && !node->ended)
            add_clause(text, "the last readings are missing");
    return jp_report_text(builder->report, "%s", text->str);
}

/* The POP metrics, in which a rank is useful while it is outside MPI. */
static void add_up_ranks(struct jp_builder *builder)
{
    struct jp_job_row *job = &builder->job;
    double most_useful = 0, all_useful = 0;
    JP_EACH (rank, builder->report->ranks) {
        job->rank_s += rank->runtime_s;
        job->cpu_s += rank->cpu_s;
        job->mpi_s += rank->mpi_s;
        job->max_rss_bytes = fmax(job->max_rss_bytes, rank->max_rss_bytes);
        /* One that was still running is taken to have gone on as before. */
        double useful = rank->runtime_s - rank->mpi_s;
        if (rank->state == JP_RANK_RUNNING && rank->runtime_s > 0)
            useful *= job->runtime_s / rank->runtime_s;
        all_useful += useful;
        most_useful = fmax(most_useful, useful);
    }
    if (!builder->report->ranks.count)
        job->rank_s = job->cpu_s = job->mpi_s = NAN;
    bool known = builder->report->ranks.count == (size_t)job->ranks && most_useful > 0;
    job->load_balance = known ? CLAMP(all_useful / job->ranks / most_useful, 0, 1) : NAN;
    job->communication_efficiency = known ? fmin(most_useful / job->runtime_s, 1) : NAN;
    job->parallel_efficiency = job->load_balance * job->communication_efficiency;
}

static int by_rank(const void *a, const void *b)
{
    return ((const struct jp_rank_row *)a)->rank - ((const struct jp_rank_row *)b)->rank;
}

void jp_finish_job(struct jp_builder *builder)
{
    struct jp_report *report = builder->report;
    struct jp_job_row *job = &builder->job;
    job->nodes = (int32_t)g_hash_table_size(builder->hosts);
    JP_EACH (node, report->nodes) {
        job->runtime_s = fmax(job->runtime_s, node->runtime_s);
        job->agent_cpu_s = fmax(job->agent_cpu_s, node->agent_cpu_s);
        job->agent_rss_bytes = fmax(job->agent_rss_bytes, node->agent_rss_bytes);
    }
    job->step_s = jp_timeline_step(job->runtime_s);
    if (report->ranks.count)
        qsort(report->ranks.row, report->ranks.count, sizeof *report->ranks.row, by_rank);
    add_up_ranks(builder);
    g_autofree char *missing = list_missing(builder);
    job->missing_ranks = jp_report_text(report, "%s", missing);
    job->ending = describe_ending(builder, missing);
    job->status = *job->ending ? "partial" : "complete";
}
