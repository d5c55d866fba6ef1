#include "preload/agent/placement.h"

#include <sched.h>

/* A worker has had this share of the busiest thread's CPU time, and at least two clock ticks. */
static const double worker_share = 0.05, worker_seconds = 0.02;

/* Bounds the memory for a program that starts threads without end. */
enum { MAX_WORKERS = 1024 };

struct survey {
    struct jp_rank *rank;
    double main_cpu_s;
    int workers;
};

static bool binding_of(pid_t thread, struct jp_cpus *cpus)
{
    return sched_getaffinity(thread, sizeof *cpus, (cpu_set_t *)cpus) == 0;
}

static bool is_worker(struct survey *survey, pid_t thread)
{
    const struct jp_rank *rank = survey->rank;
    for (int i = 0; i < JP_MAX_MPI_THREADS; i++)
        if (rank->link->mpi_threads[i] == thread)
            return false;
    if (g_hash_table_contains(rank->workers, GINT_TO_POINTER(thread)))
        return true;
    if (survey->main_cpu_s < 0)
        survey->main_cpu_s = jp_usage_thread_cpu(rank->pid, rank->pid);
    double cpu_s = jp_usage_thread_cpu(rank->pid, thread);
    return cpu_s >= worker_seconds && cpu_s >= worker_share * survey->main_cpu_s;
}

static void visit_thread(pid_t thread, void *data)
{
    struct survey *survey = data;
    GHashTable *workers = survey->rank->workers;
    struct jp_cpus cpus;
    if (thread == survey->rank->pid || !is_worker(survey, thread) || !binding_of(thread, &cpus))
        return;
    survey->workers++;
    /* The last binding of a worker stays when the thread ends. */
    struct jp_cpus *known = g_hash_table_lookup(workers, GINT_TO_POINTER(thread));
    if (!known && g_hash_table_size(workers) < MAX_WORKERS)
        g_hash_table_insert(workers, GINT_TO_POINTER(thread), known = g_new(struct jp_cpus, 1));
    if (known)
        *known = cpus;
}

bool jp_placement_update(struct jp_rank *rank)
{
    struct jp_cpus cpus;
    if (rank->gone || !binding_of(rank->pid, &cpus))
        return false;
    if (!rank->workers)
        rank->workers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct survey survey = {.rank = rank, .main_cpu_s = -1};
    jp_usage_each_thread(rank->pid, visit_thread, &survey);
    rank->threads = MAX(rank->threads, 1 + survey.workers);

    GHashTableIter iter;
    g_hash_table_iter_init(&iter, rank->workers);
    for (void *worker; g_hash_table_iter_next(&iter, NULL, &worker);)
        jp_cpus_join(&cpus, worker);
    bool changed = memcmp(&cpus, &rank->cpus, sizeof cpus) != 0;
    rank->cpus = cpus;
    return changed;
}
