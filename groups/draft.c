#include "groups/draft.h"

#define WORD G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

enum { MAX_NOTES = 100 }; /* on one file, beside those on its broken metrics */

int jp_draft_fail(struct jp_draft *draft, int line, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *cause = g_strdup_vprintf(format, args);
    va_end(args);
    return jp_fail(draft->err, "%s:%d: %s", draft->path, line, cause);
}

void jp_draft_note(struct jp_draft *draft, int line, const char *format, ...)
{
    if (draft->notes++ > MAX_NOTES)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    *JP_ADD(draft->plan->notes) = g_strdup_printf("%s:%d: %s", draft->path, line,
                                                  draft->notes > MAX_NOTES ? "and so on" : text);
}

static struct jp_set *last_set(struct jp_draft *draft)
{
    return &draft->plan->sets.row[draft->plan->sets.count - 1];
}

int jp_draft_set(struct jp_draft *draft, int line)
{
    if (draft->plan->sets.count == JP_MAX_SETS)
        return jp_draft_fail(draft, line, "more than %d event sets in one run", JP_MAX_SETS);
    JP_ADD(draft->plan->sets)->group = g_strdup(draft->group);
    return 0;
}

/* NAME[:OPTION[=VALUE]]..., so that neither a formula nor LIKWID's event string is ambiguous. */
static bool is_counter(const char *text)
{
    if (!g_ascii_isalpha(*text))
        return false;
    text += strspn(text, WORD);
    while (*text == ':' && g_ascii_isalpha(text[1])) {
        text += 1 + strspn(text + 1, WORD);
        if (*text == '=' && g_ascii_isalnum(text[1]))
            text += 1 + strspn(text + 1, WORD);
    }
    return !*text;
}

int jp_draft_event(struct jp_draft *draft, int line, const char *counter, const char *name)
{
    struct jp_set *set = last_set(draft);
    if (set->events.count == JP_MAX_EVENTS)
        return jp_draft_fail(draft, line, "more than %d events in one set", JP_MAX_EVENTS);
    if (strlen(counter) > JP_MAX_NAME || strlen(name) > JP_MAX_NAME)
        return jp_draft_fail(draft, line, "a name is longer than %d bytes", JP_MAX_NAME);
    if (!is_counter(counter))
        return jp_draft_fail(draft, line, "'%s' is not of the form COUNTER[:OPTION[=VALUE]]...",
                             counter);
    if (!g_ascii_isalnum(*name) || name[strspn(name, WORD ".-[]")])
        return jp_draft_fail(draft, line,
                             "'%s' is no event name: those have letters, digits and '_.-', and "
                             "options go after the counter",
                             name);
    size_t bare = strcspn(counter, ":");
    JP_EACH (event, set->events)
        if (strcspn(event->counter, ":") == bare && strncmp(event->counter, counter, bare) == 0)
            return jp_draft_fail(draft, line, "counter '%.*s' is already counting %s", (int)bare,
                                 counter, event->name);
    *JP_ADD(set->events) = (struct jp_event){g_strdup(counter), g_strdup(name)};
    return 0;
}

int jp_draft_metric(struct jp_draft *draft, int line, const struct jp_metric_text *text)
{
    if (draft->metrics++ == JP_MAX_METRICS)
        return jp_draft_fail(draft, line, "more than %d metrics in one file", JP_MAX_METRICS);
    if (strlen(text->name) > JP_MAX_NAME || strlen(text->unit) > JP_MAX_NAME)
        return jp_draft_fail(draft, line, "a name is longer than %d bytes", JP_MAX_NAME);
    struct jp_plan *plan = draft->plan;
    if (text->global && plan->globals.count == JP_MAX_GLOBALS)
        return jp_draft_fail(draft, line, "more than %d global metrics in one run", JP_MAX_GLOBALS);
    struct jp_set *set = text->global ? NULL : last_set(draft);
    struct jp_metric *metric = set ? JP_ADD(set->metrics) : JP_ADD(plan->globals);
    *metric = (struct jp_metric){
        .group = g_strdup(draft->group),
        .written = g_strdup(text->name),
        .unit = g_strdup(text->unit),
        .text = g_strdup(text->formula),
        .dialect = text->dialect,
        .publish = text->publish,
        .invalid_to_zero = text->invalid_to_zero,
        .broken = g_strdup(text->unavailable),
    };
    if (metric->broken)
        return 0;

    struct jp_error cause;
    if (text->fault)
        jp_fail(&cause, "%s", text->fault);
    else if (set)
        metric->formula = jp_set_formula(set, metric->text, metric->dialect, &cause);
    else
        metric->formula =
            jp_global_formula(plan, draft->group, metric->text, metric->dialect, &cause);
    if (metric->formula) {
        if (set)
            jp_metric_classify(set, metric);
        return 0;
    }
    metric->faulty = true;
    metric->broken =
        g_strdup_printf("%s:%d: metric '%s': %s", draft->path, line, text->name, cause.text);
    *JP_ADD(plan->notes) = g_strdup(metric->broken);
    return 0;
}

/* A repeated name gets a number. It goes to a published metric before one that nobody sees. */
static void name_metrics(GPtrArray *metrics)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (int publish = 1; publish >= 0; publish--) {
        for (unsigned i = 0; i < metrics->len; i++) {
            struct jp_metric *metric = metrics->pdata[i];
            if (metric->publish != publish)
                continue;
            metric->name = g_strdup(metric->written);
            for (int n = 2; g_hash_table_contains(taken, metric->name); n++) {
                g_free(metric->name);
                metric->name = g_strdup_printf("%s (%d)", metric->written, n);
            }
            g_hash_table_add(taken, metric->name);
        }
    }
}

int jp_draft_finish(struct jp_draft *draft)
{
    struct jp_plan *plan = draft->plan;
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    for (size_t i = draft->first_set; i < plan->sets.count; i++)
        JP_EACH (metric, plan->sets.row[i].metrics)
            g_ptr_array_add(metrics, metric);
    for (size_t i = draft->first_global; i < plan->globals.count; i++)
        g_ptr_array_add(metrics, &plan->globals.row[i]);
    name_metrics(metrics);

    const char *first_fault = NULL;
    for (unsigned i = 0; i < metrics->len; i++) {
        const struct jp_metric *metric = metrics->pdata[i];
        if (!metric->faulty)
            return 0;
        if (!first_fault)
            first_fault = metric->broken;
    }
    return first_fault ? jp_fail(draft->err, "%s", first_fault) : 0;
}
