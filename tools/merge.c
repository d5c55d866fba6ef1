/* merge.c - `jobprof merge`, which is also the writer that the agent starts. */
#include "aggregate/merge.h"
#include "common/parts.h"
#include "common/text.h"
#include "tools/command.h"

#include <signal.h>

/* The report that the folder of parts stands in for. */
static char *report_of(const char *parts)
{
    g_autofree char *folder = g_path_get_dirname(parts);
    g_autofree char *name = g_path_get_basename(parts);
    if (g_str_has_suffix(parts, "/")) {
        g_autofree char *bare = g_strndup(parts, strlen(parts) - 1);
        g_free(folder);
        folder = g_path_get_dirname(bare);
    }
    if (!g_str_has_suffix(name, JP_PARTS))
        return g_strdup_printf("%s/%s.h5", folder, name);
    name[strlen(name) - strlen(JP_PARTS)] = '\0';
    return g_str_equal(folder, ".") ? g_strdup(name) : g_build_filename(folder, name, NULL);
}

int jp_command_merge(int argc, char **argv)
{
    g_autofree char *output = NULL, *run = NULL;
    gboolean keep = FALSE, live = FALSE;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write the report to PATH", "PATH"},
        {"run", 0, 0, G_OPTION_ARG_FILENAME, &run,
         "Merge this run, and not the latest, even if it seems to be going on", "ID"},
        {"keep", 0, 0, G_OPTION_ARG_NONE, &keep, "Keep the parts", NULL},
        {0}};
    const struct jp_usage_text usage = {
        "REPORT.parts",
        "Turns the parts that a killed job left into a report, and prints its path.", 1, 1};
    const char *path = jp_command_parse(argc, argv, &usage, options)[0];
    signal(SIGXFSZ, SIG_IGN);

    g_autofree char *beside = g_strconcat(path, JP_PARTS, NULL);
    g_autofree char *parts = g_strdup(g_file_test(beside, G_FILE_TEST_IS_DIR) ? beside : path);
    if (!run) {
        run = jp_parts_latest_run(parts);
        if (!run) {
            jp_complain("'%s' is no folder with journals in it", path);
            return JP_EXIT_BAD_FILE;
        }
        if (!keep && jp_parts_are_live(parts, run)) {
            jp_complain(
                "run %s may still be going on, so its parts are kept; --run %s overrides that", run,
                run);
            keep = live = TRUE;
        }
    }
    if (!output) {
        /* The report's own name stays free for the job to finish with. */
        g_autofree char *own = report_of(parts);
        output = jp_report_variant(own, live ? "-so-far" : "");
    }
    struct jp_error err;
    g_autofree char *report = jp_merge(parts, run, output, keep, &err);
    if (!report) {
        jp_complain("%s", err.text);
        return JP_EXIT_BAD_FILE;
    }
    g_autofree char *line = jp_printable(report);
    puts(line);
    return 0;
}
