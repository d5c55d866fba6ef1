/* html.c - the HTML export: the frame of the page, and the order of its sections. */
#include "tools/export/html/page.h"

/* The allowances add up to 1.25 MB. The rest of 2 MB is for the heat maps, whose size is fixed by
 * their grid, and for the item with which each list passes its limit. */
static void write_section(struct jp_page *page, void (*write)(struct jp_page *), size_t kilobytes)
{
    page->limit = page->html->len + 1000 * kilobytes;
    write(page);
}

static void write_head(struct jp_page *page)
{
    const struct jp_job_row *job = page->report->job;
    jp_html(page,
            "<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
            "<meta http-equiv=Content-Security-Policy "
            "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
            "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
            "<title>%s, %s - jobprof</title>\n<style>",
            jp_clipped(page, job->program), jp_job_size(job).text);
    g_string_append(page->html, jp_page_style);
    jp_html(page, "</style></head>\n<body><main>\n");
}

static int write_page(struct jp_page *page, struct jp_error *err)
{
    write_head(page);
    write_section(page, jp_html_summary, 450);
    write_section(page, jp_html_findings, 50);
    write_section(page, jp_html_timelines, 100);
    if (jp_html_heat_maps(page, err) < 0)
        return -1;
    write_section(page, jp_html_calls, 100);
    write_section(page, jp_html_roofline, 0);
    write_section(page, jp_html_topology, 200);
    write_section(page, jp_html_gaps, 50);
    write_section(page, jp_html_metrics, 250);
    write_section(page, jp_html_details, 50);
    const struct jp_job_row *job = page->report->job;
    jp_html(page,
            "<footer>Measured by jobprof %s, at a cost of %s.</footer>\n</main></body></html>\n",
            jp_clipped(page, job->version), jp_own_cost(job).text);
    return 0;
}

int jp_export_html(struct jp_report *report, const struct jp_export_options *options,
                   FILE *const *out, struct jp_error *err)
{
    if (jp_report_load(report, JP_TABLE_RANKS, err) < 0 ||
        jp_report_load(report, JP_TABLE_HWTHREADS, err) < 0)
        return -1;
    struct jp_page page = {report, options, g_string_new(NULL), 0, g_string_chunk_new(4096)};
    int result = write_page(&page, err);
    if (result == 0)
        fputs(page.html->str, *out);
    g_string_free(page.html, TRUE);
    g_string_chunk_free(page.texts);
    return result;
}
