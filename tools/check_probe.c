/* check_probe.c - a trial run of the agent, which alone knows the sources and their options. */
#include "aggregate/build.h"
#include "aggregate/file.h"
#include "common/install.h"
#include "tools/command.h"

struct jp_report *jp_check_probe(const char *config, struct jp_error *err)
{
    g_autofree char *agent = jp_install_path("libexec/jobprof/jobprof-agent");
    g_auto(GStrv) environment = g_get_environ();
    if (config) {
        environment = g_environ_setenv(environment, "JOBPROF_CONFIG", config, TRUE);
        environment = g_environ_setenv(environment, "JOBPROF_COUNTERS", "none", TRUE);
        environment = g_environ_unsetenv(environment, "JOBPROF_GROUPS");
    }
    g_autoptr(GError) error = NULL;
    int fd;
    if (!g_spawn_async_with_pipes(NULL, (char *[]){agent, "--probe", NULL}, environment,
                                  G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, NULL, NULL, &fd, NULL,
                                  &error)) {
        jp_fail(err, "%s", error->message);
        return NULL;
    }
    FILE *journal = fdopen(fd, "r");
    struct jp_report *report = jp_report_new();
    if (jp_file_create(report, NULL, err) < 0 || jp_build_from_stream(report, journal, err) < 0) {
        jp_fail_within(err, "the agent '%s'", agent);
        g_clear_pointer(&report, jp_report_close);
    }
    fclose(journal);
    return report;
}
