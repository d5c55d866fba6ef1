#include "preload/mpi/counter.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

enum {
    /* A hot function times one call in this many, on average. */
    STRIDE = 64,
    POLL_STRIDE = 256,
    /* How many timed calls a function can save up for. */
    BURST = 16384,
    POLL_BURST = 2048,
    /* A long call among short ones is likely to recur, and is best measured by timing them all.
     * So each of its ticks counts this many times towards paying for timed calls, which lets
     * them cost about half of what the long calls take. */
    LONG_CALL_WORTH = 256,
    /* A look of the agent's stands for this many times the cap. */
    LOOK_WORTH = 32,
};

/* What a thread owns, and hands on when it ends. Never freed. */
struct place {
    struct jp_thread unlisted;
    struct jp_row *rows[JP_FUNCTIONS];
    struct place *next;
    uint16_t index; /* JP_TALLY_THREADS if the tally had no room */
    bool taken;
};

bool jp_counting;
__thread struct jp_counter jp_counter;
static __thread uint32_t random_state __attribute__((tls_model("initial-exec")));

static struct jp_tally *tally;
static enum jp_ticker ticker;
static struct place *places;
static pthread_key_t place_key;
static bool have_place_key;
/* Otherwise plain stores will do. An atomic one waits for the message that MPI has just copied. */
static bool concurrent;

static enum jp_ticker choose_ticker(void)
{
#if defined(__x86_64__)
    /* Linux takes the TSC off this list when it finds that it drifts, stops or differs by CPU. */
    char names[256] = "";
    int fd = open("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                  O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return JP_TICKER_MONOTONIC;
    ssize_t length = read(fd, names, sizeof names - 1);
    close(fd);
    bool listed = length > 0 && (strncmp(names, "tsc ", 4) == 0 || strstr(names, " tsc "));
    return listed ? JP_TICKER_COUNTER : JP_TICKER_MONOTONIC;
#elif defined(__aarch64__)
    return JP_TICKER_COUNTER;
#else
    return JP_TICKER_MONOTONIC;
#endif
}

static void leave_place(void *data)
{
    struct place *place = data;
    jp_counter.thread = NULL;
    jp_counter.streak.frame = 0;
    __atomic_store_n(&place->taken, false, __ATOMIC_RELEASE);
}

void jp_counter_start(struct jp_tally *shared, bool thread_multiple)
{
    concurrent = thread_multiple;
    int saved_errno = errno;
    tally = shared;
    ticker = choose_ticker();
    tally->origin = jp_moment_now(ticker);
    tally->address = (uintptr_t)tally;
    __atomic_store_n(&tally->ticker, ticker, __ATOMIC_RELEASE);
    have_place_key = pthread_key_create(&place_key, leave_place) == 0;
    /* A forked child would write to its parent's rows. */
    pthread_atfork(NULL, NULL, jp_counter_stop);
    __atomic_store_n(&jp_counting, true, __ATOMIC_RELEASE);
    errno = saved_errno;
}

void jp_counter_stop(void)
{
    JP_SET(jp_counting, false);
    jp_counter.thread = NULL;
    jp_counter.streak.frame = 0;
}

static struct place *take_place(void)
{
    struct place *place = __atomic_load_n(&places, __ATOMIC_ACQUIRE);
    for (; place; place = place->next)
        if (!JP_GET(place->taken) && !__atomic_exchange_n(&place->taken, true, __ATOMIC_ACQUIRE))
            return place;

