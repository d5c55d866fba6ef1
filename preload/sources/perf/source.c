/* source.c - the plan's events through perf_event, which needs no privilege for a job's threads.
 *
 * Sets with events of the cores take turns. Until the first change they all count at once, shared
 * out by the kernel, so that even the shortest job sees each. A set whose events of the cores are
 * all part of another's counts in that one's turns. The events of sockets count throughout.
 */
#include "preload/sources/perf/counters.h"

#include <unistd.h>

#define EVERY_SET SIZE_MAX
enum { ALWAYS_WANTED = 1 << 8 }; /* beside JP_WANT_CORE and JP_WANT_SOCKET */

/* On an event without a counter. It is given once events of its kind are wanted. */
struct verdict {
    struct jp_event_id event;
    bool absent;
    char *reason;
};

struct perf {
    const struct jp_context *context;
    struct jp_perf_host host;
    char *devices;
    struct jp_counters counters;
    JP_ROWS(struct verdict) verdicts;
    size_t sets;
    bool *lacks;     /* [a * sets + b]: set a lacks a scarce counter of set b */
    size_t turn;     /* the set that counts now */
    unsigned wanted; /* as of the last read */
    int warming_fd;
};

static unsigned wish_for(enum jp_perf_kind kind)
{
    return kind == JP_PERF_CORE     ? JP_WANT_CORE
           : kind == JP_PERF_SOCKET ? JP_WANT_SOCKET
                                    : ALWAYS_WANTED;
}

static const struct jp_event *event_at(const struct perf *perf, struct jp_event_id id)
{
    return &perf->context->plan->sets.row[id.set].events.row[id.event];
}

/* `no_pmu` is why no event of the cores can be counted, or NULL. */
static void encode_event(struct perf *perf, struct jp_event_id id, const char *no_pmu)
{
    const struct jp_event *event = event_at(perf, id);
    struct jp_perf_code code = {0};
    struct jp_error err = {""};
    int result = no_pmu && jp_perf_kind_of(event) == JP_PERF_CORE
                     ? jp_fail(&err, "%s", no_pmu)
                     : jp_perf_encode(&perf->host, event, &code, &err);
    if (result == 0) {
        jp_counters_add(&perf->counters, &code, id);
        return;
    }
    g_free(code.parts.row);
    *JP_ADD(perf->verdicts) = (struct verdict){id, result == JP_PERF_ABSENT, g_strdup(err.text)};
}

/* The kernel takes up to 20 ms over the first event on any thread, and stays prepared while one is
 * open. That time is better spent while the ranks are in MPI_Init. */
static int warm_up(const struct jp_counters *counters)
{
    const struct perf_event_attr nothing = {.type = PERF_TYPE_SOFTWARE,
                                            .config = PERF_COUNT_SW_DUMMY,
                                            .disabled = 1,
                                            .exclude_kernel = 1};
    JP_EACH (counter, counters->all)
        if (counter->code.kind != JP_PERF_SOCKET)
            return jp_pmu_open(&nothing, 0, -1);
    return -1;
}

static int perf_open(void **state, const struct jp_context *context, struct jp_sample *sample,
                     struct jp_error *err)
{
    (void)sample;
    (void)err;
    struct perf *perf = *state = g_new0(struct perf, 1);
    perf->context = context;
    perf->devices = g_build_filename(context->sysroot, "sys/bus/event_source/devices", NULL);
    perf->host = (struct jp_perf_host){perf->devices, context->cpu, context->topology};
    perf->sets = context->plan->sets.count;
    perf->lacks = g_new0(bool, perf->sets * perf->sets);

    struct jp_error no_pmu;
    bool has_pmu = jp_pmu_probe_cores(&no_pmu) == 0;
    for (size_t set = 0; set < perf->sets; set++)
        for (size_t event = 0; event < context->plan->sets.row[set].events.count; event++)
            encode_event(perf, (struct jp_event_id){set, event}, has_pmu ? NULL : no_pmu.text);
    perf->warming_fd = warm_up(&perf->counters);
    return 0;
}

static bool is_wanted(const struct perf *perf, const struct jp_counter *counter)
{
    return perf->wanted & wish_for(counter->code.kind);
}

static bool covers(const struct perf *perf, size_t set, size_t other)
{
    return !perf->lacks[set * perf->sets + other];
}

/* A software event keeps to its set's turns, so that a ratio has the same time on both sides. */
static bool counts_in(const struct perf *perf, size_t turn, const struct jp_counter *counter,
                      struct jp_event_id event)
{
    return turn == EVERY_SET || covers(perf, turn, event.set) ||
           counter->code.kind == JP_PERF_SOCKET;
}

static bool is_needed_in(const struct perf *perf, size_t turn, const struct jp_counter *counter)
{
    JP_EACH (event, counter->events)
        if (counts_in(perf, turn, counter, *event))
            return true;
    return false;
}

static void compare_sets(struct perf *perf)
{
    memset(perf->lacks, 0, perf->sets * perf->sets * sizeof *perf->lacks);
    JP_EACH (counter, perf->counters.all) {
        bool scarce =
            counter->code.kind == JP_PERF_CORE || counter->code.kind == JP_PERF_BREAKPOINT;
        if (!scarce || !is_wanted(perf, counter) || counter->state == JP_COUNTER_FAILED)
            continue;
        g_autofree bool *has = g_new0(bool, perf->sets);
        JP_EACH (event, counter->events)
            has[event->set] = true;
        JP_EACH (event, counter->events)
            for (size_t set = 0; set < perf->sets; set++)
                perf->lacks[set * perf->sets + event->set] |= !has[set];
    }
}

