/* compare.c - `jobprof compare`: what changed from one run to another, largest first. */
#include "aggregate/findings.h"
#include "common/text.h"
#include "tools/command.h"
#include "tools/format.h"
#include "tools/report/screen.h"

#include <math.h>

enum { EXIT_REGRESSION = 3, TIME_ROWS = 5, METRIC_ROWS = 8 };

/* Two runs of one job differ by more. */
static const double least_change = 0.01;

static struct {
    gboolean all;
    char *fail_above;
} asked;

static const GOptionEntry options[] = {
    {"all", 'a', 0, G_OPTION_ARG_NONE, &asked.all, "Every MPI call and every metric", NULL},
    {"fail-above", 't', 0, G_OPTION_ARG_FILENAME, &asked.fail_above,
     "Exit with 3 if B ran more than this much longer than A, or did not finish", "PERCENT"},
    {0}};

static const struct jp_usage_text usage = {
    "A B", "Shows what changed from run A to run B, largest first.", 2, 2};

struct change {
    const char *name, *unit;
    double a, b;
    double size; /* by which changes are ordered */
    bool shared;
};

static int by_size(const void *a, const void *b)
{
    const struct change *x = a, *y = b;
    return (x->size < y->size) - (x->size > y->size);
}

static struct jp_phrase relative(double a, double b)
{
    if (a == b)
        return jp_phrase("same");
    if (!(a > 0 && b >= 0))
        return jp_phrase("%s", "");
    if (b >= 3 * a)
        return jp_phrase("x%s", jp_number(b / a).text);
    double share = fabs(b / a - 1);
    return share < 0.0005 ? jp_phrase("same")
                          : jp_phrase("%c%s", b > a ? '+' : '-', jp_percent(share).text);
}

static bool is_share(const struct change *change)
{
    return jp_unit_parse(change->unit).dimension == JP_DIM_PERCENT;
}

static struct jp_phrase change_text(const struct change *change)
{
    double points = change->b - change->a;
    if (!is_share(change))
        return relative(change->a, change->b);
    return fabs(points) < 0.05 ? jp_phrase("same")
                               : jp_phrase("%+.*f points", fabs(points) < 10, points);
}

/* `absolute` adds a column with the difference. */
static void print_changes(struct jp_screen *screen, const char *heading, GArray *changes,
                          size_t max_rows, bool absolute)
{
    if (changes->len == 0)
        return;
    g_array_sort(changes, by_size);
    struct jp_grid grid = {.layout = "Lrrrr"};
    jp_grid_add_all(&grid, heading, "A", "B", "B - A", "Change", NULL);
    bool shared = false;
    for (guint i = 0; i < changes->len && (asked.all || i < max_rows); i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        double difference = change->b - change->a;
        jp_grid_add(&grid, "%s%s", change->name, change->shared ? "*" : "");
        jp_grid_add_all(&grid, jp_amount(change->a, change->unit).text,
                        jp_amount(change->b, change->unit).text, NULL);
        jp_grid_add(&grid, "%s%s",
                    !absolute        ? ""
                    : difference < 0 ? "-"
                                     : "+",
                    absolute ? jp_amount(fabs(difference), change->unit).text : "");
        jp_grid_add(&grid, "%s", change_text(change).text);
        shared |= change->shared;
    }
    jp_screen_blank(screen);
    jp_screen_grid(screen, &grid);
    if (shared)
        jp_screen_line(screen, JP_FAINT, "%s", jp_shared_legend);
}

/* Seconds summed over the ranks, as those of an average rank. Ranks without data do not count. */
static double per_rank(const struct jp_report *report, double seconds)
{
    double ranks = 0;
    JP_EACH (node, report->nodes)
        ranks += node->ranks;
    return seconds / ranks;
}

static const struct jp_function_row *function_named(const struct jp_report *report,
                                                    const char *name)
{
    JP_EACH (function, report->functions)
        if (strcmp(function->name, name) == 0)
            return function;
    return NULL;
}

static void add_time(GArray *changes, const char *name, double a, double b)
{
    struct change change = {name, "s", a, b, fabs(b - a), false};
    if (a + b > 0)
        g_array_append_val(changes, change);
}

static void print_times(struct jp_screen *screen, const struct jp_report *a,
                        const struct jp_report *b)
{
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(struct change));
    add_time(changes, "Outside MPI", per_rank(a, a->job->rank_s - a->job->mpi_s),
             per_rank(b, b->job->rank_s - b->job->mpi_s));
    JP_EACH (function, a->functions) {
        const struct jp_function_row *other = function_named(b, function->name);
        add_time(changes, function->name, per_rank(a, function->time_s),
                 other ? per_rank(b, other->time_s) : 0);
    }
    JP_EACH (function, b->functions)
        if (!function_named(a, function->name))
            add_time(changes, function->name, 0, per_rank(b, function->time_s));
    print_changes(screen, "Time of an average rank", changes, TIME_ROWS, true);
}

