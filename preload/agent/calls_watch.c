/* Watches a rank whose calls are sampled, and measures the part of its untimed calls above the cap.
 *
 * That part is sampled too. A look that falls more than half the cap from both ends of an untimed
 * call stands for the whole time since the look before. Such looks are as likely as the call is
 * longer than the cap, so the estimate is unbiased, and off by at most one period for any one call.
 */
#include "preload/agent/calls_state.h"

#include <math.h>

/* Timing a call costs about 50 ns. One in this many seconds is 0.25 % of the run. */
static const double price_s = 20e-6;

static void credit(struct jp_calls *calls, size_t row, double seconds)
{
    while (calls->watched_s.count <= row)
        JP_ADD(calls->watched_s);
    calls->watched_s.row[row] += seconds;
}

void jp_calls_settle(struct jp_calls *calls, size_t index, int64_t now)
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
    credit(calls, watch->row, watch->pending_s);
    watch->pending_s = 0;
}

static void look(struct jp_calls *calls, size_t index, double interval_s)
{
    struct jp_thread *thread = &calls->tally->threads[index];
    struct watch *watch = &calls->watches.row[index];
    int64_t now = jp_ticks(calls->ticker), cap = JP_GET(calls->tally->cap);
    jp_calls_settle(calls, index, now);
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

bool jp_calls_take_wish(struct jp_calls *calls)
{
    bool hot =
        JP_GET(calls->tally->hot) && __atomic_exchange_n(&calls->tally->hot, 0, __ATOMIC_SEQ_CST);
    calls->was_hot |= hot;
    return hot;
}

static void renew_lease(struct jp_calls *calls)
{
    struct jp_tally *tally = calls->tally;
    JP_SET(tally->price, (int64_t)(price_s / calls->tick_s));
    /* At least 60 us, which is well above the time for which a look keeps a rank from its CPU. */
    JP_SET(tally->cap, (int64_t)(calls->period_s / 32 / calls->tick_s));
    calls->lease_end =
        jp_ticks(calls->ticker) + (int64_t)((0.01 + 4 * calls->period_s) / calls->tick_s);
    __atomic_store_n(&tally->watched_until, calls->lease_end, __ATOMIC_RELEASE);
}

/* Has the row's next call timed. No sample will stand for the window's calls so far, so they count
 * as much as the row's earlier untimed calls did. */
static void close_window(struct jp_calls *calls, size_t index)
{
    struct jp_row *row = &calls->tally->rows[index];
    uint64_t due = JP_GET(row->due), count = jp_row_calls(row), window = JP_GET(row->window);
    if (!window || count > due / 2 ||
        !__atomic_compare_exchange_n(&row->due, &due, 0, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
        return;
    uint64_t left = due / 2 - count;
    double made = (double)window - 1 - (double)left;
    double earlier = (double)count - (double)JP_GET(row->timings) - made;
    if (made > 0 && earlier > 0)
        credit(calls, index, made / earlier * (double)JP_GET(row->sampled_ticks) * calls->tick_s);
}

double jp_calls_watch(struct jp_calls *calls, double now, double age, bool renew)
{
    if (!calls->was_hot || (calls->tick_s == 0 && !jp_calls_calibrate(calls)))
        return INFINITY;
    bool wanted = renew || calls->lease_end;
    for (size_t index = 0; index < threads_used(calls->tally); index++) {
        if (index == calls->watches.count)
            JP_ADD(calls->watches);
        look(calls, index, calls->last_look > 0 ? now - calls->last_look : 0);
        wanted |= calls->watches.row[index].identity != 0;
    }
    calls->last_look = now;
    calls->period_s = period_at(age);

    if (renew) {
        renew_lease(calls);
    } else if (calls->lease_end && jp_ticks(calls->ticker) > calls->lease_end) {
        for (size_t index = 0; index < rows_used(calls->tally); index++)
            close_window(calls, index);
        calls->lease_end = 0;
    }
    /* Out of step with the application's loops, and the same for all ranks of one round. */
    return wanted ? calls->period_s * (0.75 + 0.5 * fmod(now * 1e6, 1)) : INFINITY;
}
