/* calls_state.h - what the two halves of calls.h share: calls.c reads, calls_watch.c watches. */
#ifndef JP_CALLS_STATE_H
#define JP_CALLS_STATE_H

#include "preload/agent/calls.h"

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
    bool was_hot;      /* ever */
    int64_t lease_end; /* 0 once the windows of the last lease have been closed */
    double mpi_s;
    JP_ROWS(struct watch) watches; /* by thread */
    JP_ROWS(double) watched_s;     /* by row */
};

enum { ALL_ROWS = JP_TALLY_ROWS + JP_FUNCTIONS };

/* Learns the length of a tick. False until the rank has begun to count. */
bool jp_calls_calibrate(struct jp_calls *calls);

/* Credits the last look at a thread once it is known that its call went on for long enough. */
void jp_calls_settle(struct jp_calls *calls, size_t index, int64_t now);

static inline size_t threads_used(const struct jp_tally *tally)
{
    uint32_t used = JP_GET(tally->threads_used);
    return MIN(used, JP_TALLY_THREADS);
}

static inline size_t rows_used(const struct jp_tally *tally)
{
    uint32_t used = JP_GET(tally->rows_used);
    return MIN(used, JP_TALLY_ROWS);
}

static inline const struct jp_row *row_at(const struct jp_tally *tally, size_t index)
{
    return index < JP_TALLY_ROWS ? &tally->rows[index] : &tally->shared_rows[index - JP_TALLY_ROWS];
}

/* The index of the row whose call the thread is in, or ALL_ROWS. */
static inline size_t current_row(const struct jp_tally *tally, const struct jp_thread *thread)
{
    uintptr_t current = (uintptr_t)__atomic_load_n(&thread->current, __ATOMIC_ACQUIRE);
    size_t offset = current - tally->address - offsetof(struct jp_tally, rows);
    size_t index = current ? offset / sizeof(struct jp_row) : ALL_ROWS;
    return index < ALL_ROWS && !jp_row_rests(row_at(tally, index)) ? index : ALL_ROWS;
}

static inline uint64_t untimed_call(const struct jp_tally *tally, const struct jp_thread *thread,
                                    size_t *row)
{
    *row = current_row(tally, thread);
    if (*row >= JP_TALLY_ROWS || JP_GET(thread->since))
        return 0;
    return jp_call_identity(&tally->rows[*row]);
}

static inline double seconds_between(const struct jp_calls *calls, int64_t from, int64_t to)
{
    return ((double)to - (double)from) * calls->tick_s;
}

#endif
