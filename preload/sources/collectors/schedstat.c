/* schedstat.c - tasks running or waiting on each of the job's hardware threads. */
#include "preload/sources/collectors/collector.h"

static const char path[] = "proc/schedstat";

static const struct jp_offer load = {
    {"cpu_load_core", "", JP_KIND_RATE, .combine = JP_COMBINE_MEAN, .scale = 1e-9}, true};

static int read_schedstat(struct jp_collector *self, struct jp_error *err)
{
    char *text = jp_files_text(self->files, path, err);
    if (!text)
        return -1;
    int cpu;
    bool found = false;
    for (char *line; (line = jp_collector_next_cpu(self, &text, &cpu)); found = true) {
        /* Version 14 has 12 numbers and later ones have 9. All end with the nanoseconds spent
         * running and waiting, and a count of time slices. */
        uint64_t numbers[13];
        size_t count = jp_next_numbers(&line, numbers, G_N_ELEMENTS(numbers));
        if (count != 9 && count != 12)
            return jp_fail(err, "/%s has an unknown format", path);
        jp_collector_put(self, &load, jp_at_hwthread(cpu), numbers[count - 3] + numbers[count - 2]);
    }
    return found ? 0 : jp_fail(err, "/%s has none of the job's hardware threads", path);
}

static const struct jp_collector_type type = {.needs = path, .read = read_schedstat};
JP_COLLECTOR(schedstat, .by_default = true);
