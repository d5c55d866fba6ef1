/* clock.h - the node's monotonic time, on which ranks and agent agree. libc only. */
#ifndef JP_CLOCK_H
#define JP_CLOCK_H

#include <time.h>

static inline double jp_clock_seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline double jp_now(void)
{
    return jp_clock_seconds(CLOCK_MONOTONIC);
}

/* A negative length counts as 0. */
static inline struct timespec jp_timespec(double seconds)
{
    if (seconds <= 0)
        return (struct timespec){0};
    time_t whole = (time_t)seconds;
    return (struct timespec){whole, (long)((seconds - (double)whole) * 1e9)};
}

static inline void jp_sleep(double seconds)
{
    struct timespec length = jp_timespec(seconds);
    nanosleep(&length, NULL);
}

#endif
