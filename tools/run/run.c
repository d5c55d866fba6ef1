/* run.c - `jobprof run`: check the settings, start the job with the library, show its report. */
#include "common/clock.h"
#include "common/install.h"
#include "common/settings.h"
#include "common/text.h"
#include "groups/catalog.h"
#include "groups/plan.h"
#include "tools/command.h"
#include "tools/run/harvest.h"
#include "tools/run/launch.h"
#include "tools/run/supervise.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_SUMMARIES = 3 };

static const struct {
    const char *option;
    char letter;
    const char *variable, *value, *help;
} settings_table[] = {
    {"output", 'o', "JOBPROF_OUTPUT", "PATH", "The report's file, or a folder for it"},
    {"groups", 'g', "JOBPROF_GROUPS", "LIST", "Group names or files, comma-separated"},
    {"config", 'c', "JOBPROF_CONFIG", "FILE", "A collectors.json of cc-metric-collector"},
    {"interval", 'i', "JOBPROF_INTERVAL", "SECONDS", "Time between samples and event-set changes"},
    {"counters", 0, "JOBPROF_COUNTERS", "SOURCE", "auto, likwid, perf or none"},
    {"pin", 0, "JOBPROF_PIN", "UNIT", "Bind unbound ranks: none, hwthread, core, numa or socket"},
};

