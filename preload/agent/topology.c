#include "preload/agent/topology.h"

#include "common/ticks.h"

#include <errno.h>
#include <hwloc.h>
#include <math.h>

#ifdef __x86_64__
/* Reference cycles tick with the time stamp counter. */
double jp_topology_base_hz(void)
{
    static struct jp_moment first;
    struct jp_moment now = jp_moment_now(JP_TICKER_COUNTER);
    if (!first.ticks) {
        first = now;
        return NAN;
    }
    return (double)(now.ticks - first.ticks) / (now.seconds - first.seconds);
}
#else
double jp_topology_base_hz(void)
{
    static double hz;
    if (hz == 0) {
        g_autofree char *text = NULL;
        g_file_get_contents("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq", &text, NULL,
                            NULL);
        hz = text && g_ascii_strtod(text, NULL) > 0 ? 1e3 * g_ascii_strtod(text, NULL) : NAN;
    }
    return hz;
}
#endif

static void describe(hwloc_topology_t machine, hwloc_obj_t pu, struct jp_topology *topology)
{
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_CORE, pu);
    hwloc_obj_t socket = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_PACKAGE, pu);
    struct jp_hwthread_record *hwthread = JP_ADD(topology->hwthreads);
    hwthread->id = (int)pu->os_index;
    hwthread->core = core ? hwloc_bitmap_first(core->cpuset) : hwthread->id;
    if (socket)
        hwthread->socket = (int)(socket->os_index == HWLOC_UNKNOWN_INDEX ? socket->logical_index
                                                                         : socket->os_index);
    hwthread->numa = MAX(hwloc_bitmap_first(pu->nodeset), 0);
    hwthread->allowed =
        hwloc_bitmap_isset(hwloc_topology_get_allowed_cpuset(machine), pu->os_index);
    if (hwthread->allowed)
        jp_cpus_add(&topology->allowed, hwthread->id);
}

int jp_topology_load(struct jp_topology *topology, struct jp_error *err)
{
    *topology = (struct jp_topology){.memory_bytes = NAN};
    jp_topology_base_hz();
    /* The plugins find devices, which we do not need, and load graphics libraries to do so. */
    setenv("HWLOC_PLUGINS_PATH", "", 1);
    hwloc_topology_t machine;
    if (hwloc_topology_init(&machine) != 0)
        return jp_fail(err, "hwloc: %s", strerror(errno));
    /* The x86 back end would run on every CPU of the node in turn. */
    hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_cache_types_filter(machine, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    int result = 0;
    if (hwloc_topology_load(machine) != 0) {
        result = jp_fail(err, "hwloc cannot read the topology: %s", strerror(errno));
    } else {
        hwloc_const_cpuset_t all = hwloc_topology_get_topology_cpuset(machine);
        for (int id = -1; (id = hwloc_bitmap_next(all, id)) >= 0 && id < JP_MAX_CPUS;)
            describe(machine, hwloc_get_pu_obj_by_os_index(machine, (unsigned)id), topology);
        topology->memory_bytes = (double)hwloc_get_root_obj(machine)->total_memory;
    }
    hwloc_topology_destroy(machine);
    return result;
}

/* A number that the hardware threads of one unit share, and that puts the units in order. */
static int64_t unit_of(const struct jp_topology *topology,
                       const struct jp_hwthread_record *hwthread, enum jp_pin pin)
{
    int64_t socket = hwthread->socket, core = socket * JP_MAX_CPUS + hwthread->core;
    if (pin != JP_PIN_HWTHREAD)
        return pin == JP_PIN_CORE ? core : pin == JP_PIN_NUMA ? hwthread->numa : socket;
    int64_t siblings_before = 0;
    for (const struct jp_hwthread_record *other = topology->hwthreads.row; other < hwthread;
         other++)
        siblings_before += other->allowed && other->core == hwthread->core;
    return siblings_before << 48 | core;
}

static int ascending(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

void jp_topology_pin(const struct jp_topology *topology, enum jp_pin pin, int local_rank,
                     struct jp_cpus *cpus)
{
    g_autofree int64_t *units = g_new(int64_t, topology->hwthreads.count + 1);
    size_t count = 0, distinct = 0;
    JP_EACH (hwthread, topology->hwthreads)
        if (hwthread->allowed)
            units[count++] = unit_of(topology, hwthread, pin);
    qsort(units, count, sizeof *units, ascending);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || units[i] != units[distinct - 1])
            units[distinct++] = units[i];
    JP_EACH (hwthread, topology->hwthreads)
        if (distinct && hwthread->allowed &&
            unit_of(topology, hwthread, pin) == units[(size_t)local_rank % distinct])
            jp_cpus_add(cpus, hwthread->id);
}
