#include "groups/load.h"

#include "common/text.h"
#include "groups/catalog.h"
#include "groups/decode.h"
#include "groups/draft.h"

static bool has_group(const struct jp_plan *plan, const char *group)
{
    JP_EACH (set, plan->sets)
        if (g_str_equal(set->group, group))
            return true;
    JP_EACH (metric, plan->globals)
        if (g_str_equal(metric->group, group))
            return true;
    return false;
}

/* Files in different folders may have one name. */
static char *unused_group(const struct jp_plan *plan, const char *path)
{
    g_autofree char *name = jp_group_name(path);
    char *group = g_strdup(name);
    for (int n = 2; has_group(plan, group); n++) {
        g_free(group);
        group = g_strdup_printf("%s (%d)", name, n);
    }
    return group;
}

static bool is_json(const char *path, const char *text)
{
    int line;
    return g_str_has_suffix(path, ".json") ||
           (jp_config_start(text, &line) && !strstr(text, "EVENTSET"));
}

static int read_text(struct jp_draft *draft, const char *text, enum jp_file_role role, bool smt)
{
    if (role == JP_FILE_GROUP && !is_json(draft->path, text))
        return jp_group_file_read(draft, text, smt);
    g_autoptr(json_t) root = jp_config_read(draft, text);
    if (!root)
        return -1;
    if (role == JP_FILE_CONFIG)
        draft->plan->collectors = g_steal_pointer(&root);
    else if (draft->plan->sets.count == draft->first_set && !draft->metrics)
        return jp_draft_fail(draft, 1, "it has no 'eventsets' under 'likwid', so it is no group");
    else if (json_object_size(root) > 1)
        jp_draft_note(draft, 1, "only its likwid section is read, since it was given as a group");
    return 0;
}

int jp_plan_add_bytes(struct jp_plan *plan, const char *path, const char *bytes, size_t size,
                      enum jp_file_role role, const struct jp_cpu *cpu, struct jp_error *err)
{
    char *text = jp_decode(bytes, size, err);
    if (!text)
        return jp_fail_within(err, "%s", path);
    if (role == JP_FILE_ANY)
        role = is_json(path, text) ? JP_FILE_CONFIG : JP_FILE_GROUP;
    g_autofree char *group = role == JP_FILE_CONFIG ? g_strdup("likwid") : unused_group(plan, path);
    struct jp_draft draft = {plan, path, group, plan->sets.count, plan->globals.count, .err = err};
    int rc = read_text(&draft, text, role, cpu->smt);
    *JP_ADD(plan->files) = (struct jp_plan_file){g_strdup(path), text, draft.description};
    return rc < 0 ? -1 : jp_draft_finish(&draft);
}

int jp_plan_add_file(struct jp_plan *plan, const char *path, enum jp_file_role role,
                     const struct jp_cpu *cpu, struct jp_error *err)
{
    g_autoptr(GBytes) file = jp_read_small_file(path, JP_MAX_FILE_BYTES, err);
    if (!file)
        return jp_fail_within(err, "%s", path);
    size_t size;
    const char *bytes = g_bytes_get_data(file, &size);
    return jp_plan_add_bytes(plan, path, bytes, size, role, cpu, err);
}

static char *find_path(const struct jp_plan *plan, struct jp_catalog *catalog, const char *item,
                       const struct jp_cpu *cpu, struct jp_error *err)
{
    /* A shell expands no tilde after a comma. */
    if (g_str_has_prefix(item, "~/"))
        return g_build_filename(g_get_home_dir(), item + 2, NULL);
    if (jp_group_is_path(item))
        return g_strdup(item);
    if (!catalog->entries.count)
        jp_catalog_add_all(
            catalog, cpu,
            jp_json_get_text(json_object_get(plan->collectors, "likwid"), "liblikwid_path"));
    const struct jp_catalog_entry *entry = jp_catalog_find(catalog, item);
    if (entry)
        return g_strdup(entry->path);
    g_autofree char *suffixed = g_strconcat(item, ".txt", NULL);
    const char *file = g_file_test(suffixed, G_FILE_TEST_IS_REGULAR) ? suffixed : item;
    if (g_file_test(file, G_FILE_TEST_IS_REGULAR))
        jp_fail(err, "there is no group '%s'; for the file in this folder, write './%s'", item,
                file);
    else
        jp_fail(err,
                "there is no group '%.200s' for this processor (%s); 'jobprof check' lists "
                "the groups",
                item, cpu->likwid ? cpu->likwid : "one that LIKWID does not know");
    return NULL;
}

static int add_groups(struct jp_plan *plan, struct jp_catalog *catalog, const char *groups,
                      const struct jp_cpu *cpu, struct jp_error *err)
{
    g_auto(GStrv) items = g_strsplit(groups, ",", -1);
    for (char **item = items; *item; item++) {
        if (!*g_strstrip(*item))
            continue;
        g_autofree char *path = find_path(plan, catalog, *item, cpu, err);
        if (!path)
            return -1;
        bool loaded = false;
        JP_EACH (file, plan->files)
            loaded |= g_str_equal(file->path, path);
        if (!loaded && jp_plan_add_file(plan, path, JP_FILE_GROUP, cpu, err) < 0)
            return -1;
    }
    if (plan->sets.count)
        return 0;

    jp_catalog_clear(catalog);
    jp_catalog_add_builtin(catalog, cpu);
    const struct jp_catalog_entry *overview = jp_catalog_find(catalog, "overview");
    if (!overview)
        return jp_fail(err, "the installation lacks share/jobprof/groups/generic/overview.json");
    return jp_plan_add_file(plan, overview->path, JP_FILE_GROUP, cpu, err);
}

struct jp_plan *jp_plan_load(const char *groups, const char *config, const struct jp_cpu *cpu,
                             struct jp_error *err)
{
    g_autoptr(jp_plan) plan = g_new0(struct jp_plan, 1);
    if (config && *config && jp_plan_add_file(plan, config, JP_FILE_CONFIG, cpu, err) < 0)
        return NULL;
    struct jp_catalog catalog = {0};
    int rc = add_groups(plan, &catalog, groups ? groups : "", cpu, err);
    jp_catalog_clear(&catalog);
    return rc < 0 ? NULL : g_steal_pointer(&plan);
}
