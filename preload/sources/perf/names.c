/* names.c - the selector that LIKWID's name of a hardware event stands for. */
#include "preload/sources/perf/names.h"

#include "preload/sources/perf/exceptions.h"

#include <glib.h>
#include <perfmon/pfmlib.h>
#include <string.h>

/* The bits of an x86 selector that the kernel sets itself: user, kernel, interrupt, enable. */
#define KERNELS_BITS UINT64_C(0x530000)

/* How libpfm4 begins the names of a box's events. Only these boxes have been compared with LIKWID's
 * tables. */
static const struct {
    const char *architectures, *unit, *prefix;
} boxes[] = {
    {"haswellEP", "CBOX", "hswep_unc_cbo0::UNC_C_"},
    {"haswellEP", "BBOX", "hswep_unc_ha0::UNC_H_"},
    {"haswellEP", "MBOX", "hswep_unc_imc0::UNC_M_"},
    {"broadwellEP broadwellD", "CBOX", "bdx_unc_cbo0::UNC_C_"},
    {"broadwellEP broadwellD", "BBOX", "bdx_unc_ha0::UNC_H_"},
    {"broadwellEP broadwellD", "MBOX", "bdx_unc_imc0::UNC_M_"},
    {"skylakeX CLX", "CBOX", "skx_unc_cha0::UNC_C_"},
    {"skylakeX CLX", "MBOX", "skx_unc_imc0::UNC_M_"},
};

bool jp_perf_is_among(const char *architectures, const struct jp_cpu *cpu)
{
    g_auto(GStrv) names = g_strsplit(architectures, " ", 0);
    return cpu->likwid && g_strv_contains((const char *const *)names, cpu->likwid);
}

static const struct jp_perf_exception *find_exception(const struct jp_cpu *cpu, const char *unit,
                                                      const char *name)
{
    for (const struct jp_perf_exception *each = jp_perf_exceptions; each->name; each++)
        if (g_str_equal(unit, each->unit) && g_pattern_match_simple(each->name, name) &&
            jp_perf_is_among(each->architectures, cpu))
            return each;
    return NULL;
}

static const char *find_prefix(const struct jp_cpu *cpu, const char *unit)
{
    for (size_t i = 0; i < G_N_ELEMENTS(boxes); i++)
        if (g_str_equal(unit, boxes[i].unit) && jp_perf_is_among(boxes[i].architectures, cpu))
            return boxes[i].prefix;
    return g_str_equal(unit, "PMC") ? "" : NULL;
}

/* Accepts only events of the kind of PMU that is asked for, since libpfm4 searches all. */
static bool ask_libpfm(const char *spelling, bool of_cores, struct jp_perf_selector *selector)
{
    uint64_t codes[8] = {0};
    pfm_pmu_encode_arg_t code = {.codes = codes, .count = G_N_ELEMENTS(codes), .size = sizeof code};
    pfm_event_info_t event = {.size = sizeof event};
    pfm_pmu_info_t pmu = {.size = sizeof pmu};
    if (pfm_get_os_event_encoding(spelling, PFM_PLM3, PFM_OS_NONE, &code) != PFM_SUCCESS ||
        pfm_get_event_info(code.idx, PFM_OS_NONE, &event) != PFM_SUCCESS ||
        pfm_get_pmu_info(event.pmu, &pmu) != PFM_SUCCESS ||
        pmu.type != (of_cores ? PFM_PMU_TYPE_CORE : PFM_PMU_TYPE_UNCORE))
        return false;

    /* On Arm, the mode bits lie above the event's number. */
    bool arm = g_str_has_prefix(pmu.name, "arm_");
    selector->config = arm ? codes[0] & 0xffff : codes[0];
#if defined(__x86_64__)
    if (of_cores)
        selector->config &= ~KERNELS_BITS;
#endif
    selector->filter = codes[1] | codes[2] << 32;
    return true;
}

/* LIKWID joins event and unit mask with the underscore that both contain, so try each. */
static bool find_in_libpfm(const char *prefix, const char *name, struct jp_perf_selector *selector)
{
    g_autofree char *spelling = g_strconcat(prefix, name, NULL);
    if (ask_libpfm(spelling, !*prefix, selector))
        return true;
    for (char *at = spelling + strlen(spelling) - 1; at > spelling + strlen(prefix); at--) {
        if (*at != '_')
            continue;
        *at = ':';
        if (ask_libpfm(spelling, !*prefix, selector))
            return true;
        *at = '_';
    }
    return false;
}

int jp_perf_refuse_untranslated(const char *unit, const char *name, struct jp_error *err)
{
    return jp_fail(err,
                   "'%s' on this processor's %s counters needs access to LIKWID: jobprof has no "
                   "translation of it for perf_event",
                   name, unit);
}

int jp_perf_look_up(const struct jp_cpu *cpu, const char *unit, const char *name,
                    struct jp_perf_selector *selector, struct jp_error *err)
{
    const struct jp_perf_exception *exception = find_exception(cpu, unit, name);
    if (exception && exception->config == JP_PERF_DISPUTED)
        return jp_fail(err, "LIKWID and libpfm4 mean different events by '%s'", name);
    if (exception) {
        *selector = (struct jp_perf_selector){exception->config, exception->filter};
        return 0;
    }

    const char *prefix = find_prefix(cpu, unit);
    if (!prefix)
        return jp_perf_refuse_untranslated(unit, name, err);
    /* libpfm4's own syntax could change the mode or the PMU behind the report's back. */
    if (!*name || strpbrk(name, ":.,="))
        return jp_fail(err, "'%s' is not an event's name as LIKWID spells them", name);
    int status = pfm_initialize();
    if (status != PFM_SUCCESS)
        return jp_fail(err, "libpfm4 does not start: %s", pfm_strerror(status));
    if (find_in_libpfm(prefix, name, selector))
        return 0;
    return jp_fail(err,
                   "libpfm4 knows no event '%s' on this processor (a newer libpfm4, or LIKWID, "
                   "may)",
                   name);
}
