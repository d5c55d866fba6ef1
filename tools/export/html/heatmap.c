/* heatmap.c - ranks by time, for the share of MPI and for memory.
 *
 * A large job's neighbouring ranks share a row. Their mean would hide a single odd rank, so a bar
 * beside each row spans its least and greatest rank.
 */
#include "tools/export/html/plot.h"

#include <math.h>

enum { MOST_ROWS = 128, SHADES = 24, NO_DATA = SHADES, MAPS = 2 };

struct row {
    double sum[JP_POINTS];
    uint32_t ranks[JP_POINTS];
    double least, most; /* of the ranks' figures for the whole run */
    int32_t least_rank, most_rank;
};

struct map {
    enum jp_quantity quantity;
    const char *title, *side_title, *tone;
    struct jp_terms terms;
    bool has_data;
    struct row *row;
};

struct maps {
    struct map map[MAPS];
    int32_t ranks, per_row, rows;
    size_t points;
};

static void add_timelines(const void *rows, size_t count, void *data)
{
    struct maps *maps = data;
    for (const struct jp_timeline_row *line = rows; count--; line++) {
        for (struct map *map = maps->map; map < maps->map + MAPS; map++) {
            if (!map->terms.count || line->metric != map->terms.term->metric || line->id < 0 ||
                line->id >= maps->ranks)
                continue;
            struct row *row = &map->row[line->id / maps->per_row];
            for (size_t i = 0; i < maps->points; i++) {
                if (isfinite(line->points[i])) {
                    row->sum[i] += map->terms.term->factor * line->points[i];
                    row->ranks[i]++;
                    map->has_data = true;
                }
            }
        }
    }
}

static void add_ranks(const struct maps *maps, struct map *map, const struct jp_report *report)
{
    for (int32_t i = 0; i < maps->rows; i++)
        map->row[i].least = map->row[i].most = NAN;
    JP_EACH (rank, report->ranks) {
        double value =
            map->quantity == JP_Q_RSS ? rank->max_rss_bytes : 100 * rank->mpi_s / rank->runtime_s;
        if (!isfinite(value) || rank->rank < 0 || rank->rank >= maps->ranks)
            continue;
        struct row *row = &map->row[rank->rank / maps->per_row];
        if (!(value >= row->least)) {
            row->least = value;
            row->least_rank = rank->rank;
        }
        if (!(value <= row->most)) {
            row->most = value;
            row->most_rank = rank->rank;
        }
    }
}

/* The value that gets the strongest shade. */
static double top_of(const struct maps *maps, const struct map *map)
{
    if (map->quantity == JP_Q_MPI_SHARE)
        return 100;
    double top = 1;
    for (const struct row *row = map->row; row < map->row + maps->rows; row++) {
        top = fmax(top, row->most);
        for (size_t i = 0; i < maps->points; i++)
            top = row->ranks[i] ? fmax(top, row->sum[i] / row->ranks[i]) : top;
    }
    return top;
}

static int shade_of(const struct row *row, size_t point, double top)
{
    if (!row->ranks[point])
        return NO_DATA;
    return (int)fmax(0, fmin(SHADES * row->sum[point] / row->ranks[point] / top, SHADES - 1));
}

static double opacity_of(int shade)
{
    return 0.05 + 0.95 * shade / (SHADES - 1);
}

/* One path for each shade, in a nested image whose units are cells. */
static void write_cells(struct jp_page *page, const struct maps *maps, const struct map *map,
                        const struct jp_plot *plot, double top)
{
    const struct jp_job_row *job = page->report->job;
    jp_html(page,
            "<svg class=cells x=\"%.0f\" y=\"%.0f\" width=\"%.0f\" height=\"%.0f\" "
            "viewBox=\"0 0 %.4f %d\" preserveAspectRatio=none>",
            plot->left, plot->top, plot->width, plot->height,
            fmax(fmin(job->runtime_s / job->step_s, JP_POINTS), 1e-3), maps->rows);
    for (int shade = 0; shade <= NO_DATA; shade++) {
        g_autoptr(GString) path = g_string_new(NULL);
        for (int32_t y = 0; y < maps->rows; y++) {
            for (size_t x = 0, end; x < maps->points; x = end + 1) {
                for (end = x; end < maps->points && shade_of(&map->row[y], end, top) == shade;)
                    end++;
                if (end > x)
                    g_string_append_printf(path, "M%zu %d.5h%zu", x, y, end - x);
            }
        }
        if (path->len && shade == NO_DATA)
            jp_html(page, "<path class=absent d=\"%s\"/>", path->str);
        else if (path->len)
            jp_html(page, "<path opacity=\"%.2f\" d=\"%s\"/>", opacity_of(shade), path->str);
    }
    jp_html(page, "</svg>");
}

