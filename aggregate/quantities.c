#include "aggregate/quantities.h"

#include <math.h>

/* Names in order of preference. */
static const struct {
    const char *label, *unit;
    const char *names[5];
} quantities[JP_QUANTITIES] = {
    [JP_Q_FLOPS] = {"Floating point", "FLOP/s", {"flops_any"}},
    [JP_Q_FLOPS_DP] = {"Double precision", "FLOP/s", {"flops_dp", "DP"}},
    [JP_Q_FLOPS_SP] = {"Single precision", "FLOP/s", {"flops_sp", "SP"}},
    [JP_Q_VECTORIZATION] = {"Vectorization", "%", {"vectorization_ratio", "Vectorization ratio"}},
    [JP_Q_MEM_BW] = {"Memory bandwidth", "B/s", {"mem_bw", "Memory bandwidth"}},
    [JP_Q_IPC] = {"Instr. per cycle", "", {"ipc", "IPC", "CPI", "cpi"}},
    [JP_Q_CLOCK] = {"Clock", "Hz", {"clock", "Clock"}},
    [JP_Q_CPU_POWER] = {"CPU power", "W", {"cpu_power", "pwr_pkg", "Power PKG", "Power"}},
    [JP_Q_MEM_POWER] = {"Memory power", "W", {"mem_power", "pwr_dram", "Power DRAM"}},
    [JP_Q_ENERGY] = {"CPU energy", "J", {"energy", "Energy PKG", "Energy"}},
    [JP_Q_GPU_UTIL] = {"GPU utilization", "%", {"nv_util"}},
    [JP_Q_GPU_MEMORY] = {"GPU memory, mean", "B", {"nv_fb_mem_used"}},
    [JP_Q_GPU_POWER] = {"GPU power", "W", {"nv_power_usage"}},
    [JP_Q_RSS] = {"Rank memory, mean", "B", {"rss"}},
    [JP_Q_MPI_SHARE] = {"Time in MPI", "%", {"mpi_share"}},
    [JP_Q_STORAGE_READ] = {"Read from storage", "B", {"storage_read_bytes"}},
    [JP_Q_STORAGE_WRITE] = {"Written to storage", "B", {"storage_write_bytes"}},
    [JP_Q_MEM_USED] = {"Node memory, mean", "B", {"mem_used"}},
};

const char *jp_quantity_unit(enum jp_quantity quantity)
{
    return quantities[quantity].unit;
}

const char *jp_quantity_label(enum jp_quantity quantity)
{
    return quantities[quantity].label;
}

/* What takes a value in `unit` to the quantity's unit, or NaN. */
static double factor_for(enum jp_quantity quantity, const char *unit)
{
    struct jp_unit has = jp_unit_parse(unit), wants = jp_unit_parse(quantities[quantity].unit);
    /* Groups leave these units out. Nothing is assumed for one that usually has a prefix. */
    bool implied = wants.dimension == JP_DIM_PERCENT || wants.dimension == JP_DIM_WATTS;
    if (has.dimension == wants.dimension || (has.dimension == JP_DIM_NONE && implied))
        return has.factor;
    return quantity == JP_Q_IPC ? 1 : NAN;
}

/* Appends the first metric that is this quantity, of `group` unless that is NULL. */
static void add_term(struct jp_terms *terms, const struct jp_report *report,
                     enum jp_quantity quantity, const char *group)
{
    for (const char *const *name = quantities[quantity].names; *name; name++) {
        JP_EACH (metric, report->metrics) {
            if (strcmp(metric->name, *name) != 0 || isnan(metric->job) ||
                strcmp(metric->group, "custom") == 0 ||
                (group && strcmp(metric->group, group) != 0))
                continue;
            double factor = factor_for(quantity, metric->unit);
            if (isnan(factor))
                continue;
            terms->term[terms->count++] =
                (struct jp_term){(int32_t)(metric - report->metrics.row), factor,
                                 g_ascii_strcasecmp(*name, "cpi") == 0};
            terms->shared |= metric->shared != 0;
            return;
        }
    }
}

