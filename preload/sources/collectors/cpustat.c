/* cpustat.c - what the job's hardware threads spent their time on, from /proc/stat. */
#include "preload/sources/collectors/collector.h"

#include <unistd.h>

static const char path[] = "proc/stat";

enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, GUEST, GUEST_NICE, COLUMNS };

/* clang-format off */
#define SHARE(name, is_main) {{name, "Percent", JP_KIND_RATE, .combine = JP_COMBINE_MEAN}, is_main}
static const struct jp_offer columns[COLUMNS] = {
    SHARE("cpu_user", true),     SHARE("cpu_nice", false),   SHARE("cpu_system", true),
    SHARE("cpu_idle", false),    SHARE("cpu_iowait", true),  SHARE("cpu_irq", false),
    SHARE("cpu_softirq", false), SHARE("cpu_steal", false),  SHARE("cpu_guest", false),
    SHARE("cpu_guest_nice", false),
};
/* clang-format on */
static const struct jp_offer used = SHARE("cpu_used", true);
static const struct jp_offer num_cpus = {{"num_cpus", "", .kind = JP_KIND_GAUGE}, false};

struct cpustat {
    struct jp_collector base;
    long double percent_per_tick;
    uint64_t (*highest)[COLUMNS]; /* by hardware thread */
    size_t cpus;
};

/* The kernel moves time between idle and iowait after the fact, so either may step back a little,
 * which must not pass for a reset. */
static const uint64_t *never_falling(struct cpustat *self, size_t cpu, const uint64_t *ticks)
{
    if (cpu >= self->cpus) {
        self->highest = g_realloc_n(self->highest, cpu + 1, sizeof *self->highest);
        memset(self->highest + self->cpus, 0, (cpu + 1 - self->cpus) * sizeof *self->highest);
        self->cpus = cpu + 1;
    }
    uint64_t *highest = self->highest[cpu];
    bool reset = ticks[USER] + ticks[SYSTEM] < highest[USER] + highest[SYSTEM];
    for (size_t i = 0; i < COLUMNS; i++)
        highest[i] = reset ? ticks[i] : MAX(highest[i], ticks[i]);
    return highest;
}

static void put_cpu(struct cpustat *self, int cpu, const uint64_t *ticks, size_t count)
{
    for (size_t i = 0; i < COLUMNS; i++)
        if (i < count)
            jp_collector_put(&self->base, &columns[i], jp_at_hwthread(cpu),
                             ticks[i] * self->percent_per_tick);
        else
            jp_collector_missing(&self->base, &columns[i], "this kernel does not count it");
    /* Guest time is already part of user and nice. Waiting and stolen time are not use. */
    uint64_t busy = ticks[USER] + ticks[NICE] + ticks[SYSTEM] + ticks[IRQ] + ticks[SOFTIRQ];
    jp_collector_put(&self->base, &used, jp_at_hwthread(cpu), busy * self->percent_per_tick);
}

static int read_cpustat(struct jp_collector *base, struct jp_error *err)
{
    struct cpustat *self = (struct cpustat *)base;
    char *text = jp_files_text(base->files, path, err);
    if (!text)
        return -1;
    int online = 0, found = 0, cpu;
    for (const char *line = text; (line = strstr(line, "\ncpu")); line++)
        online++;
    for (char *line; (line = jp_collector_next_cpu(base, &text, &cpu));) {
        uint64_t ticks[COLUMNS] = {0};
        size_t count = jp_next_numbers(&line, ticks, COLUMNS);
        if (count <= IDLE)
            return jp_fail(err, "/%s: too few numbers for cpu%d", path, cpu);
        put_cpu(self, cpu, never_falling(self, (size_t)cpu, ticks), count);
        found++;
    }
    if (!found)
        return jp_fail(err, "/%s has none of the job's hardware threads", path);
    jp_collector_put(base, &num_cpus, JP_WHOLE_NODE, online);
    return 0;
}

static int start_cpustat(struct jp_collector *base, struct jp_error *err)
{
    (void)err;
    ((struct cpustat *)base)->percent_per_tick = 100.0L / sysconf(_SC_CLK_TCK);
    return 0;
}

static void stop_cpustat(struct jp_collector *base)
{
    g_free(((struct cpustat *)base)->highest);
}

static const struct jp_collector_type type = {
    .needs = path,
    .size = sizeof(struct cpustat),
    .start = start_cpustat,
    .read = read_cpustat,
    .stop = stop_cpustat,
};
JP_COLLECTOR(cpustat, .by_default = true);
