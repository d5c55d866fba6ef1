/* findings_resources.c - the findings about memory, arithmetic, GPUs and files. */
#include "aggregate/findings_rules.h"

#include <math.h>

/* NaN where other jobs may be in the value, since it is then no evidence about this one. */
static double own_value(const struct jp_case *c, enum jp_quantity quantity)
{
    return jp_quantity_terms(c->report, quantity).shared ? NAN
                                                         : jp_quantity_job(c->report, quantity);
}

static double computing_share(const struct jp_case *c)
{
    return 1 - c->job->mpi_s / c->job->rank_s;
}

void jp_rule_memory_bound(struct jp_case *c)
{
    double bandwidth = own_value(c, JP_Q_MEM_BW), per_core = bandwidth / c->busy_cores;
    if (!(per_core >= jp_threshold.bytes_per_core_s))
        return;
    double intensity = own_value(c, JP_Q_FLOPS) / bandwidth, ipc = own_value(c, JP_Q_IPC);
    /* One precision alone can show that the intensity is high, but not that it is low. */
    bool known = !isnan(intensity) && !jp_quantity_terms(c->report, JP_Q_FLOPS).partial;
    if (intensity >= jp_threshold.flops_per_byte || !(known || ipc < jp_threshold.stalled_ipc))
        return;
    struct jp_phrase little = known ? jp_phrase("%s FLOP per byte", jp_number(intensity).text)
                                    : jp_phrase("%s instructions per cycle", jp_number(ipc).text);
    jp_case_add(c, "memory_bound", "Bound by memory bandwidth",
                jp_threshold.stake_memory * computing_share(c),
                "Fewer cores per socket may be just as fast. In the code, reuse data while it is "
                "in cache: fuse or block loops.",
                "The job moves %s, or %s per core, and does only %s.",
                jp_amount(bandwidth, "B/s").text, jp_amount(per_core, "B/s").text, little.text);
}

void jp_rule_low_vectorization(struct jp_case *c)
{
    double share = own_value(c, JP_Q_VECTORIZATION) / 100;
    double per_core = own_value(c, JP_Q_FLOPS) / c->busy_cores;
    /* Wider instructions would only wait for memory sooner. */
    if (jp_finding(c->report, "memory_bound") ||
        !(share < jp_threshold.vector_share && per_core >= jp_threshold.flops_per_core_s))
        return;
    jp_case_add(
        c, "low_vectorization", "Little vectorization",
        jp_threshold.stake_vector * computing_share(c) * (1 - share),
        "Compile with -O3 -march=native on a compute node, see why loops stay scalar "
        "(-fopt-info-vec-missed), and use a tuned BLAS or FFT.",
        "Only %s of the floating-point instructions are vector instructions, at %s per core.",
        jp_percent(share).text, jp_amount(per_core, "FLOP/s").text);
}

void jp_rule_memory_growth(struct jp_case *c)
{
    float points[JP_POINTS];
    if (!jp_quantity_timeline(c->report, JP_Q_RSS, JP_SCOPE_JOB, -1, 0, points))
        return;
    /* The last step is left out, because ranks end in it. */
    size_t steps = jp_timeline_points(c->job->runtime_s, c->job->step_s) - 1;
    if (steps < 8)
        return;
    /* The peak up to the end of each quarter, which a sawtooth of temporary arrays leaves flat. */
    double peak[4] = {NAN, NAN, NAN, NAN};
    for (size_t i = 0; i < steps; i++)
        for (size_t quarter = 4 * i / steps; quarter < 4; quarter++)
            peak[quarter] = fmax(peak[quarter], points[i]);
    double growth = peak[3] - peak[0];
    if (!(growth >= jp_threshold.growth_bytes && growth >= jp_threshold.growth_share * peak[0]))
        return;
    for (size_t quarter = 1; quarter < 4; quarter++)
        if (peak[quarter] - peak[quarter - 1] < jp_threshold.growth_evenness * growth)
            return;

    const struct jp_rank_row *largest = c->report->ranks.row;
    JP_EACH (rank, c->report->ranks)
        if (rank->max_rss_bytes > largest->max_rss_bytes)
            largest = rank;
    double memory = 0, rate = growth / (0.75 * (double)steps * c->job->step_s);
    JP_EACH (node, c->report->nodes)
        memory += node->memory_bytes;
    struct jp_phrase outlook = jp_phrase(" The nodes would be full within %s more.",
                                         jp_duration((memory - peak[3]) / rate).text);
    jp_case_add(
        c, "memory_growth", "Memory keeps growing",
        fmax(jp_threshold.stake_growth, memory > 0 ? growth / memory : 0),
        "Look for a leak with a short run under -fsanitize=address or valgrind. Unfreed MPI "
        "requests, types and communicators count too.",
        "After start-up, the ranks grew steadily from %s to %s; rank %d is largest, with "
        "%s.%s",
        jp_bytes(peak[0]).text, jp_bytes(peak[3]).text, largest->rank,
        jp_bytes(largest->max_rss_bytes).text, memory > peak[3] ? outlook.text : "");
}

