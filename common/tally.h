/* tally.h - one rank's MPI call totals, in memory that it shares with the node agent. libc only.
 *
 * The rank writes and the agent reads, so the totals outlive a rank that is killed. The memory
 * starts as zeroes, and only the pages that are touched become resident.
 *
 * Counts and bytes are exact. Time is the sum of three parts:
 *   - calls that are timed, which is all of them until a function is hot;
 *   - of a hot function's other calls, the part of each up to `cap`, from a random sample;
 *   - their part above `cap`, which the agent finds by looking at the call in progress.
 * So a sample never multiplies a long call, and a long call between two samples is not missed.
 *
 * The agent looks only while it has to. A hot rank sets `hot`, and is given a lease within which
 * it may open windows of untimed calls. Once the lease has run out, the agent closes those that
 * are still open and goes to sleep, until a rank sends it JP_SIGNAL_HOT.
 */
#ifndef JP_TALLY_H
#define JP_TALLY_H

#include "common/functions.h"
#include "common/ticks.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Ignored by default, so it is harmless to a process that has inherited a dead agent's id. */
#define JP_SIGNAL_HOT SIGURG

/* For fields that one side writes while the other reads. They compile to plain moves. */
#define JP_GET(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define JP_SET(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)

enum { JP_TALLY_THREADS = 512, JP_TALLY_ROWS = 1600, JP_SIZE_BINS = 48 };

/* One thread's calls of one function. */
struct jp_row {
    /* Twice the number of calls. It is odd between the calls of a streak: there `current` stays
     * set, so that one poll after another costs two stores and not four. */
    _Alignas(64) uint64_t steps;
    uint64_t due; /* calls go untimed until `steps` gets here; the agent closes a window with 0 */
    uint64_t bytes;
    int64_t timed_ticks, sampled_ticks;
    uint64_t timings;   /* how many calls read the clock */
    int64_t paid_until; /* each timed call moves it on by `price`; ahead of the clock means hot */
    uint16_t function, thread;
    uint32_t window; /* how many calls the next sample stands for; 0 if the next call is timed */
    uint64_t sizes[JP_SIZE_BINS]; /* as in jp_size_record */
};

/* A thread that ends leaves its place, with its rows, to a later one. */
struct jp_thread {
    _Alignas(64) struct jp_row *current; /* the call that it is in, as the rank's address */
    uintptr_t frame;                     /* where on the stack that call is */
    int64_t since;                       /* when that call began, if it is timed; or 0 */
    int64_t last_timing;                 /* that call began after this */
    int64_t question;                    /* when the agent asked to be told of that call's end */
    int64_t answer;                      /* when the call ended that `answer_for` names */
    uint64_t answer_for;                 /* jp_call_identity() */
};

struct jp_tally {
    /* Set once by the rank, `ticker` last. */
    struct jp_moment origin;
    uintptr_t address; /* of the tally in the rank */
    uint32_t ticker;

    pid_t agent; /* set by the agent when the rank joins */

    uint32_t threads_used, rows_used; /* may pass the limits */
    uint32_t crowded;                 /* whether `shared_rows` are in use */
    uint32_t hot;                     /* the rank would like to be watched; cleared by the agent */

    /* The agent's terms, in ticks. A rank that is not being watched times every call. */
    int64_t watched_until, cap, price;

    /* The time for which at least one thread was in a timed call. See jp_stretch_ticks(). */
    uint64_t stretch;
    int64_t covered_ticks;
    char rest_of_cache_line[48];

    struct jp_thread threads[JP_TALLY_THREADS];
    struct jp_row rows[JP_TALLY_ROWS];
    /* For threads that found no place or no row: updated atomically, and always timed. */
    struct jp_row shared_rows[JP_FUNCTIONS];
};

/* A stretch packs its start above the number of threads that are in timed calls. */
enum { JP_STRETCH_BITS = 12, JP_STRETCH_THREADS = (1 << JP_STRETCH_BITS) - 1 };

static inline int64_t jp_stretch_ticks(uint64_t stretch, int64_t now)
{
    uint64_t start = stretch & ~(uint64_t)JP_STRETCH_THREADS;
    int64_t ticks = (int64_t)(((uint64_t)now << JP_STRETCH_BITS) - start) >> JP_STRETCH_BITS;
    return ticks > 0 ? ticks : 0;
}

static inline uint64_t jp_row_calls(const struct jp_row *row)
{
    return __atomic_load_n(&row->steps, __ATOMIC_ACQUIRE) / 2;
}

/* Whether a thread whose `current` is this row has left the call nonetheless. */
static inline bool jp_row_rests(const struct jp_row *row)
{
    return JP_GET(row->steps) & 1;
}

/* Tells a thread's latest call of a function from all its other calls. Never 0. */
static inline uint64_t jp_call_identity(const struct jp_row *row)
{
    return jp_row_calls(row) << 16 | (JP_GET(row->function) + 1U);
}

#endif
