/* Neither file format says which metrics must not be added up, so that is read from their events.
 */
#include "groups/draft.h"

#include <math.h>

static bool is_gauge(const struct jp_event *event)
{
    return g_str_has_prefix(event->counter, "TMP") || g_str_has_prefix(event->counter, "VTG");
}

static bool counts_cycles(const struct jp_event *event)
{
    return strcasestr(event->name, "CYC") || strcasestr(event->name, "CLK") ||
           strcasestr(event->name, "CLOCK") || strcasestr(event->name, "PERF");
}

static bool is_called_frequency(const struct jp_metric *metric)
{
    if (*metric->unit)
        return strcasestr(metric->unit, "Hz");
    return strcasestr(metric->written, "Hz") || strcasestr(metric->written, "freq") ||
           (strcasestr(metric->written, "clock") && !strcasestr(metric->written, "task"));
}

/* False for a ratio of counts, which is right as it stands over any number of units. */
static bool grows_with_counts(const struct jp_set *set, const struct jp_formula *formula)
{
    size_t count = JP_VARIABLES + set->events.count;
    g_autofree double *inputs = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        inputs[i] = (double)i + 1.5;
    double once = jp_formula_eval(formula, inputs);
    for (size_t i = JP_VARIABLES; i < count; i++)
        inputs[i] *= 2;
    return fabs(jp_formula_eval(formula, inputs) / once - 2) < 1e-6;
}

bool jp_metric_is_averaged(const struct jp_set *set, const struct jp_metric *metric)
{
    size_t count, events = 0, gauges = 0, cycles = 0;
    const size_t *inputs = jp_formula_inputs(metric->formula, &count);
    for (size_t i = 0; i < count; i++) {
        if (inputs[i] < JP_VARIABLES)
            continue;
        const struct jp_event *event = &set->events.row[inputs[i] - JP_VARIABLES];
        events++;
        gauges += is_gauge(event);
        cycles += counts_cycles(event);
    }
    return gauges || (events && cycles == events && is_called_frequency(metric) &&
                      grows_with_counts(set, metric->formula));
}