struct metric_changes {
    GArray *changes;
    GString *only[2]; /* the names of what only A, and only B, measured */
};

static void add_metric(struct metric_changes *found, struct change change)
{
    if (isnan(change.a) && isnan(change.b))
        return;
    if (isnan(change.a) || isnan(change.b)) {
        GString *only = found->only[isnan(change.a) ? 1 : 0];
        g_string_append_printf(only, "%s%s", only->len ? ", " : "", change.name);
        return;
    }
    /* Halving and doubling are changes of one size. A share changes by its points, or else one
     * that is next to nothing in both runs would head the list. */
    double scale = fmax(fabs(change.a), fabs(change.b));
    if (is_share(&change))
        scale = fmax(scale, 100);
    change.size = scale > 0 && isfinite(scale) ? fabs(change.b - change.a) / scale : 0;
    if (asked.all || change.size >= least_change)
        g_array_append_val(found->changes, change);
}

static void add_share(struct metric_changes *found, const char *name, double a, double b)
{
    add_metric(found, (struct change){name, "%", 100 * a, 100 * b, 0, false});
}

static const struct jp_metric_row *counterpart(const struct jp_report *report,
                                               const struct jp_metric_row *metric)
{
    const struct jp_metric_row *other = jp_report_metric(report, metric->group, metric->name);
    return other && strcmp(other->unit, metric->unit) == 0 ? other : NULL;
}

static bool is_listed(const struct jp_report *report, const struct jp_metric_row *metric)
{
    return (asked.all || jp_metric_is_requested(metric)) &&
           jp_metric_quantity(report, metric) == JP_QUANTITIES;
}

/* Well-known quantities are compared whichever group measured them, and the rest by name. */
static void add_metrics(struct metric_changes *found, const struct jp_report *a,
                        const struct jp_report *b)
{
    for (enum jp_quantity q = 0; q < JP_QUANTITIES; q++) {
        struct jp_terms of_a = jp_quantity_terms(a, q), of_b = jp_quantity_terms(b, q);
        double x = jp_quantity_job(a, q), y = jp_quantity_job(b, q);
        if (!of_a.partial && !of_b.partial && q != JP_Q_MPI_SHARE &&
            (asked.all || x != 0 || y != 0))
            add_metric(found, (struct change){jp_quantity_label(q), jp_quantity_unit(q), x, y, 0,
                                              of_a.shared || of_b.shared});
    }
    JP_EACH (metric, a->metrics) {
        const struct jp_metric_row *other = counterpart(b, metric);
        if (is_listed(a, metric))
            add_metric(found, (struct change){metric->name, metric->unit, metric->job,
                                              other ? other->job : NAN, 0,
                                              metric->shared || (other && other->shared)});
    }
    JP_EACH (metric, b->metrics)
        if (is_listed(b, metric) && !counterpart(a, metric))
            add_metric(found, (struct change){metric->name, metric->unit, NAN, metric->job, 0, 0});
}

static void print_metrics(struct jp_screen *screen, const struct jp_report *a,
                          const struct jp_report *b)
{
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(struct change));
    g_autoptr(GString) only_a = g_string_new(NULL);
    g_autoptr(GString) only_b = g_string_new(NULL);
    struct metric_changes found = {changes, {only_a, only_b}};
    add_share(&found, "Parallel efficiency", a->job->parallel_efficiency,
              b->job->parallel_efficiency);
    add_share(&found, "Load balance", a->job->load_balance, b->job->load_balance);
    add_share(&found, "Communication efficiency", a->job->communication_efficiency,
              b->job->communication_efficiency);
    add_metrics(&found, a, b);
    print_changes(screen, "Metric", changes, METRIC_ROWS, false);
    if (changes->len == 0) {
        jp_screen_blank(screen);
        jp_screen_line(screen, JP_PLAIN, "No main metric of both runs changed by %g%% or more.",
                       100 * least_change);
    }
    if (only_a->len > 0)
        jp_screen_paragraph(screen, JP_BOLD, "Measured only in A: ", only_a->str, 1);
    if (only_b->len > 0)
        jp_screen_paragraph(screen, JP_BOLD, "Measured only in B: ", only_b->str, 1);
}

