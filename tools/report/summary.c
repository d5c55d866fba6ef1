/* summary.c - the job as a whole: on one screen, or in full. */
#include "aggregate/findings.h"
#include "tools/command.h"
#include "tools/report/views.h"

#include <math.h>

enum {
    MAX_LINES = 30,
    FINDING_LINES = 11,
    FINDINGS_IN_FULL = 2,
    CALL_ROWS = 3,
    GAP_LINES = 4,
    WARNING_LINES = 4,
    ALIKE_BYTES = 40,
    /* A table of more ranks would be slow to read for one line of the summary. */
    MAX_RANKS_READ = 16384,
};

static void print_field(struct jp_screen *screen, const char *lead, const char *text)
{
    if (*text)
        jp_screen_paragraph(screen, JP_BOLD, lead, text, 1);
}

static void print_job(struct jp_screen *screen, const struct jp_report *report)
{
    const struct jp_job_row *job = report->job;
    jp_screen_line(screen, JP_BOLD, "%s", *job->command ? job->command : job->program);
    jp_screen_line(screen, JP_PLAIN, "%s (%s), %s from %s", jp_job_size(job).text,
                   jp_plural(job->hwthreads, "CPU").text, jp_duration(job->runtime_s).text,
                   jp_date(job->start_time).text);
    if (screen->clip)
        return;
    print_field(screen, "User        ", job->user);
    print_field(screen, "Directory   ", job->directory);
    print_field(screen, "Slurm job   ", job->slurm_job);
    print_field(screen, "Run id      ", job->run);
    print_field(screen, "MPI         ", job->mpi_library);
    print_field(screen, "Processor   ", report->nodes.count ? report->nodes.row[0].cpu : "");
    print_field(screen, "Counters    ", *job->counters ? job->counters : "none");
}

static int print_ending(struct jp_screen *screen, struct jp_report *report, struct jp_error *err)
{
    const struct jp_job_row *job = report->job;
    if (strcmp(job->status, "complete") == 0)
        return 0;
    jp_screen_paragraph(screen, JP_BAD, "Partial     ",
                        *job->ending ? job->ending : "the job did not reach its end", 2);
    if (*job->missing_ranks && !strstr(job->ending, job->missing_ranks))
        print_field(screen, "No data of  ", jp_report_text(report, "ranks %s", job->missing_ranks));
    const struct jp_finding_row *stuck = jp_finding(report, "stuck_in_mpi");
    /* Only the first finding is sure to be shown in full. */
    if (stuck && stuck != report->findings.row && screen->clip)
        jp_screen_paragraph(screen, JP_BAD, "Stuck       ", stuck->text, 3);
    if (stuck || (screen->clip && job->ranks > MAX_RANKS_READ))
        return 0;
    if (jp_report_load(report, JP_TABLE_RANKS, err) < 0)
        return -1;
    g_autofree char *whereabouts = jp_ranks_whereabouts(report);
    jp_screen_paragraph(screen, JP_BOLD, "Last seen   ", whereabouts, 2);
    return 0;
}

/* A note that says that the report is not of what the user meant. */
static bool is_warning(const struct jp_note_row *note)
{
    if (strcmp(note->topic, "job") == 0)
        return !strstr(note->text, "SIGTERM"); /* which is part of how the job ended */
    return jp_note_is_on_configuration(note) || strstr(note->text, "section has no option");
}

static void print_warnings(struct jp_screen *screen, const struct jp_report *report)
{
    size_t left = 0, end = screen->lines + WARNING_LINES;
    JP_EACH (note, report->notes)
        left += is_warning(note);
    const char *lead = "Note        ";
    JP_EACH (note, report->notes) {
        if (!is_warning(note))
            continue;
        size_t room = end - screen->lines - (left > 1);
        if (room == 0) {
            jp_screen_line(screen, JP_PLAIN, "%sand %zu more; see --all", lead, left);
            return;
        }
        g_autofree char *text = strcmp(note->topic, "job") == 0
                                    ? g_strdup(note->text)
                                    : g_strdup_printf("%s: %s", note->topic, note->text);
        jp_screen_paragraph(screen, JP_WARN, lead, text, room);
        lead = "            ";
        left--;
    }
}

static void print_efficiency(struct jp_screen *screen, const struct jp_job_row *job)
{
    if (isnan(job->parallel_efficiency))
        return;
    g_autofree char *bar = jp_bar(screen, job->parallel_efficiency, 10);
    struct jp_phrase text =
        jp_phrase("%s %s useful work (load balance %s, communication %s)", bar,
                  jp_percent(job->parallel_efficiency).text, jp_percent(job->load_balance).text,
                  jp_percent(job->communication_efficiency).text);
    print_field(screen, "Efficiency  ", text.text);
}

