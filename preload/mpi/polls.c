/* The entry points of the polls. One takes some 20 ns and comes by the million, so its untimed way
 * is spelt out in each. No poll has a buffer or a count. */
#include "preload/mpi/counter.h"
#include "preload/mpi/intercept.h"

/* Each way is a function of its own, so that the shortest saves no register for the others. */
#define POLL_WAYS(symbol, n, function, entry)                                                      \
    static __attribute__((noinline)) jp_word symbol##_alone(JP_PARAMETERS(n))                      \
    {                                                                                              \
        void *next = JP_GET(jp_next_definitions[entry]);                                           \
        struct jp_thread *thread = jp_counter.thread;                                              \
        struct jp_row *row = jp_counter_untimed_row(thread, function);                             \
        if (JP_LIKELY(row && next)) {                                                              \
            jp_counter_enter_untimed(thread, row, JP_FRAME());                                     \
            JP_END_CALL_ON_UNWIND();                                                               \
            jp_word result = JP_CALL(next, n);                                                     \
            jp_counter_leave_poll(thread, row, entry);                                             \
            return result;                                                                         \
        }                                                                                          \
        if (next && jp_counter_ignores(thread, JP_FRAME()))                                        \
            return JP_CALL(next, n);                                                               \
        return jp_intercept_##n(JP_ARGUMENTS(n), entry);                                           \
    }                                                                                              \
    JP_EXPORT __attribute__((aligned(64))) jp_word symbol(JP_PARAMETERS(n))                        \
    {                                                                                              \
        if (!jp_counter_enter_streak(entry, JP_FRAME()))                                           \
            return symbol##_alone(JP_ARGUMENTS(n));                                                \
        JP_END_CALL_ON_UNWIND();                                                                   \
        return jp_counter_leave_streak(JP_CALL(JP_GET(jp_next_definitions[entry]), n));            \
    }
#define POLL_ENTRY(symbol, n, function, spelling)                                                  \
    POLL_WAYS(symbol, n, function, JP_ENTRY(function, JP_SPELLING_##spelling))

#define P2P_ENTRY(...)
#define WAIT_ENTRY(...)
#define COLLECTIVE_ENTRY(...)
#define ONE_SIDED_ENTRY(...)
#define IO_ENTRY(...)
#define COMMUNICATOR_ENTRY(...)

/* clang-format off */
#define JP_FUNCTION(name, lower, c_args, args, forms, family, payload)                             \
    family##_ENTRY(MPI_##name, c_args, JP_MPI_##name, C)                                           \
    family##_ENTRY(mpi_##lower##_, args, JP_MPI_##name, F77)                                       \
    family##_ENTRY(mpi_##lower##_f08_, args, JP_MPI_##name, F08)
#include "common/functions.def"
/* clang-format on */
