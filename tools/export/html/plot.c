#include "tools/export/html/plot.h"

#include <math.h>

void jp_plot_open(struct jp_page *page, double width, double height, const char *label)
{
    jp_html(page, "<svg viewBox=\"0 0 %.0f %.0f\" role=img aria-label=\"%s\">", width, height,
            label);
}

void jp_plot_label(struct jp_page *page, double x, double y, const char *anchor, const char *text)
{
    jp_html(page, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%s</text>", x, y + 4, anchor,
            text);
}

void jp_plot_y_tick(struct jp_page *page, const struct jp_plot *plot, double share,
                    const char *text)
{
    double y = plot->top + plot->height * (1 - share);
    jp_html(page, "<path class=grid d=\"M%.1f %.1fh%.1f\"/>", plot->left, y, plot->width);
    jp_plot_label(page, plot->left - 6, y, "end", text);
}

void jp_plot_x_tick(struct jp_page *page, const struct jp_plot *plot, double share,
                    const char *text)
{
    double x = plot->left + plot->width * share, bottom = plot->top + plot->height;
    jp_html(page, "<path class=tick d=\"M%.1f %.1fv4\"/>", x, bottom);
    jp_plot_label(page, x, bottom + 13, "middle", text);
}

double jp_plot_round_up(double value)
{
    if (!(value > 1e-300 && value < 1e300))
        return 1;
    double power = pow(10, floor(log10(value))), digit = value / power - 1e-9;
    return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

void jp_plot_time_axis(struct jp_page *page, const struct jp_plot *plot, int ticks)
{
    static const struct {
        const char *name;
        double seconds, from; /* it is used for runs of at least `from` seconds */
    } units[] = {{"d", 86400, 4 * 86400},
                 {"h", 3600, 3 * 3600},
                 {"min", 60, 180},
                 {"s", 1, 1},
                 {"ms", 1e-3, 0}};
    double runtime = page->report->job->runtime_s;
    if (!(runtime > 0))
        return;
    size_t unit = 0;
    while (runtime < units[unit].from)
        unit++;
    double length = runtime / units[unit].seconds, step = jp_plot_round_up(length / ticks);
    for (int i = 0; i <= ticks && i * step <= length; i++)
        jp_plot_x_tick(page, plot, i * step / length,
                       i ? jp_phrase("%g %s", i * step, units[unit].name).text : "0");
}

double jp_plot_time_x(const struct jp_page *page, const struct jp_plot *plot, size_t point)
{
    const struct jp_job_row *job = page->report->job;
    double share = point ? fmin((double)point * job->step_s / job->runtime_s, 1) : 0;
    return plot->left + plot->width * share;
}
