#include "preload/sources/likwid/library.h"

#include "common/text.h"
#include "preload/sources/likwid/tables.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#define FUNCTION(name)                                                                             \
    {                                                                                              \
#name, offsetof(struct jp_likwid, name)                                                    \
    }

static const struct {
    const char *name;
    size_t offset;
} functions[] = {
    FUNCTION(topology_init),
    FUNCTION(get_cpuInfo),
    FUNCTION(get_cpuTopology),
    FUNCTION(get_configuration),
    FUNCTION(affinity_finalize),
    FUNCTION(timer_init),
    FUNCTION(HPMmode),
    FUNCTION(HPMinit),
    FUNCTION(HPMaddThread),
    FUNCTION(HPMfinalize),
    FUNCTION(perfmon_init_maps),
    FUNCTION(perfmon_setVerbosity),
    FUNCTION(perfmon_init),
    FUNCTION(perfmon_addEventSet),
    FUNCTION(perfmon_setupCounters),
    FUNCTION(perfmon_startCounters),
    FUNCTION(perfmon_readCountersCpu),
    FUNCTION(perfmon_stopCounters),
    FUNCTION(perfmon_getResult),
    FUNCTION(perfmon_getLastResult),
    FUNCTION(perfmon_finalize),
};

/* Without the development files there is only the soname, which changes with each release. */
static const char *const system_names[] = {"liblikwid.so",     "liblikwid.so.5",
                                           "liblikwid.so.5.5", "liblikwid.so.5.4",
                                           "liblikwid.so.5.3", "liblikwid.so.5.2"};

static void *open_file(struct jp_likwid *lib, const char *path)
{
    g_strlcpy(lib->path, path, sizeof lib->path);
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

static void *open_library(struct jp_likwid *lib, const char *configured, struct jp_sample *sample,
                          struct jp_error *err)
{
    void *handle = *configured ? open_file(lib, configured) : NULL;
    if (*configured && !handle) {
        if (strchr(configured, '/') && access(configured, F_OK) == 0) {
            jp_fail(err, "liblikwid_path cannot be loaded: %s", dlerror());
            return NULL;
        }
        jp_sample_note(sample, "liblikwid_path '%s' does not exist; trying the system's LIKWID",
                       configured);
    }
    for (size_t i = 0; !handle && i < G_N_ELEMENTS(system_names); i++)
        handle = open_file(lib, system_names[i]);
    if (!handle)
        jp_fail(err, "liblikwid.so was not found; install LIKWID, load its module, or set "
                     "liblikwid_path in the configuration");
    return handle;
}

/* LIKWID looks for its daemon in PATH. A daemon only understands the library of its own release,
 * so the configured one is no use with the system's library in place of the configured one. */
static void choose_daemon(const char *folder, bool library_replaced, struct jp_sample *sample)
{
    if (!*folder)
        return;
    g_autofree char *daemon = g_build_filename(folder, "likwid-accessD", NULL);
    if (access(daemon, F_OK) != 0) {
        jp_sample_note(sample, "accessdaemon_path '%s' has no likwid-accessD; trying the system's",
                       folder);
    } else if (!library_replaced) {
        g_autofree char *path = g_strjoin(":", folder, getenv("PATH"), NULL);
        setenv("PATH", path, 1);
    }
}

static int capture_output(struct jp_likwid *lib, struct jp_error *err)
{
    lib->output = memfd_create("likwid-output", MFD_CLOEXEC);
    if (lib->output < 0 || fcntl(lib->output, F_SETFL, O_APPEND) < 0 ||
        dup2(lib->output, STDOUT_FILENO) < 0 || dup2(lib->output, STDERR_FILENO) < 0)
        return jp_fail(err, "cannot capture LIKWID's messages: %s", strerror(errno));
    return 0;
}

/* LIKWID sizes its arrays by the number of CPUs and indexes them by CPU number. */
static int check_numbering(const struct jp_topology *topology, struct jp_error *err)
{
    for (size_t i = 0; i < topology->hwthreads.count; i++)
        if (topology->hwthreads.row[i].id != (int)i)
            return jp_fail(err,
                           "CPU %zu is offline, and LIKWID misreads a node with gaps in its CPU "
                           "numbers; bringing it online would help",
                           i);
    return 0;
}

static int check_node(const struct jp_likwid *lib, const struct jp_context *context,
                      struct jp_error *err)
{
    if (lib->topology_init() != 0)
        return jp_likwid_fail(lib, "read the node's topology", err);
    const char *name = lib->get_cpuInfo()->short_name;
    if (!name || strcmp(name, "unknown") == 0)
        return jp_fail(err,
                       "%s does not know this processor (%s, family %d, model %d); a newer LIKWID "
                       "may",
                       lib->path, context->cpu->name, context->cpu->family, context->cpu->model);

    const struct jp_likwid_topology *seen = lib->get_cpuTopology();
    JP_EACH (each, context->topology->hwthreads) {
        uint32_t id = (uint32_t)each->id;
        if (id >= seen->hwthreads || seen->hwthread[id].id != id ||
            seen->hwthread[id].socket >= seen->sockets)
            return jp_fail(err, "%s has no place for CPU %u in its topology, or is older than 5.2",
                           lib->path, id);
    }
    return 0;
}

int jp_likwid_load(struct jp_likwid *lib, const struct jp_context *context,
                   struct jp_sample *sample, struct jp_error *err)
{
    const char *configured = jp_json_get_text(context->options, "liblikwid_path");
    void *handle = open_library(lib, configured, sample, err);
    if (!handle)
        return -1;
    jp_likwid_shed_tables(handle);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        void *address = dlsym(handle, functions[i].name);
        if (!address)
            return jp_fail(err, "%s has no function %s; LIKWID 5.2 or newer is needed", lib->path,
                           functions[i].name);
        memcpy((char *)lib + functions[i].offset, &address, sizeof address);
    }
    choose_daemon(jp_json_get_text(context->options, "accessdaemon_path"),
                  *configured && !g_str_has_prefix(configured, lib->path), sample);

    setenv("LIKWID_NO_ACCESS", "1", 1); /* do not exit over a missing daemon */
    setenv("LIKWID_NO_RDPMC", "1", 1);  /* do not hop onto the job's CPUs to read them */
    unsetenv("LIKWID_IGNORE_CPUSET");
    signal(SIGPIPE, SIG_IGN); /* a daemon that has died is an error like any other */
    if (capture_output(lib, err) < 0 || check_numbering(context->topology, err) < 0)
        return -1;
    return check_node(lib, context, err);
}

