/* queries.c - the GPU metrics, and how NVML is asked for each. */
#include "preload/sources/collectors/nvidia/queries.h"

#include <math.h>

/* These work on a `query` in scope. */
#define ASK(call, ...) JP_NVML(query->nvml, DeviceGet##call, query->unit->handle, __VA_ARGS__)
#define ANSWER(status, ...) answer(query, status, (long double[JP_GPU_ANSWERS]){__VA_ARGS__})

static nvmlReturn_t answer(struct jp_gpu_query *query, nvmlReturn_t status,
                           const long double *answers)
{
    memcpy(query->answers, answers, sizeof query->answers);
    return status;
}

static nvmlReturn_t memory(struct jp_gpu_query *query)
{
    /* The older call counts what the driver reserves as used. */
    nvmlMemory_v2_t info = {.version = nvmlMemory_v2};
    if (ASK(MemoryInfo_v2, &info) == NVML_SUCCESS)
        return ANSWER(NVML_SUCCESS, info.total, info.used, info.reserved);
    nvmlMemory_t old = {0};
    nvmlReturn_t status = ASK(MemoryInfo, &old);
    return ANSWER(status, old.total, old.used, NAN);
}

static nvmlReturn_t bar1(struct jp_gpu_query *query)
{
    nvmlBAR1Memory_t info = {0};
    nvmlReturn_t status = ASK(BAR1MemoryInfo, &info);
    return ANSWER(status, info.bar1Total, info.bar1Used);
}

static nvmlReturn_t utilization(struct jp_gpu_query *query)
{
    nvmlUtilization_t percent = {0};
    nvmlReturn_t status = ASK(UtilizationRates, &percent);
    return ANSWER(status, percent.gpu, percent.memory);
}

enum reading { ENCODER, DECODER, TEMPERATURE, FAN, POWER, POWER_LIMIT };

static nvmlReturn_t ask_reading(const struct jp_gpu_query *query, unsigned *value)
{
    unsigned period;
    switch ((enum reading)query->argument) {
    case ENCODER:
        return ASK(EncoderUtilization, value, &period);
    case DECODER:
        return ASK(DecoderUtilization, value, &period);
    case TEMPERATURE:
        return ASK(Temperature, NVML_TEMPERATURE_GPU, value);
    case FAN:
        return ASK(FanSpeed, value);
    case POWER:
        return ASK(PowerUsage, value);
    default:
        return ASK(PowerManagementLimit, value);
    }
}

static nvmlReturn_t reading(struct jp_gpu_query *query)
{
    unsigned value = 0;
    nvmlReturn_t status = ask_reading(query, &value);
    return ANSWER(status, value);
}

static nvmlReturn_t energy(struct jp_gpu_query *query)
{
    unsigned long long millijoules = 0;
    nvmlReturn_t status = ASK(TotalEnergyConsumption, &millijoules);
    return ANSWER(status, millijoules);
}

static nvmlReturn_t clock_now(struct jp_gpu_query *query)
{
    unsigned mhz = 0;
    nvmlReturn_t status = ASK(ClockInfo, query->argument, &mhz);
    return ANSWER(status, mhz);
}

static nvmlReturn_t clock_limit(struct jp_gpu_query *query)
{
    unsigned mhz = 0;
    nvmlReturn_t status = ASK(MaxClockInfo, query->argument, &mhz);
    return ANSWER(status, mhz);
}

static nvmlReturn_t ecc_mode(struct jp_gpu_query *query)
{
    nvmlEnableState_t current = 0, after_reboot;
    nvmlReturn_t status = ASK(EccMode, &current, &after_reboot);
    return ANSWER(status, current == NVML_FEATURE_ENABLED);
}

static nvmlReturn_t performance_state(struct jp_gpu_query *query)
{
    nvmlPstates_t state = NVML_PSTATE_UNKNOWN;
    nvmlReturn_t status = ASK(PerformanceState, &state);
    return ANSWER(status, state == NVML_PSTATE_UNKNOWN ? NAN : (long double)state);
}

