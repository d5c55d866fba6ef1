/* format.h - what the terminal and the HTML views say alike: which metrics, in what order, and in
 * what words. aggregate/units.h spells the numbers.
 *
 * Everything here needs only the tables that opening a report reads. Text may be the user's, so
 * the caller escapes it.
 */
#ifndef JP_FORMAT_H
#define JP_FORMAT_H

#include "aggregate/quantities.h"

/* The metrics worth a first look, all with values: those of the groups that the user asked for,
 * then the well-known quantities. Holds const struct jp_metric_row *. */
GPtrArray *jp_main_metrics(const struct jp_report *report);

/* Whether the metric comes from a group, a configuration or a formula that the user named. */
bool jp_metric_is_requested(const struct jp_metric_row *metric);

/* The quantity that the metric gives or is part of, or JP_QUANTITIES. */
enum jp_quantity jp_metric_quantity(const struct jp_report *report,
                                    const struct jp_metric_row *metric);

/* Explains the star on a shared value. */
extern const char jp_shared_legend[];

/* Plain words for a built-in metric, such as "Memory bandwidth"; the name of any other. */
const char *jp_metric_label(const struct jp_report *report, const struct jp_metric_row *metric);

/* The end of the spread that deserves a look, such as "min n01 socket 0" or "max rank 3"; or "". */
struct jp_phrase jp_metric_worst(const struct jp_report *report,
                                 const struct jp_metric_row *metric);

/* The metric's timeline for the whole job, or NULL. */
const struct jp_timeline_row *jp_job_timeline(const struct jp_report *report,
                                              const struct jp_metric_row *metric);

/* The MPI functions that were called, most time first. Holds const struct jp_function_row *. */
GPtrArray *jp_top_functions(const struct jp_report *report);

/* Orders struct jp_hwthread_row by socket, NUMA domain, core and id. */
int jp_by_position(const void *a, const void *b);

/* Whether it gets the stronger of the two colours. */
bool jp_finding_is_grave(const struct jp_finding_row *finding);

/* Things that were not measured, for one reason. */
struct jp_gap {
    const char *reason;
    GPtrArray *names;  /* of metrics, or of a source that gave up; the report owns the strings */
    bool of_collector; /* and not of hardware events */
};

/* Holds struct jp_gap *, those of requested metrics first. */
GPtrArray *jp_gaps(const struct jp_report *report);

/* "128 ranks on 2 nodes" */
struct jp_phrase jp_job_size(const struct jp_job_row *job);

/* "2027-01-04 15:39", in local time. */
struct jp_phrase jp_date(double unix_time);

/* What jobprof itself cost the worst rank and node, in a sentence without a full stop. */
struct jp_phrase jp_own_cost(const struct jp_job_row *job);

/* Whether a note tells of a collector's option of the wrong type; and of that, or of an unknown
 * collector or option. */
bool jp_note_is_bad_option(const struct jp_note_row *note);
bool jp_note_is_on_configuration(const struct jp_note_row *note);

#endif
