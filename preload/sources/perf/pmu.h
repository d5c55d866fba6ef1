/* pmu.h - the kernel's side of perf_event: the PMUs that sysfs describes, and opening an event. */
#ifndef JP_PERF_PMU_H
#define JP_PERF_PMU_H

#include "common/cpus.h"
#include "common/error.h"

#include <glib.h>
#include <linux/perf_event.h>
#include <sys/types.h>

/* In every call, `devices` is the folder sys/bus/event_source/devices. */

/* The PMUs called `prefix` and a number, in order of that number. */
GPtrArray *jp_pmu_list_numbered(const char *devices, const char *prefix);

/* The PMUs of the cores: one, or one for each kind of core on a hybrid processor. */
GPtrArray *jp_pmu_list_cores(const char *devices);

/* One of the PMU's files without its line end, or NULL. */
char *jp_pmu_read(const char *devices, const char *pmu, const char *file);

/* Says that there is no such PMU. Returns -1. */
int jp_pmu_missing(const char *pmu, struct jp_error *err);

/* Sets the type of `attr`. Fails if there is no such PMU. */
int jp_pmu_select(const char *devices, const char *pmu, struct perf_event_attr *attr,
                  struct jp_error *err);

/* Sets fields of `attr` from terms such as "event=0x04,umask=0x03". */
int jp_pmu_set_terms(const char *devices, const char *pmu, const char *terms,
                     struct perf_event_attr *attr, struct jp_error *err);

/* The same for an event that the kernel knows by name. */
int jp_pmu_set_named(const char *devices, const char *pmu, const char *name,
                     struct perf_event_attr *attr, struct jp_error *err);

/* What a read of an opened event yields. The times are in nanoseconds. */
struct jp_pmu_reading {
    uint64_t count, enabled, running;
};

/* Counts a thread, with those that it starts from now on, or a CPU. The other is -1. Returns a
 * descriptor, or -1 with errno set. */
int jp_pmu_open(const struct perf_event_attr *attr, pid_t thread, int cpu);

/* Says why jp_pmu_open failed with `error`, and what would help. Returns -1. */
int jp_pmu_explain(int error, const struct perf_event_attr *attr, int cpu, struct jp_error *err);

/* Fails unless this user can count hardware events of their own threads. */
int jp_pmu_probe_cores(struct jp_error *err);

#endif