/* Of sets that cover each other, the first has the turns. */
static bool has_turns(const struct perf *perf, size_t set)
{
    for (size_t other = 0; other < perf->sets; other++)
        if (covers(perf, other, set) && (other < set || !covers(perf, set, other)))
            return false;
    return true;
}

static size_t next_turn(const struct perf *perf)
{
    size_t first = perf->turn == EVERY_SET ? 0 : perf->turn + 1;
    for (size_t i = 0; i < perf->sets; i++)
        if (has_turns(perf, (first + i) % perf->sets))
            return (first + i) % perf->sets;
    return EVERY_SET;
}

static void report(const struct perf *perf, struct jp_counter *counter, struct jp_sample *sample)
{
    bool of_socket = counter->code.kind == JP_PERF_SOCKET;
    for (size_t i = 0; i < counter->meters.count; i++) {
        double count, seconds;
        if (!jp_meter_read(&counter->meters.row[i], &counter->code, &count, &seconds))
            continue;
        if (seconds <= 0) {
            jp_counter_refuse(counter, sample, "the kernel never had a counter free for it");
            continue;
        }
        int id = of_socket ? (int)i : perf->context->placement->ranks[i].rank;
        JP_EACH (event, counter->events)
            if (counts_in(perf, perf->turn, counter, *event))
                jp_sample_count(sample, *event, of_socket ? JP_SCOPE_SOCKET : JP_SCOPE_RANK, id,
                                count, seconds);
    }
}

/* Reports the interval that ends now, and pauses what does not count in the `next` turn. */
static void end_interval(struct perf *perf, size_t next, struct jp_sample *sample)
{
    JP_EACH (counter, perf->counters.all) {
        if (counter->state != JP_COUNTER_ON)
            continue;
        if (!is_needed_in(perf, next, counter)) {
            JP_EACH (meter, counter->meters)
                jp_meter_pause(meter);
            counter->state = JP_COUNTER_PAUSED;
        }
        report(perf, counter, sample);
    }
}

static void begin_turn(struct perf *perf, struct jp_sample *sample)
{
    JP_EACH (counter, perf->counters.all) {
        if (counter->state == JP_COUNTER_FAILED)
            continue;
        if (!is_wanted(perf, counter)) {
            jp_counter_close(counter);
        } else if (!is_needed_in(perf, perf->turn, counter)) {
            continue;
        } else if (counter->state == JP_COUNTER_CLOSED) {
            counter->state = JP_COUNTER_OPENING;
        } else if (counter->state == JP_COUNTER_PAUSED) {
            JP_EACH (meter, counter->meters)
                jp_meter_resume(meter);
            counter->state = JP_COUNTER_ON;
        }
    }
    jp_counters_open(&perf->counters, perf->context, sample);
}

static bool is_counted_in_set(const struct perf *perf, size_t set, const char *name)
{
    JP_EACH (counter, perf->counters.all)
        JP_EACH (event, counter->events)
            if (counter->state == JP_COUNTER_ON && event->set == set &&
                g_str_equal(event_at(perf, *event)->name, name))
                return true;
    return false;
}

static void give_verdicts(const struct perf *perf, unsigned kinds, struct jp_sample *sample)
{
    JP_EACH (verdict, perf->verdicts) {
        const struct jp_event *event = event_at(perf, verdict->event);
        if (!(kinds & wish_for(jp_perf_kind_of(event))))
            continue;
        if (!verdict->absent)
            jp_sample_refuse(sample, verdict->event, "%s", verdict->reason);
        else if (is_counted_in_set(perf, verdict->event.set, event->name))
            jp_sample_absent(sample, verdict->event);
        else
            jp_sample_refuse(sample, verdict->event, "this processor has no such box");
    }
}

static int perf_read(void *state, struct jp_sample *sample, struct jp_error *err)
{
    (void)err;
    struct perf *perf = state;
    const struct jp_context *context = perf->context;
    unsigned wanted = context->placement->wanted | ALWAYS_WANTED;
    unsigned changed = wanted ^ perf->wanted;
    size_t next = changed ? EVERY_SET : context->due ? next_turn(perf) : perf->turn;

    end_interval(perf, next, sample);
    jp_counters_follow(&perf->counters, context, sample);
    if (!context->last && (changed || next != perf->turn)) {
        perf->wanted = wanted;
        perf->turn = next;
        begin_turn(perf, sample);
        if (changed)
            compare_sets(perf);
    }
    give_verdicts(perf, changed & wanted, sample);
    return 0;
}

static void perf_close(void *state)
{
    struct perf *perf = state;
    jp_counters_clear(&perf->counters);
    if (perf->warming_fd >= 0)
        close(perf->warming_fd);
    JP_EACH (verdict, perf->verdicts)
        g_free(verdict->reason);
    g_free(perf->verdicts.row);
    g_free(perf->lacks);
    g_free(perf->devices);
    g_free(perf);
}

const struct jp_source jp_source_perf = {
    .name = "perf",
    .by_default = true,
    .open = perf_open,
    .read = perf_read,
    .close = perf_close,
};

bool jp_perf_has_core_pmu(void)
{
    struct jp_error ignored;
    return jp_pmu_probe_cores(&ignored) == 0;
}
