/* socket.c - encodes energy and uncore events, for every socket of the node. */
#include "preload/sources/perf/encode.h"
#include "preload/sources/perf/names.h"

#include <stdlib.h>

/* Events with a PMU to themselves, and the kernel's name for them. A PMU that ends in "_" stands
 * for all that go on with a number, and its row applies only where there are some. */
static const struct named_event {
    const char *unit, *name, *pmu, *kernels_name;
} named_events[] = {
    {"PWR", "PWR_PKG_ENERGY", "power", "energy-pkg"},
    {"PWR", "PWR_PP0_ENERGY", "power", "energy-cores"},
    {"PWR", "PWR_PP1_ENERGY", "power", "energy-gpu"},
    {"PWR", "PWR_DRAM_ENERGY", "power", "energy-ram"},
    {"PWR", "RAPL_PKG_ENERGY", "power", "energy-pkg"},
    {"MBOX", "DRAM_READS", "uncore_imc_free_running_", "data_read"},
    {"MBOX", "DRAM_WRITES", "uncore_imc_free_running_", "data_write"},
    {"MBOX", "DRAM_READS", "uncore_imc", "data_reads"},
    {"MBOX", "DRAM_WRITES", "uncore_imc", "data_writes"},
};

/* Events of a memory channel, by the kernel's name for them or by their terms. The first row that
 * fits counts. Early kernels for Ice Lake give the names Haswell's masks, and those for Sapphire
 * Rapids lack them. */
static const struct channel_event {
    const char *unit, *name, *kernels_name, *terms, *architectures;
} channel_events[] = {
    {"MBOX", "CAS_COUNT_RD", .terms = "event=0x04,umask=0x0f", .architectures = "ICX"},
    {"MBOX", "CAS_COUNT_WR", .terms = "event=0x04,umask=0x30", .architectures = "ICX"},
    {"MBOX", "CAS_COUNT_RD", .terms = "event=0x05,umask=0xcf", .architectures = "SPR EMR"},
    {"MBOX", "CAS_COUNT_WR", .terms = "event=0x05,umask=0xf0", .architectures = "SPR EMR"},
    {"MBOX", "CAS_COUNT_RD", .kernels_name = "cas_count_read"},
    {"MBOX", "CAS_COUNT_WR", .kernels_name = "cas_count_write"},
    {"UMC", "CAS_CMD_ANY", .terms = "event=0x0a"},
    {"UMC", "CAS_CMD_RD", .terms = "event=0x0a,rdwrmask=1"},
    {"UMC", "CAS_CMD_WR", .terms = "event=0x0a,rdwrmask=2"},
};

/* LIKWID's boxes and the kernel's PMUs for them. */
static const struct {
    const char *unit, *prefix;
} boxes[] = {
    {"MBOX", "uncore_imc_"}, {"CBOX", "uncore_cha_"}, {"CBOX", "uncore_cbox_"},
    {"BBOX", "uncore_ha_"},  {"UMC", "amd_umc_"},
};

struct job {
    const struct jp_perf_host *host;
    const struct jp_perf_request *request;
    struct jp_perf_code *code;
    struct jp_error *err;
};

static int socket_of(const struct jp_perf_host *host, int cpu)
{
    JP_EACH (hwthread, host->topology->hwthreads)
        if (hwthread->id == cpu)
            return hwthread->socket;
    return -1;
}

/* A PMU names one CPU for each of its instances, that is, each socket or die. */
static struct jp_cpus instances_of(const struct jp_perf_host *host, const char *pmu)
{
    struct jp_cpus cpus = {0};
    g_autofree char *list = jp_pmu_read(host->devices, pmu, "cpumask");
    jp_cpus_parse(&cpus, list ? list : "");
    return cpus;
}

