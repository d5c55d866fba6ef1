/* exceptions.c - the events for which libpfm4 cannot be asked under LIKWID's name. */
#include "preload/sources/perf/exceptions.h"

#include <glib.h>

#define ZEN "zen2 zen3 zen4 zen4c zen5"

static const struct jp_perf_exception exceptions[] = {
    {ZEN, "PMC", "RETIRED_BRANCH_INSTR", 0x00c2, 0},
};

const struct jp_perf_exception *jp_perf_find_exception(const char *architecture, const char *unit,
                                                       const char *name)
{
    for (size_t i = 0; architecture && i < G_N_ELEMENTS(exceptions); i++) {
        if (!g_str_equal(name, exceptions[i].name) || !g_str_equal(unit, exceptions[i].unit))
            continue;
        g_auto(GStrv) names = g_strsplit(exceptions[i].architectures, " ", 0);
        if (g_strv_contains((const char *const *)names, architecture))
            return &exceptions[i];
    }
    return NULL;
}