    place = aligned_alloc(_Alignof(struct place), sizeof *place);
    if (!place)
        return NULL;
    uint32_t index = __atomic_fetch_add(&tally->threads_used, 1, __ATOMIC_RELAXED);
    *place = (struct place){.next = JP_GET(places),
                            .taken = true,
                            .index = index < JP_TALLY_THREADS ? (uint16_t)index : JP_TALLY_THREADS};
    while (!__atomic_compare_exchange_n(&places, &place->next, place, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
    return place;
}

struct jp_thread *jp_counter_thread(void)
{
    if (!__atomic_load_n(&jp_counting, __ATOMIC_ACQUIRE))
        return NULL;
    if (JP_LIKELY(jp_counter.thread))
        return jp_counter.thread;

    int saved_errno = errno;
    struct place *place = take_place();
    if (place) {
        if (have_place_key)
            pthread_setspecific(place_key, place);
        random_state = (uint32_t)jp_ticks(ticker);
        jp_counter.rows = place->rows;
        jp_counter.thread =
            place->index < JP_TALLY_THREADS ? &tally->threads[place->index] : &place->unlisted;
    }
    errno = saved_errno;
    return jp_counter.thread;
}

static struct jp_row *add_row(unsigned function)
{
    uint16_t thread =
        ((struct place *)((char *)jp_counter.rows - offsetof(struct place, rows)))->index;
    uint32_t index = JP_TALLY_ROWS;
    if (thread < JP_TALLY_THREADS)
        index = __atomic_fetch_add(&tally->rows_used, 1, __ATOMIC_RELAXED);
    bool own = index < JP_TALLY_ROWS;
    struct jp_row *row = own ? &tally->rows[index] : &tally->shared_rows[function];
    JP_SET(row->function, (uint16_t)function);
    JP_SET(row->thread, own ? thread : (uint16_t)JP_TALLY_THREADS);
    if (!own)
        JP_SET(tally->crowded, 1);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    return jp_counter.rows[function] = row;
}

static void join_stretch(int64_t now)
{
    if (!concurrent) {
        JP_SET(tally->stretch, ((uint64_t)now << JP_STRETCH_BITS) + 1);
        return;
    }
    uint64_t old = JP_GET(tally->stretch), joined;
    do
        joined = (old & JP_STRETCH_THREADS ? old : (uint64_t)now << JP_STRETCH_BITS) + 1;
    while (!__atomic_compare_exchange_n(&tally->stretch, &old, joined, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED));
}

static void leave_stretch(int64_t now)
{
    if (!concurrent) {
        int64_t ticks = tally->stretch ? jp_stretch_ticks(tally->stretch, now) : 0;
        JP_SET(tally->stretch, 0);
        __atomic_store_n(&tally->covered_ticks, tally->covered_ticks + ticks, __ATOMIC_RELEASE);
        return;
    }
    uint64_t old = __atomic_fetch_sub(&tally->stretch, 1, __ATOMIC_RELAXED);
    if ((old & JP_STRETCH_THREADS) == 1)
        __atomic_fetch_add(&tally->covered_ticks, jp_stretch_ticks(old, now), __ATOMIC_RELEASE);
}

void jp_counter_enter(struct jp_timing *timing, unsigned function, uintptr_t frame)
{
    struct jp_thread *thread = jp_counter.thread;
    if (JP_UNLIKELY(thread->since)) {
        /* The last call never returned, so its length is not known. */
        leave_stretch(thread->since);
        JP_SET(thread->since, 0);
    }
    struct jp_row *row = jp_counter.rows[function];
    if (JP_UNLIKELY(!row))
        row = add_row(function);
    timing->row = row;
    if (JP_GET(row->window) && JP_GET(row->due)) {
        jp_counter_enter_untimed(thread, row, frame);
        timing->before = jp_ticks_in_order(ticker);
        timing->start = jp_ticks_in_order(ticker);
        return;
    }
    timing->before = 0;
    timing->start = jp_ticks(ticker);
    if (JP_LIKELY(row->thread < JP_TALLY_THREADS))
        jp_counter_add_call(row);
    else
        __atomic_fetch_add(&row->steps, 2, __ATOMIC_RELAXED);
    thread->frame = frame;
    JP_SET(thread->since, timing->start);
    __atomic_store_n(&thread->current, row, __ATOMIC_RELEASE);
    join_stretch(timing->start);
}

static void pay_for_timing(struct jp_row *row, int64_t long_call_ticks)
{
    row->paid_until -= long_call_ticks * LONG_CALL_WORTH;
}

void jp_counter_answer(struct jp_thread *thread, struct jp_row *row)
{
    int64_t now = jp_ticks(ticker), cap = JP_GET(tally->cap);
    if (now - JP_GET(thread->question) > cap / 2)
        pay_for_timing(row, cap * LOOK_WORTH);
    JP_SET(thread->question, 0);
    JP_SET(thread->answer, now);
    __atomic_store_n(&thread->answer_for, jp_call_identity(row), __ATOMIC_RELEASE);
}

void jp_counter_begin_streak(struct jp_row *row, unsigned entry)
{
    struct jp_thread *thread = jp_counter.thread;
    if (!thread)
        return;
    jp_counter.streak = (__typeof__(jp_counter.streak)){thread->frame, entry, thread, row};
    jp_counter_rest(row);
    __atomic_store_n(&thread->current, row, __ATOMIC_RELEASE);
}

intptr_t jp_counter_answer_in_streak(intptr_t result)
{
    jp_counter_answer(jp_counter.streak.thread, jp_counter.streak.row);
    jp_counter_rest(jp_counter.streak.row);
    return result;
}

/* After a window is open, and by a fresh reading of the clock: then either the agent has yet to
 * end its watch, or it is woken. */
static void ask_to_be_watched(void)
{
    if (JP_LIKELY(JP_GET(tally->hot)))
        return;
    __atomic_store_n(&tally->hot, 1, __ATOMIC_SEQ_CST);
    pid_t agent = JP_GET(tally->agent);
    if (agent > 0 && jp_ticks_in_order(ticker) >= JP_GET(tally->watched_until)) {
        int saved_errno = errno;
        kill(agent, JP_SIGNAL_HOT);
        errno = saved_errno;
    }
}

/* Decides whether the next call is timed, or is the first of a window that ends in a sample. */
static void plan(struct jp_row *row, int64_t now, int64_t ticks)
{
    /* Until the agent names a price, the bucket runs on a guess that suits most clocks. */
    int64_t price = JP_GET(tally->price);
    if (!price)
        price = 40000;
    if (ticks > price / 8)
        pay_for_timing(row, ticks);
    bool poll = jp_function_family(row->function) == JP_FAMILY_POLL;
    JP_SET(row->window, 0);
    if (row->paid_until <= now) {
        int64_t full = now - (poll ? POLL_BURST : BURST) * price;
        row->paid_until = (row->paid_until > full ? row->paid_until : full) + price;
        return;
    }
    if (now < __atomic_load_n(&tally->watched_until, __ATOMIC_ACQUIRE)) {
        /* A random length keeps the samples out of step with the application's loops. */
        random_state = random_state * 1664525 + 1013904223;
        uint32_t stride = poll ? POLL_STRIDE : STRIDE;
        uint32_t untimed = (random_state >> 16) * (2 * stride - 1) >> 16;
        JP_SET(row->due, 2 * (jp_row_calls(row) + untimed));
        JP_SET(row->window, untimed + 1);
    }
    ask_to_be_watched();
}

static void finish_sample(struct jp_thread *thread, const struct jp_timing *timing, int64_t ticks)
{
    struct jp_row *row = timing->row;
    jp_counter_leave_untimed(thread, row);
    /* A coarse clock gives negative samples too, which keep the sum unbiased. */
    int64_t cap = JP_GET(tally->cap), reading = timing->start - timing->before;
    ticks = (ticks < cap ? ticks : cap) - (reading < cap / 32 ? reading : 0);
    JP_SET(row->sampled_ticks, row->sampled_ticks + ticks * row->window);
    JP_SET(row->timings, row->timings + 1);
}

/* In this order, so that the agent never sees a call both in progress and in the totals. */
static void finish_timed(struct jp_thread *thread, struct jp_row *row, int64_t now, int64_t ticks)
{
    JP_SET(thread->current, NULL);
    JP_SET(thread->since, 0);
    leave_stretch(now);
    if (JP_LIKELY(row->thread < JP_TALLY_THREADS)) {
        __atomic_store_n(&row->timed_ticks, row->timed_ticks + ticks, __ATOMIC_RELEASE);
        JP_SET(row->timings, row->timings + 1);
    } else {
        __atomic_fetch_add(&row->timed_ticks, ticks, __ATOMIC_RELEASE);
        __atomic_fetch_add(&row->timings, 1, __ATOMIC_RELAXED);
    }
}

struct jp_row *jp_counter_leave(const struct jp_timing *timing)
{
    int64_t now = timing->before ? jp_ticks_in_order(ticker) : jp_ticks(ticker);
    int64_t ticks = now > timing->start ? now - timing->start : 0;
    struct jp_thread *thread = jp_counter.thread;
    struct jp_row *row = timing->row;
    /* A callback may have forked, finalized MPI, or switched to a coroutine that called MPI. */
    if (JP_UNLIKELY(!thread || thread->current != row || !thread->since == !timing->before))
        return thread ? row : NULL;

    if (timing->before)
        finish_sample(thread, timing, ticks);
    else
        finish_timed(thread, row, now, ticks);
    JP_SET(thread->last_timing, now);
    if (JP_LIKELY(row->thread < JP_TALLY_THREADS))
        plan(row, now, ticks);
    return row;
}

/* The personality routine of JP_END_CALL_ON_UNWIND(), which also sees a thread's cancellation. */
__attribute__((used)) _Unwind_Reason_Code jp_counter_unwound(int version, _Unwind_Action actions)
{
    (void)version;
    struct jp_thread *thread = jp_counter.thread;
    if (actions & _UA_CLEANUP_PHASE && thread && thread->current) {
        jp_counter.streak.frame = 0;
        if (thread->since)
            jp_counter_leave(&(struct jp_timing){.row = thread->current, .start = thread->since});
        else
            jp_counter_leave_untimed(thread, thread->current);
    }
    return _URC_CONTINUE_UNWIND;
}
