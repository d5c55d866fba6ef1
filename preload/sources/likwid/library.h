/* library.h - liblikwid, loaded at run time, and what it prints.
 *
 * LIKWID's state is global and it may exit or crash, so this belongs in a process of its own,
 * whose stdout, stderr and environment it takes over. The declarations hold from LIKWID 5.2 on.
 */
#ifndef JP_LIKWID_LIBRARY_H
#define JP_LIKWID_LIBRARY_H

#include "preload/sources/source.h"

struct jp_likwid_cpu_info {
    uint32_t family, model, stepping, vendor, part;
    uint64_t clock;
    int turbo;
    char *os_name, *name, *short_name, *features;
    int is_intel;
    char architecture[20];
    int has_uncore, has_client_memory;
    uint64_t feature_flags;
    uint32_t pmu_version, counters, counter_width, fixed_counters;
};

struct jp_likwid_topology {
    uint32_t hwthreads, active, sockets, dies, cores_per_socket, threads_per_core, cache_levels;
    struct {
        uint32_t thread, core, socket, id, die, in_cpuset;
    } * hwthread;
};

enum jp_likwid_mode { JP_LIKWID_PERF_EVENT = -1, JP_LIKWID_DIRECT, JP_LIKWID_DAEMON };

struct jp_likwid_configuration {
    char *file, *topology_file, *daemon, *groups;
    enum jp_likwid_mode mode;
};

/* Each function has the name that the library exports. */
struct jp_likwid {
    int (*topology_init)(void);
    struct jp_likwid_cpu_info *(*get_cpuInfo)(void);
    struct jp_likwid_topology *(*get_cpuTopology)(void);
    struct jp_likwid_configuration *(*get_configuration)(void);
    void (*affinity_finalize)(void);
    void (*timer_init)(void);
    void (*HPMmode)(int mode);
    int (*HPMinit)(void);
    int (*HPMaddThread)(int cpu);
    void (*HPMfinalize)(void);
    void (*perfmon_init_maps)(void);
    void (*perfmon_setVerbosity)(int level);
    int (*perfmon_init)(int count, const int *cpus);
    int (*perfmon_addEventSet)(const char *events);
    int (*perfmon_setupCounters)(int group);
    int (*perfmon_startCounters)(void);
    int (*perfmon_readCountersCpu)(int cpu);
    int (*perfmon_stopCounters)(void);
    double (*perfmon_getResult)(int group, int event, int thread);
    double (*perfmon_getLastResult)(int group, int event, int thread);
    void (*perfmon_finalize)(void);

    char path[256]; /* as it was given to dlopen */
    int output;     /* the file behind stdout and stderr */
};

/* Loads the configured library or the system's, and makes sure that it knows this node. */
int jp_likwid_load(struct jp_likwid *lib, const struct jp_context *context,
                   struct jp_sample *sample, struct jp_error *err);

/* What the library has printed since the last call. The caller frees it. */
char *jp_likwid_output(const struct jp_likwid *lib);

/* Fails with "LIKWID cannot <what>" and the last line that the library printed. */
int jp_likwid_fail(const struct jp_likwid *lib, const char *what, struct jp_error *err);

/* Adds "EVENT:COUNTER,..." as a group and returns its number, or less than 0. Its warnings are the
 * next output. On Intel, `with_fixed` appends the fixed counters that the list does not name. */
int jp_likwid_add(const struct jp_likwid *lib, const char *events, bool with_fixed);

/* Has the library look at a counter without adding a group, and returns what it said. It objects
 * to a counter in use only until the first group is added. */
char *jp_likwid_probe(const struct jp_likwid *lib, const char *counter);

/* Runs the library's clock calibration, in milliseconds instead of a second. */
void jp_likwid_skip_calibration(const struct jp_likwid *lib);

#endif
