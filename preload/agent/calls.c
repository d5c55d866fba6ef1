/* Turns a rank's tally into seconds. */
#include "preload/agent/calls_state.h"

#include <math.h>
#include <unistd.h>

static const double timed_call_s = 50e-9, untimed_call_s = 5e-9, untimed_poll_s = 1.5e-9;

struct jp_calls *jp_calls_new(struct jp_tally *tally)
{
    struct jp_calls *calls = g_new0(struct jp_calls, 1);
    calls->tally = tally;
    JP_SET(tally->agent, getpid());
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

bool jp_calls_calibrate(struct jp_calls *calls)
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
    uint64_t count = jp_row_calls(row);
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
            total.count += jp_row_calls(row);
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
    if (!jp_calls_calibrate(calls) || !(rank->runtime_s > 0))
        return;
    int64_t until_ticks = calls->latest.ticks -
                          (int64_t)(CLAMP(calls->latest.seconds - until, 0, 1e7) / calls->tick_s);
    for (size_t index = 0; index < calls->watches.count; index++)
        jp_calls_settle(calls, index, until_ticks);

    g_autofree struct reading *reading = g_new(struct reading, 1);
    memset(reading, 0, offsetof(struct reading, rows));
    reading->row_count = 0;
    reading->runtime_s = rank->runtime_s;
    for (size_t index = 0; index < rows_used(calls->tally); index++)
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
