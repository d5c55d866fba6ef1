/* timelines.c - a card for each main metric, with the job's value over time. */
#include "tools/export/html/plot.h"

#include <math.h>

enum { MOST_CARDS = 24 };

static const struct jp_plot plot = {.left = 40, .top = 24, .width = 262, .height = 76};

/* In the scale's unit. The axis always includes 0. */
struct axis {
    struct jp_scale scale;
    double low, high, step;
};

static struct axis axis_for(const float *points, size_t count, const char *unit)
{
    double low = 0, high = 0;
    for (size_t i = 0; i < count; i++) {
        if (isfinite(points[i])) {
            low = fmin(low, points[i]);
            high = fmax(high, points[i]);
        }
    }
    struct axis axis = {.scale = jp_scale_for(fmax(high, -low), unit)};
    axis.step = jp_plot_round_up((high - low) * axis.scale.factor / 4);
    if (strcmp(unit, "%") == 0 && low == 0 && high > 50 && high <= 100)
        axis.step = 25;
    axis.low = floor(low * axis.scale.factor / axis.step) * axis.step;
    axis.high =
        fmax(ceil(high * axis.scale.factor / axis.step - 1e-3) * axis.step, axis.low + axis.step);
    return axis;
}

static double y_of(const struct axis *axis, double value)
{
    double share = (value * axis->scale.factor - axis->low) / (axis->high - axis->low);
    return plot.top + plot.height * (1 - share);
}

/* A point is a mean over its step, so it is drawn as a step. A gap stays a gap. */
static void write_run(struct jp_page *page, const struct axis *axis, const float *points,
                      size_t first, size_t end)
{
    g_autoptr(GString) steps = g_string_new(NULL);
    for (size_t i = first; i < end; i++)
        g_string_append_printf(steps, "V%.1fH%.1f", y_of(axis, points[i]),
                               jp_plot_time_x(page, &plot, i + 1));
    double x = jp_plot_time_x(page, &plot, first), zero = y_of(axis, 0);
    jp_html(page,
            "<path class=area d=\"M%.1f %.1f%sV%.1fz\"/><path class=line d=\"M%.1f %.1f%s\"/>", x,
            zero, steps->str, zero, x, y_of(axis, points[first]), steps->str);
}

/* A formula's points are evaluated over one second each, which turns an amount into a rate. */
static bool is_per_second(const struct jp_metric_row *metric)
{
    if (metric->kind != JP_KIND_FORMULA)
        return metric->kind == JP_KIND_TOTAL;
    enum jp_dimension dimension = jp_unit_parse(metric->unit).dimension;
    return dimension == JP_DIM_JOULES || dimension == JP_DIM_BYTES || dimension == JP_DIM_SECONDS ||
           (dimension == JP_DIM_NONE && !strchr(metric->formula, '/'));
}

static void write_plot(struct jp_page *page, const struct jp_metric_row *metric,
                       const struct jp_timeline_row *line, const char *label)
{
    size_t count = jp_timeline_points(page->report->job->runtime_s, line->step_s);
    struct jp_phrase unit =
        jp_phrase("%s%s", jp_clipped_to(page, metric->unit, 40), is_per_second(metric) ? "/s" : "");
    struct axis axis = axis_for(line->points, count, unit.text);
    jp_plot_open(page, 320, 122, jp_phrase("%s over time", label).text);
    jp_plot_label(page, plot.left, 10, "start", axis.scale.name.text);
    long ticks = lround((axis.high - axis.low) / axis.step);
    for (long i = 0; i <= ticks; i++) {
        double value = axis.low + (double)i * axis.step;
        jp_plot_y_tick(page, &plot, (double)i / (double)ticks,
                       jp_phrase(fabs(value) < 1e5 ? "%.5g" : "%.2g", value).text);
    }
    for (size_t first = 0, end; first < count; first = end + 1) {
        for (end = first; end < count && isfinite(line->points[end]);)
            end++;
        if (end > first)
            write_run(page, &axis, line->points, first, end);
    }
    jp_plot_time_axis(page, &plot, 5);
    jp_html(page, "</svg>");
}

static void write_card(struct jp_page *page, const struct jp_metric_row *metric)
{
    const char *label = jp_clipped_to(page, jp_metric_label(page->report, metric), 120);
    jp_html(page, "<div class=card><div class=split><h3>%s</h3><b>%s</b></div><p class=note>",
            label, jp_clipped(page, jp_amount(jp_shown_job_value(metric), metric->unit).text));
    if (metric->min_node >= 0)
        jp_html(page, "%s per %s",
                jp_clipped(page, jp_range(metric->min, metric->max, metric->unit).text),
                jp_scope_names[metric->scope]);
    struct jp_phrase worst = jp_metric_worst(page->report, metric);
    if (*worst.text)
        jp_html(page, ", %s", jp_clipped(page, worst.text));
    if (metric->shared)
        jp_html(page, " <span class=tag title=\"May include other jobs\">shared</span>");
    jp_html(page, "</p>");
    const struct jp_timeline_row *line = jp_job_timeline(page->report, metric);
    if (line)
        write_plot(page, metric, line, label);
    jp_html(page, "</div>\n");
}

void jp_html_timelines(struct jp_page *page)
{
    g_autoptr(GPtrArray) metrics = jp_main_metrics(page->report);
    if (metrics->len == 0)
        return;
    jp_page_section(page, "timelines", "Over time", "The main metrics, for the whole job.");
    jp_html(page, "<div class=cards>");
    for (guint i = 0; i < MIN(metrics->len, MOST_CARDS) && jp_page_has_room(page); i++)
        write_card(page, metrics->pdata[i]);
    jp_html(page, "</div></section>\n");
}
