#include "common/cpus.h"

#include <glib.h>
#include <stdlib.h>

enum { WORDS = JP_MAX_CPUS / 64 };

int jp_cpus_next(const struct jp_cpus *cpus, int after)
{
    for (int cpu = after + 1; cpu < JP_MAX_CPUS; cpu = (cpu / 64 + 1) * 64) {
        uint64_t rest = cpus->word[cpu / 64] >> (cpu % 64);
        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}

int jp_cpus_count(const struct jp_cpus *cpus)
{
    int count = 0;
    for (int i = 0; i < WORDS; i++)
        count += cpus->word[i] ? __builtin_popcountll(cpus->word[i]) : 0;
    return count;
}

void jp_cpus_join(struct jp_cpus *into, const struct jp_cpus *more)
{
    for (int i = 0; i < WORDS; i++)
        into->word[i] |= more->word[i];
}

bool jp_cpus_within(const struct jp_cpus *part, const struct jp_cpus *whole)
{
    for (int i = 0; i < WORDS; i++)
        if (part->word[i] & ~whole->word[i])
            return false;
    return true;
}

char *jp_cpus_format(const struct jp_cpus *cpus)
{
    GString *list = g_string_new(NULL);
    for (int cpu = jp_cpus_next(cpus, -1); cpu >= 0; cpu = jp_cpus_next(cpus, cpu)) {
        int first = cpu;
        while (jp_cpus_has(cpus, cpu + 1))
            cpu++;
        g_string_append_printf(list, "%s%d", list->len ? "," : "", first);
        if (cpu > first)
            g_string_append_printf(list, "-%d", cpu);
    }
    return g_string_free(list, FALSE);
}

void jp_cpus_parse(struct jp_cpus *cpus, const char *list)
{
    *cpus = (struct jp_cpus){0};
    while (g_ascii_isdigit(*list)) {
        char *end;
        long first = strtol(list, &end, 10);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        for (long cpu = first; cpu <= last && cpu < JP_MAX_CPUS; cpu++)
            jp_cpus_add(cpus, (int)cpu);
        list = end + (*end == ',');
    }
}
