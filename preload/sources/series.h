/* series.h - the statistics and the timeline of one measure on one unit, in constant space. */
#ifndef JP_SERIES_H
#define JP_SERIES_H

#include "common/journal.h"

#include <stdbool.h>

struct jp_track;

struct jp_series {
    struct jp_series_record record;
    bool begun;
    unsigned changes; /* that a running total has had */
    double last_age;
    double last_seconds, last_rate; /* of a running total's last interval */
    long double last;               /* the last reading; of an event, its last rate */
    struct jp_track *track;         /* NULL without a timeline */
};

void jp_series_init(struct jp_series *series, size_t measure, enum jp_scope scope, int id,
                    bool timeline);
void jp_series_clear(struct jp_series *series);

/* A gauge read `value` at `age`. */
void jp_series_reading(struct jp_series *series, double age, double value, bool peak);

/* A running total grew by `change` since the call before. The first call only marks the time. */
void jp_series_change(struct jp_series *series, double age, double change);

/* Fills the timeline with `rate` from where it ends up to `age`. */
void jp_series_extend(struct jp_series *series, double age, double rate);

/* False if there is no timeline. */
bool jp_series_timeline(const struct jp_series *series, struct jp_timeline_record *timeline);

#endif
