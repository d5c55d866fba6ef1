/* summary.c - the top of the page: the job, how it ended, its efficiency and the findings. */
#include "aggregate/findings.h"
#include "tools/export/html/page.h"

#include <math.h>

enum { COMMAND_BYTES = 65536, MOST_FATES = 6 };

/* Ranks that were last seen in the same state and call. */
struct fate {
    const struct jp_rank_row *first;
    size_t ranks;
};

static void write_header(struct jp_page *page, bool complete)
{
    const struct jp_job_row *job = page->report->job;
    jp_html(
        page,
        "<header><p class=brand>jobprof report</p><h1>%s <span class=\"badge %s\">%s</span></h1>\n",
        jp_clipped(page, job->program), complete ? "good" : "poor", jp_clipped(page, job->status));
    jp_html(page, "<ul class=facts><li><b>%s</b><li><b>%s</b><li>%s", jp_job_size(job).text,
            jp_duration(job->runtime_s).text, jp_date(job->start_time).text);
    if (*job->user)
        jp_html(page, "<li>%s", jp_clipped(page, job->user));
    if (*job->slurm_job)
        jp_html(page, "<li>Slurm job %s%s%s", jp_clipped(page, job->slurm_job),
                *job->slurm_step ? "." : "", jp_clipped(page, job->slurm_step));
    jp_html(page, "</ul>\n<pre class=command>%s</pre></header>\n",
            jp_clipped_to(page, job->command, COMMAND_BYTES));
}

static int by_fewest_ranks(const void *a, const void *b)
{
    const struct fate *x = a, *y = b;
    return x->ranks != y->ranks ? (x->ranks > y->ranks ? 1 : -1) : x->first->rank - y->first->rank;
}

static void write_fate(struct jp_page *page, const struct fate *fate)
{
    static const char *const verbs[JP_RANK_STATES] = {[JP_RANK_STARTING] = "starting up",
                                                      [JP_RANK_RUNNING] = "last seen running",
                                                      [JP_RANK_FINALIZED] = "reached the end",
                                                      [JP_RANK_ABORTED] = "called MPI_Abort",
                                                      [JP_RANK_EXITED] =
                                                          "left without MPI_Finalize",
                                                      [JP_RANK_KILLED] = "killed"};
    const struct jp_rank_row *rank = fate->first;
    jp_html(page, "<li><b>Rank %d", rank->rank);
    if (fate->ranks > 1)
        jp_html(page, " and %s more", jp_count((double)fate->ranks - 1).text);
    jp_html(page, ":</b> %s", verbs[rank->state]);
    if (rank->current_call >= 0)
        jp_html(page, ", in <code>%s</code>",
                jp_clipped(page, page->report->functions.row[rank->current_call].name));
    else if (rank->state == JP_RANK_RUNNING || rank->state == JP_RANK_KILLED)
        jp_html(page, ", outside MPI");
}

/* The rare fates come first, since the rank that is elsewhere is usually the cause. */
static void write_fates(struct jp_page *page)
{
    const struct jp_report *report = page->report;
    size_t slots = (report->functions.count + 1) * JP_RANK_STATES, count = 0;
    g_autofree struct fate *fates = g_new0(struct fate, slots);
    JP_EACH (rank, report->ranks) {
        struct fate *fate = &fates[(rank->current_call + 1) * JP_RANK_STATES + rank->state];
        if (fate->ranks++ == 0)
            fate->first = rank;
    }
    for (size_t i = 0; i < slots; i++)
        if (fates[i].ranks)
            fates[count++] = fates[i];
    qsort(fates, count, sizeof *fates, by_fewest_ranks);
    for (size_t i = 0; i < MIN(count, MOST_FATES); i++)
        write_fate(page, &fates[i]);
    size_t others = 0;
    for (size_t i = MOST_FATES; i < count; i++)
        others += fates[i].ranks;
    if (others)
        jp_html(page, "<li><b>%s:</b> elsewhere", jp_plural((double)others, "rank").text);
}

