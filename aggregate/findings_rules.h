/* findings_rules.h - the thresholds of all findings, and what their rules share.
 *
 * A rule adds at most one finding. Its conditions are written so that NaN fails them: what was not
 * measured is no evidence. docs/findings.md explains each finding to users.
 */
#ifndef JP_FINDINGS_RULES_H
#define JP_FINDINGS_RULES_H

#include "aggregate/findings.h"
#include "aggregate/quantities.h"

/* Shares are of 1. "Per core" means the cores that the job's threads can keep busy. */
static const struct {
    double min_runtime_s;
    double imbalance, communication, starved, preempted_s;
    double small_bytes, small_share, small_per_s, small_loss, small_bytes_per_s;
    double stuck_s, stuck_share, stuck_surely_s, together_s;
    double slow_node, slow_hardware, slow_minority;
    double fills_node, idle_cores;
    double bytes_per_core_s, flops_per_byte, stalled_ipc;
    double vector_share, flops_per_core_s;
    double growth_share, growth_bytes, growth_evenness;
    double gpu_idle;
    double io_share, io_bytes_per_s;
    double stake_unpinned, stake_numa, stake_memory, stake_vector, stake_growth;
} jp_threshold = {
    /* Shorter runs are start-up and noise, and have nothing worth saving. */
    .min_runtime_s = 0.5,
    /* Of the run. Even codes lose 5-10% to noise; below 15% rebalancing rarely pays. */
    .imbalance = 0.15,
    /* Of the run, lost by even the busiest rank. Codes that scale well stay under 20%. */
    .communication = 0.3,
    /* Of a CPU for each rank, which waits for the rest. Daemons take a few percent, not a fifth. */
    .starved = 0.8,
    /* The longest that one involuntary switch keeps a thread away: a cgroup's CPU period. */
    .preempted_s = 0.1,

    /* Below 1 KiB a message costs its latency, whatever its size. */
    .small_bytes = 1024,
    /* Of the calls with a payload: merging a minority would change little. */
    .small_share = 0.75,
    /* Per rank. At some microseconds each, fewer calls cannot add up to much. */
    .small_per_s = 5000,
    /* Of the run, lost to communication: cheap chatter is no fault. */
    .small_loss = 0.15,
    /* Per second in MPI. At a network's speed, the volume explains the time. */
    .small_bytes_per_s = 1e9,

    /* A killed job is usually inside some call. It is stuck if that call has lasted this long and
     * for this share of the run, or for five minutes of any run. */
    .stuck_s = 0.5,
    .stuck_share = 0.1,
    .stuck_surely_s = 300,
    /* Ranks that get one signal end within this time of each other. */
    .together_s = 0.1,

    /* More time outside MPI than the median node. Equal nodes differ by about 5%. */
    .slow_node = 0.15,
    /* A lower clock, or less CPU time, than the median node: beyond the spread of turbo. */
    .slow_hardware = 0.1,
    /* Without such evidence, at most this share of the nodes: more is the shape of the work. */
    .slow_minority = 0.34,

    /* Of a node's cores. With fewer threads, the scheduler has room and binding gains little. */
    .fills_node = 0.5,
    /* Of the job's cores. Catches a half-filled node, and spares a few cores left to the system. */
    .idle_cores = 0.4,

    /* Servers of the last ten years saturate at 2 to 5 GB/s for each of their cores. */
    .bytes_per_core_s = 2e9,
    /* Far below the ridge of their rooflines, at 5 to 15 FLOP/B. Streams and stencils are here. */
    .flops_per_byte = 1,
    /* Stands in where FLOP/s are not known: a core that could retire four mostly waits. */
    .stalled_ipc = 1,

    /* Of the floating-point instructions. Vectorized kernels reach well over half. */
    .vector_share = 0.2,
    /* Below this, arithmetic takes too little of the time to matter. */
    .flops_per_core_s = 0.25e9,

    /* After the first quarter of the run, in which programs set up. Buffers of MPI and of the
     * allocator grow by less than either. */
    .growth_share = 0.2,
    .growth_bytes = 32 << 20,
    /* Of the growth, in each of the three later quarters: one large allocation is no leak. */
    .growth_evenness = 0.15,

    /* Mean utilization. A context and a few copies stay below it. */
    .gpu_idle = 0.1,

    /* Of the ranks' time. Checkpoints are usually planned to take under 10%. */
    .io_share = 0.25,
    /* Per second of waiting. Less traffic is a log file, and does not explain the wait. */
    .io_bytes_per_s = 5e6,

    /* What cannot be measured without a second run is ranked by a typical gain, as a share of the
     * time concerned. */
    .stake_unpinned = 0.03,
    .stake_numa = 0.1,
    .stake_memory = 0.2,
    .stake_vector = 0.3,
    .stake_growth = 0.05, /* at least; otherwise the growth as a share of the nodes' memory */
};

/* Sums over the ranks of one node. */
struct jp_node_sums {
    double ranks, threads, rank_s, cpu_s, mpi_s;
};

struct jp_case {
    struct jp_report *report;
    const struct jp_job_row *job;
    struct jp_node_sums *nodes;
    double ranks, threads; /* that have data */
    double busy_cores;     /* that those threads can occupy */
    double unanswered_s;   /* in long calls that never returned; set by jp_rule_stuck_in_mpi */
};

void jp_case_add(struct jp_case *c, const char *id, const char *title, double stake,
                 const char *advice, const char *text_format, ...) JP_PRINTF(6, 7);

/* A rank's working threads; a rank that only waits still needs a place to run. */
static inline int32_t jp_rank_threads(const struct jp_rank_row *rank)
{
    return rank->threads > 1 ? rank->threads : 1;
}

/* The job's value of a metric of group "process", or NaN. */
double jp_case_process(const struct jp_case *c, const char *name);

/* Why ranks were mostly off their CPUs, where they were. */
enum jp_absence { JP_ABSENCE_UNKNOWN, JP_ABSENCE_ASLEEP, JP_ABSENCE_PUSHED_ASIDE };
enum jp_absence jp_case_absence(const struct jp_case *c);

/* The share of the ranks' time that went into MPI-IO. */
double jp_case_mpi_io_share(const struct jp_case *c);

/* findings_mpi.c */
void jp_rule_stuck_in_mpi(struct jp_case *c);
void jp_rule_load_imbalance(struct jp_case *c);
void jp_rule_small_messages(struct jp_case *c);
void jp_rule_communication_bound(struct jp_case *c);

/* findings_placement.c */
void jp_rule_oversubscribed(struct jp_case *c);
void jp_rule_cpu_contention(struct jp_case *c);
void jp_rule_unpinned(struct jp_case *c);
void jp_rule_idle_cores(struct jp_case *c);
void jp_rule_numa_straddle(struct jp_case *c);
void jp_rule_slow_node(struct jp_case *c);

/* findings_resources.c */
void jp_rule_memory_bound(struct jp_case *c);
void jp_rule_low_vectorization(struct jp_case *c);
void jp_rule_memory_growth(struct jp_case *c);
void jp_rule_idle_gpu(struct jp_case *c);
void jp_rule_io_bound(struct jp_case *c);

#endif
