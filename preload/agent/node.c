#include "preload/agent/node.h"

#include "common/clock.h"
#include "common/parts.h"
#include "common/text.h"
#include "preload/agent/placement.h"
#include "preload/agent/process.h"
#include "preload/agent/topology.h"
#include "preload/sources/store.h"

#include <math.h>
#include <unistd.h>

/* Of a core, for reading the ranks' usage and their bindings. That limits a node with many. */
static const double usage_share = 1e-4, survey_share = 4e-5;

void jp_node_note(struct jp_node *node, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (jp_json_add_note(node->notes, format, args))
        g_clear_pointer(&node->text.node, free);
    va_end(args);
}

static void complain(struct jp_node *node, const struct jp_error *err, const char *consequence)
{
    jp_node_note(node, "%s; %s", err->text, consequence);
    g_autofree char *line = jp_printable(err->text);
    g_string_append_printf(node->complaints, "jobprof: %s; %s\n", line, consequence);
}

static void load_plan(struct jp_node *node)
{
    struct jp_error err;
    node->plan = jp_plan_load(node->settings.groups, node->settings.config, &node->cpu, &err);
    if (!node->plan && (node->settings.groups || node->settings.config)) {
        complain(node, &err, "measuring with the defaults instead");
        node->plan = jp_plan_load(NULL, NULL, &node->cpu, &err);
    }
    if (!node->plan) {
        complain(node, &err, "no hardware events are counted");
        node->plan = g_new0(struct jp_plan, 1);
    }
}

void jp_node_open(struct jp_node *node, const char *run)
{
    *node = (struct jp_node){.run = run,
                             .notes = json_array(),
                             .complaints = g_string_new(NULL),
                             .ranks = g_ptr_array_new(),
                             .process = jp_store_new("process"),
                             .process_chunks = g_byte_array_new(),
                             .peak_rss_bytes = NAN};
    struct jp_error err;
    if (jp_settings_read(&node->settings, &err) < 0)
        complain(node, &err, "using the default instead");
    if (jp_topology_load(&node->topology, &err) < 0)
        jp_node_note(node, "%s", err.text);
    jp_cpu_identify(&node->cpu);
    load_plan(node);
    struct jp_context context = {.plan = node->plan,
                                 .cpu = &node->cpu,
                                 .topology = &node->topology,
                                 .sysroot = node->settings.sysroot};
    node->lanes = jp_lanes_start(&context, &node->settings, node->notes);
}

bool jp_node_is_bound(const struct jp_node *node, const struct jp_rank *rank)
{
    return !jp_cpus_within(&node->topology.allowed, &rank->cpus);
}

bool jp_node_admit(struct jp_node *node, struct jp_rank *rank)
{
    if (node->started > 0 || node->ranks->len == JP_MAX_LOCAL_RANKS) {
        jp_node_note(node, node->started > 0
                               ? "other MPI programs ran under the same launch, and are not in here"
                               : "the node has more than 4096 ranks, and the rest are not in here");
        return false;
    }
    struct jp_link *link = rank->link;
    link->agent = getpid();
    jp_placement_update(rank);
    if (node->settings.pin != JP_PIN_NONE && !jp_node_is_bound(node, rank))
        jp_topology_pin(&node->topology, node->settings.pin,
                        link->local_rank >= 0 ? link->local_rank : (int)node->ranks->len,
                        &link->pin);
    g_ptr_array_add(node->ranks, rank);
    return true;
}

static void place(struct jp_node *node, bool stop)
{
    size_t count = node->ranks->len;
    g_autofree struct jp_placement *placement =
        g_malloc0(sizeof *placement + count * sizeof *placement->ranks);
    bool unbound = false;
    placement->count = count;
    for (size_t i = 0; i < count; i++) {
        const struct jp_rank *rank = jp_node_rank(node, i);
        placement->ranks[i] =
            (struct jp_placed_rank){rank->rank, rank->pid, !jp_rank_has_ended(rank), rank->cpus};
        jp_cpus_join(&placement->cpus, &rank->cpus);
        unbound |= !jp_node_is_bound(node, rank);
    }
    jp_lanes_place(node->lanes, placement, node->started, unbound, stop);
    g_clear_pointer(&node->text.ranks, free);
}

static int by_rank(const void *a, const void *b)
{
    return (*(struct jp_rank *const *)a)->rank - (*(struct jp_rank *const *)b)->rank;
}

/* Leaves one process for each rank of one job. */
static void choose_ranks(struct jp_node *node)
{
    g_ptr_array_sort(node->ranks, by_rank);
    for (guint i = 0; i < node->ranks->len;) {
        struct jp_rank *rank = jp_node_rank(node, i);
        bool begun = rank->state != JP_RANK_STARTING;
        if (begun && i == 0)
            node->world_size = rank->link->size;
        bool stranger =
            begun && i > 0 &&
            (rank->link->size != node->world_size || rank->rank == jp_node_rank(node, i - 1)->rank);
        if (begun && !stranger) {
            i++;
            continue;
        }
        if (stranger)
            jp_node_note(node, "the launcher's processes are separate MPI jobs, of which this is "
                               "one; check that launcher and MPI library match (srun --mpi=...)");
        jp_link_answer(rank->link, JP_ANSWER_STARTED | JP_ANSWER_DONE);
        jp_rank_free(g_ptr_array_remove_index(node->ranks, i));
    }
}