static void write_ending(struct jp_page *page)
{
    const struct jp_job_row *job = page->report->job;
    jp_html(page,
            "<div class=\"card alert poor\"><h3>This report covers only part of the job</h3>");
    if (*job->ending)
        jp_html(page, "<p class=sentence>%s</p>", jp_clipped(page, job->ending));
    jp_html(page, "<ul>");
    if (*job->missing_ranks)
        jp_html(page, "<li><b>Missing ranks:</b> %s", jp_clipped(page, job->missing_ranks));
    write_fates(page);
    jp_html(page, "</ul></div>\n");
}

/* The colour changes where the rounded figure falls below 80% and 60%. */
static void write_efficiency(struct jp_page *page, const char *label, double share,
                             const char *meaning)
{
    jp_html(page, "<div class=card><h3>%s</h3><p class=figure>%s</p>", label,
            jp_percent(share).text);
    const char *absent = *page->report->job->missing_ranks ? "Needs every rank" : "Not measured";
    jp_page_meter(page, share, share >= 0.795 ? "good" : share >= 0.595 ? "fair" : "poor");
    jp_html(page, "<p class=note>%s</p></div>\n", isnan(share) ? absent : meaning);
}

void jp_html_summary(struct jp_page *page)
{
    const struct jp_job_row *job = page->report->job;
    bool complete = strcmp(job->status, "complete") == 0;
    write_header(page, complete);
    if (!complete)
        write_ending(page);
    jp_html(page, "<div class=tiles id=efficiency>");
    write_efficiency(
        page, "Parallel efficiency", job->parallel_efficiency,
        "The share of the run that the average rank works: not in MPI, and not yet ended");
    write_efficiency(page, "Load balance", job->load_balance,
                     "The average rank's work against the busiest one's");
    write_efficiency(page, "Communication efficiency", job->communication_efficiency,
                     "The share of the run that the busiest rank works");
    double used = job->cpu_s / (job->runtime_s * job->hwthreads);
    jp_html(page, "<div class=card><h3>CPU time</h3><p class=figure>%s</p>",
            jp_duration(job->cpu_s).text);
    jp_page_meter(page, used, "plain");
    if (isfinite(used))
        jp_html(page, "<p class=note>%s of %s; waiting in MPI often counts as busy</p>",
                jp_percent(used).text, jp_plural(job->hwthreads, "hardware thread").text);
    jp_html(page, "</div></div>\n");
}

void jp_html_findings(struct jp_page *page)
{
    const struct jp_report *report = page->report;
    jp_page_section(page, "findings", "What to try next", NULL);
    if (report->findings.count == 0)
        jp_html(page,
                "<div class=\"card alert plain\"><h3>No findings</h3>"
                "<p>%s</p></div>\n",
                jp_findings_apply(report->job) ? "Nothing in what was measured points to a fault."
                                               : "The run was too short to judge.");
    size_t shown = 0;
    for (; shown < report->findings.count && jp_page_has_room(page); shown++) {
        const struct jp_finding_row *finding = &report->findings.row[shown];
        jp_html(page, "<article class=\"card alert finding %s\"><div class=stake>",
                jp_finding_is_grave(finding) ? "poor" : "fair");
        if (finding->stake > 0)
            jp_html(page, "<b>%s</b>at stake", jp_percent(finding->stake).text);
        jp_html(page,
                "</div><div><h3><span class=sentence>%s</span> <code>%s</code></h3><p>%s</p>"
                "<p class=advice>%s</p></div></article>\n",
                jp_clipped(page, finding->title), jp_clipped(page, finding->id),
                jp_clipped(page, finding->text), jp_clipped(page, finding->advice));
    }
    jp_page_left_out(page, report->findings.count - shown, "finding");
    jp_html(page, "</section>\n");
}
