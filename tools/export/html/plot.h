/* plot.h - the frame of an SVG plot, and its axes. Lengths are in the units of the view box. */
#ifndef JP_PLOT_H
#define JP_PLOT_H

#include "tools/export/html/page.h"

/* The area that the data fills. The margins around it hold the labels. */
struct jp_plot {
    double left, top, width, height;
};

/* Starts an image of that size; the caller ends it with "</svg>". `label` is for screen readers. */
void jp_plot_open(struct jp_page *page, double width, double height, const char *label);

/* `anchor` is "start", "middle" or "end". `y` is the middle of the line of text. */
void jp_plot_label(struct jp_page *page, double x, double y, const char *anchor, const char *text);

/* A grid line with its label, at `share` of the way up or across. */
void jp_plot_y_tick(struct jp_page *page, const struct jp_plot *plot, double share,
                    const char *text);
void jp_plot_x_tick(struct jp_page *page, const struct jp_plot *plot, double share,
                    const char *text);

/* Labels the run's time below the plot, with about `ticks` marks. */
void jp_plot_time_axis(struct jp_page *page, const struct jp_plot *plot, int ticks);

/* Where the timelines' point with that index begins. The last one ends with the run. */
double jp_plot_time_x(const struct jp_page *page, const struct jp_plot *plot, size_t point);

/* The least of 1, 2 or 5 times a power of ten that is at least `value`; 1 if that is not positive.
 */
double jp_plot_round_up(double value);

#endif
