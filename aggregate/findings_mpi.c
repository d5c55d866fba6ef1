/* findings_mpi.c - the findings about time spent in MPI. */
#include "aggregate/findings_rules.h"

#include <math.h>
#include <signal.h>

/* The first rank to end without MPI_Finalize, or NULL. */
static const struct jp_rank_row *first_lost(const struct jp_report *report)
{
    const struct jp_rank_row *first = NULL;
    JP_EACH (rank, report->ranks)
        if ((rank->state == JP_RANK_ABORTED || rank->state == JP_RANK_EXITED ||
             rank->state == JP_RANK_KILLED) &&
            (!first || rank->runtime_s < first->runtime_s))
            first = rank;
    return first;
}

/* Whether `lost` was at work and then failed, as opposed to being stopped along with `waiter`. */
static bool failed_at_work(const struct jp_rank_row *lost, const struct jp_rank_row *waiter)
{
    if (lost->current_call >= 0)
        return false;
    if (lost->state == JP_RANK_KILLED)
        return lost->code == SIGSEGV || lost->code == SIGBUS || lost->code == SIGFPE ||
               lost->code == SIGILL || lost->code == SIGABRT;
    /* A handler may answer a signal to all with exit(). A launcher that is as quick uses SIGKILL.
     */
    return lost->state == JP_RANK_ABORTED || waiter->code == SIGKILL ||
           waiter->runtime_s - lost->runtime_s > jp_threshold.together_s;
}

void jp_rule_stuck_in_mpi(struct jp_case *c)
{
    double long_enough =
        fmin(jp_threshold.stuck_share * c->job->runtime_s, jp_threshold.stuck_surely_s);
    long_enough = fmax(long_enough, jp_threshold.stuck_s);
    const struct jp_rank_row *lost = first_lost(c->report);
    double stuck = 0, waited_s = 0, longest = 0;
    bool all_in_mpi = true;
    JP_EACH (rank, c->report->ranks) {
        all_in_mpi &= rank->current_call >= 0;
        if (rank->state == JP_RANK_FINALIZED || rank->current_call < 0 ||
            !(rank->current_call_s >= long_enough))
            continue;
        c->unanswered_s += rank->current_call_s;
        /* Once a rank is lost, the others only wait for the launcher to end them. */
        double before_s =
            rank->current_call_s - (lost ? fmax(rank->runtime_s - lost->runtime_s, 0) : 0);
        if (before_s <
            (lost && failed_at_work(lost, rank) ? jp_threshold.stuck_surely_s : long_enough))
            continue;
        stuck++;
        waited_s += before_s;
        longest = fmax(longest, before_s);
    }
    if (stuck == 0)
        return;
    g_autofree char *whereabouts = jp_ranks_whereabouts(c->report);
    jp_case_add(c, "stuck_in_mpi", "Stuck in MPI", waited_s / c->job->rank_s,
                all_in_mpi ? "Look for a deadlock: each send needs a receive with its tag, and all "
                             "ranks must call collectives in the same order."
                           : "Find out what held up the ranks that were not waiting: start with "
                             "their output, or attach a debugger to one of them.",
                "%s of %s had waited in one call for up to %s. Last seen: %s.",
                jp_count(stuck).text, jp_plural(c->ranks, "rank").text, jp_duration(longest).text,
                whereabouts);
}

/* The time of a call that never returned says nothing about how the job communicates. */
static bool is_stuck(const struct jp_case *c)
{
    return c->unanswered_s / c->job->rank_s >= jp_threshold.stuck_share / 2;
}

/* A rank waits for any partner that is not running. If that is the cause, `advice` would mislead.
 */
static const char *unless_starved(const struct jp_case *c, const char *advice)
{
    if (jp_finding(c->report, "oversubscribed"))
        return "Give each thread a CPU first: a rank waits for any partner that is not running.";
    if (jp_finding(c->report, "cpu_contention"))
        return "Run on CPUs of your own first: a rank waits for any partner that is not running.";
    return advice;
}

static double work_of(const struct jp_rank_row *rank)
{
    return rank->runtime_s - rank->mpi_s;
}

/* The function in which the average rank spends most time beyond the rank that spends least. */
static const struct jp_function_row *most_waited_in(const struct jp_case *c)
{
    const struct jp_function_row *found = NULL;
    double most = 0;
    JP_EACH (function, c->report->functions) {
        double excess = function->time_s / c->ranks - function->min_time_s;
        if (excess > most) {
            most = excess;
            found = function;
        }
    }
    return found;
}