static void write_side(struct jp_page *page, const struct maps *maps, const struct map *map,
                       const struct jp_plot *side, double top)
{
    const char *unit = jp_quantity_unit(map->quantity);
    double height = side->height / maps->rows, gap = height >= 6 ? height / 6 : 0;
    jp_plot_label(page, side->left, side->top - 12, "start", map->side_title);
    jp_html(page, "<rect class=track x=\"%.0f\" y=\"%.0f\" width=\"%.0f\" height=\"%.0f\"/>",
            side->left, side->top, side->width, side->height);
    for (int32_t i = 0; i < maps->rows; i++) {
        const struct row *row = &map->row[i];
        if (isnan(row->most))
            continue;
        double from = maps->per_row > 1 ? side->width * fmin(row->least / top, 1) : 0;
        double width = fmax(side->width * fmin(row->most / top, 1) - from, 1.5);
        jp_html(page,
                "<rect class=bar x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"><title>",
                side->left + from, side->top + i * height + gap, width, height - 2 * gap);
        if (row->least_rank != row->most_rank)
            jp_html(page, "rank %d: %s, ", row->least_rank, jp_amount(row->least, unit).text);
        jp_html(page, "rank %d: %s</title></rect>", row->most_rank,
                jp_amount(row->most, unit).text);
    }
    jp_plot_x_tick(page, side, 0, "0");
    jp_plot_x_tick(page, side, 1, jp_amount(top, unit).text);
}

static void write_legend(struct jp_page *page, const struct maps *maps, const struct map *map,
                         double top)
{
    jp_html(page, "<p class=legend>0<span class=ramp>");
    for (int shade = 0; shade < SHADES; shade++)
        jp_html(page, "<i style=\"opacity:%.2f\"></i>", opacity_of(shade));
    jp_html(page, "</span>%s", jp_amount(top, jp_quantity_unit(map->quantity)).text);
    bool gaps = false;
    for (int32_t y = 0; y < maps->rows; y++)
        for (size_t x = 0; x < maps->points; x++)
            gaps |= !map->row[y].ranks[x];
    jp_html(page, gaps ? "<i class=\"key absent\"></i>no data</p>" : "</p>");
}

static void write_map(struct jp_page *page, const struct maps *maps, const struct map *map)
{
    double height = maps->rows * floor(CLAMP(256.0 / maps->rows, 2, 24)), top = top_of(maps, map);
    const struct jp_plot plot = {.left = 56, .top = 24, .width = 756, .height = height};
    const struct jp_plot side = {.left = 856, .top = 24, .width = 130, .height = height};
    jp_html(page, "<div class=\"card wide %s\"><div class=split><h3>%s</h3>", map->tone,
            map->title);
    write_legend(page, maps, map, top);
    jp_html(page, "</div>");
    jp_plot_open(page, 1020, height + 46, jp_phrase("%s by rank and time", map->title).text);
    write_cells(page, maps, map, &plot, top);
    jp_plot_label(page, plot.left - 6, plot.top - 12, "end", "rank");
    int32_t stride = 1;
    while (stride * height / maps->rows < 15)
        stride *= 2;
    for (int32_t i = 0; i < maps->rows; i += stride)
        jp_plot_label(page, plot.left - 6, plot.top + (i + 0.5) * height / maps->rows, "end",
                      jp_phrase("%d", i * maps->per_row).text);
    jp_plot_time_axis(page, &plot, 10);
    write_side(page, maps, map, &side, top);
    jp_html(page, "</svg></div>\n");
}

int jp_html_heat_maps(struct jp_page *page, struct jp_error *err)
{
    struct jp_report *report = page->report;
    struct maps maps = {.map = {{JP_Q_MPI_SHARE, "Time in MPI", "whole run", .tone = "mpi"},
                                {JP_Q_RSS, "Resident memory", "peak", .tone = "memory"}},
                        .ranks = MAX(report->job->ranks, 1),
                        .points = jp_timeline_points(report->job->runtime_s, report->job->step_s)};
    maps.per_row = (maps.ranks - 1) / MOST_ROWS + 1;
    maps.rows = (maps.ranks - 1) / maps.per_row + 1;
    g_autofree struct row *rows = g_new0(struct row, (size_t)MAPS * MOST_ROWS);
    for (size_t i = 0; i < MAPS; i++) {
        maps.map[i].terms = jp_quantity_terms(report, maps.map[i].quantity);
        maps.map[i].row = rows + i * MOST_ROWS;
        add_ranks(&maps, &maps.map[i], report);
    }
    if (jp_report_scan(report, JP_TABLE_TIMELINES + JP_SCOPE_RANK, add_timelines, &maps, err) < 0)
        return -1;
    if (!maps.map[0].has_data && !maps.map[1].has_data)
        return 0;

    jp_page_section(page, "ranks", "Rank by rank", NULL);
    jp_html(page, "<p class=lead>Where most ranks are in MPI and a few are not, the many are "
                  "probably waiting for the few.");
    if (maps.per_row > 1)
        jp_html(page,
                " A row is the mean of %s, and its bar spans the least and the greatest of them.",
                jp_plural(maps.per_row, "rank").text);
    jp_html(page, "</p>\n");
    for (size_t i = 0; i < MAPS; i++)
        if (maps.map[i].has_data)
            write_map(page, &maps, &maps.map[i]);
    jp_html(page, "</section>\n");
    return 0;
}
