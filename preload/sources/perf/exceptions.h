/* exceptions.h - the events for which libpfm4 cannot be asked under LIKWID's name. */
#ifndef JP_PERF_EXCEPTIONS_H
#define JP_PERF_EXCEPTIONS_H

#include <stdint.h>

/* As `config`: both know the name, with different codes, and which is meant is not certain. */
#define JP_PERF_DISPUTED UINT64_MAX

struct jp_perf_exception {
    const char *architectures; /* LIKWID's names, separated by spaces */
    const char *unit;
    const char *name; /* may hold a "*" */
    uint64_t config, filter;
};

/* Ends with a NULL name. */
extern const struct jp_perf_exception jp_perf_exceptions[];

#endif
