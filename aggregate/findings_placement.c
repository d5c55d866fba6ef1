/* findings_placement.c - the findings about where ranks run. */
#include "aggregate/findings_rules.h"
#include "common/cpus.h"

#include <math.h>

/* The ranks of one node that have the same CPUs. */
struct team {
    const struct jp_rank_row *first;
    double ranks, threads;
};

static int by_node_and_cpus(const void *a, const void *b)
{
    const struct jp_rank_row *x = ((const struct team *)a)->first;
    const struct jp_rank_row *y = ((const struct team *)b)->first;
    return x->node != y->node ? x->node - y->node : strcmp(x->hwthreads, y->hwthreads);
}

static GArray *teams_of(const struct jp_report *report)
{
    GArray *teams = g_array_new(FALSE, FALSE, sizeof(struct team));
    JP_EACH (rank, report->ranks)
        if (*rank->hwthreads)
            g_array_append_vals(teams, &(struct team){rank, 1, jp_rank_threads(rank)}, 1);
    g_array_sort(teams, by_node_and_cpus);
    struct team *all = (void *)teams->data;
    guint kept = 0;
    for (guint i = 0; i < teams->len; i++) {
        if (kept > 0 && by_node_and_cpus(&all[kept - 1], &all[i]) == 0) {
            all[kept - 1].ranks++;
            all[kept - 1].threads += all[i].threads;
        } else {
            all[kept++] = all[i];
        }
    }
    return g_array_set_size(teams, kept);
}

/* Ranks that can run only within one set of CPUs. */
struct crowd {
    const struct jp_rank_row *first;
    double ranks, threads;
    struct jp_cpus cpus;
};

static double crowding(const struct crowd *crowd)
{
    return crowd->first ? crowd->threads / fmax(jp_cpus_count(&crowd->cpus), 1) : 0;
}

/* The most crowded of the teams' sets of CPUs and of their union, on one node. */
static struct crowd worst_crowd(const struct team *teams, size_t count)
{
    g_autofree struct crowd *crowds = g_new0(struct crowd, count);
    struct crowd worst = {teams->first, 0, 0, {{0}}};
    int apart = 0;
    for (size_t i = 0; i < count; i++) {
        crowds[i] = (struct crowd){teams[i].first, teams[i].ranks, teams[i].threads, {{0}}};
        jp_cpus_parse(&crowds[i].cpus, teams[i].first->hwthreads);
        jp_cpus_join(&worst.cpus, &crowds[i].cpus);
        worst.ranks += teams[i].ranks;
        worst.threads += teams[i].threads;
        apart += jp_cpus_count(&crowds[i].cpus);
    }
    bool overlap = apart > jp_cpus_count(&worst.cpus);
    double most = crowding(&worst);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < count && overlap; j++) {
            if (j != i && jp_cpus_within(&crowds[j].cpus, &crowds[i].cpus)) {
                crowds[i].ranks += teams[j].ranks;
                crowds[i].threads += teams[j].threads;
            }
        }
        double this = crowding(&crowds[i]);
        if (this > most) {
            most = this;
            worst = crowds[i];
        }
    }
    return worst;
}

void jp_rule_oversubscribed(struct jp_case *c)
{
    const struct jp_report *report = c->report;
    g_autoptr(GArray) teams = teams_of(report);
    const struct team *all = (void *)teams->data;
    struct crowd worst = {0};
    double crowded_nodes = 0;
    for (guint first = 0, end = 0; first < teams->len; first = end) {
        while (end < teams->len && all[end].first->node == all[first].first->node)
            end++;
        struct crowd crowd = worst_crowd(&all[first], end - first);
        crowded_nodes += crowding(&crowd) > 1;
        if (crowding(&crowd) > crowding(&worst))
            worst = crowd;
    }
    if (crowded_nodes == 0 || !worst.first)
        return;

    int32_t node = worst.first->node;
    double allowed = 0;
    JP_EACH (hwthread, report->hwthreads)
        allowed += hwthread->node == node && hwthread->allowed;
    bool threaded = worst.threads > worst.ranks;
    const char *advice =
        c->nodes[node].threads <= allowed
            ? threaded ? "Give each rank a CPU for each thread: srun --cpus-per-task=N, or mpirun "
                         "--map-by slot:PE=N."
                       : "The node has CPUs to spare, so check the binding: 'jobprof report "
                         "--pinning' shows it."
        : threaded ? "Start fewer threads (OMP_NUM_THREADS, also for BLAS), or ask for more CPUs."
                   : "Start no more ranks on a node than it has CPUs, or ask for more CPUs.";
    g_autofree char *cpus = jp_cpus_format(&worst.cpus);
    struct jp_phrase who = threaded ? jp_phrase("%s of %s", jp_plural(worst.threads, "thread").text,
                                                jp_plural(worst.ranks, "rank").text)
                                    : jp_plural(worst.ranks, "rank");
    struct jp_phrase more = jp_phrase(" %s nodes are crowded.", jp_count(crowded_nodes).text);
    /* The most crowded ranks set the pace of all. */
    jp_case_add(c, "oversubscribed", "Too few CPUs", 1 - 1 / crowding(&worst), advice,
                "%s take turns on %s (%s) of %s, rank %d among them.%s", who.text,
                jp_plural(jp_cpus_count(&worst.cpus), "CPU").text, cpus,
                report->nodes.row[node].host, worst.first->rank,
                crowded_nodes > 1 ? more.text : "");
}