/* Turns the options into the variables that they stand for, and returns the command. */
static char **parse(int argc, char **argv)
{
    enum { COUNT = G_N_ELEMENTS(settings_table) };
    char **values[COUNT] = {0};
    gboolean quiet = FALSE;
    GOptionEntry options[COUNT + 2] = {
        [COUNT] = {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Print nothing but errors", NULL}};
    for (size_t i = 0; i < COUNT; i++)
        options[i] = (GOptionEntry){settings_table[i].option,
                                    settings_table[i].letter,
                                    0,
                                    G_OPTION_ARG_FILENAME_ARRAY,
                                    &values[i],
                                    settings_table[i].help,
                                    settings_table[i].value};
    const struct jp_usage_text usage = {
        "-- COMMAND...",
        "Profiles an MPI job. COMMAND is srun, mpirun or mpiexec with its arguments or, inside\n"
        "one of those, the program. Exits with the job's status.",
        1, -1};
    char **command = jp_command_parse(argc, argv, &usage, options);
    for (size_t i = 0; i < COUNT; i++) {
        if (!values[i])
            continue;
        /* Groups add up; of anything else, the last one counts. */
        size_t first = settings_table[i].letter == 'g' ? 0 : g_strv_length(values[i]) - 1;
        g_autofree char *value = g_strjoinv(",", values[i] + first);
        setenv(settings_table[i].variable, value, 1);
        g_strfreev(values[i]);
    }
    if (quiet)
        setenv("JOBPROF_QUIET", "1", 1);
    return command;
}

static char *absolute(const char *path)
{
    g_autofree char *here = g_get_current_dir();
    return g_path_is_absolute(path) || g_str_has_prefix(path, "~/")
               ? g_strdup(path)
               : g_build_filename(here, path, NULL);
}

/* The launcher may start the ranks in another directory. */
static void anchor_paths(const struct jp_settings *settings)
{
    g_auto(GStrv) groups = g_strsplit(settings->groups ? settings->groups : "", ",", 0);
    g_autofree char *here = g_get_current_dir();
    for (char **group = groups; *group && !strchr(here, ','); group++) {
        g_autofree char *item = *group;
        *group = jp_group_is_path(g_strstrip(item)) ? absolute(item) : g_strdup(item);
    }
    g_autofree char *list = g_strjoinv(",", groups);
    g_autofree char *config = settings->config ? absolute(settings->config) : NULL;
    g_autofree char *output = absolute(settings->output ? settings->output : "");
    if (settings->groups)
        setenv("JOBPROF_GROUPS", list, 1);
    if (config)
        setenv("JOBPROF_CONFIG", config, 1);
    setenv("JOBPROF_OUTPUT", output, 1);
}

static int check_plan(const struct jp_settings *settings, bool speak, struct jp_error *err)
{
    if (!settings->groups && !settings->config)
        return 0;
    struct jp_cpu cpu;
    jp_cpu_identify(&cpu);
    g_autoptr(jp_plan) plan = jp_plan_load(settings->groups, settings->config, &cpu, err);
    if (!plan)
        return -1;
    JP_EACH (set, plan->sets)
        JP_EACH (metric, set->metrics)
            if (metric->faulty && speak)
                jp_complain("%s", metric->broken);
    JP_EACH (metric, plan->globals)
        if (metric->faulty && speak)
            jp_complain("%s", metric->broken);
    return 0;
}

static void show(const GPtrArray *reports)
{
    for (guint i = 0; i < MIN(reports->len, MOST_SUMMARIES); i++) {
        struct jp_error err;
        struct jp_report *report = jp_report_open(reports->pdata[i], &err);
        fputc('\n', stderr);
        if (!report || jp_summary_print(report, stderr, &err) < 0)
            jp_complain("%s", err.text);
        jp_report_close(report);
    }
}

static int run_around(char **command, const char *library, const struct jp_settings *settings)
{
    bool quiet = settings->quiet;
    g_autofree char *tag = g_uuid_string_random();
    setenv("JOBPROF_TAG", tag, 1);
    anchor_paths(settings);
    struct jp_harvest *harvest = jp_harvest_begin(getenv("JOBPROF_OUTPUT"), tag);
    g_auto(GStrv) forwarding = jp_launch_forwarding(command, library);
    int status = jp_supervise(forwarding);

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    g_autoptr(GPtrArray) reports = jp_harvest_end(harvest, quiet);
    if (!reports->len && status == 0)
        jp_complain("no rank reported to '%s' as this node sees it. Unless a report on another "
                    "node is named above, "
                    "the program calls no MPI_Init (it uses only MPI sessions, or no MPI), or is "
                    "linked statically or set-uid so that nothing can be preloaded",
                    getenv("JOBPROF_OUTPUT"));
    else if (!reports->len)
        jp_complain("no rank reported: the job failed before it got through MPI_Init, or could not "
                    "be preloaded");
    if (!quiet)
        show(reports);
    return jp_exit_like(status);
}

/* A message that begins with a variable names its option too. */
static void complain_of_setting(const char *text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(settings_table); i++) {
        if (g_str_has_prefix(text, settings_table[i].variable)) {
            jp_complain("--%s or %s", settings_table[i].option, text);
            return;
        }
    }
    jp_complain("%s", text);
}

int jp_command_run(int argc, char **argv)
{
    char **command = parse(argc, argv);
    if (g_strcmp0(getenv("JOBPROF_DISABLE"), "1") == 0)
        return jp_execute(command);
    bool inside = jp_launch_is_inside(*command), speak = !inside || jp_launch_is_first();
    g_autofree char *library = jp_install_path("lib/libjobprof.so");
    struct jp_settings settings;
    struct jp_error err;
    int refusal = jp_settings_read(&settings, &err) < 0    ? JP_EXIT_USAGE
                  : check_plan(&settings, speak, &err) < 0 ? JP_EXIT_BAD_FILE
                                                           : 0;
    if (!refusal && (strpbrk(library, ": ") || access(library, R_OK) != 0)) {
        jp_fail(&err, "preload '%s': %s", library,
                strpbrk(library, ": ") ? "LD_PRELOAD cannot hold a path with a space or a colon"
                                       : strerror(errno));
        refusal = JP_EXIT_BAD_FILE;
    }
    if (refusal) {
        if (speak)
            complain_of_setting(err.text);
        else
            jp_sleep(1); /* or the launcher might kill the one that speaks before it has */
        return refusal;
    }
    jp_launch_preload(library);
    return inside ? jp_execute(command) : run_around(command, library, &settings);
}
