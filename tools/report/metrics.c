/* metrics.c - metrics of the whole job: many in a table, or one in depth. */
#include "tools/report/views.h"

#include <math.h>

enum { SHORT_SPARKLINE = 8, LONG_SPARKLINE = 50, MAX_UNITS = 32, EXTREMES = 5, WORST_COLUMN = 4 };

static char *sparkline_of(const struct jp_screen *screen, const struct jp_report *report,
                          const struct jp_metric_row *metric, size_t width)
{
    const struct jp_timeline_row *timeline = jp_job_timeline(report, metric);
    size_t count = jp_timeline_points(report->job->runtime_s, report->job->step_s);
    return timeline && count > 2 ? jp_sparkline(screen, timeline->points, count, width)
                                 : g_strdup("");
}

static void add_metric(struct jp_grid *grid, const struct jp_screen *screen,
                       const struct jp_report *report, const struct jp_metric_row *metric)
{
    g_autofree char *sparkline = sparkline_of(screen, report, metric, SHORT_SPARKLINE);
    struct jp_phrase worst = jp_metric_worst(report, metric);
    /* In a short list, the group is needed only to tell two metrics of one name apart. */
    bool ambiguous = false;
    JP_EACH (other, report->metrics)
        ambiguous |= other != metric && strcmp(other->name, metric->name) == 0;
    jp_grid_add(grid, "%s", screen->clip ? "" : metric->group);
    jp_grid_add(grid, "%s%s%s%s", screen->clip && ambiguous ? metric->group : "",
                screen->clip && ambiguous ? "/" : "",
                screen->clip ? jp_metric_label(report, metric) : metric->name,
                metric->shared ? "*" : "");
    bool several = metric->min_node >= 0 &&
                   (metric->min_node != metric->max_node || metric->min_id != metric->max_id);
    jp_grid_add_all(grid, jp_amount(jp_shown_job_value(metric), metric->unit).text,
                    several ? jp_range(metric->min, metric->max, metric->unit).text : "",
                    worst.text, sparkline, NULL);
}

/* "n01 socket 0" becomes "n01 s0", which keeps what cutting the cell would lose. */
static void shorten_places(struct jp_grid *grid)
{
    static const char *const words[][2] = {{" socket ", " s"}, {" device ", " "}};
    for (size_t i = WORST_COLUMN; i < grid->cells.count; i += strlen(grid->layout)) {
        for (size_t w = 0; w < G_N_ELEMENTS(words); w++) {
            g_auto(GStrv) parts = g_strsplit(grid->cells.row[i], words[w][0], 2);
            g_autofree char *shorter = g_strjoinv(words[w][1], parts);
            jp_grid_set(grid, i, shorter);
        }
    }
}

void jp_view_metrics(struct jp_screen *screen, const struct jp_report *report,
                     const GPtrArray *metrics, size_t max_rows)
{
    struct jp_grid grid = {.layout = "lLrrLl"};
    jp_grid_add_all(&grid, "Group", "Metric", "Job", "Spread", "Worst", "Timeline", NULL);
    bool shared = false;
    size_t requested_left_out = 0;
    for (guint i = 0; i < metrics->len; i++) {
        const struct jp_metric_row *metric = metrics->pdata[i];
        if (i >= max_rows) {
            requested_left_out += jp_metric_is_requested(metric);
            continue;
        }
        add_metric(&grid, screen, report, metric);
        shared |= metric->shared != 0;
    }
    if (screen->clip && report->nodes.count > 1 && !jp_grid_fits(&grid))
        shorten_places(&grid);
    jp_screen_grid(screen, &grid);
    if (requested_left_out > 0)
        jp_screen_line(screen, JP_FAINT, "and %zu more of the groups asked for%s%s",
                       requested_left_out, shared ? "; " : "", shared ? jp_shared_legend : "");
    else if (shared)
        jp_screen_line(screen, JP_FAINT, "%s", jp_shared_legend);
}

static int by_value(const void *a, const void *b)
{
    double x = ((const struct jp_value_row *)a)->value, y = ((const struct jp_value_row *)b)->value;
    return isnan(x) || isnan(y) ? !!isnan(x) - !!isnan(y) : (x > y) - (x < y);
}