/* The kernel times each rank's wait for a CPU, and sleep and I/O are not in that. */
void jp_rule_cpu_contention(struct jp_case *c)
{
    const struct jp_metric_row *wait = jp_report_metric(c->report, "process", "cpu_wait_time");
    if (!wait)
        return;
    double share = wait->job / c->job->rank_s;
    if (jp_finding(c->report, "oversubscribed") || !(share > 1 - jp_threshold.starved) ||
        !(c->job->cpu_s / c->job->rank_s < jp_threshold.starved))
        return;
    jp_case_add(c, "cpu_contention", "Others take the CPUs", share,
                "Run on CPUs of your own: look for other jobs or leftover processes on them, and "
                "for a container's CPU quota.",
                "For %s of their time the ranks were ready to run but had no CPU, rank %d for %s. "
                "They got only %s of a CPU each.",
                jp_percent(share).text, wait->max_id, jp_duration(wait->max).text,
                jp_percent(c->job->cpu_s / c->job->rank_s).text);
}

/* Only a batch system says that a node's cpuset is the job's to fill. Without cgroups the cpuset is
 * the whole node, whatever was allocated. */
static bool is_allocated(const struct jp_case *c, const struct jp_node_row *node)
{
    const char *cpus = jp_report_variable(c->report, "SLURM_CPUS_ON_NODE");
    double allowed_cpus = (double)node->allowed_cores * node->hwthreads / MAX(node->cores, 1);
    return *c->job->slurm_job && (!cpus || g_ascii_strtod(cpus, NULL) >= floor(allowed_cpus));
}

void jp_rule_unpinned(struct jp_case *c)
{
    const struct jp_report *report = c->report;
    if (jp_finding(report, "oversubscribed"))
        return;
    const struct jp_rank_row *example = NULL;
    double unpinned = 0, stake = 0;
    JP_EACH (rank, report->ranks) {
        const struct jp_node_row *node = &report->nodes.row[rank->node];
        const struct jp_node_sums *sums = &c->nodes[rank->node];
        bool matters = rank->numa_domains > 1 || is_allocated(c, node) ||
                       sums->threads >= jp_threshold.fills_node * node->allowed_cores;
        /* A rank that is alone on its node has nobody to be kept apart from. */
        if (rank->bound || rank->cores < 2 || sums->ranks < 2 || !matters)
            continue;
        example = example ? example : rank;
        unpinned++;
        stake += rank->numa_domains > 1 ? jp_threshold.stake_numa : jp_threshold.stake_unpinned;
    }
    if (!example)
        return;
    double migrations = jp_case_process(c, "migrations");
    struct jp_phrase domains = jp_phrase(" in %d NUMA domains", example->numa_domains);
    struct jp_phrase moves =
        jp_phrase(" Ranks changed CPU %s.", jp_plural(migrations, "time").text);
    jp_case_add(
        c, "unpinned", "Ranks are not pinned", stake / c->ranks,
        "Bind them: srun --cpu-bind=cores, mpirun --bind-to core, or jobprof run --pin core.",
        "%s of %s may run anywhere: rank %d on %s%s.%s", jp_count(unpinned).text,
        jp_plural(c->ranks, "rank").text, example->rank, jp_plural(example->cores, "core").text,
        example->numa_domains > 1 ? domains.text : "", migrations > 0 ? moves.text : "");
}

