/* formats.h - the formats of `jobprof export`.
 *
 * A writer fails only if it cannot read the report. Its caller finds write errors on the stream.
 */
#ifndef JP_FORMATS_H
#define JP_FORMATS_H

#include "aggregate/report.h"

#include <stdio.h>

/* What a format needs and a report does not hold. What the user did not give is 0 or NULL. */
struct jp_export_options {
    double peak_flops, peak_bandwidth; /* of one node, in FLOP/s and B/s */
    char *cluster, *subcluster, *project;
    gint64 job_id;
};

/* `out` has a stream for each of the format's files. */
typedef int jp_export_writer(struct jp_report *report, const struct jp_export_options *options,
                             FILE *const *out, struct jp_error *err);

jp_export_writer jp_export_json, jp_export_csv, jp_export_html;

/* Writes meta.json and data.json, and says on stderr what an import would miss. */
jp_export_writer jp_export_clustercockpit;

/* Whether the metric's values come with their least and greatest over time. */
static inline bool jp_has_extremes(const struct jp_metric_row *metric)
{
    return metric->kind == JP_KIND_GAUGE || metric->kind == JP_KIND_PEAK ||
           metric->kind == JP_KIND_RATE;
}

#endif
