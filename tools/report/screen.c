#include "tools/report/screen.h"

#include "common/text.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { COLUMN_GAP = 2, MIN_COLUMN = 12 };

struct jp_screen jp_screen_for(FILE *out, bool clip)
{
    const char *no_colour = getenv("NO_COLOR");
    return (struct jp_screen){
        .text = g_string_new(NULL),
        .colour = isatty(fileno(out)) && !(no_colour && *no_colour) &&
                  g_strcmp0(getenv("TERM"), "dumb") != 0,
        .unicode = g_get_charset(NULL),
        .clip = clip,
    };
}

void jp_screen_flush(struct jp_screen *screen, FILE *out)
{
    fwrite(screen->text->str, 1, screen->text->len, out);
    g_string_free(screen->text, TRUE);
    screen->text = NULL;
}

static size_t width_of_character(const char *at)
{
    gunichar c = g_utf8_get_char(at);
    return c < 0x80 ? 1 : g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
}

static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += width_of_character(text);
    return width;
}

/* The end of the longest beginning of `text` that fits. */
static const char *fitting(const char *text, size_t width)
{
    for (size_t used = 0; *text && (used += width_of_character(text)) <= width;)
        text = g_utf8_next_char(text);
    return text;
}

static char *clipped(const char *text, size_t width)
{
    if (!*fitting(text, width))
        return g_strdup(text);
    return g_strdup_printf("%.*s...", (int)(fitting(text, width - 3) - text), text);
}

/* The end tells apart hosts, places and metrics of one family, so a cell loses its middle. */
static char *abridged(const char *text, size_t width)
{
    size_t whole = width_of(text), tail = (width - 2) / 2;
    if (whole <= width)
        return g_strdup(text);
    const char *end = fitting(text, whole - tail + 1);
    if (width_of(end) > tail)
        end = g_utf8_next_char(end);
    return g_strdup_printf("%.*s..%s", (int)(fitting(text, width - 2 - width_of(end)) - text), text,
                           end);
}

static void put(struct jp_screen *screen, enum jp_style style, const char *text)
{
    static const char *const codes[] = {
        [JP_BOLD] = "1", [JP_FAINT] = "2", [JP_GOOD] = "32", [JP_WARN] = "1;33", [JP_BAD] = "1;31"};
    if (screen->colour && style != JP_PLAIN)
        g_string_append_printf(screen->text, "\033[%sm%s\033[0m", codes[style], text);
    else
        g_string_append(screen->text, text);
}

static void pad(GString *text, size_t width)
{
    while (width-- > 0)
        g_string_append_c(text, ' ');
}

void jp_screen_blank(struct jp_screen *screen)
{
    g_string_append_c(screen->text, '\n');
    screen->lines++;
}

static void put_line(struct jp_screen *screen, enum jp_style style, const char *printable)
{
    g_autofree char *cut = screen->clip ? clipped(printable, JP_SCREEN_WIDTH) : NULL;
    put(screen, style, cut ? cut : printable);
    jp_screen_blank(screen);
}

JP_PRINTF(1, 0) static char *printable_of(const char *format, va_list args)
{
    g_autofree char *text = g_strdup_vprintf(format, args);
    return jp_printable(text);
}

void jp_screen_line(struct jp_screen *screen, enum jp_style style, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *line = printable_of(format, args);
    va_end(args);
    put_line(screen, style, line);
}

/* Where to end a line that could go on to `end`: at a blank, but not between "3.0" and "GB/s". */
static const char *line_end(const char *text, const char *end, bool clip)
{
    if (!*end)
        return end;
    for (const char *at = end; at > text; at--)
        if (*at == ' ' && !(g_ascii_isdigit(at[-1]) && end - at < 8))
            return at;
    /* A path that is broken in two could not be copied. */
    return clip ? end : end + strcspn(end, " ");
}

void jp_screen_paragraph(struct jp_screen *screen, enum jp_style lead_style, const char *lead,
                         const char *text, size_t max_lines)
{
    g_autofree char *printable = jp_printable(text);
    size_t indent = width_of(lead), width = JP_SCREEN_WIDTH - indent;
    const char *rest = printable;
    put(screen, lead_style, lead);
    for (size_t line = 1;; line++) {
        bool last = screen->clip && line >= max_lines;
        const char *end =
            last ? strchr(rest, '\0') : line_end(rest, fitting(rest, width), screen->clip);
        g_autofree char *part = last ? clipped(rest, width) : g_strndup(rest, (gsize)(end - rest));
        put(screen, JP_PLAIN, part);
        jp_screen_blank(screen);
        rest = end + strspn(end, " ");
        if (!*rest)
            return;
        pad(screen->text, indent);
    }
}

