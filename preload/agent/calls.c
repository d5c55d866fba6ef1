/* Turns a rank's tally into seconds, and measures the part of its untimed calls above the cap.
 *
 * That part is sampled. A look that falls more than half the cap from both ends of an untimed call
 * stands for the whole time since the look before. Such looks are as likely as the call is longer
 * than the cap, so the estimate is unbiased, and off by at most one period for any one call.
 */
#include "preload/agent/calls.h"

#include <math.h>
#include <stdbool.h>

/* Timing a call costs about 50 ns. One in this many seconds is 0.25 % of the run. */
static const double price_s = 20e-6;
static const double timed_call_s = 50e-9, untimed_call_s = 5e-9, untimed_poll_s = 1.5e-9;

struct watch {
    uint64_t identity; /* of the untimed call that was last seen in progress; or 0 */
    size_t row;
    int64_t first_seen, last_seen;
    int64_t cap;
    double pending_s; /* what the last look is worth, if the call outlasts it by half the cap */
};

struct jp_calls {
    struct jp_tally *tally;
    enum jp_ticker ticker;
    struct jp_moment origin, latest;
    double tick_s;
    double last_look, period_s;
    double mpi_s;
    JP_ROWS(struct watch) watches; /* by thread */
    JP_ROWS(double) watched_s;     /* by row */
};

enum { ALL_ROWS = JP_TALLY_ROWS + JP_FUNCTIONS };

struct jp_calls *jp_calls_new(struct jp_tally *tally)
{
    struct jp_calls *calls = g_new0(struct jp_calls, 1);
    calls->tally = tally;
    return calls;
}

void jp_calls_free(struct jp_calls *calls)
{
    if (!calls)
        return;
    g_free(calls->watches.row);
    g_free(calls->watched_s.row);
    g_free(calls);
}

const char *jp_calls_function(size_t index, enum jp_family *family)
{
    if (index >= JP_FUNCTIONS)
        return NULL;
    if (family)
        *family = jp_function_family((enum jp_function)index);
    return jp_function_name((enum jp_function)index);
}

/* Whether the rank has begun to count. */
static bool calibrate(struct jp_calls *calls)
{
    if (!calls->ticker) {
        uint32_t ticker = __atomic_load_n(&calls->tally->ticker, __ATOMIC_ACQUIRE);
        if (ticker != JP_TICKER_COUNTER && ticker != JP_TICKER_MONOTONIC)
            return false;
        calls->ticker = ticker;
        calls->origin = calls->tally->origin;
    }
    calls->latest = jp_moment_now(calls->ticker);
    double tick_s = (calls->latest.seconds - calls->origin.seconds) /
                    ((double)calls->latest.ticks - (double)calls->origin.ticks);
    if (tick_s > 1e-11 && tick_s < 1e-5)
        calls->tick_s = tick_s;
    return calls->tick_s > 0;
}

static size_t threads_used(const struct jp_tally *tally)
{
    uint32_t used = JP_GET(tally->threads_used);
    return MIN(used, JP_TALLY_THREADS);
}

static const struct jp_row *row_at(const struct jp_tally *tally, size_t index)
{
    return index < JP_TALLY_ROWS ? &tally->rows[index] : &tally->shared_rows[index - JP_TALLY_ROWS];
}

/* The index of the row whose call the thread is in, or ALL_ROWS. */
static size_t current_row(const struct jp_tally *tally, const struct jp_thread *thread)
{
    uintptr_t current = (uintptr_t)__atomic_load_n(&thread->current, __ATOMIC_ACQUIRE);
    size_t offset = current - tally->address - offsetof(struct jp_tally, rows);
    return current ? MIN(offset / sizeof(struct jp_row), ALL_ROWS) : ALL_ROWS;
}

static uint64_t untimed_call(const struct jp_tally *tally, const struct jp_thread *thread,
                             size_t *row)
{
    *row = current_row(tally, thread);
    if (*row >= JP_TALLY_ROWS || JP_GET(thread->since))
        return 0;
    return jp_call_identity(&tally->rows[*row]);
}

