#include "common/settings.h"

#include <glib.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char *text_of(const char *variable)
{
    const char *text = getenv(variable);
    return text && *text ? text : NULL;
}

/* `choices` is a list as the message shows it; the first is the default. */
static int choice_of(const char *variable, const char *choices, struct jp_error *err)
{
    const char *text = text_of(variable);
    g_auto(GStrv) names = g_strsplit(choices, ", ", 0);
    for (int i = 0; text && names[i]; i++)
        if (g_ascii_strcasecmp(text, names[i]) == 0)
            return i;
    if (text)
        jp_fail(err, "%s is '%s', which is none of: %s", variable, text, choices);
    return 0;
}

static double interval_of(const char *variable, struct jp_error *err)
{
    const char *text = text_of(variable);
    if (!text)
        return 0;
    char *unit;
    double seconds = g_ascii_strtod(text, &unit);
    if (g_str_equal(unit, "ms"))
        seconds /= 1000;
    else if (*unit && !g_str_equal(unit, "s"))
        seconds = 0;
    if (seconds >= 0.01 && seconds <= 86400)
        return seconds;
    jp_fail(err, "%s is '%s', and must be from 0.01 to 86400 seconds, written like 0.5", variable,
            text);
    return 0;
}

int jp_settings_read(struct jp_settings *settings, struct jp_error *err)
{
    /* Read from the last to the first, so that the first failure is the one that stays. */
    err->text[0] = '\0';
    choice_of("JOBPROF_DISABLE", "0, 1", err);
    settings->quiet = choice_of("JOBPROF_QUIET", "0, 1", err);
    settings->sysroot = text_of("JOBPROF_SYSROOT");
    if (!settings->sysroot || !g_file_test(settings->sysroot, G_FILE_TEST_IS_DIR)) {
        if (settings->sysroot)
            jp_fail(err, "JOBPROF_SYSROOT is '%s', which is no folder", settings->sysroot);
        settings->sysroot = "/";
    }
    settings->pin =
        (enum jp_pin)choice_of("JOBPROF_PIN", "none, hwthread, core, numa, socket", err);
    settings->counters =
        (enum jp_counters)choice_of("JOBPROF_COUNTERS", "auto, likwid, perf, none", err);
    settings->interval_s = interval_of("JOBPROF_INTERVAL", err);
    settings->config = text_of("JOBPROF_CONFIG");
    settings->groups = text_of("JOBPROF_GROUPS");
    settings->output = text_of("JOBPROF_OUTPUT");
    struct stat info;
    if (settings->output && stat(settings->output, &info) == 0 && !S_ISDIR(info.st_mode) &&
        !S_ISREG(info.st_mode)) {
        jp_fail(err, "JOBPROF_OUTPUT is '%s', which is neither a file nor a folder",
                settings->output);
        settings->output = NULL;
    }
    return err->text[0] ? -1 : 0;
}
