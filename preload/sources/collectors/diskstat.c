/* diskstat.c - space on the local file systems that are mounted when the job starts. */
#include "preload/sources/collectors/collector.h"

#include <errno.h>
#include <sys/statvfs.h>

static const struct jp_offer size = {{"disk_total", "GBytes", JP_KIND_GAUGE, .scale = 1e-9}, false};
static const struct jp_offer room = {{"disk_free", "GBytes", JP_KIND_GAUGE, .scale = 1e-9}, true};
static const struct jp_offer fullest = {
    {"part_max_used", "percent", JP_KIND_PEAK, .combine = JP_COMBINE_MAX}, true};

struct diskstat {
    struct jp_collector base;
    GHashTable *mounts; /* device -> a folder where it is mounted */
};

static bool is_wanted(const struct jp_collector *self, const char *device, const char *folder)
{
    const json_t *excluded = jp_option(self, "exclude_mounts");
    for (size_t i = 0; i < json_array_size(excluded); i++)
        if (strstr(folder, json_string_value(json_array_get(excluded, i))))
            return false;
    return g_str_has_prefix(device, "/dev/") && !g_str_has_prefix(device, "/dev/loop") &&
           strcmp(folder, "/boot") != 0 && !g_str_has_prefix(folder, "/boot/");
}

static gboolean is_mounted_at(void *device, void *folder, void *wanted)
{
    (void)device;
    return strcmp(folder, wanted) == 0;
}

static int start_diskstat(struct jp_collector *base, struct jp_error *err)
{
    struct diskstat *self = (struct diskstat *)base;
    self->mounts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    char *text = jp_files_text(base->files, "proc/self/mounts", err);
    if (!text)
        return -1;
    for (char *line; (line = jp_next_line(&text));) {
        const char *device = jp_next_word(&line), *escaped = jp_next_word(&line);
        if (!escaped)
            continue;
        g_autofree char *folder = g_strcompress(escaped);
        g_autofree char *path = jp_files_path(base->files, folder);
        /* A later mount hides an earlier one at the same place. */
        g_hash_table_foreach_remove(self->mounts, is_mounted_at, path);
        if (is_wanted(base, device, folder) && !g_hash_table_contains(self->mounts, device))
            g_hash_table_insert(self->mounts, g_strdup(device), g_steal_pointer(&path));
    }
    return g_hash_table_size(self->mounts) ? 0 : jp_fail(err, "no local file system is mounted");
}

static int read_diskstat(struct jp_collector *base, struct jp_error *err)
{
    int status = 0;
    long double most_used = -1;
    GHashTableIter mounts;
    g_hash_table_iter_init(&mounts, ((struct diskstat *)base)->mounts);
    for (void *device, *folder; g_hash_table_iter_next(&mounts, &device, &folder);) {
        struct statvfs info;
        if (statvfs(folder, &info) < 0) {
            status = jp_fail(err, "%s: %s", (char *)folder, g_strerror(errno));
        } else if (info.f_blocks > 0 && !(info.f_flag & ST_RDONLY)) {
            long double blocks = info.f_blocks, unused = info.f_bfree;
            jp_collector_put(base, &size, jp_at_device(device, true), blocks * info.f_frsize);
            jp_collector_put(base, &room, jp_at_device(device, true), unused * info.f_frsize);
            most_used = MAX(most_used, 100 * (blocks - unused) / blocks);
        }
    }
    if (most_used >= 0)
        jp_collector_put(base, &fullest, JP_WHOLE_NODE, most_used);
    else
        jp_collector_missing(base, &fullest, "no local file system is writable");
    return status;
}

static void stop_diskstat(struct jp_collector *base)
{
    g_clear_pointer(&((struct diskstat *)base)->mounts, g_hash_table_unref);
}

static const struct jp_option options[] = {{"exclude_mounts", JP_OPTION_LIST}, {0}};

static const struct jp_collector_type type = {
    .options = options,
    .size = sizeof(struct diskstat),
    .start = start_diskstat,
    .read = read_diskstat,
    .stop = stop_diskstat,
};
JP_COLLECTOR(diskstat, .by_default = true);