/* AMD's processors count both precisions as one event, whatever a group calls the result. */
static bool counts_all_flops(const struct jp_report *report, const struct jp_term *term)
{
    const struct jp_metric_row *metric = &report->metrics.row[term->metric];
    JP_EACH (event, report->events)
        if (strcmp(event->name, "RETIRED_SSE_AVX_FLOPS_ALL") == 0 &&
            strcmp(event->group, metric->group) == 0 && strstr(metric->formula, event->counter))
            return true;
    return false;
}

static struct jp_terms flops_terms(const struct jp_report *report)
{
    struct jp_terms terms = {0};
    add_term(&terms, report, JP_Q_FLOPS, "overview");
    if (terms.count)
        return terms;
    for (enum jp_quantity quantity = JP_Q_FLOPS; quantity <= JP_Q_FLOPS_SP; quantity++) {
        struct jp_terms all = {0};
        add_term(&all, report, quantity, NULL);
        if (all.count && counts_all_flops(report, all.term))
            return all;
    }
    /* Any other flops_any may weigh the precisions. */
    add_term(&terms, report, JP_Q_FLOPS_DP, NULL);
    add_term(&terms, report, JP_Q_FLOPS_SP, NULL);
    terms.partial = terms.count == 1;
    return terms;
}

struct jp_terms jp_quantity_terms(const struct jp_report *report, enum jp_quantity quantity)
{
    if (quantity == JP_Q_FLOPS)
        return flops_terms(report);
    struct jp_terms terms = {0};
    add_term(&terms, report, quantity, NULL);
    return terms;
}

double jp_term_value(const struct jp_term *term, double value)
{
    if (term->inverse)
        return value > 0 ? term->factor / value : NAN;
    return term->factor * value;
}

double jp_quantity_job(const struct jp_report *report, enum jp_quantity quantity)
{
    struct jp_terms terms = jp_quantity_terms(report, quantity);
    double sum = terms.count ? 0 : NAN;
    for (size_t i = 0; i < terms.count; i++)
        sum += jp_term_value(&terms.term[i], report->metrics.row[terms.term[i].metric].job);
    return sum;
}

bool jp_quantity_timeline(const struct jp_report *report, enum jp_quantity quantity,
                          enum jp_scope scope, int32_t node, int32_t id, float points[JP_POINTS])
{
    struct jp_terms terms = jp_quantity_terms(report, quantity);
    size_t found = 0;
    memset(points, 0, JP_POINTS * sizeof *points);
    for (size_t i = 0; i < terms.count; i++) {
        JP_EACH (row, report->timelines[scope]) {
            if (row->metric != terms.term[i].metric ||
                (scope != JP_SCOPE_JOB && (row->node != node || row->id != id)))
                continue;
            for (size_t p = 0; p < JP_POINTS; p++)
                points[p] += (float)jp_term_value(&terms.term[i], row->points[p]);
            found++;
            break;
        }
    }
    return found > 0 && found == terms.count;
}

const char *jp_report_variable(const struct jp_report *report, const char *name)
{
    JP_EACH (row, report->environment)
        if (strcmp(row->name, name) == 0 && *row->text)
            return row->text;
    return NULL;
}

struct jp_phrase jp_place(const struct jp_report *report, enum jp_scope scope, int32_t node,
                          int32_t id)
{
    if (scope == JP_SCOPE_RANK)
        return jp_phrase("rank %d", id);
    if (scope == JP_SCOPE_JOB || node < 0 || (size_t)node >= report->nodes.count)
        return jp_phrase("job");
    const char *name = report->nodes.row[node].host;
    size_t length = g_hostname_is_ip_address(name) ? strlen(name) : strcspn(name, ".");
    struct jp_phrase host = jp_phrase("%.*s", (int)MIN(length, 64), name);
    if (scope == JP_SCOPE_NODE)
        return host;
    struct jp_phrase unit =
        scope == JP_SCOPE_DEVICE && id >= 0 && (size_t)id < report->devices.count
            ? jp_phrase("device %s", report->devices.row[id].name)
            : jp_phrase("%s %d", scope == JP_SCOPE_HWTHREAD ? "cpu" : jp_scope_names[scope], id);
    return report->nodes.count == 1 ? unit : jp_phrase("%s %s", host.text, unit.text);
}
