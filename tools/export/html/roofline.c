/* roofline.c - FLOP/s against arithmetic intensity, for the average node. */
#include "tools/export/html/plot.h"

#include <math.h>

static const struct jp_plot plot = {.left = 84, .top = 12, .width = 560, .height = 260};

/* Decimal logarithms: of FLOP per byte across, and of FLOP/s up. */
struct point {
    double x, y;
};

struct view {
    struct point low, high;
};

static struct point point_of(double flops, double bandwidth)
{
    return (struct point){log10(flops / bandwidth), log10(flops)};
}

static void include(struct view *view, struct point point)
{
    view->low = (struct point){fmin(view->low.x, floor(point.x - 0.5)),
                               fmin(view->low.y, floor(point.y - 0.5))};
    view->high = (struct point){fmax(view->high.x, ceil(point.x + 0.5)),
                                fmax(view->high.y, ceil(point.y + 0.2))};
}

static struct point on_plot(const struct view *view, struct point point)
{
    return (struct point){
        plot.left + plot.width * (point.x - view->low.x) / (view->high.x - view->low.x),
        plot.top + plot.height * (view->high.y - point.y) / (view->high.y - view->low.y)};
}

static void write_axes(struct jp_page *page, const struct view *view)
{
    int across = (int)(view->high.x - view->low.x), up = (int)(view->high.y - view->low.y);
    for (int i = 0; i <= up; i += 1 + up / 12) {
        double flops = pow(10, view->low.y + i);
        struct jp_scale scale = jp_scale_for(flops, "FLOP/s");
        jp_plot_y_tick(page, &plot, (double)i / up,
                       jp_phrase("%g %s", flops * scale.factor, scale.name.text).text);
    }
    for (int i = 0; i <= across; i += 1 + across / 12) {
        jp_html(page, "<path class=grid d=\"M%.1f %.1fv%.1f\"/>",
                plot.left + plot.width * i / across, plot.top, plot.height);
        jp_plot_x_tick(page, &plot, (double)i / across,
                       jp_phrase("%g", pow(10, view->low.x + i)).text);
    }
    jp_plot_label(page, plot.left + plot.width / 2, plot.top + plot.height + 32, "middle",
                  "FLOP per byte of memory traffic");
}

static void write_roof(struct jp_page *page, const struct view *view, struct point from,
                       struct point to)
{
    from = on_plot(view, from);
    to = on_plot(view, to);
    jp_html(page, "<path class=roof d=\"M%.1f %.1fL%.1f %.1f\"/>", from.x, from.y, to.x, to.y);
}

static void write_ceilings(struct jp_page *page, const struct view *view)
{
    double flops = page->options->peak_flops, bandwidth = page->options->peak_bandwidth;
    double ceiling = flops > 0 ? log10(flops) : view->high.y, ridge = view->low.x;
    if (bandwidth > 0) {
        double offset = log10(bandwidth), start = fmax(view->low.x, view->low.y - offset);
        ridge = fmin(ceiling - offset, view->high.x);
        write_roof(page, view, (struct point){start, start + offset},
                   (struct point){ridge, ridge + offset});
    }
    if (flops > 0)
        write_roof(page, view, (struct point){ridge, ceiling},
                   (struct point){view->high.x, ceiling});
}

static void write_moments(struct jp_page *page, const struct view *view)
{
    const struct jp_report *report = page->report;
    float flops[JP_POINTS], bandwidth[JP_POINTS];
    if (!jp_quantity_timeline(report, JP_Q_FLOPS, JP_SCOPE_JOB, -1, 0, flops) ||
        !jp_quantity_timeline(report, JP_Q_MEM_BW, JP_SCOPE_JOB, -1, 0, bandwidth))
        return;
    double nodes = (double)report->nodes.count;
    for (size_t i = 0; i < JP_POINTS; i++) {
        struct point at = on_plot(view, point_of(flops[i] / nodes, bandwidth[i] / nodes));
        if (at.x >= plot.left && at.x <= plot.left + plot.width && at.y >= plot.top &&
            at.y <= plot.top + plot.height)
            jp_html(page, "<circle class=moment cx=\"%.1f\" cy=\"%.1f\" r=\"3\"/>", at.x, at.y);
    }
}

static void write_rate(struct jp_page *page, const char *label, double rate, double peak,
                       const char *unit)
{
    jp_html(page, "<h3>%s</h3><p class=figure>%s</p>", label, jp_amount(rate, unit).text);
    if (peak > 0) {
        jp_page_meter(page, rate / peak, "plain");
        jp_html(page, "<p class=note>%s of the given peak of %s</p>", jp_percent(rate / peak).text,
                jp_amount(peak, unit).text);
    }
}

static void write_figures(struct jp_page *page, double flops, double bandwidth)
{
    const struct jp_export_options *options = page->options;
    write_rate(page, "Floating point", flops, options->peak_flops, "FLOP/s");
    if (jp_quantity_terms(page->report, JP_Q_FLOPS).partial)
        jp_html(page, "<p class=note>A lower bound: only one precision was counted.</p>");
    write_rate(page, "Memory bandwidth", bandwidth, options->peak_bandwidth, "B/s");
    if (jp_quantity_terms(page->report, JP_Q_MEM_BW).shared)
        jp_html(page, "<p class=note>May include other jobs on the same sockets.</p>");
    jp_html(page, "<h3>Arithmetic intensity</h3><p class=figure>%s FLOP/B</p>",
            jp_number(flops / bandwidth).text);
    if (options->peak_flops == 0 && options->peak_bandwidth == 0)
        jp_html(page, "<p class=note>For ceilings, export with <code>--peak-flops</code> and "
                      "<code>--peak-bandwidth</code>.</p>");
}

void jp_html_roofline(struct jp_page *page)
{
    double nodes = (double)page->report->nodes.count;
    double flops = jp_quantity_job(page->report, JP_Q_FLOPS) / nodes;
    double bandwidth = jp_quantity_job(page->report, JP_Q_MEM_BW) / nodes;
    struct point job = point_of(flops, bandwidth);
    if (!isfinite(job.x) || !isfinite(job.y))
        return;
    struct view view = {{-2, floor(job.y - 1.5)}, {2, job.y}};
    double peak_flops = page->options->peak_flops, peak_bandwidth = page->options->peak_bandwidth;
    include(&view, job);
    if (peak_bandwidth > 0)
        include(&view, point_of(peak_flops > 0 ? peak_flops : flops / bandwidth * peak_bandwidth,
                                peak_bandwidth));
    else if (peak_flops > 0)
        include(&view, (struct point){job.x, log10(peak_flops)});

    jp_page_section(page, "roofline", "Roofline",
                    "For the average node. The large dot is the whole run, and the small ones are "
                    "its moments.");
    jp_html(page, "<div class=\"card roofline\">");
    jp_plot_open(page, 664, 316, "Roofline");
    write_axes(page, &view);
    write_ceilings(page, &view);
    write_moments(page, &view);
    struct point at = on_plot(&view, job);
    jp_html(page, "<circle class=job cx=\"%.1f\" cy=\"%.1f\" r=\"7\"/></svg><div>", at.x, at.y);
    write_figures(page, flops, bandwidth);
    jp_html(page, "</div></div></section>\n");
}
