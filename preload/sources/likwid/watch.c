#include "preload/sources/likwid/watch.h"

#include "common/clock.h"
#include "preload/sources/likwid/sets.h"

#include <math.h>

/* No counter gets this far between two reads. It is what LIKWID makes of one that was reset. */
#define IMPOSSIBLE_COUNT 0x1p47
/* The share of an undisturbed read for which it is not known whether the counters ran. */
#define BLIND_SHARE 0.2
enum { BASELINE_TRIES = 4 };

struct call {
    double begin, end, doubt;
};

struct thread {
    const struct jp_hwthread_record *cpu;
    struct call opening, closing; /* the reads around the interval */
};

struct turn {
    struct jp_likwid_set *set;
    double *fastest; /* read so far, for each thread */
    unsigned starts;
    uint64_t digest;
};

struct jp_watch {
    const struct jp_likwid *lib;
    const struct jp_context *context;
    struct jp_cpus cpus;
    unsigned wanted;
    JP_ROWS(struct thread) threads;
    jp_likwid_sets sets;
    JP_ROWS(struct turn) turns; /* the sets that have a group */
    struct turn *running;
    struct jp_guard *guard;
    bool initialised, programmed;
    bool was_read; /* in this turn */
};

struct jp_watch *jp_watch_new(const struct jp_likwid *lib, const struct jp_context *context)
{
    struct jp_watch *watch = g_new0(struct jp_watch, 1);
    watch->lib = lib;
    watch->context = context;
    watch->cpus = context->placement->cpus;
    watch->wanted = context->placement->wanted;
    JP_EACH (cpu, context->topology->hwthreads)
        if (jp_cpus_has(&watch->cpus, cpu->id))
            JP_ADD(watch->threads)->cpu = cpu;
    return watch;
}

bool jp_watch_fits(const struct jp_watch *watch)
{
    const struct jp_placement *placement = watch->context->placement;
    return placement->wanted == watch->wanted &&
           memcmp(&placement->cpus, &watch->cpus, sizeof watch->cpus) == 0;
}

/* One CPU at a time, so that each has its own time. */
static int read_thread(struct jp_watch *watch, size_t t, struct call *call, struct jp_error *err)
{
    call->begin = jp_now();
    if (watch->lib->perfmon_readCountersCpu(watch->threads.row[t].cpu->id) != 0)
        return jp_likwid_fail(watch->lib, "read the counters", err);
    call->end = jp_now();
    double took = call->end - call->begin, *fastest = &watch->running->fastest[t];
    *fastest = *fastest > 0 ? fmin(*fastest, took) : took;
    call->doubt = took - (1 - BLIND_SHARE) * *fastest;
    return 0;
}

static bool was_held_up(const struct jp_watch *watch, size_t t, const struct call *call)
{
    return call->doubt > watch->running->fastest[t];
}

/* Discards what was counted so far, until a read goes through without being held up. */
static int take_baseline(struct jp_watch *watch, size_t t, struct jp_error *err)
{
    struct call *call = &watch->threads.row[t].opening;
    for (int i = 0; i < BASELINE_TRIES; i++) {
        bool can_tell = watch->running->fastest[t] > 0;
        if (read_thread(watch, t, call, err) < 0)
            return -1;
        if (can_tell && !was_held_up(watch, t, call))
            break;
    }
    return 0;
}

static int begin_turn(struct jp_watch *watch, size_t number, struct jp_sample *sample,
                      struct jp_error *err)
{
    const struct jp_likwid *lib = watch->lib;
    struct turn *turn = &watch->turns.row[number % watch->turns.count];
    jp_guard_begin_change(watch->guard);
    watch->programmed = true;
    if (watch->running && lib->perfmon_stopCounters() != 0)
        return jp_likwid_fail(lib, "stop the counters", err);
    watch->running = turn;
    watch->was_read = false;
    if (lib->perfmon_setupCounters(turn->set->group) != 0 || lib->perfmon_startCounters() != 0)
        return jp_likwid_fail(lib, "program the counters", err);
    /* In the first round, the selectors that only later sets use are still empty. */
    if (turn->starts++ < 2)
        turn->digest = 0;
    if (jp_guard_end_change(watch->guard, &turn->digest, err) < 0)
        return -1;
    if (turn->starts == 1)
        jp_likwid_set_vet(turn->set, lib, watch->guard, sample);
    for (size_t t = 0; t < watch->threads.count; t++)
        if (take_baseline(watch, t, err) < 0)
            return -1;
    return 0;
}

