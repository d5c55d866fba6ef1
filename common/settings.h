/* settings.h - the JOBPROF_ variables, checked. */
#ifndef JP_SETTINGS_H
#define JP_SETTINGS_H

#include "common/error.h"

#include <stdbool.h>

enum jp_counters { JP_COUNTERS_AUTO, JP_COUNTERS_LIKWID, JP_COUNTERS_PERF, JP_COUNTERS_NONE };
enum jp_pin { JP_PIN_NONE, JP_PIN_HWTHREAD, JP_PIN_CORE, JP_PIN_NUMA, JP_PIN_SOCKET };

/* The strings point into the environment, and are NULL where unset or empty. */
struct jp_settings {
    const char *output, *groups, *config;
    const char *sysroot; /* never NULL */
    double interval_s;   /* 0: short at first, then longer */
    enum jp_counters counters;
    enum jp_pin pin;
    bool quiet;
};

/* Fills in every setting, a bad one with its default. Fails with the first that is bad. */
int jp_settings_read(struct jp_settings *settings, struct jp_error *err);

#endif
