/* counters.c - the distinct events of a plan, each on every rank or socket of the job. */
#include "preload/sources/perf/counters.h"

#include "common/clock.h"

#include <errno.h>
#include <sys/resource.h>

/* The pauses between them double, to a total of 0.25 s. */
enum { ATTEMPTS = 8 };
/* Long enough for a thread that was being created to show in /proc. */
static const double settling_s = 0.001;

static bool same_code(const struct jp_perf_code *a, const struct jp_perf_code *b)
{
    return a->kind == b->kind && a->reading == b->reading && a->scale == b->scale &&
           a->parts.count == b->parts.count && a->parts.count > 0 &&
           memcmp(a->parts.row, b->parts.row, a->parts.count * sizeof *a->parts.row) == 0;
}

void jp_counters_add(struct jp_counters *counters, struct jp_perf_code *code,
                     struct jp_event_id event)
{
    JP_EACH (counter, counters->all) {
        if (same_code(&counter->code, code)) {
            *JP_ADD(counter->events) = event;
            g_free(code->parts.row);
            return;
        }
    }
    struct jp_counter *counter = JP_ADD(counters->all);
    counter->code = *code;
    *JP_ADD(counter->events) = event;
}

void jp_counter_refuse(const struct jp_counter *counter, struct jp_sample *sample,
                       const char *reason)
{
    JP_EACH (event, counter->events)
        jp_sample_refuse(sample, *event, "%s", reason);
}

void jp_counter_close(struct jp_counter *counter)
{
    JP_EACH (meter, counter->meters)
        jp_meter_close(meter);
    counter->state = JP_COUNTER_CLOSED;
}

void jp_counters_clear(struct jp_counters *counters)
{
    JP_EACH (counter, counters->all) {
        jp_counter_close(counter);
        g_free(counter->meters.row);
        g_free(counter->events.row);
        g_free(counter->code.parts.row);
    }
    g_free(counters->all.row);
    *counters = (struct jp_counters){0};
}

static struct jp_meter *meter_at(struct jp_counter *counter, size_t index)
{
    while (counter->meters.count <= index)
        JP_ADD(counter->meters);
    return &counter->meters.row[index];
}

struct opening {
    struct jp_counters *counters;
    const struct jp_context *context;
    struct jp_sample *sample;
    GArray **threads; /* of each rank, as last listed; NULL where nothing is to be opened */
    size_t allowance; /* of descriptors for all counters; 0 until it is needed */
};

static size_t held_fds(const struct jp_counters *counters)
{
    size_t held = 0;
    JP_EACH (counter, counters->all)
        JP_EACH (meter, counter->meters)
            held += meter->fds.count;
    return held;
}

static size_t find_allowance(const struct jp_counters *counters)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return 0;
    size_t others = JP_PERF_SPARE_FDS;
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    if (!folder)
        return 0;
    while (g_dir_read_name(folder))
        others++;
    others -= held_fds(counters);
    return limit.rlim_cur > others ? MIN(limit.rlim_cur - others, JP_PERF_MAX_FDS) : 0;
}

static int check_room(struct opening *opening, size_t needed, struct jp_error *err)
{
    if (opening->allowance == 0)
        opening->allowance = find_allowance(opening->counters);
    size_t total = held_fds(opening->counters) + needed;
    if (needed == 0 || total <= opening->allowance)
        return 0;
    if (opening->allowance == JP_PERF_MAX_FDS)
        jp_fail(err,
                "it would take more than the %d file descriptors that jobprof allows itself, "
                "at one for each event and thread",
                JP_PERF_MAX_FDS);
    else
        jp_fail(err,
                "with this event, counting takes %zu file descriptors, and the limit leaves %zu "
                "(raise ulimit -Hn)",
                total, opening->allowance);
    return EMFILE;
}

static int open_on_ranks(struct opening *opening, struct jp_counter *counter, struct jp_error *err)
{
    const struct jp_placement *placement = opening->context->placement;
    size_t needed = 0;
    for (size_t i = 0; i < placement->count; i++)
        if (opening->threads[i] && !meter_at(counter, i)->open)
            needed += opening->threads[i]->len * counter->code.parts.count;
    int error = check_room(opening, needed, err);
    for (size_t i = 0; !error && i < placement->count; i++)
        if (opening->threads[i] && !meter_at(counter, i)->open)
            error = jp_meter_open_threads(meter_at(counter, i), &counter->code,
                                          placement->ranks[i].pid, opening->threads[i], err);
    return error;
}

static struct jp_cpus job_sockets(const struct jp_context *context)
{
    struct jp_cpus sockets = {0};
    JP_EACH (hwthread, context->topology->hwthreads)
        if (jp_cpus_has(&context->placement->cpus, hwthread->id))
            jp_cpus_add(&sockets, hwthread->socket);
    return sockets;
}

static int open_on_sockets(struct opening *opening, struct jp_counter *counter,
                           struct jp_error *err)
{
    struct jp_cpus sockets = job_sockets(opening->context);
    for (size_t i = 0; i < counter->meters.count; i++)
        if (!jp_cpus_has(&sockets, (int)i))
            jp_meter_close(&counter->meters.row[i]);
    int error = 0;
    for (int socket = -1; !error && (socket = jp_cpus_next(&sockets, socket)) >= 0;) {
        struct jp_meter *meter = meter_at(counter, (size_t)socket);
        if (!meter->open && !(error = check_room(opening, counter->code.parts.count, err)))
            error = jp_meter_open_socket(meter, &counter->code, socket, err);
    }
    return error;
}