void jp_node_start(struct jp_node *node)
{
    choose_ranks(node);
    const struct jp_rank *first = jp_node_rank(node, 0);
    node->local_size = MIN(MAX(first->link->local_size, 0), node->world_size);
    node->started = first->started;
    jp_store_begin(node->process, 0);
    for (size_t i = 0; i < node->ranks->len; i++) {
        struct jp_rank *rank = jp_node_rank(node, i);
        node->started = fmin(node->started, rank->started);
        jp_placement_update(rank);
        jp_process_put_start(node->process, rank);
        if (rank->link->settings != first->link->settings)
            jp_node_note(node, "the node's ranks have different JOBPROF_ settings; all are "
                               "measured by those of the first to start");
    }
    jp_store_end(node->process, NULL);
    node->survey_due = node->started + 0.05;
    node->round_due = node->started + jp_next_round(0, node->settings.interval_s);
    place(node, false);
}

void jp_node_look(struct jp_node *node, double now)
{
    for (size_t i = 0; i < node->ranks->len; i++) {
        struct jp_rank *rank = jp_node_rank(node, i);
        if (jp_rank_look(rank, now) && node->started > 0 && jp_placement_update(rank))
            g_clear_pointer(&node->text.ranks, free);
    }
}

double jp_node_runtime(const struct jp_node *node)
{
    double ended = node->started;
    for (size_t i = 0; i < node->ranks->len; i++)
        ended = fmax(ended, jp_node_rank(node, i)->ended);
    return ended - node->started;
}

static double own_cpu_s(void)
{
    return jp_clock_seconds(CLOCK_THREAD_CPUTIME_ID);
}

/* Bindings change rarely, so they are looked at each time the job is a fifth older. */
static void survey_ranks(struct jp_node *node, double age)
{
    double before = own_cpu_s();
    bool moved = false;
    for (size_t i = 0; i < node->ranks->len; i++)
        if (jp_node_rank(node, i)->state == JP_RANK_RUNNING)
            moved |= jp_placement_update(jp_node_rank(node, i));
    double pause = fmin(age / 5, 40);
    if (age > JP_YOUNG_S)
        pause = fmax(pause, jp_pause_for(age, own_cpu_s() - before, survey_share));
    /* On the default schedule of the rounds, to share their wake-up. */
    node->survey_due = node->started + jp_next_round(age + pause, 0);
    node->peak_rss_bytes = jp_usage_peak_rss(getpid());
    if (moved)
        place(node, false);
}

static void put_usage(struct jp_node *node, bool last)
{
    bool all_told = last;
    for (size_t i = 0; i < node->ranks->len; i++) {
        jp_rank_read_usage(jp_node_rank(node, i));
        all_told &= jp_node_rank(node, i)->link->state != JP_RANK_RUNNING;
    }
    for (size_t i = 0; i < node->ranks->len; i++)
        jp_process_put_usage(node->process, jp_node_rank(node, i), all_told);
}

static void take_round(struct jp_node *node, bool last)
{
    double age = jp_node_runtime(node);
    jp_store_begin(node->process, age);
    if (last || age >= node->usage_due) {
        double before = own_cpu_s();
        put_usage(node, last);
        node->usage_age = age;
        if (node->settings.interval_s == 0)
            node->usage_due = age + jp_pause_for(age, own_cpu_s() - before, usage_share);
    }
    for (size_t i = 0; i < node->ranks->len; i++)
        jp_process_put_mpi(node->process, jp_node_rank(node, i));
    jp_store_end(node->process, NULL);
    g_byte_array_set_size(node->process_chunks, 0);
}

static size_t count_ended(const struct jp_node *node)
{
    size_t ended = 0;
    for (size_t i = 0; i < node->ranks->len; i++)
        ended += jp_rank_has_ended(jp_node_rank(node, i));
    return ended;
}

/* One rank's wish renews the lease of all, so that they need not wake the agent one by one. */
static void watch_calls(struct jp_node *node, double now)
{
    bool renew = false;
    for (size_t i = 0; i < node->ranks->len; i++)
        renew |= jp_calls_take_wish(jp_node_rank(node, i)->calls);
    double wait = INFINITY;
    for (size_t i = 0; i < node->ranks->len; i++) {
        const struct jp_rank *rank = jp_node_rank(node, i);
        if (rank->state == JP_RANK_RUNNING)
            wait = fmin(wait, jp_calls_watch(rank->calls, now, now - node->started, renew));
    }
    node->watch_due = now + wait;
}

void jp_node_rouse(struct jp_node *node)
{
    node->watch_due = 0;
}

double jp_node_measure(struct jp_node *node, double now)
{
    double age = now - node->started;
    /* At each round too, for a rank whose signal cannot reach us. */
    if (now >= fmin(node->watch_due, node->round_due))
        watch_calls(node, now);
    if (now >= node->round_due) {
        jp_node_look(node, now);
        take_round(node, false);
        node->round_due = node->started + jp_next_round(age, node->settings.interval_s);
    }
    if (now >= node->survey_due)
        survey_ranks(node, age);
    /* A rank that waits in MPI_Finalize runs on, and must not be counted. Ranks that end within
     * 0.2 % of the run share one reading. */
    size_t ended = count_ended(node);
    if (ended != node->placed_as_ended && now >= node->ends_due) {
        place(node, false);
        node->placed_as_ended = ended;
        node->ends_due = now + 0.002 * age;
    }
    double due = fmin(node->survey_due, fmin(node->watch_due, node->round_due));
    return ended == node->placed_as_ended ? due : fmin(due, node->ends_due);
}

void jp_node_refresh(struct jp_node *node, double now)
{
    jp_node_look(node, now);
    double age = jp_node_runtime(node);
    if (age >= node->usage_due && age > node->usage_age + jp_journal_period(age) / 2)
        take_round(node, false);
}

void jp_node_stop(struct jp_node *node)
{
    place(node, true);
    take_round(node, true);
    node->peak_rss_bytes = jp_usage_peak_rss(getpid());
    node->closed = true;
}
