/* loadavg.c - the node's load averages and task counts, from /proc/loadavg. */
#include "preload/sources/collectors/collector.h"

static const char path[] = "proc/loadavg";

static const struct jp_offer fields[] = {
    {{"load_one", "", JP_KIND_GAUGE, .combine = JP_COMBINE_MEAN}, .main = true},
    {{"load_five", "", JP_KIND_GAUGE, .combine = JP_COMBINE_MEAN}, .main = false},
    {{"load_fifteen", "", JP_KIND_GAUGE, .combine = JP_COMBINE_MEAN}, .main = false},
    {{"proc_run", "", JP_KIND_GAUGE, .combine = JP_COMBINE_MEAN}, .main = false},
    {{"proc_total", "", JP_KIND_GAUGE, .combine = JP_COMBINE_MEAN}, .main = false},
};

static int read_loadavg(struct jp_collector *self, struct jp_error *err)
{
    char *text = jp_files_text(self->files, path, err);
    if (!text)
        return -1;
    g_strdelimit(text, "/", ' ');
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        char *end;
        double value = g_ascii_strtod(text, &end);
        if (end == text)
            jp_collector_missing(self, &fields[i], "not in /proc/loadavg");
        else
            jp_collector_put(self, &fields[i], JP_WHOLE_NODE, value);
        text = end;
    }
    return 0;
}

static const struct jp_collector_type type = {.needs = path, .read = read_loadavg};
JP_COLLECTOR(loadavg, .by_default = true);
