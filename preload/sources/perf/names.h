/* names.h - the selector that LIKWID's name of a hardware event stands for. */
#ifndef JP_PERF_NAMES_H
#define JP_PERF_NAMES_H

#include "common/error.h"
#include "groups/cpu.h"

#include <stdint.h>

struct jp_perf_selector {
    uint64_t config;
    uint64_t filter; /* a second register's content, or 0 */
};

/* `unit` is "PMC" for the cores, or one such as "CBOX". Asks libpfm4, unless the event is one
 * that libpfm4 lacks, or spells or means differently. One thread at a time. */
int jp_perf_look_up(const struct jp_cpu *cpu, const char *unit, const char *name,
                    struct jp_perf_selector *selector, struct jp_error *err);

/* Says that only LIKWID can count the event. Returns -1. */
int jp_perf_refuse_untranslated(const char *unit, const char *name, struct jp_error *err);

/* `architectures` has LIKWID's names for processors, with blanks between them. */
bool jp_perf_is_among(const char *architectures, const struct jp_cpu *cpu);

#endif
