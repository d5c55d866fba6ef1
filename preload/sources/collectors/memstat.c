/* memstat.c - the memory of the node and of its NUMA domains, from their meminfo files. */
#include "preload/sources/collectors/collector.h"

#include <stdlib.h>
#include <unistd.h>

static const char node_path[] = "proc/meminfo", zones_path[] = "proc/zoneinfo";

enum { TOTAL, FREE, BUFFERS, CACHED, SHMEM, RECLAIMABLE, FILE_PAGES };

/* clang-format off */
#define KB(name, is_main) {{name, "kB", .kind = JP_KIND_GAUGE}, is_main}
#define PAGES(name) {{name, "pages", .kind = JP_KIND_GAUGE}, false}
/* clang-format on */

static const struct {
    const char *key;
    struct jp_offer offer;
} fields[] = {
    [TOTAL] = {"MemTotal", KB("mem_total", true)},
    [FREE] = {"MemFree", KB("mem_free", false)},
    [BUFFERS] = {"Buffers", KB("mem_buffers", false)},
    [CACHED] = {"Cached", KB("mem_cached", true)},
    [SHMEM] = {"Shmem", KB("mem_shared", false)},
    [RECLAIMABLE] = {"SReclaimable", KB("mem_sreclaimable", false)},
    [FILE_PAGES] = {.key = "FilePages"}, /* a domain's buffers and cache together */
    {"MemAvailable", KB("mem_available", false)},
    {"Slab", KB("mem_slab", false)},
    {"SwapTotal", KB("swap_total", false)},
    {"SwapFree", KB("swap_free", false)},
    {"Active", KB("mem_active", false)},
    {"Inactive", KB("mem_inactive", false)},
    {"Dirty", KB("mem_dirty", false)},
    {"Writeback", KB("mem_writeback", false)},
    {"AnonPages", KB("mem_anon_pages", false)},
    {"Mapped", KB("mem_mapped", false)},
    {"Mlocked", KB("mem_locked", false)},
    {"PageTables", KB("mem_pagetables", false)},
    {"KernelStack", KB("mem_kernelstack", false)},
    {"VmallocTotal", KB("mem_vmalloc_total", false)},
    {"AnonHugePages", KB("mem_anon_hugepages", false)},
    {"ShmemHugePages", KB("mem_shared_hugepages", false)},
    {"ShmemPmdMapped", KB("mem_shared_pmd_mapped", false)},
    {"HugePages_Total", PAGES("mem_hugepages_total")},
    {"HugePages_Free", PAGES("mem_hugepages_free")},
    {"HugePages_Rsvd", PAGES("mem_hugepages_reserved")},
    {"HugePages_Surp", PAGES("mem_hugepages_surplus")},
    {"Hugepagesize",
     {{"mem_hugepages_size", "kB", JP_KIND_GAUGE, .combine = JP_COMBINE_MAX}, false}},
    {"DirectMap4k", KB("mem_direct_mapped_4k", false)},
    {"DirectMap2M", KB("mem_direct_mapped_2m", false)},
    {"DirectMap4M", KB("mem_direct_mapped_4m", false)},
    {"DirectMap1G", KB("mem_direct_mapped_1g", false)},
};
enum { FIELDS = G_N_ELEMENTS(fields) };

static const struct jp_offer used = {{"mem_used", "kB", JP_KIND_PEAK, .timeline = true}, true};

struct meminfo {
    char *path;
    struct jp_where where;
    size_t known;       /* how many of the fields it has had */
    uint64_t parked_kb; /* free, but kept on the CPUs' own lists and so not in MemFree */
};

struct memstat {
    struct jp_collector base;
    JP_ROWS(struct meminfo) files;
    bool parks; /* since Linux 6.7, the CPUs' lists may grow to an eighth of the memory */
};

static bool is_needed(const struct jp_collector *self, size_t field)
{
    return field <= FILE_PAGES || self->configured;
}

static size_t parse(const struct jp_collector *self, char *text, uint64_t *values, bool *present)
{
    size_t known = 0;
    for (char *line; (line = jp_next_line(&text));) {
        const char *key = strsep(&line, ":"), *blank = strrchr(key, ' ');
        key = blank ? blank + 1 : key; /* a domain's lines start with "Node 0 " */
        for (size_t i = 0; line && i < FIELDS && is_needed(self, i); i++)
            if (strcmp(key, fields[i].key) == 0) {
                present[i] = jp_next_numbers(&line, &values[i], 1) == 1;
                known += present[i];
            }
    }
    return known;
}

