/* nvidia.c - the job's NVIDIA GPUs, through NVML. */
#include "preload/sources/collectors/nvidia/queries.h"

#include <math.h>

struct nvidia {
    struct jp_collector base;
    struct jp_nvml nvml;
    struct jp_gpu_units units;
    bool assigned;
};

/* Compute instances within one GPU instance each report the memory that they share. */
static bool repeats_memory(const struct nvidia *self, const struct jp_gpu_unit *unit)
{
    for (const struct jp_gpu_unit *other = &self->units.all.row[unit->parent]; other < unit;
         other++)
        if (unit->part == JP_GPU_INSTANCE && other->part == JP_GPU_INSTANCE && other->usable &&
            other->slice == unit->slice)
            return true;
    return false;
}

static void handle_failure(struct nvidia *self, struct jp_gpu_unit *unit, size_t metric,
                           nvmlReturn_t status)
{
    const char *cause = self->nvml.ErrorString(status);
    g_autofree char *reason = g_strconcat("NVML: ", cause, NULL);
    jp_collector_missing(&self->base, &jp_gpu_metrics[metric].offer, reason);
    unit->refused[metric] = status == NVML_ERROR_NOT_SUPPORTED ||
                            status == NVML_ERROR_NO_PERMISSION ||
                            status == NVML_ERROR_FUNCTION_NOT_FOUND;
    if (!unit->refused[metric])
        jp_sample_note(self->base.sample, "GPU %s: a reading failed: %s", unit->name, cause);
}

static void read_unit(struct nvidia *self, struct jp_gpu_unit *unit)
{
    struct jp_gpu_query query = {.nvml = &self->nvml, .unit = unit};
    const struct jp_gpu_metric *asked = NULL;
    nvmlReturn_t status = NVML_SUCCESS;
    for (size_t i = 0; i < jp_gpu_metric_count; i++) {
        const struct jp_gpu_metric *metric = &jp_gpu_metrics[i];
        if (!(metric->parts & unit->part) || (unit->divided && metric->parts & JP_GPU_INSTANCE) ||
            unit->refused[i] || !jp_collector_wants(&self->base, &metric->offer))
            continue;
        if (!asked || asked->ask != metric->ask || asked->argument != metric->argument) {
            query.argument = metric->argument;
            status = metric->ask(&query);
            asked = metric;
        }
        long double value = query.answers[metric->answer];
        bool repeated =
            strcmp(metric->offer.measure.unit, "MByte") == 0 && repeats_memory(self, unit);
        bool short_sum = self->units.incomplete && metric->offer.measure.combine == JP_COMBINE_SUM;
        if (short_sum)
            jp_collector_missing(
                &self->base, &metric->offer,
                "Slurm confines each task to its own GPUs, so a sum would be short");
        else if (status != NVML_SUCCESS)
            handle_failure(self, unit, i, status);
        else if (isnan(value))
            jp_collector_missing(&self->base, &metric->offer, "the driver does not say");
        else
            jp_collector_put(&self->base, &metric->offer, jp_at_device(unit->name, !repeated),
                             value);
    }
}

static int read_nvidia(struct jp_collector *base, struct jp_error *err)
{
    struct nvidia *self = (struct nvidia *)base;
    /* The ranks are not known before the first reading. */
    if (!self->assigned && jp_gpu_units_assign(&self->units, base, err) < 0)
        return JP_COLLECTOR_GIVES_UP;
    self->assigned = true;
    JP_EACH (unit, self->units.all)
        if (unit->usable)
            read_unit(self, unit);
    return 0;
}

static int start_nvidia(struct jp_collector *base, struct jp_error *err)
{
    struct nvidia *self = (struct nvidia *)base;
    if (jp_nvml_open(&self->nvml, err) < 0)
        return -1;
    return jp_gpu_units_find(&self->units, &self->nvml, base, err);
}

static void stop_nvidia(struct jp_collector *base)
{
    struct nvidia *self = (struct nvidia *)base;
    jp_gpu_units_clear(&self->units);
    jp_nvml_close(&self->nvml);
}

static const struct jp_option options[] = {
    {"exclude_devices", JP_OPTION_LIST},          {"use_pci_info_as_type_id", JP_OPTION_FLAG},
    {"add_pci_info_tag", JP_OPTION_FLAG},         {"add_uuid_meta", JP_OPTION_FLAG},
    {"add_board_number_meta", JP_OPTION_FLAG},    {"add_serial_meta", JP_OPTION_FLAG},
    {"process_mig_devices", JP_OPTION_FLAG},      {"use_uuid_for_mig_device", JP_OPTION_FLAG},
    {"use_slice_for_mig_device", JP_OPTION_FLAG}, {0},
};

static const struct jp_collector_type type = {
    .options = options,
    .size = sizeof(struct nvidia),
    .start = start_nvidia,
    .read = read_nvidia,
    .stop = stop_nvidia,
};
JP_COLLECTOR(nvidia, .by_default = true, .isolated = true);
