/* page.h - the HTML page while it is being written, and the sections that fill it.
 *
 * The page has no script and loads nothing. Its size is bounded because every text is clipped and
 * every list stops when its section has used up an allowance of bytes.
 */
#ifndef JP_PAGE_H
#define JP_PAGE_H

#include "tools/export/formats.h"
#include "tools/format.h"

struct jp_page {
    struct jp_report *report; /* with its ranks and hardware threads loaded */
    const struct jp_export_options *options;
    GString *html;
    size_t limit; /* the length at which the current section's lists stop */
    GStringChunk *texts;
};

/* Appends markup. What the arguments expand to is escaped. */
void jp_html(struct jp_page *page, const char *format, ...) JP_PRINTF(2, 3);

/* A report's text with control characters made visible, cut to a length that suits a page. It
 * lives as long as the page. */
const char *jp_clipped(struct jp_page *page, const char *text);
const char *jp_clipped_to(struct jp_page *page, const char *text, size_t bytes);

bool jp_page_has_room(const struct jp_page *page);

/* Says that a list is `count` items short, unless that is 0. */
void jp_page_left_out(struct jp_page *page, size_t count, const char *noun);

/* Starts a section; the caller ends it with "</section>". */
void jp_page_section(struct jp_page *page, const char *id, const char *title, const char *lead);

/* A bar that is filled to `share`, 0 to 1, in the colour of the style class `tone`. */
void jp_page_meter(struct jp_page *page, double share, const char *tone);

extern const char jp_page_style[];

/* A section with nothing to show writes nothing. */
void jp_html_summary(struct jp_page *page);
void jp_html_findings(struct jp_page *page);
void jp_html_timelines(struct jp_page *page);
int jp_html_heat_maps(struct jp_page *page, struct jp_error *err);
void jp_html_calls(struct jp_page *page);
void jp_html_roofline(struct jp_page *page);
void jp_html_topology(struct jp_page *page);
void jp_html_gaps(struct jp_page *page);
void jp_html_metrics(struct jp_page *page);
void jp_html_details(struct jp_page *page);

#endif