/* The cores that were set aside for each node's ranks. Outside a batch job, a set of CPUs that
 * ranks share is where they may run, and not a promise to fill it. */
static double *reserved_cores(const struct jp_case *c)
{
    const struct jp_report *report = c->report;
    double *cores = g_new0(double, report->nodes.count);
    g_autoptr(GArray) teams = teams_of(report);
    for (guint i = 0; i < teams->len; i++) {
        const struct team *team = &g_array_index(teams, struct team, i);
        bool own = team->ranks == 1 && team->first->bound;
        cores[team->first->node] += own ? team->first->cores : team->threads;
    }
    for (size_t n = 0; n < report->nodes.count; n++) {
        const struct jp_node_row *node = &report->nodes.row[n];
        cores[n] = is_allocated(c, node) ? node->allowed_cores : fmin(cores[n], node->used_cores);
    }
    return cores;
}

void jp_rule_idle_cores(struct jp_case *c)
{
    const struct jp_report *report = c->report;
    /* Cores come with a GPU whether they are needed or not, and ranks without data use some. */
    if (jp_quantity_job(report, JP_Q_GPU_UTIL) >= 100 * jp_threshold.gpu_idle ||
        *c->job->missing_ranks)
        return;
    bool may_sleep = jp_case_absence(c) == JP_ABSENCE_ASLEEP && !jp_finding(report, "io_bound") &&
                     c->unanswered_s == 0;
    g_autofree double *reserved = reserved_cores(c);
    double cores = 0, staffed = 0, busy = 0;
    for (size_t n = 0; n < report->nodes.count; n++) {
        const struct jp_node_sums *node = &c->nodes[n];
        double with_threads = fmin(node->threads, reserved[n]);
        /* Waiting in MPI, or for the last rank, is left to the findings about MPI. */
        double waiting = 1 - (node->rank_s - node->mpi_s) / (node->ranks * c->job->runtime_s);
        cores += reserved[n];
        staffed += with_threads;
        busy += fmin(with_threads, node->cpu_s / c->job->runtime_s + waiting * node->threads);
    }

    if (1 - staffed / cores >= jp_threshold.idle_cores)
        jp_case_add(c, "idle_cores", "Idle cores", 1 - staffed / cores,
                    "Start more ranks or threads (OMP_NUM_THREADS), or ask for fewer cores, unless "
                    "the job needs their memory or bandwidth.",
                    "The job holds %s, but has only %s in %s.", jp_plural(cores, "core").text,
                    jp_plural(c->threads, "working thread").text, jp_plural(c->ranks, "rank").text);
    else if (may_sleep && 1 - busy / cores >= jp_threshold.idle_cores)
        jp_case_add(c, "idle_cores", "Idle cores", 1 - busy / cores,
                    "Find what the threads sleep on: serial phases, locks, files or other "
                    "processes. Fewer cores may be just as fast.",
                    "The job holds %s for %s, but its threads used only %s of CPU time: they sleep "
                    "outside MPI.",
                    jp_plural(cores, "core").text, jp_duration(c->job->runtime_s).text,
                    jp_duration(c->job->cpu_s).text);
}

void jp_rule_numa_straddle(struct jp_case *c)
{
    const struct jp_rank_row *example = NULL;
    double straddling = 0;
    JP_EACH (rank, c->report->ranks) {
        if (rank->bound && rank->numa_domains > 1) {
            example = example ? example : rank;
            straddling++;
        }
    }
    if (!example)
        return;
    const struct jp_node_row *node = &c->report->nodes.row[example->node];
    jp_case_add(c, "numa_straddle", "Ranks span NUMA domains",
                jp_threshold.stake_numa * straddling / c->ranks,
                jp_phrase("Start a multiple of %d ranks on each node, and keep each within a "
                          "domain: srun --cpu-bind=ldoms, or mpirun --map-by numa.",
                          node->numa_domains)
                    .text,
                "%s of %s may use remote memory: rank %d is bound to CPUs %s, in %d NUMA domains.",
                jp_count(straddling).text, jp_plural(c->ranks, "rank").text, example->rank,
                example->hwthreads, example->numa_domains);
}

