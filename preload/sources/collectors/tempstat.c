/* tempstat.c - temperature sensors, from /sys/class/hwmon. */
#include "preload/sources/collectors/collector.h"

struct sensor {
    char *path, *name, *device;
    struct jp_where where;
};

struct tempstat {
    struct jp_collector base;
    JP_ROWS(struct sensor) sensors;
};

static bool is_per_core(const char *chip, const char *label)
{
    return g_strcmp0(chip, "coretemp") == 0 && label && g_str_has_prefix(label, "Core ");
}

/* Reading a core's sensor interrupts that core, and a drive's or an adapter's is a slow command. */
static bool is_cheap(const char *chip, const char *label)
{
    static const char *const chips[] = {"coretemp", "k10temp",     "zenpower",
                                        "acpitz",   "cpu_thermal", NULL};
    return chip && g_strv_contains(chips, chip) && !is_per_core(chip, label);
}

static char *metric_name(const char *chip, const char *label)
{
    if (g_strcmp0(chip, "coretemp") == 0 && label &&
        (g_str_has_prefix(label, "Core ") || g_str_has_prefix(label, "Package id ")))
        chip = "temp";
    g_autofree char *joined =
        g_strconcat(chip ? chip : "", chip && label ? "_" : "", label ? label : "", NULL);
    g_autofree char *name = g_strdelimit(g_ascii_strdown(joined, -1), " ", '_');
    return g_strconcat(strstr(name, "temp") ? "" : *name ? "temp_" : "temp", name, NULL);
}

/* Whole components only, so that "hwmon1" is not found in "hwmon10". */
static bool path_has(const char *path, const char *part)
{
    g_autofree char *whole = g_strconcat("/", path, "/", NULL);
    g_autofree char *wanted = g_build_path("/", "/", part, "/", NULL);
    return strstr(whole, wanted) != NULL;
}

static int tagged_id(const json_t *tags)
{
    const json_t *id = json_object_get(tags, "type-id");
    if (json_is_integer(id))
        return (int)CLAMP(json_integer_value(id), -1, G_MAXINT);
    return jp_numbered(json_string_value(id), "");
}

static void apply_override(struct jp_collector *self, struct sensor *sensor)
{
    static const char *const types[JP_SCOPES] = {[JP_SCOPE_HWTHREAD] = "hwthread",
                                                 [JP_SCOPE_CORE] = "core",
                                                 [JP_SCOPE_SOCKET] = "socket",
                                                 [JP_SCOPE_NUMA] = "memoryDomain"};
    const char *key;
    json_t *tags;
    json_object_foreach ((json_t *)jp_option(self, "tag_override"), key, tags) {
        const char *type = json_string_value(json_object_get(tags, "type"));
        if (!path_has(sensor->path, key) || g_strcmp0(type, "node") == 0)
            continue;
        for (enum jp_scope scope = 0; type && scope < JP_SCOPES; scope++)
            if (g_strcmp0(type, types[scope]) == 0 && tagged_id(tags) >= 0) {
                sensor->where = (struct jp_where){scope, tagged_id(tags), .in_node = true};
                return;
            }
        jp_sample_note(self->sample,
                       "tag_override '%s' is ignored: it needs a \"type\" of hwthread, core, "
                       "socket or memoryDomain, and a number as \"type-id\"",
                       key);
    }
}

static bool is_taken(const struct tempstat *self, const struct sensor *sensor)
{
    JP_EACH (other, self->sensors)
        if (strcmp(other->name, sensor->name) == 0 && other->where.scope == sensor->where.scope &&
            other->where.id == sensor->where.id &&
            g_strcmp0(other->where.device, sensor->where.device) == 0)
            return true;
    return false;
}