void jp_rule_idle_gpu(struct jp_case *c)
{
    const struct jp_report *report = c->report;
    struct jp_terms terms = jp_quantity_terms(report, JP_Q_GPU_UTIL);
    const struct jp_value_row *example = NULL;
    double gpus = 0, idle = 0, idle_sum = 0;
    JP_EACH (row, report->values[JP_SCOPE_DEVICE]) {
        if (terms.count == 0 || row->metric != terms.term[0].metric || isnan(row->value))
            continue;
        double share = jp_term_value(&terms.term[0], row->value) / 100;
        gpus++;
        if (share < jp_threshold.gpu_idle) {
            example = example ? example : row;
            idle++;
            idle_sum += share;
        }
    }
    /* A workstation's GPU, and those of a node that the job has only part of, are just there. */
    bool asked_for = jp_report_variable(c->report, "CUDA_VISIBLE_DEVICES") ||
                     (!terms.shared && (*c->job->slurm_job || gpus > 1));
    if (!example || !asked_for)
        return;
    jp_case_add(c, "idle_gpu", "Idle GPUs", (idle - idle_sum) / gpus,
                idle < gpus ? "Give each rank its own GPU (srun --gpus-per-task=1, or "
                              "CUDA_VISIBLE_DEVICES by local rank), or ask for fewer."
                            : "Check that the program was built and started with GPU support, or "
                              "run it on nodes without GPUs.",
                "%s of %s worked for only %s of the time, such as %s.", jp_count(idle).text,
                jp_plural(gpus, "GPU").text, jp_percent(idle_sum / idle).text,
                jp_place(report, JP_SCOPE_DEVICE, example->node, example->id).text);
}

static void judge_mpi_io(struct jp_case *c, double share)
{
    const struct jp_function_row *top = NULL;
    double bytes = 0;
    JP_EACH (function, c->report->functions) {
        if (function->family != JP_FAMILY_IO)
            continue;
        bytes += (double)function->bytes;
        top = !top || function->time_s > top->time_s ? function : top;
    }
    if (top)
        jp_case_add(c, "io_bound", "Bound by file I/O", share,
                    "Write less often, in large collective calls (MPI_File_write_all), and stripe "
                    "the file over more servers.",
                    "MPI-IO takes %s of all time for %s, most of it in %s.", jp_percent(share).text,
                    jp_bytes(bytes).text, top->name);
}

void jp_rule_io_bound(struct jp_case *c)
{
    if (jp_case_mpi_io_share(c) >= jp_threshold.io_share) {
        judge_mpi_io(c, jp_case_mpi_io_share(c));
        return;
    }
    /* File calls are not timed. Their time is spent in the kernel or asleep, and not in MPI. */
    double asleep_s =
        jp_case_absence(c) == JP_ABSENCE_ASLEEP ? fmax(c->job->rank_s - c->job->cpu_s, 0) : 0;
    double kernel_share =
        c->job->cpu_s > 0 ? jp_case_process(c, "cpu_system_time") / c->job->cpu_s : 0;
    double kernel_s = fmin(kernel_share, 1) * (c->job->rank_s - asleep_s);
    if (isnan(kernel_share))
        return;
    double io_s = asleep_s + kernel_s - c->job->mpi_s, share = io_s / c->job->rank_s;
    double read = jp_quantity_job(c->report, JP_Q_STORAGE_READ);
    double written = jp_quantity_job(c->report, JP_Q_STORAGE_WRITE);
    if (!(share >= jp_threshold.io_share && (read + written) / io_s >= jp_threshold.io_bytes_per_s))
        return;
    jp_case_add(c, "io_bound", "Bound by file I/O", share,
                "Read and write less, in larger blocks and without fsync, and keep temporary files "
                "on a node-local disk.",
                "The ranks read %s and wrote %s, and spent about %s of their time asleep or in "
                "the kernel, outside MPI.",
                jp_bytes(read).text, jp_bytes(written).text, jp_percent(share).text);
}
