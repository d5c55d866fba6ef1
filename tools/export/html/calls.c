/* calls.c - the MPI functions that took the most time, and the sizes of their messages. */
#include "tools/export/html/plot.h"

#include <math.h>

/* Bin 0 holds empty messages, and bin n those from 2^(n-1) bytes. */
enum { MOST_FUNCTIONS = 20, BINS = 65, ALL_FUNCTIONS = -1, USUAL_BINS = 26 };

struct histogram {
    double calls[BINS], most, total;
    int bins; /* to draw */
};

static struct histogram histogram_of(const struct jp_report *report, ptrdiff_t function)
{
    struct histogram histogram = {.bins = USUAL_BINS};
    JP_EACH (size, report->function_sizes) {
        int bin = size->min_bytes ? 64 - __builtin_clzll(size->min_bytes) : 0;
        histogram.bins = MAX(histogram.bins, bin + 1);
        if (function != ALL_FUNCTIONS && function != size->function)
            continue;
        histogram.calls[bin] += (double)size->count;
        histogram.total += (double)size->count;
        histogram.most = fmax(histogram.most, histogram.calls[bin]);
    }
    return histogram;
}

static struct jp_phrase bin_start(int bin)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    return bin ? jp_phrase("%d %s", 1 << (bin - 1) % 10, units[(bin - 1) / 10]) : jp_phrase("0 B");
}

static void write_bars(struct jp_page *page, const struct histogram *histogram,
                       const struct jp_plot *plot, double top)
{
    double width = plot->width / histogram->bins;
    for (int bin = 0; bin < histogram->bins; bin++) {
        if (histogram->calls[bin] == 0)
            continue;
        double height = fmax(plot->height * histogram->calls[bin] / top, 1.5);
        jp_html(page,
                "<rect class=bar x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\">"
                "<title>%s of %s%s%s</title></rect>",
                plot->left + (bin + 0.08) * width, plot->top + plot->height - height, 0.84 * width,
                height, jp_plural(histogram->calls[bin], "call").text, bin_start(bin).text,
                bin > 1 ? " to under " : "", bin > 1 ? bin_start(bin + 1).text : "");
    }
}

static void write_sizes(struct jp_page *page)
{
    const struct jp_plot plot = {.left = 56, .top = 14, .width = 930, .height = 110};
    struct histogram histogram = histogram_of(page->report, ALL_FUNCTIONS);
    if (histogram.total == 0)
        return;
    jp_html(page,
            "<div class=\"card wide mpi\"><div class=split><h3>Calls by message size</h3>"
            "<p class=note>%s with a payload argument</p></div>",
            jp_plural(histogram.total, "call").text);
    jp_plot_open(page, 1020, 148, "Calls by message size");
    double step = fmax(jp_plot_round_up(histogram.most / 4), 1);
    int ticks = (int)ceil(histogram.most / step);
    for (int i = 0; i <= ticks; i++)
        jp_plot_y_tick(page, &plot, (double)i / ticks, jp_count(i * step).text);
    write_bars(page, &histogram, &plot, ticks * step);
    for (int bin = 1; bin<histogram.bins; bin += histogram.bins> 36 ? 5 : 2)
        jp_plot_x_tick(page, &plot, (double)bin / histogram.bins, bin_start(bin).text);
    jp_html(page, "</svg></div>\n");
}

static void write_function(struct jp_page *page, const struct jp_function_row *function)
{
    const struct jp_report *report = page->report;
    double share = function->time_s / report->job->rank_s;
    jp_html(page, "<tr><td><code>%s</code><td class=n>%s<td class=gauge>",
            jp_clipped_to(page, function->name, 60), jp_percent(share).text);
    jp_page_meter(page, function->time_s / report->job->mpi_s, "mpi");
    jp_html(page, "<td class=n>%s<td class=n>%d<td class=n>%s<td class=n>%s<td class=spark>",
            jp_range(function->min_time_s, function->max_time_s, "s").text, function->max_rank,
            jp_count((double)function->count).text,
            function->bytes ? jp_bytes((double)function->bytes).text : "");
    struct histogram histogram = histogram_of(report, function - report->functions.row);
    if (histogram.total > 0) {
        jp_plot_open(page, 130, 18, "Message sizes");
        jp_html(page, "<path class=tick d=\"M0 17.5h130\"/>");
        write_bars(page, &histogram, &(struct jp_plot){0, 0, 130, 17}, histogram.most);
        jp_html(page, "</svg>");
    }
    jp_html(page, "\n");
}

void jp_html_calls(struct jp_page *page)
{
    g_autoptr(GPtrArray) functions = jp_top_functions(page->report);
    if (functions->len == 0)
        return;
    const struct jp_job_row *job = page->report->job;
    jp_page_section(page, "calls", "MPI calls",
                    jp_phrase("The ranks spent %s of their time in MPI, waiting included.",
                              jp_percent(job->mpi_s / job->rank_s).text)
                        .text);
    jp_html(page, "<div class=\"card wide mpi\"><table><tr><th>Function<th class=n>Time<th>"
                  "<th class=n>Per rank<th class=n>Longest rank<th class=n>Calls<th class=n>Data"
                  "<th>Sizes\n");
    guint shown = 0;
    for (; shown < MIN(functions->len, MOST_FUNCTIONS) && jp_page_has_room(page); shown++)
        write_function(page, functions->pdata[shown]);
    jp_html(page, "</table>");
    jp_page_left_out(page, functions->len - shown, "function");
    jp_html(page, "</div>\n");
    write_sizes(page);
    jp_html(page, "</section>\n");
}