static nvmlReturn_t ecc_errors(struct jp_gpu_query *query)
{
    unsigned long long count = 0;
    nvmlReturn_t status = ASK(TotalEccErrors, query->argument, NVML_AGGREGATE_ECC, &count);
    return ANSWER(status, count);
}

static nvmlReturn_t remapped_rows(struct jp_gpu_query *query)
{
    unsigned rows[4] = {0};
    nvmlReturn_t status = ASK(RemappedRows, &rows[0], &rows[1], &rows[2], &rows[3]);
    return ANSWER(status, rows[0], rows[1], rows[2] != 0, rows[3] != 0);
}

enum { COMPUTE, GRAPHICS };

static nvmlReturn_t processes(struct jp_gpu_query *query)
{
    /* Given no room for a list, NVML says how long it would be. */
    unsigned count = 0;
    nvmlReturn_t status = query->argument == COMPUTE
                              ? ASK(ComputeRunningProcesses_v3, &count, NULL)
                              : ASK(GraphicsRunningProcesses_v3, &count, NULL);
    return ANSWER(status == NVML_ERROR_INSUFFICIENT_SIZE ? NVML_SUCCESS : status, count);
}

static nvmlReturn_t violation(struct jp_gpu_query *query)
{
    nvmlViolationTime_t times = {0};
    nvmlReturn_t status = ASK(ViolationStatus, query->argument, &times);
    return ANSWER(status, times.violationTime);
}

static nvmlReturn_t link_errors(struct jp_gpu_query *query)
{
    unsigned long long sum = 0;
    for (unsigned link = 0; link < NVML_NVLINK_MAX_LINKS; link++) {
        unsigned long long count = 0;
        nvmlReturn_t status = query->unit->links >> link & 1
                                  ? ASK(NvLinkErrorCounter, link, query->argument, &count)
                                  : NVML_SUCCESS;
        if (status != NVML_SUCCESS)
            return status;
        sum += count;
    }
    return ANSWER(query->unit->links ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED, sum);
}

enum { GPU = JP_GPU_WHOLE, GPU_OR_MIG = JP_GPU_WHOLE | JP_GPU_INSTANCE };

/* MAIN metrics are read by default, and those of the PLOT have a timeline for each GPU as well. */
enum { EXTRA, MAIN, PLOT };