static int read_file(struct jp_collector *self, struct meminfo *file, struct jp_error *err)
{
    char *text = jp_files_text(self->files, file->path, err);
    if (!text)
        return -1;
    uint64_t kb[FIELDS] = {0};
    bool present[FIELDS] = {0};
    size_t known = parse(self, text, kb, present);
    if (known < file->known || !present[TOTAL] || !present[FREE])
        return jp_fail(err, "/%s: lines are missing", file->path);
    file->known = known;

    /* What the kernel cannot drop. Shared memory is listed as cache, but it is in use. */
    uint64_t spare =
        kb[FREE] + file->parked_kb + kb[BUFFERS] + kb[CACHED] + kb[FILE_PAGES] + kb[RECLAIMABLE];
    uint64_t all = kb[TOTAL] + kb[SHMEM];
    if (present[CACHED] || present[FILE_PAGES])
        jp_collector_put(self, &used, file->where, all - MIN(all, spare));
    else
        jp_collector_missing(self, &used, "meminfo does not give the size of the page cache");
    for (size_t i = 0; i < FIELDS; i++)
        if (i != FILE_PAGES && present[i])
            jp_collector_put(self, &fields[i].offer, file->where, kb[i]);
        else if (i != FILE_PAGES && file->where.scope == JP_SCOPE_NODE)
            jp_collector_missing(self, &fields[i].offer, "this kernel does not report it");
    return 0;
}

static int read_parked(struct memstat *self, struct jp_error *err)
{
    char *text = jp_files_text(self->base.files, zones_path, err);
    if (!text)
        return -1;
    JP_EACH (file, self->files)
        file->parked_kb = 0;
    uint64_t page_kb = (uint64_t)sysconf(_SC_PAGESIZE) / 1024, pages;
    long domain = -1;
    for (char *line; (line = jp_next_line(&text));) {
        const char *key = jp_next_word(&line);
        if (g_strcmp0(key, "Node") == 0)
            domain = strtol(line, NULL, 10);
        if (g_strcmp0(key, "count:") != 0 || !jp_next_numbers(&line, &pages, 1))
            continue;
        JP_EACH (file, self->files)
            if (file->where.scope == JP_SCOPE_NODE || file->where.id == domain)
                file->parked_kb += pages * page_kb;
    }
    return 0;
}

static int read_memstat(struct jp_collector *base, struct jp_error *err)
{
    struct memstat *self = (struct memstat *)base;
    if (self->parks && read_parked(self, err) < 0)
        return -1;
    int status = 0;
    JP_EACH (file, self->files)
        status |= read_file(base, file, err);
    return status;
}

static void add_domains(struct memstat *self, bool in_node)
{
    g_auto(GStrv) paths = jp_files_glob(self->base.files, "sys/devices/system/node/node*/meminfo");
    for (char **path = paths; *path; path++) {
        g_autofree char *folder = g_path_get_dirname(*path);
        int id = jp_numbered(jp_last_name(folder), "node");
        if (id >= 0)
            *JP_ADD(self->files) =
                (struct meminfo){g_strdup(*path), .where = {JP_SCOPE_NUMA, id, .in_node = in_node}};
    }
    if (!paths[0])
        jp_sample_note(self->base.sample, "no NUMA domains in /sys/devices/system/node");
}

static int start_memstat(struct jp_collector *base, struct jp_error *err)
{
    struct memstat *self = (struct memstat *)base;
    bool node = jp_option_flag(base, "node_stats", true);
    if (node && !jp_files_text(base->files, node_path, err))
        return -1;
    if (node)
        *JP_ADD(self->files) = (struct meminfo){g_strdup(node_path), .where = JP_WHOLE_NODE};
    if (jp_option_flag(base, "numa_stats", false))
        add_domains(self, !node);
    const char *zones = jp_files_text(base->files, zones_path, NULL);
    self->parks = zones && strstr(zones, "high_max:");
    return self->files.count ? 0 : jp_fail(err, "node_stats is off, and no NUMA domain is read");
}

static void stop_memstat(struct jp_collector *base)
{
    struct memstat *self = (struct memstat *)base;
    JP_EACH (file, self->files)
        g_free(file->path);
    g_free(self->files.row);
}

static const struct jp_option options[] = {
    {"node_stats", JP_OPTION_FLAG}, {"numa_stats", JP_OPTION_FLAG}, {0}};

static const struct jp_collector_type type = {
    .options = options,
    .size = sizeof(struct memstat),
    .start = start_memstat,
    .read = read_memstat,
    .stop = stop_memstat,
};
JP_COLLECTOR(memstat, .by_default = true);
