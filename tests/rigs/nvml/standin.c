/* standin.c - a libnvidia-ml.so.1 that answers from the file named by NVML_STANDIN.
 *
 * A line is "<device> <question>=<answer>", such as "0 ClockInfo.1=1410". A device is an index, or
 * "<index>.<MIG index>". The answer "!15" is that error, and no line means "not supported". The
 * file is read again whenever the first GPU that was asked for its energy is asked once more.
 *
 * It is built with either jobprof's declarations or NVIDIA's, whose file NVML_H then names.
 */
#ifndef NVML_H
#define NVML_H "preload/sources/collectors/nvidia/nvml_types.h"
#endif
#include NVML_H

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct nvmlDevice_st {
    char name[24];
};

static char script[1 << 16] = "\n";
static struct nvmlDevice_st library = {"nvml"}, devices[64];
static size_t device_count;

static void load(void)
{
    const char *path = getenv("NVML_STANDIN");
    FILE *file = path ? fopen(path, "r") : NULL;
    if (!file)
        abort();
    script[1 + fread(script + 1, 1, sizeof script - 2, file)] = '\0';
    fclose(file);
}

static nvmlReturn_t look_up(nvmlDevice_t device, const char *question, const char **answer)
{
    char key[128];
    int length = snprintf(key, sizeof key, "\n%s %s=", device->name, question);
    const char *line = strstr(script, key);
    if (!line)
        return NVML_ERROR_NOT_SUPPORTED;
    *answer = line + length;
    if (strncmp(*answer, "crash", 5) == 0)
        abort();
    return **answer == '!' ? (nvmlReturn_t)strtol(*answer + 1, NULL, 10) : NVML_SUCCESS;
}

/* Stores the answer's numbers: an unsigned for each 'u' in `types`, and 64 bits for each 'l'. */
static nvmlReturn_t numbers(nvmlDevice_t device, const char *question, const char *types, ...)
{
    const char *answer;
    nvmlReturn_t status = look_up(device, question, &answer);
    va_list places;
    va_start(places, types);
    for (; status == NVML_SUCCESS && *types; types++) {
        unsigned long long number = strtoull(answer, (char **)&answer, 10);
        if (*types == 'u')
            *va_arg(places, unsigned *) = (unsigned)number;
        else
            *va_arg(places, unsigned long long *) = number;
    }
    va_end(places);
    return status;
}

static nvmlReturn_t text(nvmlDevice_t device, const char *question, char *buffer, unsigned size)
{
    const char *answer;
    nvmlReturn_t status = look_up(device, question, &answer);
    if (status == NVML_SUCCESS)
        snprintf(buffer, size, "%.*s", (int)strcspn(answer, "\n"), answer);
    return status;
}

static const char *with(const char *question, unsigned argument)
{
    static char joined[64];
    char copy[48];
    snprintf(copy, sizeof copy, "%.47s", question);
    snprintf(joined, sizeof joined, "%s.%u", copy, argument);
    return joined;
}

static nvmlReturn_t hand_out(const char *name, nvmlDevice_t *device)
{
    *device = &devices[device_count++];
    snprintf((*device)->name, sizeof(*device)->name, "%.23s", name);
    nvmlReturn_t status = numbers(*device, "Name", "");
    return status == NVML_ERROR_NOT_SUPPORTED ? NVML_ERROR_NOT_FOUND : status;
}

static nvmlReturn_t count_processes(nvmlDevice_t device, const char *question, unsigned *count)
{
    if (*count != 0)
        abort();
    nvmlReturn_t status = numbers(device, question, "u", count);
    return status == NVML_SUCCESS && *count ? NVML_ERROR_INSUFFICIENT_SIZE : status;
}

const char *nvmlErrorString(nvmlReturn_t status)
{
    return with("error", status);
}

nvmlReturn_t nvmlInit_v2(void)
{
    load();
    return numbers(&library, "Init", "");
}

nvmlReturn_t nvmlShutdown(void)
{
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count)
{
    return numbers(&library, "Count", "u", count);
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
    return hand_out(with("", index) + 1, device);
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index,
                                                 nvmlDevice_t *instance)
{
    return hand_out(with(device->name, index), instance);
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *energy)
{
    static nvmlDevice_t first;
    if (device == first)
        load();
    first = first ? first : device;
    return numbers(device, "Energy", "l", energy);
}

