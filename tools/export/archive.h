/* archive.h - a report's timelines under the names and in the units of ClusterCockpit's archive. */
#ifndef JP_ARCHIVE_H
#define JP_ARCHIVE_H

#include "aggregate/quantities.h"

/* Of one node or one accelerator. It has at least one point that is not NaN. */
struct jp_series {
    int32_t node, id;
    float points[JP_POINTS];
    double min, avg, max;
    size_t lines, values; /* how many terms have gone into `points` and `avg` */
};

struct jp_archive_metric {
    const char *name, *prefix, *base; /* the prefix may be NULL */
    bool required;                    /* by the schema of meta.json */
    struct jp_terms terms;
    JP_ROWS(struct jp_series) nodes, accelerators;
};

struct jp_archive {
    JP_ROWS(struct jp_archive_metric) metrics; /* those that were not measured have no series */
    int64_t timestep;                          /* in whole seconds, as the archive demands */
    size_t points;
};

/* The caller clears the archive, also after a failure. */
int jp_archive_read(struct jp_archive *archive, struct jp_report *report, struct jp_error *err);
void jp_archive_clear(struct jp_archive *archive);

#endif