static int apply_options(const struct job *job, const char *pmu, struct perf_event_attr *attr)
{
    for (size_t i = 0; i < job->request->option_count; i++) {
        const struct jp_perf_option *option = &job->request->options[i];
        bool intel_box = g_str_has_prefix(pmu, "uncore_") && g_ascii_isdigit(pmu[strlen(pmu) - 1]);
        if (!intel_box)
            return jp_fail(job->err, "the '%s' PMU takes no option '%s'", pmu, option->name);
        g_autofree char *state =
            g_strdup_printf("filter_state=%" G_GUINT64_FORMAT, (guint64)option->value);
        if (g_str_equal(option->name, "STATE")
                ? jp_pmu_set_terms(job->host->devices, pmu, state, attr, job->err) < 0
                : jp_perf_apply_option(option, attr, job->err) < 0)
            return -1;
    }
    return 0;
}

static int add_instances(const struct job *job, const char *pmu, struct perf_event_attr *attr)
{
    if (apply_options(job, pmu, attr) < 0)
        return -1;
    /* Some kernels list each of AMD's dies, although all of them read the package's counter. */
    bool one_each = g_str_equal(pmu, "power") && g_str_equal(job->host->cpu->vendor, JP_VENDOR_AMD);
    struct jp_cpus cpus = instances_of(job->host, pmu), sockets = {0};
    for (int cpu = -1; (cpu = jp_cpus_next(&cpus, cpu)) >= 0;) {
        int socket = socket_of(job->host, cpu);
        if (one_each && jp_cpus_has(&sockets, socket))
            continue;
        jp_cpus_add(&sockets, socket);
        struct jp_perf_part *part = JP_ADD(job->code->parts);
        part->attr = *attr;
        part->cpu = cpu;
        part->socket = socket;
    }
    return 0;
}

static int add_named(const struct job *job, const char *pmu, const struct named_event *event)
{
    const char *devices = job->host->devices;
    struct perf_event_attr attr = {0};
    if (jp_pmu_select(devices, pmu, &attr, job->err) < 0 ||
        jp_pmu_set_named(devices, pmu, event->kernels_name, &attr, job->err) < 0)
        return -1;
    /* Energy is reported in joules, and all else as LIKWID does, unscaled. */
    if (g_str_equal(event->unit, "PWR")) {
        g_autofree char *file = g_strdup_printf("events/%s.scale", event->kernels_name);
        g_autofree char *scale = jp_pmu_read(devices, pmu, file);
        job->code->scale = scale ? g_ascii_strtod(scale, NULL) : 0;
        if (!(job->code->scale > 0))
            return jp_fail(job->err, "the kernel gives no unit for '%s'", event->kernels_name);
    }
    return add_instances(job, pmu, &attr);
}

/* Adds no part for a row that does not apply. */
static int encode_named(const struct job *job, const struct named_event *event)
{
    if (!g_str_has_suffix(event->pmu, "_"))
        return add_named(job, event->pmu, event);
    g_autoptr(GPtrArray) pmus = jp_pmu_list_numbered(job->host->devices, event->pmu);
    for (unsigned i = 0; i < pmus->len; i++)
        if (add_named(job, pmus->pdata[i], event) < 0)
            return -1;
    return 0;
}

static bool has_state_option(const struct jp_perf_request *request)
{
    for (size_t i = 0; i < request->option_count; i++)
        if (g_str_equal(request->options[i].name, "STATE"))
            return true;
    return false;
}

static int select_event(const struct job *job, const char *pmu, struct perf_event_attr *attr)
{
    const struct jp_perf_request *request = job->request;
    const char *devices = job->host->devices;
    for (size_t i = 0; i < G_N_ELEMENTS(channel_events); i++) {
        const struct channel_event *event = &channel_events[i];
        if (!g_str_equal(request->unit, event->unit) || !g_str_equal(request->name, event->name) ||
            (event->architectures && !jp_perf_is_among(event->architectures, job->host->cpu)))
            continue;
        return event->terms ? jp_pmu_set_terms(devices, pmu, event->terms, attr, job->err)
                            : jp_pmu_set_named(devices, pmu, event->kernels_name, attr, job->err);
    }
    struct jp_perf_selector selector;
    if (jp_perf_look_up(job->host->cpu, request->unit, request->name, &selector, job->err) < 0)
        return -1;
    /* The two libraries choose different filters where the group names none. */
    bool lookup = g_str_has_prefix(request->name, "LLC_LOOKUP");
    if (lookup ? !has_state_option(request) : selector.filter != 0)
        return jp_fail(job->err, "'%s' needs a filter, and of those only STATE is translated",
                       request->name);
    attr->config = selector.config;
    return 0;
}

