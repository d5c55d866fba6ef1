/* ticks.h - the cheapest clock on which all CPUs of a node agree. libc only.
 *
 * A rank only counts ticks. The agent learns their length by comparing them with jp_now().
 */
#ifndef JP_TICKS_H
#define JP_TICKS_H

#include "common/clock.h"

#include <stdint.h>

#define JP_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define JP_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum jp_ticker { JP_TICKER_NONE, JP_TICKER_COUNTER, JP_TICKER_MONOTONIC };

static inline int64_t jp_ticks(enum jp_ticker ticker)
{
#if defined(__x86_64__)
    if (JP_LIKELY(ticker == JP_TICKER_COUNTER))
        return (int64_t)__builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    if (JP_LIKELY(ticker == JP_TICKER_COUNTER)) {
        int64_t ticks;
        __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
        return ticks;
    }
#endif
    (void)ticker;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* For intervals of a few nanoseconds. A processor runs instructions side by side with a plain
 * reading, which would hide some 10 ns of them. */
static inline int64_t jp_ticks_in_order(enum jp_ticker ticker)
{
#if defined(__x86_64__)
    __builtin_ia32_lfence();
#endif
    int64_t ticks = jp_ticks(ticker);
#if defined(__x86_64__)
    __builtin_ia32_lfence();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
    return ticks;
}

/* One moment on both clocks. */
struct jp_moment {
    int64_t ticks;
    double seconds;
};

/* The tightest of a few tries, since any one may be interrupted. */
static inline struct jp_moment jp_moment_now(enum jp_ticker ticker)
{
    struct jp_moment best = {0};
    int64_t tightest = INT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        int64_t before = jp_ticks(ticker);
        double seconds = jp_now();
        int64_t gap = jp_ticks(ticker) - before;
        if (gap < tightest) {
            tightest = gap;
            best = (struct jp_moment){before + gap / 2, seconds};
        }
    }
    return best;
}

#endif
