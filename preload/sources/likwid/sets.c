#include "preload/sources/likwid/sets.h"

#include "preload/sources/perf/encode.h"

#include <math.h>
#include <stdlib.h>

#define DIGITS "0123456789"

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, 0, 0);
}

static enum jp_likwid_kind kind_of(const char *counter, const char *name)
{
    if (matches("^((PMC|FIXC|TMA)\\d+|[AMP]PERF)$", counter))
        return JP_LIKWID_THREAD;
    if (matches("^(TMP|VTG)\\d+$", counter))
        return JP_LIKWID_CORE_GAUGE;
    if (g_str_has_prefix(counter, "PWR"))
        return strcmp(name, "RAPL_CORE_ENERGY") == 0 ? JP_LIKWID_CORE_ENERGY : JP_LIKWID_ENERGY;
    return JP_LIKWID_BOX;
}

static const char *options_of(const struct jp_likwid_event *e)
{
    return e->event->counter + strlen(e->counter);
}

/* The counters of a cache box share its filter, and the last event that is set up writes it. */
static bool needs_filter(const struct jp_likwid_event *e)
{
    return g_str_has_prefix(e->counter, "CBOX") &&
           (g_str_has_prefix(e->event->name, "LLC_LOOKUP") ||
            matches("(?i):(STATE|OPCODE|NID|TID|MATCH\\d)=", options_of(e)));
}

/* The length of "CBOX12" in "CBOX12C0", or 0 for a counter that is not in a row of boxes. */
static size_t box_length(const char *counter)
{
    if (!matches("^([MCB]BOX|UMC|HBM)\\d+(C\\d+|FIX)$", counter))
        return 0;
    size_t letters = strcspn(counter, DIGITS);
    return letters + strspn(counter + letters, DIGITS);
}

static bool share_box(const struct jp_likwid_event *a, const struct jp_likwid_event *b)
{
    size_t length = box_length(a->counter);
    return length && length == box_length(b->counter) &&
           strncmp(a->counter, b->counter, length) == 0;
}

/* Why the event must not reach the library at all, or NULL. */
static const char *objection(const struct jp_likwid_set *set, const struct jp_likwid_event *e)
{
    if (!matches("^\\w+$", e->event->name) || !matches("^\\w+(:\\w+(=\\w+)?)*$", e->event->counter))
        return "LIKWID's names have only letters, digits and underscores";
    if (matches("=(?!(0[xX])?[[:xdigit:]]+(:|$))", e->event->counter))
        return "an option's value must be hexadecimal";
    if (matches("^(TMA\\d|MBOX\\d+TMP|[QS]BOX\\d+FIX)", e->counter))
        return "this counter gives a momentary value, which cannot be added up over a job";
    JP_EACH (other, set->events)
        if (needs_filter(e) && share_box(e, other) && needs_filter(other) &&
            strcasecmp(options_of(e), options_of(other)) != 0)
            return "another event of the set needs this cache box's filter; give each its own set";
    return NULL;
}

/* Energy comes first: it keeps running during a read, so it is best read as the read begins. */
static int place_of(const struct jp_likwid_event *e)
{
    return e->kind == JP_LIKWID_ENERGY || e->kind == JP_LIKWID_CORE_ENERGY ? 0
           : needs_filter(e)                                               ? 2
                                                                           : 1;
}

static int by_place(const void *left, const void *right)
{
    const struct jp_likwid_event *a = left, *b = right;
    int order = place_of(a) - place_of(b);
    return order ? order : (int)a->id.event - (int)b->id.event;
}

static bool is_wanted(const struct jp_event *event, unsigned wanted)
{
    enum jp_perf_kind kind = jp_perf_kind_of(event);
    return (kind == JP_PERF_CORE && wanted & JP_WANT_CORE) ||
           (kind == JP_PERF_SOCKET && wanted & JP_WANT_SOCKET);
}

void jp_likwid_sets_choose(jp_likwid_sets *sets, const struct jp_plan *plan, unsigned wanted,
                           struct jp_guard_scope *scope, struct jp_sample *sample)
{
    JP_EACH (planned, plan->sets) {
        struct jp_likwid_set set = {.group = -1};
        JP_EACH (event, planned->events) {
            if (!is_wanted(event, wanted))
                continue;
            struct jp_likwid_event e = {
                .id = {(size_t)(planned - plan->sets.row), (size_t)(event - planned->events.row)},
                .event = event,
                .counter = g_strndup(event->counter, strcspn(event->counter, ":")),
                .index = -1};
            e.kind = kind_of(e.counter, event->name);
            const char *reason = objection(&set, &e);
            if (reason) {
                jp_sample_refuse(sample, e.id, "%s", reason);
                g_free(e.counter);
                continue;
            }
            scope->cores |= matches("^(PMC|FIXC)", e.counter);
            scope->boxes |= e.kind == JP_LIKWID_BOX;
            *JP_ADD(set.events) = e;
        }
        if (set.events.count > 0) {
            qsort(set.events.row, set.events.count, sizeof *set.events.row, by_place);
            *JP_ADD(*sets) = set;
        }
    }
}

static void keep_warnings(struct jp_likwid_set *set, const char *more)
{
    char *all = g_strconcat(more, set->warnings, NULL);
    g_free(set->warnings);
    set->warnings = all;
}