static int add_pmu(const struct job *job, const char *pmu)
{
    struct perf_event_attr attr = {0};
    if (jp_pmu_select(job->host->devices, pmu, &attr, job->err) < 0 ||
        select_event(job, pmu, &attr) < 0)
        return -1;
    return add_instances(job, pmu, &attr);
}

/* AMD's memory controllers are numbered through all sockets, and LIKWID's within each. */
static unsigned number_in_socket(const struct jp_perf_host *host, const GPtrArray *pmus,
                                 unsigned index)
{
    unsigned number = 0;
    struct jp_cpus own = instances_of(host, pmus->pdata[index]);
    for (unsigned i = 0; i < index; i++) {
        struct jp_cpus other = instances_of(host, pmus->pdata[i]);
        number +=
            socket_of(host, jp_cpus_next(&other, -1)) == socket_of(host, jp_cpus_next(&own, -1));
    }
    return number;
}

static unsigned box_of(const struct job *job, const GPtrArray *pmus, unsigned index)
{
    const char *pmu = pmus->pdata[index];
    if (g_str_equal(job->request->unit, "UMC"))
        return number_in_socket(job->host, pmus, index);
    unsigned number = (unsigned)strtoul(strrchr(pmu, '_') + 1, NULL, 10);
    /* Since Linux 5.15, each of Ice Lake's four controllers has three channels, of which any two
     * work. LIKWID has two, so its second stands for the kernel's second and third. */
    if (g_str_equal(job->request->unit, "MBOX") && pmus->len > 8 &&
        g_strcmp0(job->host->cpu->likwid, "ICX") == 0)
        return number / 3 * 2 + (number % 3 > 0);
    return number;
}

static int encode_box(const struct job *job, const GPtrArray *pmus)
{
    for (unsigned i = 0; i < pmus->len; i++)
        if (box_of(job, pmus, i) == job->request->box && add_pmu(job, pmus->pdata[i]) < 0)
            return -1;
    if (job->code->parts.count > 0)
        return 0;
    /* Absent means that it adds nothing, which only holds for an event that its siblings count. */
    struct perf_event_attr attr = {0};
    return select_event(job, pmus->pdata[0], &attr) < 0 ? -1 : JP_PERF_ABSENT;
}

int jp_perf_encode_socket(const struct jp_perf_host *host, const struct jp_perf_request *request,
                          struct jp_perf_code *code, struct jp_error *err)
{
    const struct job job = {host, request, code, err};
    for (size_t i = 0; i < G_N_ELEMENTS(named_events); i++) {
        const struct named_event *event = &named_events[i];
        if (!g_str_equal(request->unit, event->unit) || !g_str_equal(request->name, event->name))
            continue;
        int status = encode_named(&job, event);
        if (status < 0 || code->parts.count > 0)
            return status;
    }
    if (g_str_equal(request->unit, "DFC"))
        return add_pmu(&job, "amd_df");

    const char *expected = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(boxes); i++) {
        if (!g_str_equal(request->unit, boxes[i].unit))
            continue;
        g_autoptr(GPtrArray) pmus = jp_pmu_list_numbered(host->devices, boxes[i].prefix);
        if (pmus->len > 0)
            return encode_box(&job, pmus);
        expected = expected ? expected : boxes[i].prefix;
    }
    if (expected) {
        g_autofree char *pmu = g_strconcat(expected, "*", NULL);
        return jp_pmu_missing(pmu, err);
    }
    return jp_perf_refuse_untranslated(request->unit, request->name, err);
}