char *jp_likwid_output(const struct jp_likwid *lib)
{
    fflush(stdout);
    size_t size = (size_t)MAX(lseek(lib->output, 0, SEEK_END), 0);
    char *text = g_malloc0(size + 1);
    if (pread(lib->output, text, size, 0) < 0 || ftruncate(lib->output, 0) < 0)
        *text = '\0';
    return text;
}

int jp_likwid_fail(const struct jp_likwid *lib, const char *what, struct jp_error *err)
{
    g_autofree char *output = g_strchomp(jp_likwid_output(lib));
    const char *line = strrchr(output, '\n');
    return jp_fail(err, "LIKWID cannot %s%s%s", what, *output ? ": " : "",
                   line ? line + 1 : output);
}

int jp_likwid_add(const struct jp_likwid *lib, const char *events, bool with_fixed)
{
    /* The library appends as many fixed counters as it believes the processor to have. */
    struct jp_likwid_cpu_info *cpu = lib->get_cpuInfo();
    uint32_t fixed_counters = cpu->fixed_counters;
    if (!with_fixed)
        cpu->fixed_counters = 0;
    g_free(jp_likwid_output(lib));
    lib->perfmon_setVerbosity(1); /* below that, an option is dropped in silence */
    int group = lib->perfmon_addEventSet(events);
    lib->perfmon_setVerbosity(0);
    cpu->fixed_counters = fixed_counters;
    return group;
}

char *jp_likwid_probe(const struct jp_likwid *lib, const char *counter)
{
    /* The counter is examined before the event is looked up. */
    g_autofree char *event = g_strconcat("NO_SUCH_EVENT:", counter, NULL);
    jp_likwid_add(lib, event, false);
    return jp_likwid_output(lib);
}

static void wake(int signal)
{
    (void)signal;
}

/* A signal ends each of its two sleeps. That spoils LIKWID's `time` and `inverseClock`, which
 * jobprof does not use, and nothing else. */
void jp_likwid_skip_calibration(const struct jp_likwid *lib)
{
    struct sigaction action = {.sa_handler = wake}, old_action;
    sigset_t alarm, old_mask;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigaction(SIGALRM, &action, &old_action);
    sigprocmask(SIG_UNBLOCK, &alarm, &old_mask);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    lib->timer_init();
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    sigprocmask(SIG_SETMASK, &old_mask, NULL);
    sigaction(SIGALRM, &old_action, NULL);
}
