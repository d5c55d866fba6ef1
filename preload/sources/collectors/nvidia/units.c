/* units.c - finds and names the GPUs, their MIG instances and their links. */
#include "preload/sources/collectors/nvidia/units.h"

struct search {
    struct jp_gpu_units *units;
    const struct jp_nvml *nvml;
    struct jp_collector *collector;
};

/* Takes `name`. */
static struct jp_gpu_unit *add_unit(const struct search *search, enum jp_gpu_part part,
                                    size_t parent, nvmlDevice_t handle, char *name)
{
    struct jp_gpu_unit *unit = JP_ADD(search->units->all);
    *unit = (struct jp_gpu_unit){part, handle, name, .parent = parent};
    if (part != JP_GPU_LINK) {
        JP_NVML(search->nvml, DeviceGetUUID, handle, unit->uuid, sizeof unit->uuid);
        JP_NVML(search->nvml, DeviceGetName, handle, unit->model, sizeof unit->model);
    }
    return unit;
}

static char *instance_name(const struct search *search, const struct jp_gpu_unit *instance,
                           unsigned index)
{
    const char *gpu = search->units->all.row[instance->parent].name;
    const char *profile = strstr(instance->model, "MIG "); /* "NVIDIA A100 MIG 1g.5gb" */
    if (jp_option_flag(search->collector, "use_uuid_for_mig_device", false) && *instance->uuid)
        return g_strconcat(gpu, "/", instance->uuid, NULL);
    /* Several instances may have one profile, so the index stays. */
    if (jp_option_flag(search->collector, "use_slice_for_mig_device", false) && profile)
        return g_strdup_printf("%s/mig%u-%s", gpu, index, profile + strlen("MIG "));
    return g_strdup_printf("%s/mig%u", gpu, index);
}

static void add_instances(const struct search *search, size_t gpu)
{
    const struct jp_nvml *nvml = search->nvml;
    nvmlDevice_t whole = search->units->all.row[gpu].handle, handle;
    unsigned mode, pending, most;
    if (JP_NVML(nvml, DeviceGetMigMode, whole, &mode, &pending) != NVML_SUCCESS ||
        mode != NVML_DEVICE_MIG_ENABLE ||
        JP_NVML(nvml, DeviceGetMaxMigDeviceCount, whole, &most) != NVML_SUCCESS)
        return;
    for (unsigned i = 0; i < most; i++) {
        if (JP_NVML(nvml, DeviceGetMigDeviceHandleByIndex, whole, i, &handle) != NVML_SUCCESS)
            continue;
        struct jp_gpu_unit *instance = add_unit(search, JP_GPU_INSTANCE, gpu, handle, NULL);
        instance->name = instance_name(search, instance, i);
        if (JP_NVML(nvml, DeviceGetGpuInstanceId, handle, &instance->slice) != NVML_SUCCESS)
            instance->slice = ~i;
        /* Only an administrator may ask a divided GPU about its memory as a whole. */
        search->units->all.row[gpu].divided = jp_option_flag(
            search->collector, "process_mig_devices", !search->collector->configured);
    }
}

static void add_links(const struct search *search, size_t gpu)
{
    for (unsigned link = 0; link < NVML_NVLINK_MAX_LINKS; link++) {
        struct jp_gpu_unit *whole = &search->units->all.row[gpu];
        nvmlEnableState_t state;
        if (JP_NVML(search->nvml, DeviceGetNvLinkState, whole->handle, link, &state) !=
                NVML_SUCCESS ||
            state != NVML_FEATURE_ENABLED)
            continue;
        whole->links |= 1U << link;
        char *name = g_strdup_printf("%s/link%u", whole->name, link);
        add_unit(search, JP_GPU_LINK, gpu, whole->handle, name)->links = 1U << link;
    }
}

/* Values carry no tags in a report, so the identifiers that were asked for make a note. */
static void describe(const struct search *search, const struct jp_gpu_unit *gpu, const char *pci)
{
    const struct jp_collector *collector = search->collector;
    g_autoptr(GString) text = g_string_new(NULL);
    char buffer[NVML_DEVICE_NAME_V2_BUFFER_SIZE];
    if (jp_option_flag(collector, "add_pci_info_tag", false))
        g_string_append_printf(text, ", PCI address %s", pci);
    if (jp_option_flag(collector, "add_uuid_meta", false))
        g_string_append_printf(text, ", UUID %s", gpu->uuid);
    if (jp_option_flag(collector, "add_board_number_meta", false) &&
        !JP_NVML(search->nvml, DeviceGetBoardPartNumber, gpu->handle, buffer, sizeof buffer))
        g_string_append_printf(text, ", board %s", buffer);
    if (jp_option_flag(collector, "add_serial_meta", false) &&
        !JP_NVML(search->nvml, DeviceGetSerial, gpu->handle, buffer, sizeof buffer))
        g_string_append_printf(text, ", serial number %s", buffer);
    if (text->len)
        jp_sample_note(collector->sample, "GPU %s is %s%s", gpu->name, gpu->model, text->str);
}

/* lspci writes an address in lower case, and its domain with four digits or not at all. */
static bool is_excluded(const struct jp_collector *collector, const char *index, const char *pci)
{
    const json_t *excluded = jp_option(collector, "exclude_devices");
    for (size_t i = 0; i < json_array_size(excluded); i++) {
        g_autofree char *word = g_ascii_strup(json_string_value(json_array_get(excluded, i)), -1);
        if (strcmp(word, index) == 0 || (strchr(word, ':') && g_str_has_suffix(pci, word)))
            return true;
    }
    return false;
}

static void add_gpu(const struct search *search, unsigned index, nvmlDevice_t handle)
{
    struct jp_collector *collector = search->collector;
    nvmlPciInfo_t pci = {0};
    JP_NVML(search->nvml, DeviceGetPciInfo_v3, handle, &pci);
    g_autofree char *number = g_strdup_printf("%u", index);
    bool by_pci = jp_option_flag(collector, "use_pci_info_as_type_id", false) && *pci.busId;
    size_t row = search->units->all.count;
    struct jp_gpu_unit *gpu =
        add_unit(search, JP_GPU_WHOLE, row, handle, g_strdup(by_pci ? pci.busId : number));
    gpu->excluded = is_excluded(collector, number, pci.busId);
    if (!gpu->excluded)
        describe(search, gpu, pci.busId);
    add_instances(search, row);
    if (collector->configured)
        add_links(search, row);
}

int jp_gpu_units_find(struct jp_gpu_units *units, const struct jp_nvml *nvml,
                      struct jp_collector *collector, struct jp_error *err)
{
    const struct search search = {units, nvml, collector};
    unsigned count;
    nvmlReturn_t status = JP_NVML(nvml, DeviceGetCount_v2, &count);
    if (status != NVML_SUCCESS)
        return jp_fail(err, "NVML does not list the GPUs: %s", nvml->ErrorString(status));
    for (unsigned i = 0; i < count; i++) {
        nvmlDevice_t handle;
        status = JP_NVML(nvml, DeviceGetHandleByIndex_v2, i, &handle);
        if (status == NVML_SUCCESS)
            add_gpu(&search, i, handle);
        else if (status != NVML_ERROR_NO_PERMISSION) /* which is the scheduler's cgroup at work */
            jp_sample_note(collector->sample, "GPU %u: %s", i, nvml->ErrorString(status));
    }
    return units->all.count ? 0 : jp_fail(err, "no GPU is open to this job");
}

void jp_gpu_units_clear(struct jp_gpu_units *units)
{
    JP_EACH (unit, units->all)
        g_free(unit->name);
    g_free(units->all.row);
}