/* An undefined counter must stay out of the group, where it could knock out another one. */
static int number_events(struct jp_likwid_set *set, const struct jp_likwid *lib, bool if_idle,
                         struct jp_error *err)
{
    int count = 0;
    JP_EACH (e, set->events) {
        g_autofree char *said = jp_likwid_probe(lib, e->counter);
        if (if_idle && strstr(said, "is in use"))
            return jp_fail(err,
                           "%s is in use, or was left programmed; force_overwrite in the "
                           "configuration would take the counters over",
                           e->counter);
        if (strstr(said, "not defined"))
            keep_warnings(set, said);
        else
            e->index = count++;
    }
    return 0;
}

int jp_likwid_sets_add(jp_likwid_sets *sets, const struct jp_likwid *lib, bool with_fixed,
                       bool if_idle, struct jp_error *err)
{
    JP_EACH (set, *sets)
        if (number_events(set, lib, if_idle, err) < 0)
            return -1;
    setenv("LIKWID_FORCE", "1", 1);
    JP_EACH (set, *sets) {
        g_autoptr(GString) list = g_string_new("");
        JP_EACH (e, set->events)
            if (e->index >= 0)
                g_string_append_printf(list, ",%s:%s", e->event->name, e->event->counter);
        if (list->len > 0)
            set->group = jp_likwid_add(lib, list->str + 1, with_fixed);
        g_autofree char *said = jp_likwid_output(lib);
        keep_warnings(set, said);
    }
    unsetenv("LIKWID_FORCE");
    return 0;
}

static bool warned(const struct jp_likwid_set *set, const char *before, const char *name,
                   const char *after)
{
    g_autofree char *phrase = g_strconcat(before, name, after, NULL);
    return strstr(set->warnings, phrase);
}

/* LIKWID skips such an option, and counts the event without it. */
static const char *option_problem(const struct jp_likwid_set *set, const struct jp_likwid_event *e)
{
    if (!*options_of(e))
        return NULL;
    g_auto(GStrv) options = g_strsplit(options_of(e) + 1, ":", -1);
    for (char **option = options; *option; option++) {
        g_autofree char *name = g_ascii_strdown(*option, (gssize)strcspn(*option, "="));
        if (warned(set, "Option '", name, "' unknown"))
            return "LIKWID does not know one of its options";
    }
    if (warned(set, "not valid for register ", e->counter, "\n"))
        return "one of its options does not apply to this counter";
    return NULL;
}

static const char *why_dropped(const struct jp_likwid_set *set, const struct jp_likwid_event *e)
{
    if (warned(set, "Counter ", e->counter, " is only available with deactivated"))
        return "with SMT on, a hardware thread has too few counters; use one of PMC0 to PMC3";
    if (warned(set, "Counter ", e->counter, " cannot be used if Restricted"))
        return "this processor's microcode keeps PMC3 for TSX; use another counter, or have "
               "/sys/devices/cpu/allow_tsx_force_abort set";
    if (warned(set, "Event ", e->event->name, " not found"))
        return "LIKWID has no such event for this processor; 'likwid-perfctr -e' lists them";
    if (warned(set, "Register ", e->counter, " not allowed"))
        return "the event cannot use this counter; 'likwid-perfctr -e' shows which it can";
    if (warned(set, "Counter ", e->counter, " already used"))
        return "the set uses this counter twice";
    if (warned(set, "Counter ", e->counter, " not defined"))
        return "LIKWID has no such counter for this processor";
    return "this processor does not have the counter, or its firmware hides it";
}

/* The same event on the same counter of another box of the row. */
static bool is_sibling(const struct jp_likwid_event *a, const struct jp_likwid_event *b)
{
    return box_length(a->counter) && box_length(b->counter) &&
           strncmp(a->counter, b->counter, strcspn(a->counter, DIGITS)) == 0 &&
           strcmp(a->counter + box_length(a->counter), b->counter + box_length(b->counter)) == 0 &&
           strcmp(a->event->name, b->event->name) == 0;
}

static bool is_absent(const struct jp_likwid_set *set, const struct jp_likwid_event *e)
{
    bool has_sibling = false;
    JP_EACH (other, set->events) {
        if (other->counted && share_box(e, other))
            return false;
        has_sibling |= other->counted && is_sibling(e, other);
    }
    return has_sibling;
}

void jp_likwid_set_vet(struct jp_likwid_set *set, const struct jp_likwid *lib,
                       const struct jp_guard *guard, struct jp_sample *sample)
{
    g_autofree char *said = jp_likwid_output(lib);
    keep_warnings(set, said);
    JP_EACH (e, set->events)
        e->counted = set->group >= 0 && e->index >= 0 && !option_problem(set, e) &&
                     !isnan(lib->perfmon_getResult(set->group, e->index, 0));

    JP_EACH (e, set->events) {
        if (e->counted)
            continue;
        const char *problem = option_problem(set, e);
        if (problem || !is_absent(set, e)) {
            jp_sample_refuse(sample, e->id, "%s", problem ? problem : why_dropped(set, e));
        } else if (jp_guard_sees(guard, e->counter)) {
            jp_sample_refuse(sample, e->id, "the box exists, but LIKWID does not count on it");
        } else {
            jp_sample_absent(sample, e->id);
            jp_sample_note(sample, "this processor has no %.*s, so it adds nothing",
                           (int)box_length(e->counter), e->counter);
        }
    }
}

void jp_likwid_sets_clear(jp_likwid_sets *sets)
{
    JP_EACH (set, *sets) {
        JP_EACH (e, set->events)
            g_free(e->counter);
        g_free(set->events.row);
        g_free(set->warnings);
    }
    g_free(sets->row);
    *sets = (jp_likwid_sets){0};
}
