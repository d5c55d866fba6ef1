#include "preload/sources/series.h"

#include <math.h>

struct jp_track {
    bool peak;
    double step;
    /* A point is amount / seconds. Of a peak, the amount is the step's maximum itself. */
    double amount[JP_POINTS], seconds[JP_POINTS];
};

void jp_series_init(struct jp_series *series, size_t measure, enum jp_scope scope, int id,
                    bool timeline)
{
    *series = (struct jp_series){.record = {.measure = (uint16_t)measure,
                                            .scope = (uint16_t)scope,
                                            .id = id,
                                            .min = NAN,
                                            .max = NAN}};
    if (timeline) {
        series->track = g_new0(struct jp_track, 1);
        series->track->step = jp_timeline_step(0);
    }
}

void jp_series_clear(struct jp_series *series)
{
    g_free(series->track);
}

static void add_to_point(struct jp_track *track, size_t point, double amount, double seconds)
{
    double *sum = &track->amount[point];
    if (seconds > 0)
        *sum = !track->peak                ? *sum + amount
               : track->seconds[point] > 0 ? fmax(*sum, amount)
                                           : amount;
    track->seconds[point] += seconds;
}

static void make_room(struct jp_track *track, double age)
{
    for (; track->step * JP_POINTS < age; track->step *= 2) {
        for (size_t i = 1; i < JP_POINTS; i++) {
            double amount = track->amount[i], seconds = track->seconds[i];
            track->amount[i] = track->seconds[i] = 0;
            add_to_point(track, i / 2, amount, seconds);
        }
    }
}

/* The value went in a straight line from `first` at `from` to `last` at `to`. */
static void draw(struct jp_track *track, double from, double to, double first, double last)
{
    if (!track || to <= from)
        return;
    make_room(track, to);
    double slope = (last - first) / (to - from);
    for (size_t i = (size_t)(fmax(from, 0) / track->step); i < JP_POINTS; i++) {
        double a = fmax(from, (double)i * track->step), b = fmin(to, (double)(i + 1) * track->step);
        if (a >= to)
            break;
        double at_a = first + slope * (a - from), at_b = b < to ? first + slope * (b - from) : last;
        add_to_point(track, i, track->peak ? fmax(at_a, at_b) : (at_a + at_b) / 2 * (b - a), b - a);
    }
}

/* Adds `rate` to what has been drawn from `from` to `to`. */
static void lift(struct jp_track *track, double from, double to, double rate)
{
    for (size_t i = 0; track && i < JP_POINTS; i++) {
        double a = fmax(from, (double)i * track->step), b = fmin(to, (double)(i + 1) * track->step);
        track->amount[i] += rate * fmax(b - a, 0);
    }
}

static void note_extremes(struct jp_series_record *record, double value)
{
    record->min = fmin(record->min, value);
    record->max = fmax(record->max, value);
}

void jp_series_reading(struct jp_series *series, double age, double value, bool peak)
{
    if (series->track)
        series->track->peak = peak;
    if (series->begun) {
        double seconds = age - series->last_age, before = (double)series->last;
        /* Memory changes in steps, and is often freed just before the last reading. */
        double after = peak ? before : value;
        series->record.amount += (before + after) / 2 * seconds;
        series->record.seconds += seconds;
        draw(series->track, series->last_age, age, before, after);
        if (peak)
            draw(series->track, fmax(age - 1e-6, series->last_age), age, value, value);
    }
    note_extremes(&series->record, value);
    series->begun = true;
    series->last = value;
    series->last_age = age;
}

void jp_series_change(struct jp_series *series, double age, double change)
{
    double seconds = fmax(age - series->last_age, 1e-9);
    if (series->begun) {
        series->changes++;
        series->record.amount += change;
        series->record.seconds += seconds;
        /* The last interval may be so short that one clock tick in it would look like a burst. It
         * then is no extreme, and shares one rate with the interval before. */
        double rate = change / seconds, before = series->last_seconds;
        if (seconds >= fmin(0.05, series->record.seconds / 2)) {
            note_extremes(&series->record, rate);
        } else if (seconds < before / 2) {
            rate = (series->last_rate * before + change) / (before + seconds);
            lift(series->track, series->last_age - before, series->last_age,
                 rate - series->last_rate);
        }
        draw(series->track, series->last_age, age, rate, rate);
        series->last_rate = rate;
        series->last_seconds = seconds;
    }
    series->begun = true;
    series->last_age = age;
}

void jp_series_extend(struct jp_series *series, double age, double rate)
{
    draw(series->track, series->last_age, age, rate, rate);
    series->last_age = age;
}

bool jp_series_timeline(const struct jp_series *series, struct jp_timeline_record *timeline)
{
    const struct jp_track *track = series->track;
    /* What is read only at the start and the end has no course over time. */
    if (!track || series->last_age <= 0 ||
        (series->changes == 1 && series->last_age > 2 * track->step))
        return false;
    timeline->measure = series->record.measure;
    timeline->scope = series->record.scope;
    timeline->id = series->record.id;
    timeline->step_s = track->step;
    for (size_t i = 0; i < JP_POINTS; i++) {
        double seconds = track->seconds[i];
        timeline->points[i] =
            seconds > 0 ? (float)(track->peak ? track->amount[i] : track->amount[i] / seconds)
                        : NAN;
    }
    return true;
}
