/* report.c - `jobprof report`: its options, and which views they ask for. */
#include "common/text.h"
#include "tools/command.h"
#include "tools/report/views.h"

#include <math.h>

static struct {
    gboolean all, findings, calls, pinning, events;
    char *by, *rank;
    char **metrics;
} asked;

static const GOptionEntry options[] = {
    {"all", 'a', 0, G_OPTION_ARG_NONE, &asked.all, "Every finding, metric, call and note", NULL},
    {"findings", 'f', 0, G_OPTION_ARG_NONE, &asked.findings, "Every finding in full", NULL},
    {"by", 'b', 0, G_OPTION_ARG_FILENAME, &asked.by,
     "A row for each node, socket, numa, core, hwthread, rank or device", "SCOPE"},
    {"metric", 'm', 0, G_OPTION_ARG_FILENAME_ARRAY, &asked.metrics,
     "One metric in depth, or a new one from the stored counts; may be repeated", "NAME[=FORMULA]"},
    {"events", 'e', 0, G_OPTION_ARG_NONE, &asked.events, "The events that a formula can use", NULL},
    {"calls", 'c', 0, G_OPTION_ARG_NONE, &asked.calls, "Every MPI call, and message sizes", NULL},
    {"rank", 'r', 0, G_OPTION_ARG_FILENAME, &asked.rank, "One rank and its MPI calls", "RANK"},
    {"pinning", 'p', 0, G_OPTION_ARG_NONE, &asked.pinning, "Where the ranks may run", NULL},
    {0}};

static const struct jp_usage_text usage = {
    "REPORT", "Shows how a job used its allocation: on one screen, or deeper with the options.", 1,
    1};

/* JP_SCOPES if there is none of that name. */
static enum jp_scope scope_named(const char *name)
{
    for (enum jp_scope scope = 0; scope < JP_SCOPE_JOB; scope++)
        if (g_ascii_strcasecmp(name, jp_scope_names[scope]) == 0)
            return scope;
    return g_ascii_strcasecmp(name, "cpu") == 0 ? JP_SCOPE_HWTHREAD : JP_SCOPES;
}

/* A metric goes by its name, with or without "group/" and " [unit]", and by its label. */
static bool is_called(const struct jp_report *report, const struct jp_metric_row *metric,
                      const char *name, bool exactly)
{
    size_t length = strlen(metric->group);
    if (strncmp(name, metric->group, length) == 0 && name[length] == '/')
        name += length + 1;
    if (exactly)
        return strcmp(name, metric->name) == 0;
    g_autofree char *with_unit = g_strdup_printf("%s [%s]", metric->name, metric->unit);
    return g_ascii_strcasecmp(name, metric->name) == 0 ||
           g_ascii_strcasecmp(name, with_unit) == 0 ||
           g_ascii_strcasecmp(name, jp_metric_label(report, metric)) == 0;
}

/* From "NAME=FORMULA" or "NAME [UNIT]=FORMULA". Returns the new metric's index, or -1. */
static int derive(struct jp_report *report, const char *definition, struct jp_error *err)
{
    const char *equals = strchr(definition, '='), *unit = "";
    g_autofree char *name = g_strstrip(g_strndup(definition, (gsize)(equals - definition)));
    char *bracket = strrchr(name, '[');
    if (bracket && g_str_has_suffix(name, "]")) {
        unit = jp_report_text(report, "%.*s", (int)strlen(bracket) - 2, bracket + 1);
        *bracket = '\0';
    }
    if (!*g_strchomp(name) || !g_utf8_validate(definition, -1, NULL))
        return jp_fail(err, "expected NAME=FORMULA");
    if (jp_report_metric(report, "custom", name))
        return jp_fail(err, "'%s' is defined twice", name);
    int index = jp_report_derive(report, name, equals + 1 + strspn(equals + 1, " "), err);
    if (index >= 0) {
        report->metrics.row[index].unit = unit;
    } else if (strstr(err->text, "is not defined")) {
        g_strlcat(err->text,
                  report->events.count
                      ? "; a formula takes the events that --events lists"
                      : "; a formula takes hardware events, and the report has none",
                  sizeof err->text);
    }
    return index;
}