static double seconds_between(const struct jp_calls *calls, int64_t from, int64_t to)
{
    return ((double)to - (double)from) * calls->tick_s;
}

/* Credits the last look at a thread once it is known that its call went on for long enough. */
static void settle(struct jp_calls *calls, size_t index, int64_t now)
{
    const struct jp_thread *thread = &calls->tally->threads[index];
    struct watch *watch = &calls->watches.row[index];
    if (watch->pending_s == 0)
        return;
    size_t row;
    int64_t lasted_until = now;
    if (untimed_call(calls->tally, thread, &row) != watch->identity) {
        if (__atomic_load_n(&thread->answer_for, __ATOMIC_ACQUIRE) != watch->identity)
            return;
        lasted_until = JP_GET(thread->answer);
    }
    if (lasted_until <= watch->last_seen + watch->cap / 2)
        return;
    while (calls->watched_s.count <= watch->row)
        JP_ADD(calls->watched_s);
    calls->watched_s.row[watch->row] += watch->pending_s;
    watch->pending_s = 0;
}

static void look(struct jp_calls *calls, size_t index, double interval_s)
{
    struct jp_thread *thread = &calls->tally->threads[index];
    struct watch *watch = &calls->watches.row[index];
    int64_t now = jp_ticks(calls->ticker), cap = JP_GET(calls->tally->cap);
    settle(calls, index, now);
    watch->pending_s = 0;

    size_t row;
    uint64_t identity = untimed_call(calls->tally, thread, &row);
    if (identity != watch->identity)
        *watch = (struct watch){.identity = identity, .row = row, .first_seen = now};
    int64_t last_timing = JP_GET(thread->last_timing);
    if (!identity || cap <= 0 || cap > INT32_MAX || last_timing >= now - cap / 2)
        return;

    watch->last_seen = now;
    watch->cap = cap;
    /* A look that comes late stands for no more than the call can have lasted. */
    watch->pending_s =
        fmin(interval_s, fmax(2 * calls->period_s, seconds_between(calls, last_timing, now)));
    JP_SET(thread->question, now);
}

/* Short while an error of one period would matter, and long once the agent's cost does. */
static double period_at(double age)
{
    return CLAMP(age / 1000 * (1 + age / 60), 2e-3, 0.25);
}

double jp_calls_watch(struct jp_calls *calls, double now, double age)
{
    struct jp_tally *tally = calls->tally;
    double period_s = period_at(age);
    /* Until it is watched, a hot rank times every call, which costs time but not truth. */
    if (!JP_GET(tally->hot) && calls->last_look == 0)
        return CLAMP(age / 100, period_s, 1);
    if (calls->tick_s == 0 && !calibrate(calls))
        return period_s;

    for (size_t index = 0; index < threads_used(tally); index++) {
        if (index == calls->watches.count)
            JP_ADD(calls->watches);
        look(calls, index, calls->last_look > 0 ? now - calls->last_look : 0);
    }
    calls->last_look = now;
    calls->period_s = period_s;

    JP_SET(tally->price, (int64_t)(price_s / calls->tick_s));
    /* At least 60 us, which is well above the time for which a look keeps a rank from its CPU. */
    JP_SET(tally->cap, (int64_t)(period_s / 32 / calls->tick_s));
    int64_t lease = (int64_t)((0.01 + 4 * period_s) / calls->tick_s);
    __atomic_store_n(&tally->watched_until, jp_ticks(calls->ticker) + lease, __ATOMIC_RELEASE);

    /* Out of step with the application's loops, and the same for all ranks of one round. */
    return period_s * (0.75 + 0.5 * fmod(now * 1e6, 1));
}