/* `stem` is the sensor's path without "_input". */
static void add_sensor(struct tempstat *self, const char *stem, const char *suffix,
                       const char *name)
{
    g_auto(GStrv) parts = g_strsplit(stem, "/", -1);
    struct sensor sensor = {.path = g_strconcat(stem, "_input", NULL),
                            .name = g_strdup(name),
                            .device = g_strdup(parts[3])};
    sensor.where = jp_at_device(sensor.device, true);
    apply_override(&self->base, &sensor);
    if (is_taken(self, &sensor)) {
        g_free(sensor.device);
        sensor.device = g_strconcat(parts[3], "/", jp_last_name(stem), NULL);
        sensor.where = jp_at_device(sensor.device, true);
    }
    g_free(sensor.path);
    sensor.path = g_strconcat(stem, suffix, NULL);
    *JP_ADD(self->sensors) = sensor;
}

static void add_limit(struct tempstat *self, const char *stem, const char *limit, const char *name)
{
    g_autofree char *suffix = g_strconcat("_", limit, NULL);
    g_autofree char *path = g_strconcat(stem, suffix, NULL);
    const char *temp = strstr(name, "temp");
    g_autofree char *limit_name =
        g_strdup_printf("%.*s%s_%s", (int)(temp - name), name, limit, temp);
    if (jp_files_exist(self->base.files, ".", path))
        add_sensor(self, stem, suffix, limit_name);
}

static void add_input(struct tempstat *self, const char *path)
{
    struct jp_collector *base = &self->base;
    g_autofree char *stem = g_strndup(path, strlen(path) - strlen("_input"));
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *label_file = g_strconcat(jp_last_name(stem), "_label", NULL);
    g_autofree char *chip = jp_files_line(base->files, folder, "name");
    g_autofree char *label = jp_files_line(base->files, folder, label_file);
    g_autofree char *name = metric_name(chip, label);
    if (!base->configured && !is_cheap(chip, label))
        return;
    if (!jp_json_lists(base->excluded, name))
        add_sensor(self, stem, "_input", name);
    if (jp_option_flag(base, "report_max_temperature", false))
        add_limit(self, stem, "max", name);
    if (jp_option_flag(base, "report_critical_temperature", false))
        add_limit(self, stem, "crit", name);
}

static int start_tempstat(struct jp_collector *base, struct jp_error *err)
{
    struct tempstat *self = (struct tempstat *)base;
    g_auto(GStrv) chips = jp_files_glob(base->files, "sys/class/hwmon/*");
    for (char **chip = chips; *chip; chip++) {
        /* Old drivers keep their files with the device. */
        bool old = !jp_files_exist(base->files, *chip, "temp*_input");
        g_auto(GStrv) paths =
            jp_files_glob(base->files, "%s%s/temp*_input", *chip, old ? "/device" : "");
        for (char **path = paths; *path; path++)
            add_input(self, *path);
    }
    if (self->sensors.count)
        return 0;
    return jp_fail(err, "no %s sensor in /sys/class/hwmon",
                   base->configured ? "temperature" : "processor");
}

static int read_tempstat(struct jp_collector *base, struct jp_error *err)
{
    JP_EACH (sensor, ((struct tempstat *)base)->sensors) {
        struct jp_offer offer = {
            {sensor->name, "degC", JP_KIND_GAUGE, JP_COMBINE_MEAN, .scale = 1e-3}, true};
        long double millidegrees;
        /* Boards list sensors that are not fitted, and those fail every time. */
        if (jp_files_number(base->files, sensor->path, &millidegrees, err) < 0)
            jp_collector_missing(base, &offer, err->text);
        else
            jp_collector_put(base, &offer, sensor->where, millidegrees);
    }
    return 0;
}

static void stop_tempstat(struct jp_collector *base)
{
    struct tempstat *self = (struct tempstat *)base;
    JP_EACH (sensor, self->sensors) {
        g_free(sensor->path);
        g_free(sensor->name);
        g_free(sensor->device);
    }
    g_free(self->sensors.row);
}

static const struct jp_option options[] = {
    {"tag_override", JP_OPTION_OBJECT},
    {"report_max_temperature", JP_OPTION_FLAG},
    {"report_critical_temperature", JP_OPTION_FLAG},
    {0},
};

static const struct jp_collector_type type = {
    .options = options,
    .size = sizeof(struct tempstat),
    .start = start_tempstat,
    .read = read_tempstat,
    .stop = stop_tempstat,
};
JP_COLLECTOR(tempstat, .by_default = true);