static int by_value(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* Of the values that are not NaN. Of two in the middle, the one on the better side. */
static double median_of(const double *values, size_t count, bool high_is_better)
{
    g_autofree double *sorted = g_new(double, count);
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            sorted[known++] = values[i];
    if (known == 0)
        return NAN;
    qsort(sorted, known, sizeof *sorted, by_value);
    return sorted[high_is_better ? known / 2 : (known - 1) / 2];
}

/* What the hardware says about a node being slow, as a sentence; or "". */
static struct jp_phrase hardware_evidence(const struct jp_case *c, size_t slow)
{
    const struct jp_report *report = c->report;
    size_t count = report->nodes.count;
    g_autofree double *clock = g_new(double, count), *cpu = g_new(double, count);
    for (size_t n = 0; n < count; n++) {
        const struct jp_node_sums *node = &c->nodes[n];
        clock[n] = NAN;
        cpu[n] = node->cpu_s / node->rank_s * node->ranks / node->threads;
    }
    struct jp_terms terms = jp_quantity_terms(report, JP_Q_CLOCK);
    JP_EACH (row, report->values[JP_SCOPE_NODE])
        if (terms.count > 0 && row->metric == terms.term[0].metric)
            clock[row->node] = jp_term_value(&terms.term[0], row->value);

    double usual_clock = median_of(clock, count, true), usual_cpu = median_of(cpu, count, true);
    if (clock[slow] <= (1 - jp_threshold.slow_hardware) * usual_clock)
        return jp_phrase("Its clock is %s, against %s.", jp_amount(clock[slow], "Hz").text,
                         jp_amount(usual_clock, "Hz").text);
    if (cpu[slow] <= (1 - jp_threshold.slow_hardware) * usual_cpu &&
        jp_case_absence(c) == JP_ABSENCE_PUSHED_ASIDE && !jp_finding(report, "oversubscribed"))
        return jp_phrase("Its threads got %s of a CPU, against %s.", jp_percent(cpu[slow]).text,
                         jp_percent(usual_cpu).text);
    return jp_phrase("%s", "");
}

void jp_rule_slow_node(struct jp_case *c)
{
    const struct jp_report *report = c->report;
    size_t count = report->nodes.count, slow = 0;
    if (count < 2 || c->unanswered_s > 0)
        return;
    g_autofree double *work = g_new(double, count);
    for (size_t n = 0; n < count; n++) {
        work[n] = (c->nodes[n].rank_s - c->nodes[n].mpi_s) / c->nodes[n].ranks;
        slow = work[n] > work[slow] || isnan(work[slow]) ? n : slow;
    }
    double usual = median_of(work, count, false), limit = (1 + jp_threshold.slow_node) * usual;
    double lost = (work[slow] - usual) / c->job->runtime_s, slow_nodes = 0;
    for (size_t n = 0; n < count; n++)
        slow_nodes += work[n] >= limit;
    if (slow_nodes == 0 || !(lost >= jp_threshold.slow_node / 2))
        return;

    /* One rank with more to do is uneven load. A slow node holds back all of its ranks, and
     * by a share of the run, since next to no work may differ many times over by chance. */
    double least = usual + fmax(limit - usual, jp_threshold.slow_node / 2 * c->job->runtime_s) / 2;
    JP_EACH (rank, report->ranks)
        if ((size_t)rank->node == slow && rank->runtime_s - rank->mpi_s < least)
            return;
    struct jp_phrase evidence = hardware_evidence(c, slow);
    if (!*evidence.text &&
        (c->nodes[slow].ranks < 2 || slow_nodes > jp_threshold.slow_minority * (double)count))
        return;
    const char *host = report->nodes.row[slow].host;
    struct jp_phrase more = jp_phrase(" %s nodes are slow.", jp_count(slow_nodes).text);
    jp_case_add(c, "slow_node", "Slow node", lost,
                jp_report_text(c->report,
                               "Run again without it (sbatch --exclude=%s). If that helps, report "
                               "the node to the administrators.",
                               host),
                "The ranks of %s work for %s, those of the median node for %s. %s%s", host,
                jp_duration(work[slow]).text, jp_duration(usual).text,
                *evidence.text ? evidence.text : "It is slower, or all of them have more to do.",
                slow_nodes > 1 ? more.text : "");
}