/* One reading of the tally, in seconds. */
struct reading {
    double runtime_s;
    double timed_s[JP_TALLY_THREADS + 1], estimated_s[JP_TALLY_THREADS + 1]; /* by thread */
    double overhead_s;
    struct {
        size_t index, function, thread;
        double timed_s, estimated_s;
    } rows[ALL_ROWS];
    size_t row_count;
};

static double within_run(const struct reading *reading, double seconds)
{
    return CLAMP(seconds, 0, reading->runtime_s);
}

static void read_row(const struct jp_calls *calls, size_t index, int64_t until,
                     struct reading *reading)
{
    const struct jp_row *row = row_at(calls->tally, index);
    uint64_t count = __atomic_load_n(&row->count, __ATOMIC_ACQUIRE);
    size_t function = JP_GET(row->function), thread = JP_GET(row->thread);
    if (count == 0 || function >= JP_FUNCTIONS || thread > JP_TALLY_THREADS)
        return;

    double timed_s = (double)__atomic_load_n(&row->timed_ticks, __ATOMIC_ACQUIRE) * calls->tick_s;
    size_t first = thread < JP_TALLY_THREADS ? thread : 0;
    size_t end = thread < JP_TALLY_THREADS ? thread + 1 : threads_used(calls->tally);
    for (size_t i = first; i < end; i++) {
        int64_t since = JP_GET(calls->tally->threads[i].since);
        if (since && current_row(calls->tally, &calls->tally->threads[i]) == index)
            timed_s += within_run(reading, seconds_between(calls, since, until));
    }
    double estimated_s = (double)JP_GET(row->sampled_ticks) * calls->tick_s;
    if (index < calls->watched_s.count)
        estimated_s += calls->watched_s.row[index];
    timed_s = thread < JP_TALLY_THREADS ? within_run(reading, timed_s) : fmax(timed_s, 0);
    estimated_s = within_run(reading, estimated_s);

    reading->rows[reading->row_count++] =
        (__typeof__(*reading->rows)){index, function, thread, timed_s, estimated_s};
    reading->timed_s[thread] += timed_s;
    reading->estimated_s[thread] += estimated_s;
    bool poll = jp_function_family((enum jp_function)function) == JP_FAMILY_POLL;
    reading->overhead_s += (double)count * (poll ? untimed_poll_s : untimed_call_s) +
                           (double)JP_GET(row->timings) * timed_call_s;
}

/* Estimates give way where they would make a thread's calls longer than the run. */
static double estimate_scale(const struct reading *reading, size_t thread)
{
    double room_s = fmax(reading->runtime_s - reading->timed_s[thread], 0);
    return reading->estimated_s[thread] > room_s ? room_s / reading->estimated_s[thread] : 1;
}

/* The time for which at least one thread was in MPI. That is measured for timed calls; the threads'
 * other calls are taken to overlap by chance. */
static double time_in_mpi(const struct jp_calls *calls, const struct reading *reading,
                          int64_t until)
{
    double ticks = (double)__atomic_load_n(&calls->tally->covered_ticks, __ATOMIC_ACQUIRE);
    uint64_t stretch = JP_GET(calls->tally->stretch);
    if (stretch & JP_STRETCH_THREADS)
        ticks += (double)jp_stretch_ticks(stretch, until);
    double outside_s = reading->runtime_s - within_run(reading, ticks * calls->tick_s);
    for (size_t thread = 0; thread < threads_used(calls->tally); thread++) {
        double room_s = reading->runtime_s - reading->timed_s[thread];
        if (room_s > 0)
            outside_s *= fmax(1 - reading->estimated_s[thread] / room_s, 0);
    }
    return reading->runtime_s - outside_s;
}