char *jp_sparkline(const struct jp_screen *screen, const float *points, size_t count, size_t width)
{
    /* No full block, which would run into the line above. */
    static const char *const levels[2][7] = {{"_", ".", "-", "=", "+", "*", "#"},
                                             {"▁", "▂", "▃", "▄", "▅", "▆", "▇"}};
    width = MIN(width, count);
    g_autofree double *means = g_new(double, width);
    double low = 0, high = 0;
    for (size_t i = 0; i < width; i++) {
        double sum = 0, known = 0;
        for (size_t p = i * count / width; p < (i + 1) * count / width; p++) {
            sum += isfinite(points[p]) ? points[p] : 0;
            known += isfinite(points[p]) ? 1 : 0;
        }
        means[i] = known > 0 ? sum / known : NAN;
        low = fmin(low, means[i]);
        high = fmax(high, means[i]);
    }
    GString *line = g_string_new(NULL);
    for (size_t i = 0; i < width; i++) {
        long level = means[i] > low ? lround(6 * (means[i] - low) / (high - low)) : 0;
        g_string_append(line, isnan(means[i]) ? " " : levels[screen->unicode][level]);
    }
    return g_strchomp(g_string_free(line, FALSE));
}

char *jp_bar(const struct jp_screen *screen, double share, size_t width)
{
    static const char *const parts[2][2] = {{".", "#"}, {"░", "█"}};
    GString *bar = g_string_new(NULL);
    for (size_t i = 0; i < width; i++)
        g_string_append(bar, parts[screen->unicode][(double)i + 0.5 < share * (double)width]);
    return g_string_free(bar, FALSE);
}

static const char *keep(struct jp_grid *grid, const char *printable)
{
    if (!grid->texts)
        grid->texts = g_string_chunk_new(4096);
    return g_string_chunk_insert_const(grid->texts, printable);
}

void jp_grid_set(struct jp_grid *grid, size_t index, const char *text)
{
    g_autofree char *printable = jp_printable(text);
    grid->cells.row[index] = keep(grid, printable);
}

void jp_grid_add(struct jp_grid *grid, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *printable = printable_of(format, args);
    va_end(args);
    *JP_ADD(grid->cells) = keep(grid, printable);
}

void jp_grid_add_all(struct jp_grid *grid, ...)
{
    va_list args;
    va_start(args, grid);
    for (const char *text; (text = va_arg(args, const char *));)
        jp_grid_add(grid, "%s", text);
    va_end(args);
}

/* A column that is left out has width 0. */
static size_t *column_widths(const struct jp_grid *grid, size_t columns, bool clip)
{
    size_t *widths = g_new0(size_t, columns), total = 0;
    for (size_t c = 0; c < columns; c++) {
        for (size_t i = c + (grid->headless ? 0 : columns); i < grid->cells.count; i += columns) {
            size_t width = width_of(grid->cells.row[i]);
            widths[c] = MAX(widths[c], width);
        }
        if (widths[c] > 0) {
            widths[c] = MAX(widths[c], width_of(grid->cells.row[c]));
            total += widths[c] + COLUMN_GAP;
        }
    }
    for (size_t c = columns; clip && c-- > 0 && total > JP_SCREEN_WIDTH + COLUMN_GAP;) {
        if (grid->layout[c] != 'L' || widths[c] <= MIN_COLUMN)
            continue;
        size_t cut = MIN(widths[c] - MIN_COLUMN, total - JP_SCREEN_WIDTH - COLUMN_GAP);
        widths[c] -= cut;
        total -= cut;
    }
    return widths;
}

bool jp_grid_fits(const struct jp_grid *grid)
{
    size_t columns = strlen(grid->layout), total = 0;
    g_autofree size_t *widths = column_widths(grid, columns, false);
    for (size_t c = 0; c < columns; c++)
        total += widths[c] ? widths[c] + COLUMN_GAP : 0;
    return total <= JP_SCREEN_WIDTH + COLUMN_GAP;
}

void jp_screen_grid(struct jp_screen *screen, struct jp_grid *grid)
{
    size_t columns = strlen(grid->layout);
    g_autofree size_t *widths = column_widths(grid, columns, screen->clip);
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t first = 0; first + columns <= grid->cells.count; first += columns) {
        g_string_truncate(line, 0);
        for (size_t c = 0; c < columns; c++) {
            if (widths[c] == 0)
                continue;
            g_autofree char *cell = abridged(grid->cells.row[first + c], widths[c]);
            size_t spare = widths[c] - width_of(cell), before = grid->layout[c] == 'r' ? spare : 0;
            pad(line, before);
            g_string_append(line, cell);
            pad(line, spare - before + COLUMN_GAP);
        }
        put_line(screen, first == 0 && !grid->headless ? JP_BOLD : JP_PLAIN, g_strchomp(line->str));
    }
    g_clear_pointer(&grid->texts, g_string_chunk_free);
    g_free(grid->cells.row);
    memset(&grid->cells, 0, sizeof grid->cells);
}
