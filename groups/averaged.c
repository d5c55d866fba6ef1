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

struct census {
    size_t events, gauges, cycles, of_threads, of_sockets;
};

static struct census take_census(const struct jp_set *set, const struct jp_formula *formula)
{
    struct census n = {0};
    size_t count;
    const size_t *inputs = jp_formula_inputs(formula, &count);
    for (size_t i = 0; i < count; i++) {
        if (inputs[i] < JP_VARIABLES)
            continue;
        const struct jp_event *event = &set->events.row[inputs[i] - JP_VARIABLES];
        n.events++;
        n.gauges += is_gauge(event);
        n.cycles += counts_cycles(event);
        n.of_threads += g_str_has_prefix(event->counter, "FIXC") != 0;
        n.of_sockets += strstr(event->counter, "BOX") != NULL;
    }
    return n;
}

void jp_metric_classify(const struct jp_set *set, struct jp_metric *metric)
{
    struct census n = take_census(set, metric->formula);
    bool frequency = n.events && n.cycles == n.events && is_called_frequency(metric);
    metric->averaged = n.gauges || (frequency && grows_with_counts(set, metric->formula));
    if (frequency && n.of_threads && n.of_sockets && strstr(metric->text, "inverseClock")) {
        g_clear_pointer(&metric->formula, jp_formula_free);
        metric->broken = g_strdup("its formula takes one thread's cycles for the elapsed time, "
                                  "which is wrong for several threads; divide by 'time' instead");
    }
}