static int initialise(struct jp_watch *watch, struct jp_error *err)
{
    g_autofree int *cpus = g_new(int, watch->threads.count);
    for (size_t t = 0; t < watch->threads.count; t++)
        cpus[t] = watch->threads.row[t].cpu->id;
    if (watch->lib->perfmon_init((int)watch->threads.count, cpus) != 0)
        return jp_likwid_fail(watch->lib, "get access to the counters", err);
    watch->initialised = true;
    return 0;
}

int jp_watch_start(struct jp_watch *watch, struct jp_claim_record *record, size_t turn,
                   struct jp_sample *sample, struct jp_error *err)
{
    const struct jp_context *context = watch->context;
    struct jp_guard_scope scope = {.cpus = &watch->cpus};
    jp_likwid_sets_choose(&watch->sets, context->plan, watch->wanted, &scope, sample);
    if (watch->sets.count == 0 || watch->threads.count == 0)
        return 0;
    if (initialise(watch, err) < 0)
        return -1;

    bool force = json_is_true(json_object_get(context->options, "force_overwrite"));
    watch->guard = jp_guard_new(watch->lib, context->topology, scope, record);
    if (jp_guard_enter(watch->guard, force, sample, err) < 0 ||
        jp_likwid_sets_add(&watch->sets, watch->lib, scope.cores, !watch->guard && !force, err) < 0)
        return -1;
    JP_EACH (set, watch->sets) {
        if (set->group < 0)
            jp_likwid_set_vet(set, watch->lib, watch->guard, sample);
        else
            *JP_ADD(watch->turns) = (struct turn){set, g_new0(double, watch->threads.count), 0, 0};
    }
    return watch->turns.count > 0 ? begin_turn(watch, turn, sample, err) : 0;
}

static double last_count(const struct jp_watch *watch, const struct jp_likwid_event *e, size_t t)
{
    return watch->lib->perfmon_getLastResult(watch->running->set->group, e->index, (int)t);
}

static struct jp_interval interval_of(const struct jp_watch *watch, const struct jp_likwid_event *e,
                                      size_t t)
{
    const struct thread *thread = &watch->threads.row[t];
    /* On Intel, LIKWID freezes the programmable counters for as long as it reads. */
    bool pauses = watch->lib->get_cpuInfo()->is_intel &&
                  (e->kind == JP_LIKWID_THREAD || e->kind == JP_LIKWID_BOX);
    struct jp_interval interval = {
        .event = e->id,
        .count = last_count(watch, e, t),
        .seconds = thread->closing.begin - (pauses ? thread->opening.end : thread->opening.begin),
        .start_doubt = thread->opening.doubt,
        .end_doubt = thread->closing.doubt,
        .continues = !pauses && watch->was_read};
    if (e->kind == JP_LIKWID_CORE_GAUGE)
        interval.count *= interval.seconds;

    if (e->kind == JP_LIKWID_THREAD) {
        interval.scope = JP_SCOPE_HWTHREAD;
        interval.id = thread->cpu->id;
    } else if (e->kind == JP_LIKWID_CORE_GAUGE || e->kind == JP_LIKWID_CORE_ENERGY) {
        interval.scope = JP_SCOPE_CORE;
        interval.id = thread->cpu->core;
    } else {
        interval.scope = JP_SCOPE_SOCKET;
        interval.id = thread->cpu->socket;
    }
    return interval;
}

