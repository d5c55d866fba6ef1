/* pmu.c - the kernel's side of perf_event: the PMUs that sysfs describes, and opening an event. */
#include "preload/sources/perf/pmu.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static char *read_line(const char *path)
{
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

char *jp_pmu_read(const char *devices, const char *pmu, const char *file)
{
    g_autofree char *path = g_build_filename(devices, pmu, file, NULL);
    return read_line(path);
}

static int by_number(gconstpointer a, gconstpointer b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* With a NULL `prefix`, those of the cores. */
static GPtrArray *list_pmus(const char *devices, const char *prefix)
{
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) folder = g_dir_open(devices, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        /* An uncore PMU has "cpumask" where a core's has "cpus". */
        g_autofree char *cpus = prefix ? NULL : jp_pmu_read(devices, name, "cpus");
        if (prefix ? g_str_has_prefix(name, prefix) && g_ascii_isdigit(name[strlen(prefix)])
                   : (cpus && *cpus) || g_str_equal(name, "cpu"))
            g_ptr_array_add(found, g_strdup(name));
    }
    g_ptr_array_sort(found, by_number);
    return found;
}

GPtrArray *jp_pmu_list_numbered(const char *devices, const char *prefix)
{
    return list_pmus(devices, prefix);
}

GPtrArray *jp_pmu_list_cores(const char *devices)
{
    return list_pmus(devices, NULL);
}

int jp_pmu_missing(const char *pmu, struct jp_error *err)
{
    return jp_fail(err,
                   "the kernel offers no '%s' PMU (virtual machines have none; elsewhere it needs "
                   "a kernel with the driver for this processor)",
                   pmu);
}

int jp_pmu_select(const char *devices, const char *pmu, struct perf_event_attr *attr,
                  struct jp_error *err)
{
    g_autofree char *text = jp_pmu_read(devices, pmu, "type");
    guint64 type;
    if (!text || !g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX, &type, NULL))
        return jp_pmu_missing(pmu, err);
    attr->type = (uint32_t)type;
    return 0;
}

/* A format such as "config:0-7,32-35" names the bits that take a value, lowest first. */
static bool place_value(const char *format, uint64_t value, struct perf_event_attr *attr)
{
    __u64 *word = g_str_has_prefix(format, "config:")    ? &attr->config
                  : g_str_has_prefix(format, "config1:") ? &attr->config1
                  : g_str_has_prefix(format, "config2:") ? &attr->config2
                                                         : NULL;
    if (!word)
        return false;
    struct jp_cpus bits = {0};
    jp_cpus_parse(&bits, strchr(format, ':') + 1);
    for (int bit = 0; bit < 64; bit++) {
        if (!jp_cpus_has(&bits, bit))
            continue;
        *word = (*word & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
        value >>= 1;
    }
    return value == 0;
}

int jp_pmu_set_terms(const char *devices, const char *pmu, const char *terms,
                     struct perf_event_attr *attr, struct jp_error *err)
{
    g_auto(GStrv) list = g_strsplit(terms, ",", 0);
    for (char **term = list; *term; term++) {
        g_auto(GStrv) sides = g_strsplit(*term, "=", 2);
        g_autofree char *file = g_build_filename("format", sides[0], NULL);
        g_autofree char *format = jp_pmu_read(devices, pmu, file);
        char *end = NULL;
        uint64_t value = sides[0] && sides[1] ? g_ascii_strtoull(sides[1], &end, 0) : 1;
        if (!format || (end && *end) || !place_value(format, value, attr))
            return jp_fail(err, "the kernel's '%s' PMU does not take '%s'", pmu, *term);
    }
    return 0;
}

int jp_pmu_set_named(const char *devices, const char *pmu, const char *name,
                     struct perf_event_attr *attr, struct jp_error *err)
{
    g_autofree char *file = g_build_filename("events", name, NULL);
    g_autofree char *terms = jp_pmu_read(devices, pmu, file);
    if (!terms || !*terms)
        return jp_fail(err, "the '%s' PMU of this processor has no event '%s'", pmu, name);
    return jp_pmu_set_terms(devices, pmu, terms, attr, err);
}

int jp_pmu_open(const struct perf_event_attr *attr, pid_t thread, int cpu)
{
    struct perf_event_attr full = *attr;
    full.size = sizeof full;
    full.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    full.inherit = thread > 0;
    return (int)syscall(SYS_perf_event_open, &full, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static int explain_denial(int error, const struct perf_event_attr *attr, int cpu,
                          struct jp_error *err)
{
    g_autofree char *text = read_line("/proc/sys/kernel/perf_event_paranoid");
    long level = text ? strtol(text, NULL, 10) : 0;
    int needed = cpu >= 0 ? 0 : attr->exclude_kernel ? 2 : 1;
    static const char *const what[] = {"a socket's events", "events in kernel mode",
                                       "a job's own threads"};
    if (level > needed)
        return jp_fail(err,
                       "kernel.perf_event_paranoid is %ld, and counting %s needs %d or less "
                       "(sysctl kernel.perf_event_paranoid=%d)",
                       level, what[needed], needed, needed);
    return jp_fail(err,
                   "perf_event_open: %s, although kernel.perf_event_paranoid allows it (a "
                   "container's seccomp filter, a security module or a setuid program does that)",
                   g_strerror(error));
}

int jp_pmu_explain(int error, const struct perf_event_attr *attr, int cpu, struct jp_error *err)
{
    switch (error) {
    case EACCES:
    case EPERM:
        return explain_denial(error, attr, cpu, err);
    case ENOSYS:
        return jp_fail(err, "this kernel has no perf_event (CONFIG_PERF_EVENTS)");
    case ENOENT:
    case EOPNOTSUPP:
        return jp_fail(err, "the kernel does not offer this event on this processor");
    case EBUSY:
        return jp_fail(err, "another program has the PMU for itself");
    case ENOSPC:
        return jp_fail(err, "all of the processor's breakpoint registers are taken");
    default:
        return jp_fail(err, "the kernel rejects the event (type %u, config 0x%llx): %s", attr->type,
                       (unsigned long long)attr->config, g_strerror(error));
    }
}

int jp_pmu_probe_cores(struct jp_error *err)
{
    const struct perf_event_attr cycles = {.type = PERF_TYPE_HARDWARE,
                                           .config = PERF_COUNT_HW_CPU_CYCLES,
                                           .disabled = 1,
                                           .exclude_kernel = 1,
                                           .exclude_hv = 1};
    int fd = jp_pmu_open(&cycles, 0, -1);
    if (fd >= 0) {
        close(fd);
        return 0;
    }
    if (errno == ENOENT || errno == EOPNOTSUPP || errno == ENODEV)
        return jp_fail(err, "the kernel offers no PMU for the cores (in a virtual machine, the "
                            "hypervisor has to pass it through)");
    return jp_pmu_explain(errno, &cycles, -1, err);
}
