/* iostat.c - requests to block devices, from /proc/diskstats. */
#include "preload/sources/collectors/collector.h"

static const char path[] = "proc/diskstats";

/* clang-format off */
#define COUNT(name, unit, is_main) {{name, unit, .kind = JP_KIND_TOTAL}, is_main}
/* clang-format on */

/* Linux 4.18 added the discards, and 5.5 the flushes. */
static const struct jp_offer columns[] = {
    COUNT("io_reads", "requests", true),
    COUNT("io_reads_merged", "requests", false),
    COUNT("io_read_sectors", "sectors", true),
    COUNT("io_read_ms", "ms", false),
    COUNT("io_writes", "requests", true),
    COUNT("io_writes_merged", "requests", false),
    COUNT("io_writes_sectors", "sectors", true),
    COUNT("io_writes_ms", "ms", false),
    {{"io_ioops", "requests", .kind = JP_KIND_GAUGE}, false},
    COUNT("io_ioops_ms", "ms", false),
    COUNT("io_ioops_weighted_ms", "ms", false),
    COUNT("io_discards", "requests", false),
    COUNT("io_discards_merged", "requests", false),
    COUNT("io_discards_sectors", "sectors", false),
    COUNT("io_discards_ms", "ms", false),
    COUNT("io_flushes", "requests", false),
    COUNT("io_flushes_ms", "ms", false),
};
enum { COLUMNS = G_N_ELEMENTS(columns), IN_FLIGHT = 8, LEAST_COLUMNS = 11 };

/* A view is a partition, a volume or an array: some disk counts its traffic as well. */
enum role { UNKNOWN, IGNORED, VIEW, DISK };

struct iostat {
    struct jp_collector base;
    GHashTable *roles; /* by name */
};

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    while (*prefixes && !g_str_has_prefix(name, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

/* The kernel names a partition after its disk: sda1 is on sda, and nvme0n1p1 on nvme0n1. */
static bool is_partition(const struct iostat *self, const char *name)
{
    g_autofree char *disk = g_strdup(name);
    size_t length = strlen(disk);
    while (length > 0 && g_ascii_isdigit(disk[length - 1]))
        length--;
    if (!disk[length])
        return false;
    if (length > 1 && disk[length - 1] == 'p' && g_ascii_isdigit(disk[length - 2]))
        length--;
    disk[length] = '\0';
    return g_hash_table_contains(self->roles, disk);
}

/* With NVMe multipath, the traffic of nvme0n1 is that of its paths, such as nvme0c1n1. */
static bool has_paths(const struct jp_files *files, const char *name)
{
    if (!g_str_has_prefix(name, "nvme") || strchr(name, 'c'))
        return false;
    const char *space = strrchr(name, 'n');
    g_autofree char *pattern = g_strdup_printf("%.*sc*%s", (int)(space - name), name, space);
    return jp_files_exist(files, "sys/block", pattern);
}

static enum role find_role(const struct iostat *self, const char *name)
{
    static const char *const not_storage[] = {"loop", "ram", "zram", NULL};
    static const char *const stacked[] = {"dm-", "md", NULL};
    if (starts_with_any(name, not_storage) || jp_option_lists(&self->base, "exclude_devices", name))
        return IGNORED;
    g_autofree char *folder = g_strconcat("sys/block/", name, NULL);
    if (is_partition(self, name) || starts_with_any(name, stacked) ||
        has_paths(self->base.files, name) || jp_files_exist(self->base.files, folder, "slaves/*"))
        return self->base.configured ? VIEW : IGNORED;
    return DISK;
}

static enum role role_of(struct iostat *self, const char *name)
{
    enum role role = GPOINTER_TO_UINT(g_hash_table_lookup(self->roles, name));
    if (role == UNKNOWN) {
        role = find_role(self, name);
        g_hash_table_insert(self->roles, g_strdup(name), GUINT_TO_POINTER(role));
    }
    return role;
}

static void put_device(struct jp_collector *self, struct jp_where where, uint64_t *row,
                       size_t count)
{
    uint64_t in_flight = row[IN_FLIGHT];
    row[IN_FLIGHT] = 0; /* no counter, so its falling says nothing */
    long double wraps[COLUMNS];
    where.restarted = jp_collector_wraps(self, where.device, row, COLUMNS, wraps);
    row[IN_FLIGHT] = in_flight;
    for (size_t i = 0; i < COLUMNS; i++) {
        where.wrap = wraps[i];
        if (i < count)
            jp_collector_put(self, &columns[i], where, row[i]);
        else
            jp_collector_missing(self, &columns[i], "this kernel does not count it");
    }
}

static int read_iostat(struct jp_collector *base, struct jp_error *err)
{
    char *text = jp_files_text(base->files, path, err);
    if (!text)
        return -1;
    bool found = false;
    for (char *line; (line = jp_next_line(&text));) {
        uint64_t device[2], row[COLUMNS] = {0};
        const char *name = jp_next_numbers(&line, device, 2) == 2 ? jp_next_word(&line) : NULL;
        enum role role = name ? role_of((struct iostat *)base, name) : IGNORED;
        size_t count = role == IGNORED ? 0 : jp_next_numbers(&line, row, COLUMNS);
        if (count < LEAST_COLUMNS)
            continue;
        put_device(base, jp_at_device(name, role == DISK), row, count);
        found |= role == DISK;
    }
    for (size_t i = 0; !found && i < COLUMNS; i++)
        jp_collector_missing(base, &columns[i], "no disk in /proc/diskstats");
    return 0;
}

static int start_iostat(struct jp_collector *base, struct jp_error *err)
{
    (void)err;
    ((struct iostat *)base)->roles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return 0;
}

static void stop_iostat(struct jp_collector *base)
{
    g_clear_pointer(&((struct iostat *)base)->roles, g_hash_table_unref);
}

static const struct jp_option options[] = {{"exclude_devices", JP_OPTION_LIST}, {0}};

static const struct jp_collector_type type = {
    .options = options,
    .needs = path,
    .size = sizeof(struct iostat),
    .start = start_iostat,
    .read = read_iostat,
    .stop = stop_iostat,
};
/* The weighted milliseconds have 32 bits, and half of those last 35 minutes at depth 1000. */
JP_COLLECTOR(iostat, .by_default = true, .max_interval_s = 600);
