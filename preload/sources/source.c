#include "preload/sources/source.h"

#include <math.h>
#include <stdlib.h>

/* Both kinds of record begin with the number by which they are sorted. */
static int by_number(const void *wanted, const void *record)
{
    return *(const int *)wanted - *(const int *)record;
}

const struct jp_hwthread_record *jp_topology_find(const struct jp_topology *topology, int id)
{
    if (!topology->hwthreads.count)
        return NULL;
    return bsearch(&id, topology->hwthreads.row, topology->hwthreads.count,
                   sizeof *topology->hwthreads.row, by_number);
}

static int common_socket(const struct jp_topology *topology, const struct jp_cpus *cpus)
{
    int socket = -1;
    for (int cpu = -1; (cpu = jp_cpus_next(cpus, cpu)) >= 0;) {
        const struct jp_hwthread_record *hwthread = jp_topology_find(topology, cpu);
        if (!hwthread || (socket >= 0 && hwthread->socket != socket))
            return -1;
        socket = hwthread->socket;
    }
    return socket;
}

struct jp_unit_place jp_placement_find(const struct jp_context *context, enum jp_scope scope,
                                       int id)
{
    const struct jp_placement *placement = context->placement;
    if (scope == JP_SCOPE_RANK) {
        const struct jp_placed_rank *rank =
            bsearch(&id, placement->ranks, placement->count, sizeof *rank, by_number);
        if (!rank)
            return (struct jp_unit_place){0};
        return (struct jp_unit_place){true, rank->running,
                                      common_socket(context->topology, &rank->cpus)};
    }
    if (scope == JP_SCOPE_HWTHREAD) {
        const struct jp_hwthread_record *hwthread = jp_topology_find(context->topology, id);
        return (struct jp_unit_place){hwthread && jp_cpus_has(&placement->cpus, id), true,
                                      hwthread ? hwthread->socket : -1};
    }
    JP_EACH (hwthread, context->topology->hwthreads)
        if ((scope == JP_SCOPE_CORE ? hwthread->core : hwthread->socket) == id &&
            jp_cpus_has(&placement->cpus, hwthread->id))
            return (struct jp_unit_place){true, true, hwthread->socket};
    return (struct jp_unit_place){0};
}

size_t jp_placement_count(const struct jp_context *context, enum jp_scope scope)
{
    if (scope == JP_SCOPE_RANK)
        return context->placement->count;
    struct jp_cpus units = {0};
    JP_EACH (each, context->topology->hwthreads)
        if (jp_cpus_has(&context->placement->cpus, each->id))
            jp_cpus_add(&units, scope == JP_SCOPE_HWTHREAD ? each->id
                                : scope == JP_SCOPE_CORE   ? each->core
                                                           : each->socket);
    return (size_t)jp_cpus_count(&units);
}

double jp_pause_for(double age_s, double cost_s, double share)
{
    return age_s < JP_YOUNG_S ? fmin(cost_s / (10 * share), 0.5) : fmin(cost_s / share, 60);
}
