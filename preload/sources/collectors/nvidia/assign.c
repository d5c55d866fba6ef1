/* assign.c - which GPUs the job can use, going by its ranks' CUDA_VISIBLE_DEVICES. */
#include "preload/sources/collectors/nvidia/units.h"

/* The value in an environment as /proc gives it, or NULL. */
static const char *variable(const char *environment, size_t size, const char *prefix)
{
    for (const char *entry = environment; entry < environment + size; entry += strlen(entry) + 1)
        if (g_str_has_prefix(entry, prefix))
            return entry + strlen(prefix);
    return NULL;
}

/* NVML numbers GPUs by their PCI address. CUDA does so among equals, but puts the fastest first. */
static bool are_all_alike(const struct jp_gpu_units *units)
{
    JP_EACH (unit, units->all)
        if (unit->part == JP_GPU_WHOLE && strcmp(unit->model, units->all.row[0].model) != 0)
            return false;
    return true;
}

/* `word` is an index among the GPUs that the job may open, or the start of a UUID. */
static struct jp_gpu_unit *named_unit(const struct jp_gpu_units *units, const char *word)
{
    int index = jp_numbered(word, ""), seen = 0;
    JP_EACH (unit, units->all)
        if (index >= 0 ? unit->part == JP_GPU_WHOLE && seen++ == index
                       : strlen(word) > strlen("GPU-") && g_str_has_prefix(unit->uuid, word))
            return unit;
    return NULL;
}

static void allow(struct jp_gpu_units *units, const struct jp_gpu_unit *named)
{
    JP_EACH (unit, units->all)
        if (unit->parent == named->parent &&
            (named->part == JP_GPU_WHOLE || unit == named || unit->part != JP_GPU_INSTANCE))
            unit->usable = true;
}

/* Returns false if the list does not tell which GPUs are meant. */
static bool allow_listed(struct jp_gpu_units *units, const char *list, bool in_pci_order)
{
    g_auto(GStrv) words = g_strsplit(list, ",", -1);
    for (char **word = words; *word; word++) {
        const struct jp_gpu_unit *unit = named_unit(units, g_strstrip(*word));
        if (unit ? !in_pci_order && g_ascii_isdigit(**word) : g_str_has_prefix(*word, "MIG-"))
            return false;
        if (!unit)
            break; /* as CUDA does at the first entry that is no device */
        allow(units, unit);
    }
    return true;
}

/* Slurm can confine each task to its own GPUs, and the agent is within one task's cgroup. */
static void compare_with_slurm(struct jp_gpu_units *units, struct jp_sample *sample,
                               const char *on_node)
{
    int allocated = jp_numbered(on_node, ""), open = 0;
    JP_EACH (unit, units->all)
        open += unit->part != JP_GPU_LINK;
    if (allocated <= open)
        return;
    units->incomplete = true;
    jp_sample_note(sample,
                   "only %d of the job's %d GPUs on a node can be read, since Slurm confines each "
                   "task to its own; --gpus-per-node or --gpu-bind=none would open all",
                   open, allocated);
}

static bool allow_for_rank(struct jp_gpu_units *units, struct jp_sample *sample, pid_t pid)
{
    /* Not below the sysroot: this is about the job's own processes. */
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", (int)pid), *environment = NULL;
    gsize size;
    if (!g_file_get_contents(path, &environment, &size, NULL))
        return false;
    compare_with_slurm(units, sample, variable(environment, size, "SLURM_GPUS_ON_NODE="));
    const char *list = variable(environment, size, "CUDA_VISIBLE_DEVICES=");
    const char *order = variable(environment, size, "CUDA_DEVICE_ORDER=");
    if (!list)
        return false;
    if (allow_listed(units, list, g_strcmp0(order, "PCI_BUS_ID") == 0 || are_all_alike(units)))
        return true;
    jp_sample_note(sample, "all GPUs are reported, since CUDA_VISIBLE_DEVICES does not tell which "
                           "are meant; UUIDs or CUDA_DEVICE_ORDER=PCI_BUS_ID would");
    return false;
}

int jp_gpu_units_assign(struct jp_gpu_units *units, struct jp_collector *collector,
                        struct jp_error *err)
{
    const struct jp_placement *placement = collector->context->placement;
    bool known = placement->count > 0, any = false;
    for (size_t i = 0; known && i < placement->count; i++)
        known = allow_for_rank(units, collector->sample, placement->ranks[i].pid);
    JP_EACH (unit, units->all) {
        const struct jp_gpu_unit *gpu = &units->all.row[unit->parent];
        unit->usable = (unit->usable || !known) && !gpu->excluded &&
                       (unit->part != JP_GPU_INSTANCE || gpu->divided);
        any |= unit->usable;
    }
    return any ? 0 : jp_fail(err, "CUDA_VISIBLE_DEVICES and exclude_devices leave no GPU");
}