static void print_units(struct jp_screen *screen, const struct jp_report *report,
                        const struct jp_metric_row *metric, GArray *values)
{
    bool abridge = values->len > MAX_UNITS;
    if (abridge)
        g_array_sort(values, by_value);
    struct jp_grid grid = {.layout = "lrr"};
    jp_grid_add_all(&grid, "Where", "Value", "Range over time", NULL);
    for (guint i = 0; i < values->len; i++) {
        if (abridge && i == EXTREMES) {
            jp_grid_add_all(&grid, "...", "", "", NULL);
            i = values->len - EXTREMES;
        }
        const struct jp_value_row *row = &g_array_index(values, struct jp_value_row, i);
        bool varies = metric->kind != JP_KIND_TOTAL && row->min <= row->max;
        jp_grid_add(&grid, "%s%s", jp_place(report, metric->scope, row->node, row->id).text,
                    row->shared ? "*" : "");
        jp_grid_add_all(&grid, jp_amount(jp_shown_value(metric, row->value), metric->unit).text,
                        varies ? jp_range(row->min, row->max, metric->unit).text : "", NULL);
    }
    jp_screen_blank(screen);
    jp_screen_grid(screen, &grid);
    if (abridge)
        jp_screen_line(screen, JP_FAINT, "The lowest and highest of %s; '--by %s' lists them all.",
                       jp_count(values->len).text, jp_scope_names[metric->scope]);
}

static const char *meaning_of(const struct jp_report *report, const struct jp_metric_row *metric)
{
    if (jp_metric_quantity(report, metric) == JP_Q_MPI_SHARE)
        return "the ranks' time in MPI over their run time";
    switch (metric->kind) {
    case JP_KIND_GAUGE:
    case JP_KIND_PEAK:
        return "the mean of readings over the run";
    case JP_KIND_TOTAL:
        return "the change during the run";
    case JP_KIND_RATE:
        return "the change per second of the run";
    default:
        return "the formula over the counts summed in each scope";
    }
}

static void print_field(struct jp_screen *screen, const char *name, const char *text)
{
    if (*text)
        jp_screen_paragraph(screen, JP_PLAIN, jp_phrase("  %-11s", name).text, text, SIZE_MAX);
}

int jp_view_metric(struct jp_screen *screen, struct jp_report *report,
                   const struct jp_metric_row *metric, struct jp_error *err)
{
    double job = jp_shown_job_value(metric);
    jp_screen_line(screen, JP_BOLD, "%s%s%s%s of group %s", metric->name, *metric->unit ? " [" : "",
                   metric->unit, *metric->unit ? "]" : "", metric->group);
    print_field(screen, "Formula", metric->formula);
    print_field(screen, "Value", meaning_of(report, metric));
    if (isnan(job)) {
        print_field(screen, "Job", jp_report_text(report, "not measured: %s", metric->unavailable));
    } else {
        struct jp_phrase readable = jp_amount(job, metric->unit);
        print_field(screen, "Job",
                    jp_report_text(report, "%s (%.9g%s%s)%s", readable.text, job,
                                   *metric->unit ? " " : "", metric->unit,
                                   metric->shared ? ", which may include other jobs" : ""));
        print_field(
            screen, "Coverage",
            jp_phrase("%s of the run was measured", jp_percent(metric->coverage).text).text);
    }
    g_autofree char *sparkline = sparkline_of(screen, report, metric, LONG_SPARKLINE);
    print_field(screen, "Timeline", sparkline);
    if (metric->min_node < 0 || metric->scope == JP_SCOPE_JOB)
        return 0;
    print_field(screen, "Spread",
                jp_phrase("%s per %s, mean %s",
                          jp_range(metric->min, metric->max, metric->unit).text,
                          jp_scope_names[metric->scope], jp_amount(metric->mean, metric->unit).text)
                    .text);

    g_autoptr(GPtrArray) only = g_ptr_array_new();
    g_ptr_array_add(only, (void *)metric);
    g_autoptr(GArray) values = jp_values_of(report, metric->scope, only, err);
    if (!values)
        return -1;
    print_units(screen, report, metric, values);
    return 0;
}

void jp_view_events(struct jp_screen *screen, const struct jp_report *report)
{
    if (report->events.count == 0) {
        jp_screen_line(screen, JP_PLAIN, "The report has no hardware events.");
        return;
    }
    struct jp_grid grid = {.layout = "lrlll"};
    jp_grid_add_all(&grid, "Group", "Set", "Counter", "Event", "Not counted", NULL);
    JP_EACH (event, report->events)
        jp_grid_add_all(&grid, event->group, jp_phrase("%d", event->set).text, event->counter,
                        event->name, event->absent ? "not on this processor" : event->unavailable,
                        NULL);
    jp_screen_grid(screen, &grid);
}
