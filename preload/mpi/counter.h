/* counter.h - the calling thread's place in the tally, and the counting and timing of its calls.
 *
 * A thread writes only its own rows, so a call takes no lock. Nothing here fails or changes errno.
 */
#ifndef JP_COUNTER_H
#define JP_COUNTER_H

#include "common/tally.h"

#include <stdbool.h>
#include <stddef.h>

struct jp_counter {
    struct jp_thread *thread; /* NULL until the thread's first counted call */
    struct jp_row **rows;     /* by function; NULL until its first call */
    /* A streak is a run of untimed calls of one poll, from one place and with no other between. */
    struct {
        uintptr_t frame; /* 0 if there is none */
        unsigned entry;
        struct jp_thread *thread;
        struct jp_row *row;
    } streak;
};

extern __thread struct jp_counter jp_counter
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

extern bool jp_counting __attribute__((visibility("hidden")));

/* Counts into `shared` from now on. It must stay mapped for as long as the process lives. */
void jp_counter_start(struct jp_tally *shared, bool thread_multiple);
void jp_counter_stop(void);

/* Whether a call at `frame` is made from inside the thread's current call. One that is no deeper
 * on the stack shows that a longjmp() has left the current call. */
static inline bool jp_counter_nested(const struct jp_thread *thread, uintptr_t frame)
{
    return JP_UNLIKELY(thread->current) && frame < thread->frame && !jp_row_rests(thread->current);
}

/* Whether a call is known to need nothing but forwarding. */
static inline bool jp_counter_ignores(const struct jp_thread *thread, uintptr_t frame)
{
    return JP_LIKELY(thread) ? jp_counter_nested(thread, frame) : !JP_GET(jp_counting);
}

/* The row of `function` if its next call needs no clock; otherwise NULL. */
static inline struct jp_row *jp_counter_untimed_row(const struct jp_thread *thread,
                                                    unsigned function)
{
    if (JP_UNLIKELY(!thread || thread->current))
        return NULL;
    struct jp_row *row = jp_counter.rows[function];
    return JP_LIKELY(row && row->steps < JP_GET(row->due)) ? row : NULL;
}

/* For a function that forwards counted calls: an exception that passes through it ends the call.
 * A cleanup attribute would do the same, but needs libgcc_s. 0x1b is DW_EH_PE_pcrel | sdata4. */
#if defined(__GCC_HAVE_DWARF2_CFI_ASM)
#define JP_END_CALL_ON_UNWIND() __asm__ volatile(".cfi_personality 0x1b, jp_counter_unwound")
#else
#define JP_END_CALL_ON_UNWIND() (void)0
#endif

static inline void jp_counter_add_call(struct jp_row *row)
{
    JP_SET(row->steps, (row->steps | 1) + 1);
}

static inline void jp_counter_enter_untimed(struct jp_thread *thread, struct jp_row *row,
                                            uintptr_t frame)
{
    jp_counter_add_call(row);
    thread->frame = frame;
    JP_SET(thread->current, row);
}

void jp_counter_answer(struct jp_thread *thread, struct jp_row *row);

static inline void jp_counter_leave_untimed(struct jp_thread *thread, struct jp_row *row)
{
    if (JP_UNLIKELY(JP_GET(thread->question)))
        jp_counter_answer(thread, row);
    JP_SET(thread->current, NULL);
}

static inline void jp_counter_rest(struct jp_row *row)
{
    JP_SET(row->steps, row->steps | 1);
}

void jp_counter_begin_streak(struct jp_row *row, unsigned entry);

/* Now and then it begins a streak; not at every chance, since any other call pays for ending it. */
static inline void jp_counter_leave_poll(struct jp_thread *thread, struct jp_row *row,
                                         unsigned entry)
{
    jp_counter_leave_untimed(thread, row);
    if (JP_UNLIKELY(row->steps % 64 == 0))
        jp_counter_begin_streak(row, entry);
}

/* Counts the call if it goes on with the streak. */
static inline bool jp_counter_enter_streak(unsigned entry, uintptr_t frame)
{
    struct jp_row *row = jp_counter.streak.row;
    if (JP_UNLIKELY(jp_counter.streak.frame != frame || jp_counter.streak.entry != entry ||
                    row->steps >= JP_GET(row->due)))
        return false;
    jp_counter_add_call(row);
    return true;
}

intptr_t jp_counter_answer_in_streak(intptr_t result);

/* Passes the call's result through, so that the caller has nothing to keep. */
static inline intptr_t jp_counter_leave_streak(intptr_t result)
{
    if (JP_UNLIKELY(JP_GET(jp_counter.streak.thread->question)))
        return jp_counter_answer_in_streak(result);
    jp_counter_rest(jp_counter.streak.row);
    return result;
}

/* Before any other call that is not nested. */
static inline void jp_counter_end_streak(struct jp_thread *thread)
{
    jp_counter.streak.frame = 0;
    if (thread->current && jp_row_rests(thread->current))
        JP_SET(thread->current, NULL);
}

/* The thread's place, which it takes on first use; NULL while nothing is being counted. */
struct jp_thread *jp_counter_thread(void);

/* The way of every call that is not nested and has no untimed row. */
struct jp_timing {
    struct jp_row *row;
    int64_t before; /* of a sample: a reading just before `start`, for the cost of one; or 0 */
    int64_t start;
};

void jp_counter_enter(struct jp_timing *timing, unsigned function, uintptr_t frame);
/* Returns the call's row, or NULL if counting has stopped since. */
struct jp_row *jp_counter_leave(const struct jp_timing *timing);

static inline unsigned jp_size_bin(uint64_t bytes)
{
    unsigned bin = bytes ? 64 - (unsigned)__builtin_clzll(bytes) : 0;
    return bin < JP_SIZE_BINS ? bin : JP_SIZE_BINS - 1;
}

static inline void jp_counter_add_bytes(struct jp_row *row, uint64_t bytes)
{
    uint64_t *bin = &row->sizes[jp_size_bin(bytes)];
    if (JP_LIKELY(row->thread < JP_TALLY_THREADS)) {
        JP_SET(row->bytes, row->bytes + bytes);
        JP_SET(*bin, *bin + 1);
    } else {
        __atomic_fetch_add(&row->bytes, bytes, __ATOMIC_RELAXED);
        __atomic_fetch_add(bin, 1, __ATOMIC_RELAXED);
    }
}

#endif
