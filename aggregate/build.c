#include "aggregate/build.h"

#include "aggregate/builder.h"
#include "aggregate/file.h"
#include "aggregate/findings.h"
#include "aggregate/scheme.h"
#include "common/clock.h"
#include "common/parts.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_NOTES = 1000 };

struct progress {
    struct jp_builder builder;
    struct jp_error *err;
    bool failed; /* to write */
    double shown_at;
    bool shown;
};

void jp_builder_note(struct jp_builder *builder, const char *topic, const char *text, bool failure)
{
    struct jp_report *report = builder->report;
    g_autofree char *key = g_strjoin("\n", topic, text, NULL);
    size_t found = GPOINTER_TO_SIZE(g_hash_table_lookup(builder->notes, key));
    if (!found && *text && report->notes.count < MAX_NOTES) {
        *JP_ADD(report->notes) = (struct jp_note_row){.topic = jp_report_text(report, "%s", topic),
                                                      .text = jp_report_text(report, "%s", text),
                                                      .node = builder->journal ? builder->node : -1,
                                                      .failure = failure};
        found = report->notes.count;
        g_hash_table_insert(builder->notes, g_steal_pointer(&key), GSIZE_TO_POINTER(found));
    }
    if (found && builder->journal)
        report->notes.row[found - 1].nodes++;
}

static void note_all(struct jp_builder *builder, const char *topic, const json_t *owner)
{
    const json_t *notes = json_object_get(owner, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        if (json_is_string(json_array_get(notes, i)))
            jp_builder_note(builder, topic, json_string_value(json_array_get(notes, i)), false);
}

static void show_progress(struct progress *progress)
{
    if (jp_now() < progress->shown_at + 0.5 || !isatty(STDERR_FILENO))
        return;
    fprintf(stderr, "\rjobprof: merging, %zu of %d ranks", progress->builder.report->ranks.count,
            progress->builder.job.ranks);
    progress->shown_at = jp_now();
    progress->shown = true;
}

/* A node may have left both a running and a final journal, and rank 0 a copy of that. */
static bool is_new(const struct jp_builder *builder, const struct jp_journal *journal)
{
    if (journal->node->world_size != builder->job.ranks)
        return false;
    JP_EACH (rank, journal->ranks)
        if (builder->reported[rank->rank])
            return false;
    return true;
}

static bool add_journal(const struct jp_journal *journal, void *data)
{
    struct progress *progress = data;
    struct jp_builder *builder = &progress->builder;
    builder->journal = journal;
    if (!builder->reported)
        jp_start_job(builder);
    if (is_new(builder, journal)) {
        jp_build_node(builder);
        jp_build_calls(builder);
        jp_build_counters(builder);
        jp_build_readings(builder);
        note_all(builder, "job", journal->json);
        note_all(builder, "groups", json_object_get(journal->json, "plan"));
        JP_EACH (source, journal->sources) {
            jp_builder_note(builder, source->name, source->failure, true);
            note_all(builder, source->name, source->json);
        }
        jp_layout_free(builder->layout);
    }
    builder->journal = NULL;
    show_progress(progress);
    progress->failed = jp_file_spill(builder->report, progress->err) < 0;
    return !progress->failed;
}

static void begin(struct progress *progress, struct jp_report *report, struct jp_error *err)
{
    *progress = (struct progress){.builder.report = report, .err = err, .shown_at = jp_now()};
    struct jp_builder *builder = &progress->builder;
    jp_metric_list_init(&builder->metrics, report);
    builder->notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    builder->functions = g_hash_table_new(g_str_hash, g_str_equal);
    builder->hosts = g_hash_table_new(g_str_hash, g_str_equal);
    builder->silenced = g_hash_table_new(g_str_hash, g_str_equal);
    builder->devices = g_hash_table_new(g_str_hash, g_str_equal);
}

static void note_damage(struct jp_builder *builder, const char *name, const struct jp_error *damage)
{
    g_autofree char *text =
        g_strdup_printf("journal '%s' could not be read whole: %s", name, damage->text);
    jp_builder_note(builder, "job", text, false);
    builder->torn = true;
}

static int finish(struct progress *progress)
{
    struct jp_builder *builder = &progress->builder;
    struct jp_report *report = builder->report;
    if (progress->shown)
        fputs("\r\033[K", stderr);
    int result = progress->failed ? -1 : 0;
    if (result == 0 && !builder->reported)
        result = jp_fail(progress->err, "%s",
                         report->notes.count ? report->notes.row[0].text : "there is no journal");
    if (result == 0) {
        jp_finish_calls(builder);
        jp_finish_job(builder);
        jp_finish_counters(builder);
        jp_finish_readings(builder);
        jp_metric_list_finish(&builder->metrics);
        *JP_ADD(report->jobs) = builder->job;
        report->job = report->jobs.row;
        jp_findings_add(report);
        result = jp_file_finish(report, progress->err);
    }
    JP_EACH (scheme, builder->schemes)
        jp_scheme_free(*scheme);
    jp_metric_list_clear(&builder->metrics);
    g_hash_table_unref(builder->notes);
    g_hash_table_unref(builder->functions);
    g_hash_table_unref(builder->devices);
    g_hash_table_unref(builder->silenced);
    g_hash_table_unref(builder->hosts);
    g_free(builder->schemes.row);
    g_free(builder->function_states.row);
    g_free(builder->reported);
    return result;
}

int jp_build_from_stream(struct jp_report *report, FILE *journals, struct jp_error *err)
{
    struct progress progress;
    struct jp_error damage;
    begin(&progress, report, err);
    if (jp_journals_read(journals, add_journal, &progress, &damage) < 0)
        note_damage(&progress.builder, "-", &damage);
    return finish(&progress);
}

static FILE *open_journal(const char *parts, const char *name)
{
    g_autofree char *path = g_build_filename(parts, name, NULL);
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC); /* it could be a pipe */
    return fd < 0 ? NULL : fdopen(fd, "r");
}

