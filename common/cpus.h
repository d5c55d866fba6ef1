/* cpus.h - a set of hardware threads, and its spelling in the kernel's list format. */
#ifndef JP_CPUS_H
#define JP_CPUS_H

#include <stdbool.h>
#include <stdint.h>

enum { JP_MAX_CPUS = 4096 };

/* Has the layout of a cpu_set_t of that many CPUs. */
struct jp_cpus {
    uint64_t word[JP_MAX_CPUS / 64];
};

static inline bool jp_cpus_has(const struct jp_cpus *cpus, int cpu)
{
    return cpu >= 0 && cpu < JP_MAX_CPUS && (cpus->word[cpu / 64] >> (cpu % 64) & 1);
}

static inline void jp_cpus_add(struct jp_cpus *cpus, int cpu)
{
    if (cpu >= 0 && cpu < JP_MAX_CPUS)
        cpus->word[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

/* The first member above `after`, or -1. Start with -1. */
int jp_cpus_next(const struct jp_cpus *cpus, int after);
int jp_cpus_count(const struct jp_cpus *cpus);
void jp_cpus_join(struct jp_cpus *into, const struct jp_cpus *more);
bool jp_cpus_within(const struct jp_cpus *part, const struct jp_cpus *whole);

/* "0-3,8". Parsing stops at the first thing that is not part of such a list. */
char *jp_cpus_format(const struct jp_cpus *cpus);
void jp_cpus_parse(struct jp_cpus *cpus, const char *list);

#endif
