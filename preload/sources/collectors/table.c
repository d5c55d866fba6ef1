/* table.c - every node collector, in the order of the report. */
#include "preload/sources/source.h"

/* clang-format off */
#define COLLECTORS(X) \
    X(cpustat) \
    X(loadavg) \
    X(schedstat) \
    X(cpufreq) \
    X(cpufreq_cpuinfo) \
    X(memstat) \
    X(netstat) \
    X(ibstat) \
    X(iostat) \
    X(diskstat) \
    X(nfs4stat) \
    X(nfsiostat) \
    X(lustrestat) \
    X(tempstat) \
    X(rapl) \
    X(nvidia)
/* clang-format on */

#define DECLARE(id) extern const struct jp_source jp_source_##id;
#define LIST(id) &jp_source_##id,

COLLECTORS(DECLARE)
const struct jp_source *const jp_collectors[] = {COLLECTORS(LIST) NULL};
