#include "aggregate/findings_rules.h"

#include <math.h>

/* A rule may look at the findings of those before it. Equal stakes keep this order, which puts a
 * cause before its symptoms. */
static void (*const rules[])(struct jp_case *c) = {
    jp_rule_oversubscribed,
    jp_rule_cpu_contention,
    jp_rule_slow_node,
    jp_rule_io_bound,
    jp_rule_load_imbalance,
    jp_rule_small_messages,
    jp_rule_communication_bound,
    jp_rule_idle_gpu,
    jp_rule_idle_cores,
    jp_rule_numa_straddle,
    jp_rule_unpinned,
    jp_rule_memory_bound,
    jp_rule_low_vectorization,
    jp_rule_memory_growth,
};

bool jp_findings_apply(const struct jp_job_row *job)
{
    return job->runtime_s >= jp_threshold.min_runtime_s;
}

const struct jp_finding_row *jp_finding(const struct jp_report *report, const char *id)
{
    JP_EACH (finding, report->findings)
        if (strcmp(finding->id, id) == 0)
            return finding;
    return NULL;
}

void jp_case_add(struct jp_case *c, const char *id, const char *title, double stake,
                 const char *advice, const char *text_format, ...)
{
    va_list args;
    va_start(args, text_format);
    g_autofree char *text = g_strdup_vprintf(text_format, args);
    va_end(args);
    struct jp_report *report = c->report;
    struct jp_finding_row finding = {id, title, jp_report_text(report, "%s", text),
                                     jp_report_text(report, "%s", advice), fmin(fmax(stake, 0), 1)};
    struct jp_finding_row *place = JP_ADD(report->findings);
    for (; place > report->findings.row && place[-1].stake < finding.stake; place--)
        *place = place[-1];
    *place = finding;
}

double jp_case_process(const struct jp_case *c, const char *name)
{
    const struct jp_metric_row *metric = jp_report_metric(c->report, "process", name);
    return metric ? metric->job : NAN;
}

enum jp_absence jp_case_absence(const struct jp_case *c)
{
    double absent_s = c->job->rank_s - c->job->cpu_s;
    double waited_s = jp_case_process(c, "cpu_wait_time");
    double forced = jp_case_process(c, "involuntary_switches");
    /* Switches can show that ranks slept, but not that they did not: a long sleep is only one. */
    if (waited_s < absent_s / 2 || jp_case_process(c, "context_switches") > 2 * forced ||
        absent_s > forced * jp_threshold.preempted_s)
        return JP_ABSENCE_ASLEEP;
    return isnan(waited_s) ? JP_ABSENCE_UNKNOWN : JP_ABSENCE_PUSHED_ASIDE;
}

double jp_case_mpi_io_share(const struct jp_case *c)
{
    double seconds = 0;
    JP_EACH (function, c->report->functions)
        if (function->family == JP_FAMILY_IO)
            seconds += function->time_s;
    return seconds / c->job->rank_s;
}

void jp_findings_add(struct jp_report *report)
{
    if (!jp_findings_apply(report->job) || report->ranks.count == 0)
        return;
    g_autofree struct jp_node_sums *nodes = g_new0(struct jp_node_sums, report->nodes.count);
    struct jp_case c = {.report = report, .job = report->job, .nodes = nodes};
    JP_EACH (rank, report->ranks) {
        struct jp_node_sums *node = &nodes[rank->node];
        node->ranks++;
        node->threads += jp_rank_threads(rank);
        node->rank_s += rank->runtime_s;
        node->cpu_s += rank->cpu_s;
        node->mpi_s += rank->mpi_s;
    }
    for (size_t n = 0; n < report->nodes.count; n++) {
        c.ranks += nodes[n].ranks;
        c.threads += nodes[n].threads;
        c.busy_cores += fmin(nodes[n].threads, report->nodes.row[n].used_cores);
    }
    jp_rule_stuck_in_mpi(&c);
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        rules[i](&c);
}