void jp_rule_load_imbalance(struct jp_case *c)
{
    const struct jp_report *report = c->report;
    double lost = c->job->communication_efficiency - c->job->parallel_efficiency;
    if (is_stuck(c) || !(lost >= jp_threshold.imbalance))
        return;
    const struct jp_rank_row *slowest = report->ranks.row;
    JP_EACH (rank, report->ranks)
        if (work_of(rank) > work_of(slowest))
            slowest = rank;
    double mean_work = (c->job->rank_s - c->job->mpi_s) / c->ranks;
    double others_work = (mean_work * c->ranks - work_of(slowest)) / (c->ranks - 1);
    double alike = 0, early_s = 0;
    JP_EACH (rank, report->ranks) {
        alike += rank != slowest && work_of(rank) > (work_of(slowest) + mean_work) / 2;
        early_s += c->job->runtime_s - rank->runtime_s;
    }

    /* Ranks that are done early wait in MPI_Finalize, which is not timed. */
    const struct jp_function_row *function = most_waited_in(c);
    struct jp_phrase waiting;
    if (function && function->time_s - function->min_time_s * c->ranks > early_s)
        waiting = jp_phrase("They wait for it mostly in %s: rank %d for %s", function->name,
                            function->max_rank, jp_duration(function->max_time_s).text);
    else if (strcmp(c->job->status, "complete") == 0)
        waiting = jp_phrase("They finish early and wait for it in MPI_Finalize");
    else
        return;
    struct jp_phrase host = jp_phrase(" on %.64s", report->nodes.row[slowest->node].host);
    struct jp_phrase company = jp_phrase(" (%s more nearly as long)", jp_count(alike).text);
    const char *advice =
        jp_finding(report, "slow_node")
            ? "Rule out the slow node first. If this remains, divide the work more evenly."
            : "Divide the work more evenly, or share out what this rank does alone, such as I/O. "
              "'jobprof report --by rank' shows each rank.";
    jp_case_add(c, "load_imbalance", "Uneven load", lost, advice,
                "Rank %d%s works for %s%s, the others for %s on average. %s.", slowest->rank,
                report->nodes.count > 1 ? host.text : "", jp_duration(work_of(slowest)).text,
                alike > 0 ? company.text : "", jp_duration(others_work).text, waiting.text);
}

/* The share of the run that even the busiest rank loses to MPI, but for MPI-IO. */
static double communication_loss(const struct jp_case *c)
{
    if (is_stuck(c) || c->job->ranks < 2 || isnan(c->job->communication_efficiency))
        return NAN;
    double least_mpi_s = INFINITY;
    JP_EACH (rank, c->report->ranks)
        least_mpi_s = fmin(least_mpi_s, rank->mpi_s);
    return fmin(1 - c->job->communication_efficiency, least_mpi_s / c->job->runtime_s) -
           jp_case_mpi_io_share(c);
}

void jp_rule_small_messages(struct jp_case *c)
{
    const struct jp_report *report = c->report;
    g_autofree double *small_of = g_new0(double, report->functions.count + 1);
    double all = 0, small = 0, bytes = 0;
    JP_EACH (size, report->function_sizes) {
        if (report->functions.row[size->function].family == JP_FAMILY_IO)
            continue;
        all += (double)size->count;
        if ((double)size->min_bytes < jp_threshold.small_bytes) {
            small += (double)size->count;
            small_of[size->function] += (double)size->count;
        }
    }
    size_t top = 0;
    for (size_t f = 0; f < report->functions.count; f++) {
        if (report->functions.row[f].family != JP_FAMILY_IO)
            bytes += (double)report->functions.row[f].bytes;
        top = small_of[f] > small_of[top] ? f : top;
    }
    double loss = communication_loss(c), rate = small / c->job->rank_s;
    if (!(loss >= jp_threshold.small_loss && small / all >= jp_threshold.small_share &&
          rate >= jp_threshold.small_per_s &&
          bytes / c->job->mpi_s < jp_threshold.small_bytes_per_s))
        return;
    const struct jp_function_row *function = &report->functions.row[top];
    jp_case_add(c, "small_messages", "Many small messages", loss * small / all,
                function->family == JP_FAMILY_COLLECTIVE
                    ? "Put several values into one collective call, or make the call less often."
                    : "Pack the data for one destination into one message, so that the latency is "
                      "paid once.",
                "Each rank makes %s calls a second with less than %s, %s of all that carry data. "
                "Most are %s, with %s on average.",
                jp_count(rate).text, jp_bytes(jp_threshold.small_bytes).text,
                jp_percent(small / all).text, function->name,
                jp_bytes(round((double)function->bytes / (double)function->count)).text);
}

void jp_rule_communication_bound(struct jp_case *c)
{
    const struct jp_function_row *top = NULL;
    JP_EACH (function, c->report->functions)
        if (function->family != JP_FAMILY_IO && (!top || function->time_s > top->time_s))
            top = function;
    double loss = communication_loss(c);
    if (!top || !(loss >= jp_threshold.communication))
        return;
    const char *advice =
        top->family == JP_FAMILY_COLLECTIVE
            ? "Run on fewer ranks, or call collectives less often. Load that shifts from rank to "
              "rank also shows up here."
        : top->family == JP_FAMILY_P2P
            ? "Run on fewer ranks, or post MPI_Irecv and MPI_Isend early and compute while the "
              "messages travel."
            : "Run on fewer ranks, so that each has more to compute for what it exchanges.";
    /* Time without a CPU is the other finding's, whether it fell inside MPI or not. */
    const struct jp_finding_row *contention = jp_finding(c->report, "cpu_contention");
    double stake = loss * (contention ? 1 - contention->stake : 1);
    jp_case_add(c, "communication_bound", "Bound by communication", stake,
                unless_starved(c, advice),
                "Even the busiest rank spends %s of the run in MPI. %s takes %s of all time, in %s "
                "per rank.",
                jp_percent(loss).text, top->name, jp_percent(top->time_s / c->job->rank_s).text,
                jp_plural(ceil((double)top->count / c->ranks), "call").text);
}
