/* screen.h - text for a terminal: lines, paragraphs, aligned grids and sparklines.
 *
 * All text that passes through here is made printable, so it may be the user's.
 */
#ifndef JP_SCREEN_H
#define JP_SCREEN_H

#include "common/error.h"
#include "common/rows.h"

#include <stdbool.h>
#include <stdio.h>

enum { JP_SCREEN_WIDTH = 80 };

enum jp_style { JP_PLAIN, JP_BOLD, JP_FAINT, JP_GOOD, JP_WARN, JP_BAD };

struct jp_screen {
    GString *text;
    size_t lines;
    bool colour, unicode;
    bool clip; /* cut what is wider than the screen, in place of letting it run on */
};

/* An empty screen that suits `out`: colour only on a terminal, and only without NO_COLOR. */
struct jp_screen jp_screen_for(FILE *out, bool clip);

/* Writes the text and releases it. */
void jp_screen_flush(struct jp_screen *screen, FILE *out);

void jp_screen_line(struct jp_screen *screen, enum jp_style style, const char *format, ...)
    JP_PRINTF(3, 4);
void jp_screen_blank(struct jp_screen *screen);

/* Wraps `text` after `lead`, and indents further lines as far. A clipping screen ends it after
 * `max_lines`. */
void jp_screen_paragraph(struct jp_screen *screen, enum jp_style lead_style, const char *lead,
                         const char *text, size_t max_lines);

/* `count` points, at most `width` characters wide, on a scale that starts at 0. NaN is a gap. */
char *jp_sparkline(const struct jp_screen *screen, const float *points, size_t count, size_t width);

/* A bar that is filled to `share`. */
char *jp_bar(const struct jp_screen *screen, double share, size_t width);

/* Cells are added row by row. `layout` has a letter for each column: 'l' and 'r' align left and
 * right, and 'L' is a left-aligned column that gives way when a clipping screen is too narrow,
 * the last one first. The first row is the heading, unless `headless` is set. */
struct jp_grid {
    const char *layout;
    bool headless;
    JP_ROWS(const char *) cells;
    GStringChunk *texts; /* each once, as a table of many ranks repeats most */
};

void jp_grid_add(struct jp_grid *grid, const char *format, ...) JP_PRINTF(2, 3);

/* Adds a cell for each text, up to NULL. */
void jp_grid_add_all(struct jp_grid *grid, ...) G_GNUC_NULL_TERMINATED;

void jp_grid_set(struct jp_grid *grid, size_t index, const char *text);

/* Whether the grid is narrow enough for the screen as it is. */
bool jp_grid_fits(const struct jp_grid *grid);

/* Leaves out columns that are empty below the heading, and releases the cells. */
void jp_screen_grid(struct jp_screen *screen, struct jp_grid *grid);

#endif
