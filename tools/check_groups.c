/* What `jobprof check` says about group files and configurations. */
#include "common/text.h"
#include "groups/catalog.h"
#include "groups/load.h"
#include "tools/command.h"
#include "tools/format.h"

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
    size_t events, metrics, published, faulty;
};

static void add_metric(struct totals *totals, const struct jp_metric *metric)
{
    totals->published += metric->publish;
    totals->faulty += metric->faulty;
}

static struct totals add_up(const struct jp_plan *plan)
{
    struct totals totals = {.metrics = plan->globals.count};
    JP_EACH (set, plan->sets) {
        totals.events += set->events.count;
        totals.metrics += set->metrics.count;
        JP_EACH (metric, set->metrics)
            add_metric(&totals, metric);
    }
    JP_EACH (metric, plan->globals)
        add_metric(&totals, metric);
    return totals;
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* The file that `name` means: itself if it exists, or else this processor's group of that name. */
static char *find_file(const char *name)
{
    if (jp_group_is_path(name) || g_file_test(name, G_FILE_TEST_EXISTS))
        return g_strdup(name);
    struct jp_cpu cpu;
    jp_cpu_identify(&cpu);
    struct jp_catalog catalog = {0};
    jp_catalog_add_all(&catalog, &cpu, "");
    const struct jp_catalog_entry *entry = jp_catalog_find(&catalog, name);
    char *path = entry ? g_strdup(entry->path) : NULL;
    jp_catalog_clear(&catalog);
    return path;
}

/* Adds what the agent says about the file's collectors to the plan's notes. Returns how many have
 * an option of the wrong type, or -1. */
static int check_collectors(struct jp_plan *plan, const char *path, struct jp_error *err)
{
    struct jp_report *report = jp_check_probe(path, err);
    if (!report)
        return jp_fail_within(err, "%s: its collectors could not be checked", path);
    int bad = 0;
    JP_EACH (note, report->notes) {
        if (!jp_note_is_on_configuration(note))
            continue;
        *JP_ADD(plan->notes) = g_strdup_printf(
            "%s: %s", g_str_equal(note->topic, "job") ? path : note->topic, note->text);
        bad += jp_note_is_bad_option(note);
    }
    jp_report_close(report);
    return bad;
}

static bool print_verdict(const struct jp_plan *plan, const char *path, size_t bad_options)
{
    struct totals n = add_up(plan);
    g_autoptr(GString) text = g_string_new(n.faulty || bad_options ? "" : "ok");
    if (n.faulty)
        g_string_append_printf(text, "%zu broken metric%s", n.faulty, plural(n.faulty));
    if (bad_options)
        g_string_append_printf(text, "%s%zu bad option%s", n.faulty ? ", " : "", bad_options,
                               plural(bad_options));
    g_string_append(text, " (");
    size_t collectors = json_object_size(plan->collectors);
    if (plan->collectors)
        g_string_append_printf(text, "%zu collector%s, ", collectors, plural(collectors));
    say("%s: %s%zu event set%s, %zu event%s, %zu metric%s)", path, text->str, plan->sets.count,
        plural(plan->sets.count), n.events, plural(n.events), n.metrics, plural(n.metrics));
    JP_EACH (note, plan->notes)
        say("  %s", *note);
    if (n.metrics && !n.published)
        say("  no metric has \"publish\": true, so a report shows none of them");
    return !n.faulty && !bad_options;
}

bool jp_check_file(const char *name)
{
    fflush(stdout);
    g_autofree char *path = find_file(name);
    if (!path) {
        jp_complain("%s: No such file, and no group of this processor; 'jobprof check' lists them",
                    name);
        return false;
    }
    /* The verdict is on the file, which may be meant for another machine. */
    const struct jp_cpu any_cpu = {0};
    g_autoptr(jp_plan) plan = g_new0(struct jp_plan, 1);
    struct jp_error err;
    int result = jp_plan_add_file(plan, path, g_str_equal(path, name) ? JP_FILE_ANY : JP_FILE_GROUP,
                                  &any_cpu, &err);
    /* The likwid section has been checked by reading it. */
    if (result >= 0 &&
        json_object_size(plan->collectors) > (json_object_get(plan->collectors, "likwid") != NULL))
        result = check_collectors(plan, path, &err);
    if (result < 0) {
        jp_complain("%s", err.text);
        return false;
    }
    return print_verdict(plan, path, (size_t)result);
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
