#include "groups/draft.h"

struct jp_formula *jp_set_formula(const struct jp_set *set, const char *text,
                                  enum jp_dialect dialect, struct jp_error *err)
{
    g_autofree const char **names = g_new(const char *, set->events.count);
    for (size_t i = 0; i < set->events.count; i++)
        names[i] = set->events.row[i].counter;
    return jp_formula_parse(text, dialect, names, set->events.count, err);
}

struct jp_formula *jp_global_formula(const struct jp_plan *plan, const char *group,
                                     const char *text, enum jp_dialect dialect,
                                     struct jp_error *err)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    JP_EACH (set, plan->sets) {
        bool visible = g_str_equal(set->group, group);
        JP_EACH (metric, set->metrics)
            g_ptr_array_add(names, visible ? metric->written : NULL);
    }
    return jp_formula_parse(text, dialect, (const char *const *)names->pdata, names->len, err);
}

void jp_set_drop_events(struct jp_set *set)
{
    JP_EACH (event, set->events) {
        g_free(event->counter);
        g_free(event->name);
    }
    g_free(set->events.row);
    memset(&set->events, 0, sizeof set->events);
}

static void free_metrics(struct jp_metric *metrics, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_free(metrics[i].group);
        g_free(metrics[i].name);
        g_free(metrics[i].written);
        g_free(metrics[i].unit);
        g_free(metrics[i].text);
        g_free(metrics[i].broken);
        jp_formula_free(metrics[i].formula);
    }
    g_free(metrics);
}

void jp_plan_free(struct jp_plan *plan)
{
    if (!plan)
        return;
    JP_EACH (set, plan->sets) {
        g_free(set->group);
        jp_set_drop_events(set);
        free_metrics(set->metrics.row, set->metrics.count);
    }
    g_free(plan->sets.row);
    free_metrics(plan->globals.row, plan->globals.count);
    JP_EACH (file, plan->files) {
        g_free(file->path);
        g_free(file->text);
        g_free(file->description);
    }
    g_free(plan->files.row);
    JP_EACH (note, plan->notes)
        g_free(*note);
    g_free(plan->notes.row);
    json_decref(plan->collectors);
    g_free(plan);
}