/* LIKWID gives a shared counter to the first thread that shares it, and 0 to the others. So the sum
 * over a socket's threads is right whether it has one such counter, or one for each die or cache.
 */
static void report(const struct jp_watch *watch, const struct jp_likwid_event *e,
                   struct jp_ledger *ledger, struct jp_sample *sample)
{
    JP_ROWS(struct jp_interval) units = {0};
    for (size_t t = 0; t < watch->threads.count; t++) {
        struct jp_interval part = interval_of(watch, e, t), *unit = NULL;
        JP_EACH (each, units)
            if (each->id == part.id)
                unit = each;
        if (!unit) {
            *JP_ADD(units) = part;
        } else if (part.count > 0 && e->kind != JP_LIKWID_CORE_GAUGE) {
            unit->count += part.count * unit->seconds / part.seconds;
            unit->start_doubt = fmax(unit->start_doubt, part.start_doubt);
            unit->end_doubt = fmax(unit->end_doubt, part.end_doubt);
        }
    }
    JP_EACH (unit, units)
        jp_ledger_put(ledger, unit, sample);
    g_free(units.row);
}

static int check_counts(const struct jp_watch *watch, struct jp_error *err)
{
    JP_EACH (e, watch->running->set->events)
        for (size_t t = 0; e->counted && t < watch->threads.count; t++)
            if (last_count(watch, e, t) > IMPOSSIBLE_COUNT)
                return jp_fail(err,
                               "another tool, such as site monitoring, reset %s during the run; "
                               "the counts since the sample before were dropped",
                               e->counter);
    return 0;
}

int jp_watch_read(struct jp_watch *watch, struct jp_ledger *ledger, struct jp_sample *sample,
                  struct jp_error *err)
{
    if (!watch->running)
        return 0;
    /* First, because even a read would disturb someone else's counters. */
    if (jp_guard_check(watch->guard, true, err) < 0)
        return -1;
    for (size_t t = 0; t < watch->threads.count; t++)
        if (read_thread(watch, t, &watch->threads.row[t].closing, err) < 0)
            return -1;
    if (jp_guard_check(watch->guard, false, err) < 0 || check_counts(watch, err) < 0)
        return -1;

    JP_EACH (e, watch->running->set->events)
        if (e->counted)
            report(watch, e, ledger, sample);
    JP_EACH (thread, watch->threads)
        thread->opening = thread->closing;
    watch->was_read = true;
    g_free(jp_likwid_output(watch->lib));
    return 0;
}

int jp_watch_rotate(struct jp_watch *watch, bool due, size_t *turn, struct jp_sample *sample,
                    struct jp_error *err)
{
    if (watch->turns.count > 1 && due)
        return begin_turn(watch, ++*turn, sample, err);
    return jp_guard_is_worn(watch->guard) ? begin_turn(watch, *turn, sample, err) : 0;
}

bool jp_watch_withdraw(struct jp_watch *watch)
{
    return watch && watch->programmed && !jp_guard_leave(watch->guard) &&
           jp_guard_sweep(watch->guard);
}

void jp_watch_free(struct jp_watch *watch)
{
    if (!watch)
        return;
    bool ours = watch->programmed && jp_guard_leave(watch->guard);
    if (ours)
        watch->lib->perfmon_stopCounters();
    else
        jp_watch_withdraw(watch);
    /* Finalising clears the counters of every group, whoever uses them now. */
    if (watch->initialised && (ours || !watch->programmed)) {
        watch->lib->perfmon_finalize();
        watch->lib->affinity_finalize(); /* or the old CPUs would keep the uncore of their dies */
    }
    jp_guard_free(watch->guard, ours);
    JP_EACH (turn, watch->turns)
        g_free(turn->fastest);
    g_free(watch->turns.row);
    jp_likwid_sets_clear(&watch->sets);
    g_free(watch->threads.row);
    g_free(watch);
}
