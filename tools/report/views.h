/* views.h - the parts of `jobprof report`. Each appends to a screen; those that read large tables
 * return -1 and fill `err` if the report is damaged.
 */
#ifndef JP_VIEWS_H
#define JP_VIEWS_H

#include "tools/format.h"
#include "tools/report/screen.h"

/* summary.c: one screen if `screen` clips, and otherwise everything about the job as a whole. */
int jp_view_summary(struct jp_screen *screen, struct jp_report *report, struct jp_error *err);
void jp_view_findings(struct jp_screen *screen, const struct jp_report *report);

/* metrics.c. `metrics` holds const struct jp_metric_row *. */
void jp_view_metrics(struct jp_screen *screen, const struct jp_report *report,
                     const GPtrArray *metrics, size_t max_rows);
int jp_view_metric(struct jp_screen *screen, struct jp_report *report,
                   const struct jp_metric_row *metric, struct jp_error *err);
void jp_view_events(struct jp_screen *screen, const struct jp_report *report);

/* scopes.c: a row for each unit of `scope`. If `metrics` is empty, it shows the main ones. */
int jp_view_scope(struct jp_screen *screen, struct jp_report *report, enum jp_scope scope,
                  const GPtrArray *metrics, struct jp_error *err);

/* The rows of `metrics` in the values of `scope`, by node and id. Holds struct jp_value_row.
 * Returns NULL on failure. */
GArray *jp_values_of(struct jp_report *report, enum jp_scope scope, const GPtrArray *metrics,
                     struct jp_error *err);

/* calls.c. A rank's fate is how and where it ended; "" if it reached MPI_Finalize. */
struct jp_phrase jp_rank_fate(const struct jp_report *report, const struct jp_rank_row *rank);
void jp_view_calls(struct jp_screen *screen, const struct jp_report *report, size_t max_rows);
void jp_view_sizes(struct jp_screen *screen, const struct jp_report *report);
int jp_view_rank(struct jp_screen *screen, struct jp_report *report, int32_t number,
                 struct jp_error *err);

/* pinning.c */
int jp_view_pinning(struct jp_screen *screen, struct jp_report *report, struct jp_error *err);

#endif