static void print_resources(struct jp_screen *screen, const struct jp_job_row *job)
{
    double busy = job->cpu_s / job->runtime_s;
    struct jp_phrase cpus =
        jp_phrase("%s CPUs busy on average; ",
                  busy < 100 ? jp_phrase("%.1f", busy).text : jp_count(busy).text);
    if (!isnan(job->max_rss_bytes))
        jp_screen_paragraph(screen, JP_BOLD, "Resources   ",
                            jp_phrase("%speak memory of one rank %s",
                                      isfinite(busy) && jp_findings_apply(job) ? cpus.text : "",
                                      jp_bytes(job->max_rss_bytes).text)
                                .text,
                            1);
}

static void print_finding(struct jp_screen *screen, const struct jp_finding_row *finding,
                          size_t number, bool evidence, bool advice)
{
    jp_screen_line(screen, jp_finding_is_grave(finding) ? JP_BAD : JP_WARN,
                   "%zu. %s: %s at stake [%s]", number, finding->title,
                   jp_percent(finding->stake).text, finding->id);
    if (evidence)
        jp_screen_paragraph(screen, JP_PLAIN, "   ", finding->text, 3);
    if (advice)
        jp_screen_paragraph(screen, JP_BOLD, "   Try: ", finding->advice, 3);
}

/* Prints the first `in_full` findings with their evidence, the first `advised` with their next
 * step, and as many titles as there is room. */
static void print_findings(struct jp_screen *screen, const struct jp_report *report, size_t in_full,
                           size_t advised, size_t max_lines)
{
    size_t start = screen->lines, count = report->findings.count;
    for (size_t i = 0; i < count; i++) {
        if (i >= advised && i + 1 < count && screen->lines - start + 1 >= max_lines) {
            jp_screen_line(screen, JP_WARN, "   and %zu more", count - i);
            return;
        }
        print_finding(screen, &report->findings.row[i], i + 1, i < in_full, i < advised);
    }
}

/* A screen of the same kind on which to try out how long something gets. */
static struct jp_screen draft_of(const struct jp_screen *screen, GString *text)
{
    return (struct jp_screen){text, 0, screen->colour, screen->unicode, screen->clip};
}

static long lines_of_findings(const struct jp_screen *screen, const struct jp_report *report,
                              size_t in_full, size_t advised, size_t max_lines)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct jp_screen draft = draft_of(screen, text);
    print_findings(&draft, report, in_full, advised, max_lines);
    return (long)draft.lines;
}

/* `spare` lines beyond `room` may be taken for the next step of the second finding. */
static void print_verdict(struct jp_screen *screen, const struct jp_report *report, size_t room,
                          long spare)
{
    if (report->findings.count == 0) {
        if (jp_findings_apply(report->job))
            jp_screen_line(screen, JP_GOOD, "No findings in what was measured.");
        else
            jp_screen_line(screen, JP_PLAIN, "No findings: the run was too short to judge.");
    } else if (!screen->clip) {
        print_findings(screen, report, SIZE_MAX, SIZE_MAX, SIZE_MAX);
    } else {
        bool in_full = lines_of_findings(screen, report, FINDINGS_IN_FULL, FINDINGS_IN_FULL,
                                         SIZE_MAX) <= (long)room;
        bool advised =
            lines_of_findings(screen, report, 1, FINDINGS_IN_FULL, room) <= (long)room + spare;
        print_findings(screen, report, in_full ? FINDINGS_IN_FULL : 1,
                       in_full || advised ? FINDINGS_IN_FULL : 1, room);
    }
}

void jp_view_findings(struct jp_screen *screen, const struct jp_report *report)
{
    print_verdict(screen, report, SIZE_MAX, 0);
}

/* "a, b and 7 more: reason" */
static char *gap_text(const struct jp_gap *gap, size_t room_for_names)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < gap->names->len; i++) {
        const char *name = gap->names->pdata[i];
        if (i > 0 && text->len + strlen(name) > room_for_names) {
            g_string_append_printf(text, " and %u more", gap->names->len - i);
            break;
        }
        g_string_append_printf(text, "%s%s", i ? ", " : "", name);
    }
    g_string_append_printf(text, ": %s", gap->reason);
    return g_string_free(text, FALSE);
}

/* Most machines lack the devices of several collectors. And where nothing could be counted, each
 * event has its own ending to the same explanation. */
static void fold_gaps(GPtrArray *gaps, const struct jp_job_row *job)
{
    guint collectors = 0;
    for (guint i = 0; i < gaps->len; i++)
        collectors += ((struct jp_gap *)gaps->pdata[i])->of_collector;
    for (guint i = 0; i < gaps->len; i++) {
        struct jp_gap *gap = gaps->pdata[i];
        for (guint j = i + 1; j < gaps->len; j++) {
            const struct jp_gap *later = gaps->pdata[j];
            bool alike = !*job->counters && strncmp(gap->reason, later->reason, ALIKE_BYTES) == 0;
            if (gap->of_collector != later->of_collector ||
                !(gap->of_collector ? collectors > 2 : alike))
                continue;
            for (guint n = 0; n < later->names->len; n++)
                g_ptr_array_add(gap->names, later->names->pdata[n]);
            gap->reason = gap->of_collector ? "see --all" : gap->reason;
            g_ptr_array_remove_index(gaps, j--);
        }
    }
}

