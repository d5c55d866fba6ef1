/* rapl.c - energy of processors and memory, from the powercap zones. */
#include "preload/sources/collectors/collector.h"

static const struct jp_offer energy = {{"rapl_energy", "Joules", JP_KIND_TOTAL, .scale = 1e-6},
                                       true};
static const struct jp_offer power = {
    {"rapl_average_power", "Watt", JP_KIND_RATE, .scale = 1e-6, .timeline = true}, true};

struct zone {
    char *path, *name; /* "package-0/dram" */
    struct jp_where where;
};

struct rapl {
    struct jp_collector base;
    JP_ROWS(struct zone) zones;
    bool of_amd;
};

/* Some kernels give each of AMD's dies a zone, "package-0-die-1", although all of them read the
 * package's counter. */
static bool repeats_package(const struct rapl *self, const char *name)
{
    const char *die = strstr(name, "-die-");
    if (!die || !self->of_amd)
        return false;
    JP_EACH (zone, self->zones)
        if (strncmp(zone->name, name, (size_t)(die - name) + 1) == 0)
            return true;
    return false;
}

/* Returns the zone's name, excluded or not. */
static char *add_zone(struct rapl *self, const char *folder, const char *parent)
{
    struct jp_collector *base = &self->base;
    const char *id = strchr(jp_last_name(folder), ':') + 1;
    g_autofree char *name = jp_files_line(base->files, folder, "name");
    g_autofree char *range = jp_files_line(base->files, folder, "max_energy_range_uj");
    if (!name)
        name = g_strdup(id);
    /* A package holds its cores but not its memory, and "psys" holds everything. */
    bool in_node = (g_str_has_prefix(name, "package") && !repeats_package(self, name)) ||
                   strcmp(name, "dram") == 0;
    if ((in_node || base->configured) && !jp_option_lists(base, "exclude_device_by_id", id) &&
        !jp_option_lists(base, "exclude_device_by_name", name)) {
        struct zone *zone = JP_ADD(self->zones);
        zone->path = g_strconcat(folder, "/energy_uj", NULL);
        zone->name = parent ? g_strconcat(parent, "/", name, NULL) : g_strdup(name);
        zone->where = jp_at_device(zone->name, in_node);
        zone->where.wrap = range ? g_ascii_strtoull(range, NULL, 10) : 0;
    }
    return g_steal_pointer(&name);
}

static int start_rapl(struct jp_collector *base, struct jp_error *err)
{
    struct rapl *self = (struct rapl *)base;
    /* The kernel numbers x86 vendors, and AMD is 2. */
    g_autofree char *cpu = jp_files_line(base->files, "sys/devices/system/cpu", "modalias");
    self->of_amd = cpu && g_str_has_prefix(cpu, "cpu:type:x86,ven0002");
    /* AMD's zones have this name too. Those of "intel-rapl-mmio" would count a package twice. */
    g_auto(GStrv) folders =
        jp_files_glob(base->files, "sys/devices/virtual/powercap/intel-rapl/intel-rapl:*");
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *name = add_zone(self, *folder, NULL);
        g_auto(GStrv) parts = jp_files_glob(base->files, "%s/intel-rapl:*", *folder);
        for (char **part = parts; *part; part++)
            g_free(add_zone(self, *part, name));
    }
    if (!self->zones.count)
        return jp_fail(err, "no zone in /sys/devices/virtual/powercap");
    /* Since Linux 5.10 the counters are for root only, unless the site opens them. */
    long double microjoules;
    return jp_files_number(base->files, self->zones.row[0].path, &microjoules, err);
}

static int read_rapl(struct jp_collector *base, struct jp_error *err)
{
    int status = 0;
    JP_EACH (zone, ((struct rapl *)base)->zones) {
        long double microjoules;
        if (jp_files_number(base->files, zone->path, &microjoules, err) < 0) {
            status = -1;
            continue;
        }
        jp_collector_put(base, &energy, zone->where, microjoules);
        jp_collector_put(base, &power, zone->where, microjoules);
    }
    return status;
}

static void stop_rapl(struct jp_collector *base)
{
    struct rapl *self = (struct rapl *)base;
    JP_EACH (zone, self->zones) {
        g_free(zone->path);
        g_free(zone->name);
    }
    g_free(self->zones.row);
}

static const struct jp_option options[] = {
    {"exclude_device_by_id", JP_OPTION_LIST}, {"exclude_device_by_name", JP_OPTION_LIST}, {0}};

static const struct jp_collector_type type = {
    .options = options,
    .size = sizeof(struct rapl),
    .start = start_rapl,
    .read = read_rapl,
    .stop = stop_rapl,
};
/* The smallest range is 65 kJ, which lasts two minutes at 500 W. */
JP_COLLECTOR(rapl, .by_default = true, .max_interval_s = 60);