static bool close_paused(struct jp_counters *counters)
{
    bool any = false;
    JP_EACH (counter, counters->all) {
        if (counter->state == JP_COUNTER_PAUSED) {
            jp_counter_close(counter);
            any = true;
        }
    }
    return any;
}

/* Opens the meters that the counter lacks. */
static void complete(struct opening *opening, struct jp_counter *counter)
{
    struct jp_error err;
    bool cramped, of_socket = counter->code.kind == JP_PERF_SOCKET;
    do {
        int error = (of_socket ? open_on_sockets : open_on_ranks)(opening, counter, &err);
        if (!error)
            return;
        cramped = error == EMFILE || error == ENFILE || error == ENOSPC;
    } while (cramped && close_paused(opening->counters));
    jp_counter_refuse(counter, opening->sample, err.text);
    jp_counter_close(counter);
    counter->state = cramped ? JP_COUNTER_CLOSED : JP_COUNTER_FAILED;
}

static bool opens_on_ranks(const struct jp_counter *counter)
{
    return counter->state == JP_COUNTER_OPENING && counter->code.kind != JP_PERF_SOCKET;
}

static bool any_opens_on_ranks(const struct jp_counters *counters)
{
    JP_EACH (counter, counters->all)
        if (opens_on_ranks(counter))
            return true;
    return false;
}

static bool has_new_thread(const GArray *before, const GArray *after)
{
    unsigned old = 0;
    for (unsigned i = 0; i < after->len; i++) {
        pid_t thread = g_array_index(after, pid_t, i);
        while (old < before->len && g_array_index(before, pid_t, old) < thread)
            old++;
        if (old == before->len || g_array_index(before, pid_t, old) != thread)
            return true;
    }
    return false;
}

/* A thread that began during the opening has inherited some counters, and nothing tells which.
 * Only ranks with such a thread keep their list. Returns whether there are any. */
static bool find_unsettled(struct opening *opening)
{
    const struct jp_placement *placement = opening->context->placement;
    bool any = false;
    jp_sleep(settling_s);
    for (size_t i = 0; i < placement->count; i++) {
        if (!opening->threads[i])
            continue;
        g_autoptr(GArray) now = jp_list_threads(placement->ranks[i].pid);
        if (has_new_thread(opening->threads[i], now))
            any = true;
        else
            g_clear_pointer(&opening->threads[i], g_array_unref);
    }
    return any;
}

static void start_afresh(struct opening *opening, double pause_s)
{
    const struct jp_placement *placement = opening->context->placement;
    JP_EACH (counter, opening->counters->all)
        for (size_t i = 0; opens_on_ranks(counter) && i < placement->count; i++)
            if (opening->threads[i])
                jp_meter_close(meter_at(counter, i));
    jp_sleep(pause_s);
    for (size_t i = 0; i < placement->count; i++) {
        if (!opening->threads[i])
            continue;
        g_array_unref(opening->threads[i]);
        opening->threads[i] = jp_list_threads(placement->ranks[i].pid);
    }
}

void jp_counters_open(struct jp_counters *counters, const struct jp_context *context,
                      struct jp_sample *sample)
{
    const struct jp_placement *placement = context->placement;
    g_autofree GArray **threads = g_new0(GArray *, placement->count);
    struct opening opening = {counters, context, sample, threads, 0};
    bool on_ranks = any_opens_on_ranks(counters);
    for (size_t i = 0; on_ranks && i < placement->count; i++)
        if (placement->ranks[i].running)
            threads[i] = jp_list_threads(placement->ranks[i].pid);

    for (int attempt = 1;; attempt++) {
        JP_EACH (counter, counters->all)
            if (counter->state == JP_COUNTER_OPENING)
                complete(&opening, counter);
        if (!on_ranks || !find_unsettled(&opening))
            break;
        if (attempt == ATTEMPTS) {
            jp_sample_note(sample, "threads kept starting while the counters were set up, so "
                                   "some that began just then may be left out");
            break;
        }
        start_afresh(&opening, settling_s * (1 << attempt));
    }

    for (size_t i = 0; i < placement->count; i++)
        g_clear_pointer(&threads[i], g_array_unref);
    JP_EACH (counter, counters->all)
        if (counter->state == JP_COUNTER_OPENING)
            counter->state = JP_COUNTER_ON;
}

void jp_counters_follow(struct jp_counters *counters, const struct jp_context *context,
                        struct jp_sample *sample)
{
    struct opening opening = {counters, context, sample, NULL, 0};
    JP_EACH (counter, counters->all) {
        if (counter->code.kind == JP_PERF_SOCKET) {
            if (counter->state == JP_COUNTER_ON)
                complete(&opening, counter);
            continue;
        }
        for (size_t i = 0; i < counter->meters.count; i++)
            if (!context->placement->ranks[i].running)
                jp_meter_close(&counter->meters.row[i]);
    }
}
