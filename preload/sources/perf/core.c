/* core.c - encodes the events of the cores' counters. */
#include "preload/sources/perf/encode.h"
#include "preload/sources/perf/names.h"

#define CACHE_READS(cache, result)                                                                 \
    (PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_READ << 8 |                              \
     PERF_COUNT_HW_CACHE_RESULT_##result << 16)

/* The kernel knows these on processors that are newer than libpfm4. */
static const struct portable_event {
    const char *name;
    uint32_t type;
    uint64_t config;
} portable_events[] = {
    {"INSTRUCTIONS", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"CYCLES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"BRANCH_INSTRUCTIONS", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"BRANCH_MISSES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"L1D_LOAD_MISSES", PERF_TYPE_HW_CACHE, CACHE_READS(L1D, MISS)},
    {"LLC_LOAD_MISSES", PERF_TYPE_HW_CACHE, CACHE_READS(LL, MISS)},
    /* Intel */
    {"INSTR_RETIRED_ANY", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"CPU_CLK_UNHALTED_CORE", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"CPU_CLK_UNHALTED_REF", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"BR_INST_RETIRED_ALL_BRANCHES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"BR_MISP_RETIRED_ALL_BRANCHES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    /* AMD. APERF and MPERF are closed to users: the first runs with the cycles, and the second
     * with the TSC while the core is busy. */
    {"RETIRED_INSTRUCTIONS", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"CPU_CLOCKS_UNHALTED", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"RETIRED_BRANCH_INSTR", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"RETIRED_MISP_BRANCH_INSTR", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"ACTUAL_CPU_CLOCK", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"MAX_CPU_CLOCK", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    /* Arm */
    {"INST_RETIRED", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"CPU_CYCLES", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
};

static bool is_mode_option(const struct jp_perf_option *option)
{
    return g_str_equal(option->name, "KERNEL");
}

static const struct portable_event *find_portable(const struct jp_perf_request *request)
{
    /* The kernel's portable events have no bits for other options. */
    for (size_t i = 0; i < request->option_count; i++)
        if (!is_mode_option(&request->options[i]))
            return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(portable_events); i++)
        if (g_str_equal(request->name, portable_events[i].name))
            return &portable_events[i];
    return NULL;
}

static int encode_portable(const struct jp_perf_host *host, const struct portable_event *event,
                           const GPtrArray *pmus, struct jp_perf_code *code, struct jp_error *err)
{
    if (event->type == PERF_TYPE_SOFTWARE)
        code->reading = JP_PERF_USER_TSC_TICKS;
    if (pmus->len <= 1 || event->type == PERF_TYPE_SOFTWARE) {
        jp_perf_add_part(code, event->type, event->config);
        return 0;
    }
    /* On a hybrid processor, the upper half of the code names the PMU of one kind of core. */
    for (unsigned i = 0; i < pmus->len; i++) {
        struct perf_event_attr pmu = {0};
        if (jp_pmu_select(host->devices, pmus->pdata[i], &pmu, err) < 0)
            return -1;
        jp_perf_add_part(code, event->type, event->config | (uint64_t)pmu.type << 32);
    }
    return 0;
}

/* An Arm core counts 0 for an event that it does not implement. Of the common events, which have
 * the lowest numbers, the kernel lists those that it does. */
static int encode_arm(const struct jp_perf_host *host, const char *pmu, const char *name,
                      struct perf_event_attr *attr, struct jp_error *err)
{
    enum { COMMON_EVENTS = 0x40 };
    g_autofree char *listed = g_ascii_strdown(name, -1);
    struct jp_error unlisted;
    if (jp_pmu_set_named(host->devices, pmu, listed, attr, &unlisted) == 0)
        return 0;
    struct jp_perf_selector selector;
    if (jp_perf_look_up(host->cpu, "PMC", name, &selector, err) < 0)
        return -1;
    attr->config = selector.config;
    return selector.config < COMMON_EVENTS ? jp_fail(err, "%s", unlisted.text) : 0;
}

/* LIKWID drops the others silently. */
#define REQUEST_BITS UINT64_C(0x8fff)

static bool is_offcore(const struct jp_perf_request *request)
{
    return g_str_has_prefix(request->name, "OFFCORE_RESPONSE_");
}

static int encode_x86(const struct jp_perf_host *host, const struct jp_perf_request *request,
                      struct perf_event_attr *attr, struct jp_error *err)
{
    struct jp_perf_selector selector;
    if (jp_perf_look_up(host->cpu, "PMC", request->name, &selector, err) < 0)
        return -1;
    attr->config = selector.config;
    attr->config1 = selector.filter;
    for (size_t i = 0; i < request->option_count; i++) {
        const struct jp_perf_option *option = &request->options[i];
        /* The request and the response that an offcore event matches. */
        if (is_offcore(request) && g_str_equal(option->name, "MATCH0") &&
            !(option->value & ~REQUEST_BITS))
            attr->config1 = (attr->config1 & ~UINT64_C(0xffff)) | option->value;
        else if (is_offcore(request) && g_str_equal(option->name, "MATCH1"))
            attr->config1 = (attr->config1 & 0xffff) | option->value << 16;
        else if (!is_mode_option(option) && jp_perf_apply_option(option, attr, err) < 0)
            return -1;
    }
    if (is_offcore(request) && (!(attr->config1 & 0xffff) || !(attr->config1 >> 16)))
        return jp_fail(err, "'%s' counts nothing without MATCH0 and MATCH1", request->name);
    return 0;
}

static int encode_native(const struct jp_perf_host *host, const struct jp_perf_request *request,
                         const GPtrArray *pmus, struct jp_perf_code *code, struct jp_error *err)
{
    if (g_str_equal(request->name, "MERGE"))
        return jp_fail(err, "not an event: the kernel pairs the counters by itself");
    if (pmus->len > 1)
        return jp_fail(err, "this processor has several kinds of core, on which only the "
                            "portable events are counted");
    struct perf_event_attr *attr = jp_perf_add_part(code, PERF_TYPE_RAW, 0);
    if (pmus->len == 0 || !g_str_has_prefix(pmus->pdata[0], "armv"))
        return encode_x86(host, request, attr, err);
    for (size_t i = 0; i < request->option_count; i++)
        if (!is_mode_option(&request->options[i]))
            return jp_fail(err, "Arm's counters have no option '%s'", request->options[i].name);
    return encode_arm(host, pmus->pdata[0], request->name, attr, err);
}

int jp_perf_encode_core(const struct jp_perf_host *host, const struct jp_perf_request *request,
                        struct jp_perf_code *code, struct jp_error *err)
{
    if (!g_str_equal(request->unit, "PMC") && !g_str_equal(request->unit, "FIXC"))
        return jp_perf_refuse_untranslated(request->unit, request->name, err);
    g_autoptr(GPtrArray) pmus = jp_pmu_list_cores(host->devices);
    const struct portable_event *portable = find_portable(request);
    if (portable ? encode_portable(host, portable, pmus, code, err) < 0
                 : encode_native(host, request, pmus, code, err) < 0)
        return -1;
    for (size_t i = 0; i < request->option_count; i++) {
        if (!is_mode_option(&request->options[i]))
            continue;
        if (code->reading != JP_PERF_AS_COUNTED)
            return jp_fail(err, "'%s' is known for user mode only", request->name);
        JP_EACH (part, code->parts)
            part->attr.exclude_kernel = 0;
    }
    return 0;
}
