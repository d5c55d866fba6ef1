/* cpufreq_cpuinfo.c - the clock of the job's hardware threads, from /proc/cpuinfo. */
#include "preload/sources/collectors/collector.h"

static const char path[] = "proc/cpuinfo";

static const struct jp_offer clock_rate = {
    {"cpufreq", "MHz", JP_KIND_GAUGE, .combine = JP_COMBINE_MEAN}, true};

static int read_cpuinfo(struct jp_collector *self, struct jp_error *err)
{
    char *text = jp_files_text(self->files, path, err);
    if (!text)
        return -1;
    jp_collector_missing(self, &clock_rate, "no 'cpu MHz' in /proc/cpuinfo");
    int cpu = -1;
    for (char *line; (line = jp_next_line(&text));) {
        const char *key = g_strchomp(strsep(&line, ":"));
        if (line && strcmp(key, "processor") == 0)
            cpu = jp_numbered(line, "");
        if (!line || strcmp(key, "cpu MHz") != 0 ||
            !jp_cpus_has(&self->context->placement->cpus, cpu))
            continue;
        double mhz = g_ascii_strtod(line, NULL);
        if (mhz > 0)
            jp_collector_put(self, &clock_rate, jp_at_hwthread(cpu), mhz);
    }
    return 0;
}

/* Not by default: the kernel writes out every CPU's description for each reading. */
static const struct jp_collector_type type = {.needs = path, .read = read_cpuinfo};
JP_COLLECTOR(cpufreq_cpuinfo, .by_default = false);