/* Returns how many reasons found no room. */
static size_t print_gaps(struct jp_screen *screen, const struct jp_report *report)
{
    g_autoptr(GPtrArray) gaps = jp_gaps(report);
    if (screen->clip)
        fold_gaps(gaps, report->job);
    size_t end = screen->lines + GAP_LINES;
    for (guint i = 0; i < gaps->len; i++) {
        g_autofree char *text = gap_text(gaps->pdata[i], screen->clip ? 30 : SIZE_MAX);
        const char *lead = i == 0 ? "Not measured  " : "              ";
        /* One line is too little for the beginning of a long reason. */
        size_t needed = strlen(lead) + strlen(text) > JP_SCREEN_WIDTH ? 2 : 1;
        if (screen->clip && screen->lines + needed > end)
            return gaps->len - i;
        jp_screen_paragraph(screen, JP_BOLD, lead, text, end - screen->lines);
    }
    return 0;
}

static void print_notes(struct jp_screen *screen, const struct jp_report *report)
{
    const char *lead = "Notes         ";
    JP_EACH (note, report->notes) {
        if (note->failure)
            continue;
        g_autoptr(GString) text = g_string_new(NULL);
        g_string_printf(text, "%s: %s", note->topic, note->text);
        if (note->node >= 0 && note->nodes < report->job->nodes)
            g_string_append_printf(text, " (on %s, first %s)", jp_plural(note->nodes, "node").text,
                                   report->nodes.row[note->node].host);
        jp_screen_paragraph(screen, JP_BOLD, lead, text->str, SIZE_MAX);
        lead = "              ";
    }
}

static void print_foot(struct jp_screen *screen, const struct jp_report *report, bool with_calls)
{
    if (with_calls && report->functions.count > 0) {
        jp_screen_blank(screen);
        jp_view_calls(screen, report, screen->clip ? CALL_ROWS : SIZE_MAX);
    }
    jp_screen_blank(screen);
    size_t left_out = print_gaps(screen, report);
    if (!screen->clip)
        print_notes(screen, report);
    print_field(screen, "Own cost      ", jp_own_cost(report->job).text);
    if (screen->clip)
        jp_screen_line(screen, JP_FAINT, "'jobprof report --all' shows everything%s.",
                       left_out ? ", and more that was not measured" : "");
}

static GPtrArray *all_metrics(const struct jp_report *report)
{
    GPtrArray *list = g_ptr_array_new();
    for (int requested = 1; requested >= 0; requested--)
        JP_EACH (metric, report->metrics)
            if (jp_metric_is_requested(metric) == requested && !isnan(jp_shown_job_value(metric)))
                g_ptr_array_add(list, metric);
    return list;
}

int jp_view_summary(struct jp_screen *screen, struct jp_report *report, struct jp_error *err)
{
    g_autoptr(GPtrArray) metrics = screen->clip ? jp_main_metrics(report) : all_metrics(report);
    g_autoptr(GString) foot_text = g_string_new(NULL);
    struct jp_screen foot = draft_of(screen, foot_text);
    print_foot(&foot, report, true);

    print_job(screen, report);
    if (print_ending(screen, report, err) < 0)
        return -1;
    if (screen->clip)
        print_warnings(screen, report);
    print_efficiency(screen, report->job);
    print_resources(screen, report->job);
    jp_screen_blank(screen);

    /* On a crowded screen, the calls give way to the first finding. */
    long least = MAX(lines_of_findings(screen, report, 1, 1, 1), 1);
    if (screen->clip && (long)(screen->lines + foot.lines) + least > MAX_LINES) {
        foot = draft_of(screen, g_string_truncate(foot_text, 0));
        print_foot(&foot, report, false);
    }

    /* The metrics get what the findings leave: at least a blank, a heading, rows and a legend. */
    long room = MAX_LINES - (long)(screen->lines + foot.lines);
    long for_findings = room < FINDING_LINES
                            ? room
                            : CLAMP(room - 3 - MIN((long)metrics->len, 4), 1, FINDING_LINES);
    size_t before = screen->lines;
    print_verdict(screen, report, (size_t)for_findings,
                  MAX(room - 3 - MIN((long)metrics->len, 2) - for_findings, 0));
    room -= (long)(screen->lines - before) + 3;
    if (metrics->len > 0 && (room > 0 || !screen->clip)) {
        jp_screen_blank(screen);
        jp_view_metrics(screen, report, metrics, screen->clip ? (size_t)room : SIZE_MAX);
    }
    g_string_append(screen->text, foot_text->str);
    screen->lines += foot.lines;
    return 0;
}

int jp_summary_print(struct jp_report *report, FILE *out, struct jp_error *err)
{
    struct jp_screen screen = jp_screen_for(out, true);
    int status = jp_view_summary(&screen, report, err);
    jp_screen_flush(&screen, out);
    return status;
}
