#include "tools/export/html/page.h"

#include "common/text.h"

#include <math.h>

/* Escaping makes a byte six at most. */
enum { TEXT_BYTES = 1000 };

void jp_html(struct jp_page *page, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, args);
    va_end(args);
    g_string_append(page->html, markup);
}

const char *jp_clipped_to(struct jp_page *page, const char *text, size_t bytes)
{
    g_autofree char *whole = jp_printable(text);
    if (strlen(whole) <= bytes)
        return g_string_chunk_insert(page->texts, whole);
    *g_utf8_find_prev_char(whole, whole + bytes + 1) = '\0';
    g_autofree char *cut = g_strconcat(whole, "…", NULL);
    return g_string_chunk_insert(page->texts, cut);
}

const char *jp_clipped(struct jp_page *page, const char *text)
{
    return jp_clipped_to(page, text, TEXT_BYTES);
}

bool jp_page_has_room(const struct jp_page *page)
{
    return page->html->len < page->limit;
}

void jp_page_left_out(struct jp_page *page, size_t count, const char *noun)
{
    if (count > 0)
        jp_html(page, "<p class=note>Not shown: %s. The JSON export has everything.</p>\n",
                jp_plural((double)count, noun).text);
}

void jp_page_section(struct jp_page *page, const char *id, const char *title, const char *lead)
{
    jp_html(page, "<section id=\"%s\"><h2>%s</h2>\n", id, title);
    if (lead)
        jp_html(page, "<p class=lead>%s</p>\n", lead);
}

void jp_page_meter(struct jp_page *page, double share, const char *tone)
{
    jp_html(page, "<div class=meter><div class=\"%s\" style=\"width:%.1f%%\"></div></div>", tone,
            100 * fmin(fmax(share, 0), 1));
}