/* Lists the findings of `report` that `other` has too, or those that it lacks. */
static void print_findings(struct jp_screen *screen, enum jp_style style, const char *lead,
                           const struct jp_report *report, const struct jp_report *other,
                           bool in_both)
{
    g_autoptr(GString) ids = g_string_new(NULL);
    JP_EACH (finding, report->findings)
        if ((jp_finding(other, finding->id) != NULL) == in_both)
            g_string_append_printf(ids, "%s%s", ids->len ? ", " : "", finding->id);
    if (ids->len > 0)
        jp_screen_paragraph(screen, style, lead, ids->str, 1);
}

static bool is_complete(const struct jp_report *report)
{
    return strcmp(report->job->status, "complete") == 0;
}

static void print_run(struct jp_screen *screen, const char *lead, const char *path,
                      const struct jp_report *report)
{
    const struct jp_job_row *job = report->job;
    jp_screen_line(screen, JP_BOLD, "%s  %s", lead, path);
    jp_screen_line(screen, JP_PLAIN, "   %s, %s%s: %s", jp_job_size(job).text,
                   jp_duration(job->runtime_s).text, is_complete(report) ? "" : ", partial",
                   job->command);
}

static void print_speed(struct jp_screen *screen, const struct jp_report *a,
                        const struct jp_report *b)
{
    double speedup = a->job->runtime_s / b->job->runtime_s;
    if (!is_complete(a) || !is_complete(b) || !(speedup > 0 && isfinite(speedup))) {
        jp_screen_line(screen, JP_WARN, "No speed-up is given: it needs two complete runs.");
        return;
    }
    enum jp_style style = speedup > 1.02 ? JP_GOOD : speedup < 0.98 ? JP_BAD : JP_BOLD;
    jp_screen_line(screen, style, "Speed-up %.2f (run time %s)", speedup,
                   relative(a->job->runtime_s, b->job->runtime_s).text);
    if (a->job->ranks == b->job->ranks)
        return;
    double growth = (double)b->job->ranks / a->job->ranks;
    jp_screen_line(screen, JP_BOLD, "Scaling efficiency %s from %s to %s",
                   jp_percent(speedup / growth).text, jp_count(a->job->ranks).text,
                   jp_plural(b->job->ranks, "rank").text);
    jp_screen_line(screen, JP_PLAIN, "   for the same problem; %s if its size follows the ranks",
                   jp_percent(speedup).text);
}

static void print_comparison(char **paths, const struct jp_report *a, const struct jp_report *b)
{
    struct jp_screen screen = jp_screen_for(stdout, !asked.all);
    print_run(&screen, "A", paths[0], a);
    print_run(&screen, "B", paths[1], b);
    jp_screen_blank(&screen);
    print_speed(&screen, a, b);
    print_findings(&screen, JP_BAD, "Findings only in B: ", b, a, false);
    print_findings(&screen, JP_GOOD, "Findings only in A: ", a, b, false);
    print_findings(&screen, JP_WARN, "Findings in both:   ", b, a, true);
    print_times(&screen, a, b);
    print_metrics(&screen, a, b);
    jp_screen_flush(&screen, stdout);
    fflush(stdout);
}

static int judge(char **paths, const struct jp_report *a, const struct jp_report *b, double percent)
{
    if (!is_complete(a)) {
        jp_complain("'%s' is partial, so it cannot be a baseline", paths[0]);
        return JP_EXIT_BAD_FILE;
    }
    if (!is_complete(b))
        jp_complain("regression: '%s' is partial", paths[1]);
    else if (!(b->job->runtime_s <= a->job->runtime_s * (1 + percent / 100)))
        jp_complain("regression: run time %s, and the limit is +%g%%",
                    relative(a->job->runtime_s, b->job->runtime_s).text, percent);
    else
        return 0;
    return EXIT_REGRESSION;
}

int jp_command_compare(int argc, char **argv)
{
    char **paths = jp_command_parse(argc, argv, &usage, options);
    double percent = 0;
    if (asked.fail_above) {
        char *end;
        percent = g_ascii_strtod(asked.fail_above, &end);
        if (end == asked.fail_above || (*end && strcmp(end, "%") != 0) || !isfinite(percent) ||
            percent < 0) {
            jp_complain("--fail-above '%s' is not a percentage, such as 5", asked.fail_above);
            return JP_EXIT_USAGE;
        }
    }

    struct jp_error err;
    struct jp_report *a = jp_report_open(paths[0], &err);
    struct jp_report *b = a ? jp_report_open(paths[1], &err) : NULL;
    int status = JP_EXIT_BAD_FILE;
    if (b) {
        print_comparison(paths, a, b);
        status = asked.fail_above ? judge(paths, a, b, percent) : 0;
    } else {
        jp_complain("%s", err.text);
    }
    jp_report_close(a);
    jp_report_close(b);
    return status;
}