/* Of several threads' calls, the one that has lasted longest. */
static void read_current_call(const struct jp_calls *calls, int64_t until,
                              struct jp_rank_record *rank)
{
    for (size_t index = 0; index < threads_used(calls->tally); index++) {
        const struct jp_thread *thread = &calls->tally->threads[index];
        size_t row;
        uint64_t identity = untimed_call(calls->tally, thread, &row);
        if (row == ALL_ROWS)
            continue;
        int64_t since = JP_GET(thread->since);
        if (identity && index < calls->watches.count &&
            calls->watches.row[index].identity == identity)
            since = calls->watches.row[index].first_seen;
        double length_s = since ? seconds_between(calls, since, until) : 0;
        length_s = CLAMP(length_s, 0, rank->runtime_s);
        uint16_t function = JP_GET(row_at(calls->tally, row)->function);
        if (function < JP_FUNCTIONS &&
            (rank->current_call < 0 || length_s > rank->current_call_s)) {
            rank->current_call = function;
            rank->current_call_s = length_s;
        }
    }
}

static int by_function(const void *a, const void *b)
{
    const __typeof__(*((struct reading *)NULL)->rows) *left = a, *right = b;
    return (left->function > right->function) - (left->function < right->function);
}

static void append_records(const struct jp_calls *calls, struct reading *reading, int32_t rank,
                           struct jp_call_records *records)
{
    qsort(reading->rows, reading->row_count, sizeof *reading->rows, by_function);
    for (size_t i = 0; i < reading->row_count;) {
        size_t function = reading->rows[i].function;
        struct jp_call_record total = {.rank = rank, .function = (int32_t)function};
        uint64_t sizes[JP_SIZE_BINS] = {0};
        for (; i < reading->row_count && reading->rows[i].function == function; i++) {
            const struct jp_row *row = row_at(calls->tally, reading->rows[i].index);
            total.count += JP_GET(row->count);
            total.bytes += JP_GET(row->bytes);
            total.time_s +=
                reading->rows[i].timed_s +
                reading->rows[i].estimated_s * estimate_scale(reading, reading->rows[i].thread);
            for (size_t bin = 0; bin < JP_SIZE_BINS; bin++)
                sizes[bin] += JP_GET(row->sizes[bin]);
        }
        *JP_ADD(records->calls) = total;
        for (size_t bin = 0; bin < JP_SIZE_BINS; bin++)
            if (sizes[bin])
                *JP_ADD(records->sizes) =
                    (struct jp_size_record){rank, (uint16_t)function, (uint16_t)bin, sizes[bin]};
    }
}

void jp_calls_read(struct jp_calls *calls, double until, struct jp_rank_record *rank,
                   struct jp_call_records *records)
{
    rank->current_call = -1;
    rank->mpi_s = rank->current_call_s = rank->overhead_s = 0;
    if (!calibrate(calls) || !(rank->runtime_s > 0))
        return;
    int64_t until_ticks = calls->latest.ticks -
                          (int64_t)(CLAMP(calls->latest.seconds - until, 0, 1e7) / calls->tick_s);
    for (size_t index = 0; index < calls->watches.count; index++)
        settle(calls, index, until_ticks);

    g_autofree struct reading *reading = g_new(struct reading, 1);
    memset(reading, 0, offsetof(struct reading, rows));
    reading->row_count = 0;
    reading->runtime_s = rank->runtime_s;
    uint32_t rows_used = JP_GET(calls->tally->rows_used);
    for (size_t index = 0; index < MIN(rows_used, JP_TALLY_ROWS); index++)
        read_row(calls, index, until_ticks, reading);
    if (JP_GET(calls->tally->crowded))
        for (size_t index = JP_TALLY_ROWS; index < ALL_ROWS; index++)
            read_row(calls, index, until_ticks, reading);

    /* A call that is just ending is for a moment neither in progress nor in the totals. */
    calls->mpi_s =
        within_run(reading, fmax(calls->mpi_s, time_in_mpi(calls, reading, until_ticks)));
    rank->mpi_s = calls->mpi_s;
    rank->overhead_s = within_run(reading, reading->overhead_s);
    read_current_call(calls, until_ticks, rank);
    if (records)
        append_records(calls, reading, rank->rank, records);
}