/* Appends the indices of the metrics that `request` names or defines. */
static int resolve(struct jp_report *report, const char *request, GArray *indices,
                   struct jp_error *err)
{
    guint before = indices->len;
    for (int exactly = 1; exactly >= 0 && indices->len == before; exactly--)
        for (int i = 0; (size_t)i < report->metrics.count; i++)
            if (is_called(report, &report->metrics.row[i], request, exactly))
                g_array_append_val(indices, i);
    if (indices->len > before)
        return 0;
    if (!strchr(request, '='))
        return jp_fail(err, "the report has no metric '%s'; 'jobprof report --all' lists them",
                       request);
    int index = derive(report, request, err);
    if (index < 0)
        return jp_fail_within(err, "--metric '%s'", request);
    g_array_append_val(indices, index);
    return 0;
}

static int choose_metrics(struct jp_report *report, GPtrArray *metrics, struct jp_error *err)
{
    g_autoptr(GArray) indices = g_array_new(FALSE, FALSE, sizeof(int));
    for (char **request = asked.metrics; request && *request; request++)
        if (resolve(report, *request, indices, err) < 0)
            return -1;
    /* Deriving moves the rows, so pointers are taken last. */
    for (guint i = 0; i < indices->len; i++)
        g_ptr_array_add(metrics, &report->metrics.row[g_array_index(indices, int, i)]);
    return 0;
}

/* Leaves a blank line between two views. */
static struct jp_screen *next_view(struct jp_screen *screen)
{
    if (screen->lines > 0)
        jp_screen_blank(screen);
    return screen;
}

static int show(struct jp_screen *screen, struct jp_report *report, enum jp_scope scope,
                int32_t rank, const GPtrArray *metrics, struct jp_error *err)
{
    if ((asked.all || screen->clip) && jp_view_summary(screen, report, err) < 0)
        return -1;
    if (asked.findings)
        jp_view_findings(next_view(screen), report);
    if (asked.calls) {
        jp_view_calls(next_view(screen), report, SIZE_MAX);
        jp_view_sizes(screen, report);
    }
    if (asked.events)
        jp_view_events(next_view(screen), report);
    if (asked.pinning && jp_view_pinning(next_view(screen), report, err) < 0)
        return -1;
    if (asked.rank && jp_view_rank(next_view(screen), report, rank, err) < 0)
        return -1;
    if (asked.by)
        return jp_view_scope(next_view(screen), report, scope, metrics, err);
    for (guint i = 0; i < metrics->len; i++)
        if (jp_view_metric(next_view(screen), report, metrics->pdata[i], err) < 0)
            return -1;
    return 0;
}

int jp_command_report(int argc, char **argv)
{
    const char *path = jp_command_parse(argc, argv, &usage, options)[0];
    enum jp_scope scope = asked.by ? scope_named(asked.by) : JP_SCOPES;
    if (asked.by && scope == JP_SCOPES) {
        jp_complain("--by '%s' is not node, socket, numa, core, hwthread, rank or device",
                    asked.by);
        return JP_EXIT_USAGE;
    }
    guint64 rank = 0;
    if (asked.rank && !g_ascii_string_to_unsigned(asked.rank, 10, 0, INT32_MAX, &rank, NULL)) {
        jp_complain("--rank '%s' is not the number of a rank", asked.rank);
        return JP_EXIT_USAGE;
    }

    struct jp_error err;
    struct jp_report *report = jp_report_open(path, &err);
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    int status = report ? 0 : JP_EXIT_BAD_FILE;
    if (report && rank >= (guint64)report->job->ranks) {
        jp_fail(&err, "--rank '%s': the job had %s", asked.rank,
                jp_plural(report->job->ranks, "rank").text);
        status = JP_EXIT_USAGE;
    } else if (report && choose_metrics(report, metrics, &err) < 0) {
        status = JP_EXIT_USAGE;
    }
    if (status == 0) {
        bool deeper = asked.all || asked.findings || asked.calls || asked.pinning || asked.events ||
                      asked.by || asked.rank || asked.metrics;
        struct jp_screen screen = jp_screen_for(stdout, !deeper);
        if (show(&screen, report, scope, (int32_t)rank, metrics, &err) < 0)
            status = JP_EXIT_BAD_FILE;
        jp_screen_flush(&screen, stdout);
    }
    if (status != 0)
        jp_complain("%s", err.text);
    jp_report_close(report);
    return status;
}