/* clang-format off */
#define GET(name, parameters, ...) \
    nvmlReturn_t nvmlDeviceGet##name parameters { return __VA_ARGS__; }
#define TEXT(name) GET(name, (nvmlDevice_t d, char *s, unsigned n), text(d, #name, s, n))
#define ONE(name) GET(name, (nvmlDevice_t d, unsigned *a), numbers(d, #name, "u", a))
#define TWO(name) \
    GET(name, (nvmlDevice_t d, unsigned *a, unsigned *b), numbers(d, #name, "uu", a, b))
#define ONE_OF(name, type) \
    GET(name, (nvmlDevice_t d, type which, unsigned *a), numbers(d, with(#name, which), "u", a))
#define PROCESSES(kind) \
    GET(kind##RunningProcesses_v3, (nvmlDevice_t d, unsigned *n, nvmlProcessInfo_t *list), \
        list ? NVML_ERROR_INVALID_ARGUMENT : count_processes(d, #kind, n))

TEXT(Name) TEXT(UUID) TEXT(Serial) TEXT(BoardPartNumber)
ONE(MaxMigDeviceCount) ONE(GpuInstanceId) ONE(FanSpeed) ONE(PowerUsage) ONE(PowerManagementLimit)
TWO(MigMode) TWO(EncoderUtilization) TWO(DecoderUtilization)
ONE_OF(ClockInfo, nvmlClockType_t) ONE_OF(MaxClockInfo, nvmlClockType_t)
ONE_OF(Temperature, nvmlTemperatureSensors_t)
PROCESSES(Compute) PROCESSES(Graphics)
GET(PciInfo_v3, (nvmlDevice_t d, nvmlPciInfo_t *pci), text(d, "Pci", pci->busId, sizeof pci->busId))
GET(MemoryInfo, (nvmlDevice_t d, nvmlMemory_t *m),
    numbers(d, "OldMemory", "lll", &m->total, &m->used, &m->free))
GET(MemoryInfo_v2, (nvmlDevice_t d, nvmlMemory_v2_t *m),
    m->version != nvmlMemory_v2 ? NVML_ERROR_INVALID_ARGUMENT :
    numbers(d, "Memory", "llll", &m->total, &m->used, &m->reserved, &m->free))
GET(BAR1MemoryInfo, (nvmlDevice_t d, nvmlBAR1Memory_t *m),
    numbers(d, "BAR1", "lll", &m->bar1Total, &m->bar1Used, &m->bar1Free))
GET(UtilizationRates, (nvmlDevice_t d, nvmlUtilization_t *u),
    numbers(d, "Utilization", "uu", &u->gpu, &u->memory))
GET(EccMode, (nvmlDevice_t d, nvmlEnableState_t *now, nvmlEnableState_t *next),
    numbers(d, "EccMode", "uu", now, next))
GET(PerformanceState, (nvmlDevice_t d, nvmlPstates_t *state), numbers(d, "State", "u", state))
GET(TotalEccErrors, (nvmlDevice_t d, nvmlMemoryErrorType_t type, nvmlEccCounterType_t since,
                     unsigned long long *n), numbers(d, with(with("Ecc", type), since), "l", n))
GET(RemappedRows, (nvmlDevice_t d, unsigned *a, unsigned *b, unsigned *pending, unsigned *failed),
    numbers(d, "Rows", "uuuu", a, b, pending, failed))
GET(ViolationStatus, (nvmlDevice_t d, nvmlPerfPolicyType_t policy, nvmlViolationTime_t *t),
    numbers(d, with("Violation", policy), "ll", &t->violationTime, &t->referenceTime))
GET(NvLinkState, (nvmlDevice_t d, unsigned link, nvmlEnableState_t *state),
    numbers(d, with("Link", link), "u", state))
GET(NvLinkErrorCounter, (nvmlDevice_t d, unsigned link, nvmlNvLinkErrorCounter_t counter,
                         unsigned long long *n), numbers(d, with(with("Link", link), counter), "l", n))
    /* clang-format on */
