/* tables.c - the end of the page: what was not measured, every metric, and the run's settings. */
#include "tools/export/html/page.h"

#include <math.h>

enum { MOST_NAMES = 12 };

static void write_gap(struct jp_page *page, const struct jp_gap *gap)
{
    jp_html(page, "<tr><td class=names>");
    for (guint i = 0; i < MIN(gap->names->len, MOST_NAMES); i++)
        jp_html(page, "%s<code>%s</code>", i ? ", " : "",
                jp_clipped_to(page, gap->names->pdata[i], 80));
    if (gap->names->len > MOST_NAMES)
        jp_html(page, " and %u more", gap->names->len - MOST_NAMES);
    jp_html(page, "<td class=prose>%s\n", jp_clipped(page, gap->reason));
}

void jp_html_gaps(struct jp_page *page)
{
    g_autoptr(GPtrArray) gaps = jp_gaps(page->report);
    if (gaps->len == 0)
        return;
    jp_page_section(page, "gaps", "Not measured", "No finding rests on any of these.");
    jp_html(page, "<div class=card><table><tr><th>What<th>Why\n");
    guint shown = 0;
    for (; shown < gaps->len && jp_page_has_room(page); shown++)
        write_gap(page, gaps->pdata[shown]);
    jp_html(page, "</table>");
    jp_page_left_out(page, gaps->len - shown, "reason");
    jp_html(page, "</div></section>\n");
}

static void write_metric(struct jp_page *page, const struct jp_metric_row *metric)
{
    jp_html(page, "<tr><td class=prose>%s", jp_clipped(page, metric->name));
    if (metric->shared)
        jp_html(page, " <span class=tag>shared</span>");
    jp_html(page, "<td class=n>%s<td class=n>",
            jp_clipped(page, jp_amount(jp_shown_job_value(metric), metric->unit).text));
    if (metric->min_node >= 0)
        jp_html(page, "%s per %s",
                jp_clipped(page, jp_range(metric->min, metric->max, metric->unit).text),
                jp_scope_names[metric->scope]);
    jp_html(page, "<td class=n>%s<td class=prose><code>%s</code>\n",
            jp_percent(metric->coverage).text, jp_clipped(page, metric->formula));
}

static bool is_measured(const struct jp_metric_row *metric)
{
    return !isnan(jp_shown_job_value(metric));
}

/* Writes the measured metrics of `first`'s group, and returns how many had room. */
static size_t write_group(struct jp_page *page, const struct jp_metric_row *first)
{
    size_t shown = 0;
    jp_html(page,
            "<details><summary>%s</summary><table><tr><th>Metric<th class=n>Job"
            "<th class=n>Spread<th class=n>Coverage<th>%s\n",
            jp_clipped(page, first->group), *first->formula ? "Formula" : "");
    JP_EACH (metric, page->report->metrics) {
        if (jp_page_has_room(page) && is_measured(metric) &&
            strcmp(metric->group, first->group) == 0) {
            write_metric(page, metric);
            shown++;
        }
    }
    jp_html(page, "</table></details>\n");
    return shown;
}

void jp_html_metrics(struct jp_page *page)
{
    size_t unwritten = 0;
    JP_EACH (metric, page->report->metrics)
        unwritten += is_measured(metric);
    if (unwritten == 0)
        return;
    jp_page_section(page, "metrics", "All metrics",
                    "Coverage is the share of the run that was measured. A shared value may "
                    "include other jobs.");
    jp_html(page, "<div class=\"card folds\">");
    g_autoptr(GHashTable) groups = g_hash_table_new(g_str_hash, g_str_equal);
    JP_EACH (metric, page->report->metrics)
        if (jp_page_has_room(page) && is_measured(metric) &&
            g_hash_table_add(groups, (void *)metric->group))
            unwritten -= write_group(page, metric);
    jp_page_left_out(page, unwritten, "metric");
    jp_html(page, "</div></section>\n");
}

static void write_pair(struct jp_page *page, const char *name, const char *text, size_t *left_out)
{
    if (!jp_page_has_room(page))
        ++*left_out;
    else if (*text)
        jp_html(page, "<tr><td class=names>%s<td class=prose>%s\n", jp_clipped(page, name),
                jp_clipped(page, text));
}

void jp_html_details(struct jp_page *page)
{
    const struct jp_report *report = page->report;
    const struct jp_job_row *job = report->job;
    g_autoptr(GString) hosts = g_string_new(NULL);
    JP_EACH (node, report->nodes)
        g_string_append_printf(hosts, "%s%s", hosts->len ? ", " : "", node->host);

    size_t left_out = 0;
    jp_page_section(page, "details", "About this run", NULL);
    jp_html(page, "<div class=card><table>");
    write_pair(page, "Run", job->run, &left_out);
    write_pair(page, "Directory", job->directory, &left_out);
    write_pair(page, "Hosts", jp_clipped_to(page, hosts->str, 400), &left_out);
    write_pair(page, "MPI library", job->mpi_library, &left_out);
    write_pair(page, "Counters", job->counters, &left_out);
    JP_EACH (note, report->notes)
        if (!note->failure)
            write_pair(page, jp_phrase("Note on %s", note->topic).text, note->text, &left_out);
    JP_EACH (variable, report->environment)
        write_pair(page, variable->name, variable->text, &left_out);
    jp_html(page, "</table>");
    jp_page_left_out(page, left_out, "line");
    jp_html(page, "</div></section>\n");
}