/* clang-format off */
#define OFFER(name, unit, kind, combine, scale, rank) \
    {{"nv_" name, unit, JP_KIND_##kind, JP_COMBINE_##combine, scale, (rank) == PLOT}, (rank) != EXTRA}
#define MEMORY(name, kind, rank, ask, answer) \
    {OFFER(name, "MByte", kind, SUM, 0x1p-20, rank), GPU_OR_MIG, ask, 0, answer}
#define CLOCK(name, type, rank) \
    {OFFER(name "_clock", "MHz", GAUGE, MEAN, 1, rank), GPU, clock_now, NVML_CLOCK_##type, 0}, \
    {OFFER("max_" name "_clock", "MHz", GAUGE, MEAN, 1, EXTRA), GPU, clock_limit, NVML_CLOCK_##type, 0}
#define ECC(name, type) \
    {OFFER("ecc_" name "_error", "", TOTAL, SUM, 1, EXTRA), GPU, ecc_errors, \
     NVML_MEMORY_ERROR_TYPE_##type, 0}
#define ROWS(name, answer) \
    {OFFER("remapped_rows_" name, "", GAUGE, SUM, 1, EXTRA), GPU, remapped_rows, 0, answer}
#define VIOLATION(name, policy) \
    {OFFER("violation_" name, "sec", TOTAL, SUM, 1e-9, EXTRA), GPU, violation, \
     NVML_PERF_POLICY_##policy, 0}
#define LINK_ERRORS(name, parts, counter) \
    {OFFER("nvlink_" name, "", TOTAL, SUM, 1, EXTRA), parts, link_errors, \
     NVML_NVLINK_ERROR_DL_##counter, 0}
#define LINK(name, counter) \
    LINK_ERRORS(name "_errors", JP_GPU_LINK, counter), LINK_ERRORS(name "_errors_sum", GPU, counter)

const struct jp_gpu_metric jp_gpu_metrics[] = {
    {OFFER("util",            "%",      GAUGE, MEAN, 1,    PLOT),  GPU, utilization, 0, 0},
    {OFFER("mem_util",        "%",      GAUGE, MEAN, 1,    MAIN),  GPU, utilization, 0, 1},
    MEMORY("fb_mem_total",    GAUGE, MAIN,  memory, 0),
    MEMORY("fb_mem_used",     PEAK,  PLOT,  memory, 1),
    MEMORY("fb_mem_reserved", GAUGE, EXTRA, memory, 2),
    MEMORY("bar1_mem_total",  GAUGE, EXTRA, bar1,   0),
    MEMORY("bar1_mem_used",   PEAK,  EXTRA, bar1,   1),
    {OFFER("power_usage",     "watts",  GAUGE, SUM,  1e-3, PLOT),  GPU, reading, POWER, 0},
    {OFFER("power_max_limit", "watts",  GAUGE, SUM,  1e-3, EXTRA), GPU, reading, POWER_LIMIT, 0},
    {OFFER("energy",          "Joules", TOTAL, SUM,  1e-3, MAIN),  GPU, energy, 0, 0},
    {OFFER("energy_abs",      "Joules", TOTAL, SUM,  1e-3, EXTRA), GPU, energy, 0, 0},
    {OFFER("average_power",   "watts",  RATE,  SUM,  1e-3, EXTRA), GPU, energy, 0, 0},
    {OFFER("temp",            "degC",   GAUGE, MEAN, 1,    MAIN),  GPU, reading, TEMPERATURE, 0},
    {OFFER("fan",             "%",      GAUGE, MEAN, 1,    EXTRA), GPU, reading, FAN, 0},
    {OFFER("encoder_util",    "%",      GAUGE, MEAN, 1,    EXTRA), GPU, reading, ENCODER, 0},
    {OFFER("decoder_util",    "%",      GAUGE, MEAN, 1,    EXTRA), GPU, reading, DECODER, 0},
    {OFFER("ecc_mode",        "",       GAUGE, MEAN, 1,    EXTRA), GPU, ecc_mode, 0, 0},
    {OFFER("perf_state",      "",       GAUGE, MEAN, 1,    EXTRA), GPU, performance_state, 0, 0},
    {OFFER("compute_processes",  "",    GAUGE, SUM,  1,    EXTRA), GPU_OR_MIG, processes, COMPUTE, 0},
    {OFFER("graphics_processes", "",    GAUGE, SUM,  1,    EXTRA), GPU_OR_MIG, processes, GRAPHICS, 0},
    CLOCK("graphics", GRAPHICS, EXTRA),
    CLOCK("sm", SM, MAIN),
    CLOCK("mem", MEM, EXTRA),
    CLOCK("video", VIDEO, EXTRA),
    ECC("corrected", CORRECTED),
    ECC("uncorrected", UNCORRECTED),
    ROWS("corrected", 0),
    ROWS("uncorrected", 1),
    ROWS("pending", 2),
    ROWS("failure", 3),
    VIOLATION("power", POWER),
    VIOLATION("thermal", THERMAL),
    VIOLATION("sync_boost", SYNC_BOOST),
    VIOLATION("board_limit", BOARD_LIMIT),
    VIOLATION("low_util", LOW_UTILIZATION),
    VIOLATION("reliability", RELIABILITY),
    VIOLATION("below_app_clock", TOTAL_APP_CLOCKS),
    VIOLATION("below_base_clock", TOTAL_BASE_CLOCKS),
    LINK("crc", CRC_DATA),
    LINK("ecc", ECC_DATA),
    LINK("replay", REPLAY),
    LINK("recovery", RECOVERY),
    LINK("crc_flit", CRC_FLIT),
};
/* clang-format on */

const size_t jp_gpu_metric_count = G_N_ELEMENTS(jp_gpu_metrics);

_Static_assert(G_N_ELEMENTS(jp_gpu_metrics) <= JP_MOST_GPU_METRICS, "a unit has a flag for each");
