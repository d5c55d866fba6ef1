/* cpufreq.c - the clock of the job's hardware threads, as the frequency driver sees it. */
#include "preload/sources/collectors/collector.h"

#include <stdio.h>

/* Before Linux 5.19 each reading interrupts its x86 CPU and may wait 10 ms for a second look. */
enum { MOST_BY_DEFAULT = 4 };

static const struct jp_offer clock_rate = {
    {"cpufreq", "Hz", JP_KIND_GAUGE, .combine = JP_COMBINE_MEAN, .scale = 1e3}, true};

static int start_cpufreq(struct jp_collector *self, struct jp_error *err)
{
    char folder[64];
    snprintf(folder, sizeof folder, "sys/devices/system/cpu/cpu%d/cpufreq",
             jp_cpus_next(&self->context->topology->allowed, -1));
    if (!jp_files_exist(self->files, folder, "scaling_cur_freq"))
        return jp_fail(err, "no frequency driver in /%s", folder);
    return 0;
}

static int read_cpufreq(struct jp_collector *self, struct jp_error *err)
{
    const struct jp_cpus *cpus = &self->context->placement->cpus;
    int count = jp_cpus_count(cpus), status = 0;
    int chosen = self->configured ? count : MIN(count, MOST_BY_DEFAULT);
    for (int cpu = -1, n = 0; (cpu = jp_cpus_next(cpus, cpu)) >= 0; n++) {
        if (n * chosen % count >= chosen) /* spreads the chosen ones evenly */
            continue;
        char path[80];
        snprintf(path, sizeof path, "sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq", cpu);
        long double khz;
        if (jp_files_number(self->files, path, &khz, err) < 0)
            status = -1;
        else
            jp_collector_put(self, &clock_rate, jp_at_hwthread(cpu), khz);
    }
    return status;
}

static const struct jp_collector_type type = {.start = start_cpufreq, .read = read_cpufreq};
JP_COLLECTOR(cpufreq, .by_default = true);
