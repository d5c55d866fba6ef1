/* The plan's form in a journal, which plan.h describes. */
#include "common/text.h"
#include "groups/draft.h"

static void set_flag(json_t *object, const char *key, bool value)
{
    if (value)
        json_object_set_new(object, key, json_true());
}

static json_t *metrics_to_json(const struct jp_metric *metrics, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        const struct jp_metric *m = &metrics[i];
        json_t *object = json_pack("{s:o, s:o, s:o, s:o}", "group", jp_json_text(m->group), "name",
                                   jp_json_text(m->name), "unit", jp_json_text(m->unit), "formula",
                                   jp_json_text(m->text));
        if (m->written && !g_str_equal(m->written, m->name))
            json_object_set_new(object, "written", jp_json_text(m->written));
        if (m->broken)
            json_object_set_new(object, "broken", jp_json_text(m->broken));
        set_flag(object, "calc", m->dialect == JP_DIALECT_CALC);
        set_flag(object, "publish", m->publish);
        set_flag(object, "invalid_to_zero", m->invalid_to_zero);
        set_flag(object, "averaged", m->averaged);
        set_flag(object, "faulty", m->faulty);
        json_array_append_new(list, object);
    }
    return list;
}

json_t *jp_plan_to_json(const struct jp_plan *plan)
{
    json_t *sets = json_array(), *files = json_array(), *notes = json_array();
    JP_EACH (set, plan->sets) {
        json_t *events = json_array();
        JP_EACH (event, set->events)
            json_array_append_new(events, json_pack("[o, o]", jp_json_text(event->counter),
                                                    jp_json_text(event->name)));
        json_array_append_new(
            sets, json_pack("{s:o, s:o, s:o}", "group", jp_json_text(set->group), "events", events,
                            "metrics", metrics_to_json(set->metrics.row, set->metrics.count)));
    }
    JP_EACH (file, plan->files)
        json_array_append_new(files, json_pack("{s:o, s:o}", "path", jp_json_text(file->path),
                                               "text", jp_json_text(file->text)));
    JP_EACH (note, plan->notes)
        json_array_append_new(notes, jp_json_text(*note));
    return json_pack("{s:o, s:o, s:o, s:o}", "sets", sets, "globals",
                     metrics_to_json(plan->globals.row, plan->globals.count), "files", files,
                     "notes", notes);
}

static bool get_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

/* `set` is NULL for the global metrics. */
static int read_metrics(struct jp_plan *plan, struct jp_set *set, json_t *list,
                        struct jp_error *err)
{
    size_t i;
    json_t *object;
    json_array_foreach (list, i, object) {
        const char *group, *name, *unit, *text, *written = NULL, *broken = NULL;
        json_error_t problem;
        if (json_unpack_ex(object, &problem, 0, "{s:s, s:s, s:s, s:s, s?s, s?s}", "group", &group,
                           "name", &name, "unit", &unit, "formula", &text, "written", &written,
                           "broken", &broken) < 0)
            return jp_fail(err, "metric %zu: %s", i, problem.text);
        struct jp_metric *m = set ? JP_ADD(set->metrics) : JP_ADD(plan->globals);
        *m = (struct jp_metric){
            .group = g_strdup(group),
            .name = g_strdup(name),
            .written = g_strdup(written ? written : name),
            .unit = g_strdup(unit),
            .text = g_strdup(text),
            .broken = g_strdup(broken),
            .dialect = get_flag(object, "calc") ? JP_DIALECT_CALC : JP_DIALECT_GROUP,
            .publish = get_flag(object, "publish"),
            .invalid_to_zero = get_flag(object, "invalid_to_zero"),
            .averaged = get_flag(object, "averaged"),
            .faulty = get_flag(object, "faulty"),
        };
        if (broken)
            continue;
        /* A later version may know more functions. That should cost only the metric. */
        struct jp_error cause;
        m->formula = set ? jp_set_formula(set, text, m->dialect, &cause)
                         : jp_global_formula(plan, group, text, m->dialect, &cause);
        if (!m->formula)
            m->broken = g_strdup(cause.text);
    }
    return 0;
}

static int read_set(struct jp_plan *plan, json_t *object, struct jp_error *err)
{
    const char *group;
    json_t *events, *metrics, *pair;
    if (json_unpack(object, "{s:s, s:o, s:o}", "group", &group, "events", &events, "metrics",
                    &metrics) < 0 ||
        !json_is_array(events) || !json_is_array(metrics))
        return jp_fail(err, "its group, events or metrics are missing");
    if (json_array_size(events) > JP_MAX_EVENTS || json_array_size(metrics) > JP_MAX_METRICS)
        return jp_fail(err, "it has too many events or metrics");
    struct jp_set *set = JP_ADD(plan->sets);
    set->group = g_strdup(group);
    size_t i;
    json_array_foreach (events, i, pair) {
        const char *counter, *name;
        if (json_unpack(pair, "[s, s]", &counter, &name) < 0)
            return jp_fail(err, "event %zu is not a counter and a name", i);
        *JP_ADD(set->events) = (struct jp_event){g_strdup(counter), g_strdup(name)};
    }
    return read_metrics(plan, set, metrics, err);
}

static int read_plan(struct jp_plan *plan, const json_t *json, struct jp_error *err)
{
    json_t *sets = json_object_get(json, "sets"), *globals = json_object_get(json, "globals");
    json_t *files = json_object_get(json, "files"), *notes = json_object_get(json, "notes"), *each;
    if (!json_is_array(sets))
        return jp_fail(err, "it has no list of event sets");
    if (json_array_size(sets) > JP_MAX_SETS || json_array_size(globals) > JP_MAX_GLOBALS)
        return jp_fail(err, "it has too many event sets or metrics");
    size_t i;
    json_array_foreach (sets, i, each)
        if (read_set(plan, each, err) < 0)
            return jp_fail_within(err, "set %zu", i);
    json_array_foreach (files, i, each)
        *JP_ADD(plan->files) =
            (struct jp_plan_file){g_strdup(jp_json_get_text(each, "path")),
                                  g_strdup(jp_json_get_text(each, "text")), NULL};
    json_array_foreach (notes, i, each)
        if (json_is_string(each))
            *JP_ADD(plan->notes) = g_strdup(json_string_value(each));
    return read_metrics(plan, NULL, globals, err);
}

struct jp_plan *jp_plan_from_json(const json_t *json, struct jp_error *err)
{
    g_autoptr(jp_plan) plan = g_new0(struct jp_plan, 1);
    if (read_plan(plan, json, err) < 0) {
        jp_fail_within(err, "the plan of measurement");
        return NULL;
    }
    return g_steal_pointer(&plan);
}
