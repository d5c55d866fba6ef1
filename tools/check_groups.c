/* What `jobprof check` says about group files and configurations. */
#include "common/text.h"
#include "groups/catalog.h"
#include "groups/load.h"
#include "tools/command.h"

static void JP_PRINTF(1, 2) say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *printable = jp_printable(text);
    puts(printable);
}

struct totals {
    size_t events, metrics, faulty;
};

static struct totals add_up(const struct jp_plan *plan)
{
    struct totals totals = {.metrics = plan->globals.count};
    JP_EACH (set, plan->sets) {
        totals.events += set->events.count;
        totals.metrics += set->metrics.count;
        JP_EACH (metric, set->metrics)
            totals.faulty += metric->faulty;
    }
    JP_EACH (metric, plan->globals)
        totals.faulty += metric->faulty;
    return totals;
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

bool jp_check_file(const char *path)
{
    /* The verdict is on the file, which may be meant for another machine. */
    const struct jp_cpu any_cpu = {0};
    g_autoptr(jp_plan) plan = g_new0(struct jp_plan, 1);
    struct jp_error err;
    fflush(stdout);
    if (jp_plan_add_file(plan, path, JP_FILE_ANY, &any_cpu, &err) < 0) {
        jp_complain("%s", err.text);
        return false;
    }
    struct totals n = add_up(plan);
    g_autofree char *verdict =
        n.faulty ? g_strdup_printf("%zu broken metric%s", n.faulty, plural(n.faulty))
                 : g_strdup("ok");
    say("%s: %s (%zu event set%s, %zu event%s, %zu metric%s)", path, verdict, plan->sets.count,
        plural(plan->sets.count), n.events, plural(n.events), n.metrics, plural(n.metrics));
    JP_EACH (note, plan->notes)
        say("  %s", *note);
    return !n.faulty;
}

static void append_names(GString *text, const struct jp_metric *metrics, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (metrics[i].publish && !metrics[i].broken)
            g_string_append_printf(text, "%s%s", text->len ? ", " : "", metrics[i].name);
}

/* A group that does not describe itself is described by its metrics. */
static char *describe(const struct jp_plan *plan)
{
    GString *text = g_string_new(plan->files.row[0].description);
    if (!text->len) {
        JP_EACH (set, plan->sets)
            append_names(text, set->metrics.row, set->metrics.count);
        append_names(text, plan->globals.row, plan->globals.count);
    }
    return g_string_free(text, FALSE);
}

static void list_group(const struct jp_catalog_entry *entry, const struct jp_cpu *cpu)
{
    g_autoptr(jp_plan) plan = g_new0(struct jp_plan, 1);
    struct jp_error err;
    if (jp_plan_add_file(plan, entry->path, JP_FILE_GROUP, cpu, &err) < 0) {
        say("  %-16s cannot be used: %s", entry->name, err.text);
        return;
    }
    g_autofree char *description = describe(plan);
    struct totals n = add_up(plan);
    say("  %-16s %s%s%s", entry->name, description, n.faulty ? " (has broken metrics)" : "",
        n.events || !plan->sets.count ? "" : " (needs SMT switched off)");
}

void jp_check_list_groups(void)
{
    static const char *const headings[] = {
        [JP_ORIGIN_USER] = "Your groups",
        [JP_ORIGIN_BUILTIN] = "Built-in groups",
        [JP_ORIGIN_LIKWID] = "LIKWID's groups",
    };
    struct jp_cpu cpu;
    jp_cpu_identify(&cpu);
    struct jp_catalog catalog = {0};
    jp_catalog_add_all(&catalog, &cpu, "");
    JP_EACH (entry, catalog.entries) {
        if (entry == catalog.entries.row || entry[-1].origin != entry->origin)
            say("%s:", headings[entry->origin]);
        list_group(entry, &cpu);
    }
    jp_catalog_clear(&catalog);
}
