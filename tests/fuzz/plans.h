/* plans.h - what must hold for every plan, whatever bytes it was read from. */
#ifndef JP_FUZZ_PLANS_H
#define JP_FUZZ_PLANS_H

#include "common/text.h"
#include "groups/load.h"

#include <stdint.h>

/* The inputs have their exact size, so that the sanitizer sees a read beyond them. */
static inline void check_metric(const struct jp_metric *metric, size_t names)
{
    g_assert(metric->name && !metric->formula != !metric->broken);
    g_autofree double *inputs = g_new0(double, JP_VARIABLES + names);
    if (metric->formula)
        jp_formula_eval(metric->formula, inputs);
}

static inline void check_plan(const struct jp_plan *plan)
{
    size_t metrics = 0;
    JP_EACH (set, plan->sets) {
        JP_EACH (metric, set->metrics)
            check_metric(metric, set->events.count);
        metrics += set->metrics.count;
    }
    JP_EACH (metric, plan->globals)
        check_metric(metric, metrics);

    struct jp_error err;
    g_autoptr(json_t) json = jp_plan_to_json(plan);
    g_autoptr(jp_plan) copy = jp_plan_from_json(json, &err);
    g_assert(copy);
    g_autoptr(json_t) again = jp_plan_to_json(copy);
    g_assert(json_equal(json, again));
}

static inline void check_file(const uint8_t *data, size_t size, enum jp_file_role role)
{
    g_autoptr(jp_plan) plan = g_new0(struct jp_plan, 1);
    struct jp_cpu cpu = {.smt = size % 2};
    struct jp_error err;
    if (jp_plan_add_bytes(plan, "f", (const char *)data, size, role, &cpu, &err) < 0) {
        g_assert(g_str_has_prefix(err.text, "f:") && !g_str_has_prefix(err.text, "f:0:"));
        return;
    }
    check_plan(plan);
    JP_EACH (set, plan->sets)
        JP_EACH (event, set->events)
            g_assert(!strpbrk(event->name, ",: ") && !strpbrk(event->counter, ", "));
}

#endif
