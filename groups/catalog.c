#include "groups/catalog.h"

#include "common/install.h"

#include <stdlib.h>

static size_t suffix_length(const char *path)
{
    const char *dot = strrchr(path, '.');
    bool known = dot && (!g_ascii_strcasecmp(dot, ".txt") || !g_ascii_strcasecmp(dot, ".json"));
    return known ? strlen(dot) : 0;
}

bool jp_group_is_path(const char *item)
{
    return strchr(item, '/') || suffix_length(item);
}

char *jp_group_name(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    size_t length = strlen(name) - suffix_length(name);
    return g_utf8_make_valid(name, length ? (gssize)length : -1);
}

static const struct jp_catalog_entry *find(const struct jp_catalog *catalog, const char *name,
                                           int (*compare)(const char *, const char *))
{
    JP_EACH (entry, catalog->entries)
        if (compare(entry->name, name) == 0)
            return entry;
    return NULL;
}

const struct jp_catalog_entry *jp_catalog_find(const struct jp_catalog *catalog, const char *name)
{
    const struct jp_catalog_entry *exact = find(catalog, name, strcmp);
    return exact ? exact : find(catalog, name, g_ascii_strcasecmp);
}

static void add_folder(struct jp_catalog *catalog, enum jp_origin origin, const char *root,
                       const char *folder)
{
    g_autofree char *path = g_build_filename(root, folder, NULL);
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    GList *files = NULL;
    for (const char *file; dir && (file = g_dir_read_name(dir));)
        if (*file != '.' && suffix_length(file))
            files = g_list_prepend(files, g_strdup(file));
    /* Sorted, so that every node makes the same choice. */
    files = g_list_sort(files, (GCompareFunc)strcmp);
    for (GList *file = files; file; file = file->next) {
        g_autofree char *name = jp_group_name(file->data);
        if (!find(catalog, name, strcmp))
            *JP_ADD(catalog->entries) = (struct jp_catalog_entry){
                g_steal_pointer(&name), g_build_filename(path, file->data, NULL), origin};
    }
    g_list_free_full(files, g_free);
}

void jp_catalog_add_builtin(struct jp_catalog *catalog, const struct jp_cpu *cpu)
{
    g_autofree char *root = jp_install_path("share/jobprof/groups");
    const char *folders[JP_CPU_FOLDERS];
    jp_cpu_folders(cpu, folders);
    for (const char **folder = folders; *folder; folder++)
        add_folder(catalog, JP_ORIGIN_BUILTIN, root, *folder);
}

/* Adds the groups of the LIKWID that `file`, in its bin or lib folder, belongs to. */
static void add_beside(struct jp_catalog *catalog, const struct jp_cpu *cpu, const char *file)
{
    g_autofree char *real = file && strchr(file, '/') ? realpath(file, NULL) : NULL;
    if (!real)
        return;
    g_autofree char *folder = g_path_get_dirname(real);
    g_autofree char *prefix = g_path_get_dirname(folder);
    g_autofree char *root = g_build_filename(prefix, "share/likwid/perfgroups", NULL);
    add_folder(catalog, JP_ORIGIN_LIKWID, root, cpu->likwid);
}

void jp_catalog_add_all(struct jp_catalog *catalog, const struct jp_cpu *cpu, const char *liblikwid)
{
    g_autofree char *own = g_build_filename(g_get_home_dir(), ".likwid/groups", NULL);
    if (cpu->likwid)
        add_folder(catalog, JP_ORIGIN_USER, own, cpu->likwid);
    jp_catalog_add_builtin(catalog, cpu);
    if (!cpu->likwid)
        return;
    g_autofree char *perfctr = g_find_program_in_path("likwid-perfctr");
    add_beside(catalog, cpu, liblikwid);
    add_beside(catalog, cpu, perfctr);
    add_folder(catalog, JP_ORIGIN_LIKWID, "/usr/share/likwid/perfgroups", cpu->likwid);
}

void jp_catalog_clear(struct jp_catalog *catalog)
{
    JP_EACH (entry, catalog->entries) {
        g_free(entry->name);
        g_free(entry->path);
    }
    g_free(catalog->entries.row);
    *catalog = (struct jp_catalog){0};
}