static void add_file(struct progress *progress, const char *parts, const char *name)
{
    FILE *file = open_journal(parts, name);
    /* Its node may have finished since the folder was listed. */
    if (!file && errno == ENOENT && g_str_has_suffix(name, JP_PART_RUNNING)) {
        g_autofree char *final = g_strdup_printf(
            "%.*s" JP_PART_FINAL, (int)(strlen(name) - strlen(JP_PART_RUNNING)), name);
        file = open_journal(parts, final);
    }
    if (!file && errno == ENOENT)
        return;
    struct jp_error damage;
    int result = file ? jp_journals_read(file, add_journal, progress, &damage)
                      : jp_fail(&damage, "%s", strerror(errno));
    if (result < 0)
        note_damage(&progress->builder, name, &damage);
    if (file)
        fclose(file);
}

/* Rank 0's journal, then what it gathered; the others matter only for nodes that are not in that.
 */
static void add_files(struct progress *progress, const char *parts, const char *run)
{
    g_autoptr(GPtrArray) names = jp_parts_list(parts, run);
    g_autofree char *gathered = g_strconcat(run, JP_PART_GATHERED, NULL);
    const struct jp_builder *builder = &progress->builder;
    for (int pass = 0; pass < 2 && !progress->failed; pass++) {
        if (pass == 1)
            add_file(progress, parts, gathered);
        for (guint i = 0; i < names->len && !progress->failed; i++) {
            const char *name = names->pdata[i];
            gint64 first_rank = g_ascii_strtoll(name + strlen(run) + 1, NULL, 10);
            bool known = builder->reported && first_rank >= 0 && first_rank < builder->job.ranks &&
                         builder->reported[first_rank];
            if (jp_part_is_journal(name) && (first_rank != 0) == pass && !known)
                add_file(progress, parts, name);
        }
    }
}

int jp_build(struct jp_report *report, const char *parts, const char *run, bool *whole,
             struct jp_error *err)
{
    g_autofree char *latest = run ? NULL : jp_parts_latest_run(parts);
    if (!run && !latest)
        return jp_fail(err, "read '%s': %s", parts,
                       access(parts, R_OK | X_OK) != 0 ? strerror(errno)
                                                       : "it is a folder with no journal in it");
    struct progress progress;
    begin(&progress, report, err);
    add_files(&progress, parts, run ? run : latest);
    if (whole)
        *whole = !progress.builder.torn;
    bool empty = !progress.builder.reported;
    int result = finish(&progress);
    return result < 0 && empty ? jp_fail_within(err, "read '%s'", parts) : result;
}
