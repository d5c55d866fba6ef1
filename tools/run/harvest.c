#include "tools/run/harvest.h"

#include "aggregate/journal_reader.h"
#include "aggregate/merge.h"
#include "aggregate/report.h"
#include "common/clock.h"
#include "common/parts.h"
#include "common/text.h"

#include <sys/stat.h>

/* An agent that outlives its ranks has noticed within a second, and then reads once more. One that
 * has begun to write the report gets longer. */
static const double agent_s = 2.5, writer_s = 30;

struct jp_harvest {
    char *folders[JP_PLACES];
    char *prefix; /* of the names that the job's files can have */
    const char *tag;
    GHashTable *old; /* paths */
};

static GPtrArray *list_candidates(const struct jp_harvest *harvest)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (int place = 0; place < JP_PLACES; place++) {
        g_autoptr(GPtrArray) names = jp_parts_list(harvest->folders[place], NULL);
        for (guint i = 0; i < names->len; i++)
            if (g_str_has_prefix(names->pdata[i], harvest->prefix))
                g_ptr_array_add(paths,
                                g_build_filename(harvest->folders[place], names->pdata[i], NULL));
    }
    return paths;
}

struct jp_harvest *jp_harvest_begin(const char *output, const char *tag)
{
    struct jp_harvest *harvest = g_new0(struct jp_harvest, 1);
    g_autofree char *path = jp_output_path(output, "", "");
    harvest->folders[0] = g_path_get_dirname(path);
    for (int place = 1; place < JP_PLACES; place++)
        harvest->folders[place] = jp_refuge(place);
    harvest->prefix = g_path_get_basename(path);
    if (g_str_has_suffix(harvest->prefix, ".h5"))
        harvest->prefix[strlen(harvest->prefix) -
                        (g_str_equal(harvest->prefix, "jobprof--.h5") ? 4 : 3)] = '\0';
    harvest->tag = tag;
    harvest->old = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) paths = list_candidates(harvest);
    for (guint i = 0; i < paths->len; i++)
        g_hash_table_add(harvest->old, g_strdup(paths->pdata[i]));
    return harvest;
}

static bool is_our_journal(const struct jp_harvest *harvest, const char *parts, const char *name)
{
    g_autofree char *path = g_build_filename(parts, name, NULL);
    struct jp_journal_head head;
    jp_journal_peek(path, &head);
    g_autofree char *tag = head.tag;
    return g_strcmp0(tag, harvest->tag) == 0;
}

/* One of the job's runs that still has journals in the folder, or NULL. */
static char *our_run_in(const struct jp_harvest *harvest, const char *parts, GHashTable *passed)
{
    g_autoptr(GPtrArray) names = jp_parts_list(parts, NULL);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *run = g_strndup(name, strcspn(name, "+"));
        if (jp_part_is_journal(name) && !g_hash_table_contains(passed, run) &&
            is_our_journal(harvest, parts, name))
            return g_steal_pointer(&run);
    }
    return NULL;
}

/* Returns whether the run's parts are still there. */
static bool await_agents(const char *parts, const char *run, double ended)
{
    for (;; jp_sleep(0.01)) {
        g_autoptr(GPtrArray) names = jp_parts_list(parts, run);
        bool writing =
            names->len && g_str_has_suffix(names->pdata[names->len - 1], JP_PART_WRITING);
        if (!names->len || jp_now() > ended + (writing ? writer_s : agent_s))
            return names->len > 0;
    }
}

/* The job's new reports; with `run`, only that run's. */
static GPtrArray *find_reports(const struct jp_harvest *harvest, const char *run)
{
    GPtrArray *reports = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) paths = list_candidates(harvest);
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        if (g_hash_table_contains(harvest->old, path) || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
            continue;
        struct jp_report *report = jp_report_peek(path, &(struct jp_error){0});
        if (report && g_str_equal(report->job->tag, harvest->tag) &&
            (!run || g_str_equal(report->job->run, run)))
            g_ptr_array_add(reports, g_strdup(path));
        jp_report_close(report);
    }
    return reports;
}

static void settle_parts(const struct jp_harvest *harvest, const char *parts, double ended,
                         bool quiet)
{
    g_autoptr(GHashTable) passed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *output = g_strndup(parts, strlen(parts) - strlen(JP_PARTS));
    for (char *run; (run = our_run_in(harvest, parts, passed));) {
        g_hash_table_add(passed, run);
        /* Parts beside the run's report have been kept on purpose. */
        g_autoptr(GPtrArray) before = find_reports(harvest, run);
        if (before->len || !await_agents(parts, run, ended))
            continue;
        g_autoptr(GPtrArray) after = find_reports(harvest, run);
        struct jp_error err;
        g_autofree char *path = after->len ? NULL : jp_merge(parts, run, output, false, &err);
        if (path && !quiet)
            jp_complain("report in %s", path);
        else if (!path && !after->len)
            jp_complain("%s; 'jobprof report' reads what was measured from %s", err.text, parts);
    }
}

GPtrArray *jp_harvest_end(struct jp_harvest *harvest, bool quiet)
{
    double ended = jp_now();
    g_autoptr(GPtrArray) paths = list_candidates(harvest);
    for (guint i = 0; i < paths->len; i++)
        if (g_str_has_suffix(paths->pdata[i], JP_PARTS))
            settle_parts(harvest, paths->pdata[i], ended, quiet);
    GPtrArray *reports = find_reports(harvest, NULL);
    for (int place = 0; place < JP_PLACES; place++)
        g_free(harvest->folders[place]);
    g_free(harvest->prefix);
    g_hash_table_unref(harvest->old);
    g_free(harvest);
    return reports;
}
