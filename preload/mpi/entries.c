/* The entry points of every function in functions.def, in every spelling.
 *
 * Fortran names end in one underscore, as with every current compiler. The bare names are left
 * out on purpose: other libraries have C functions called mpi_init or mpi_read. */
#include "preload/mpi/intercept.h"

#define ENTRY(symbol, n, function, spelling)                                                       \
    JP_EXPORT jp_word symbol(JP_PARAMETERS(n))                                                     \
    {                                                                                              \
        return jp_intercept_##n(JP_ARGUMENTS(n), JP_ENTRY(function, JP_SPELLING_##spelling));      \
    }

/* See polls.c. */
#define POLL_ENTRY(...)
#define P2P_ENTRY ENTRY
#define WAIT_ENTRY ENTRY
#define COLLECTIVE_ENTRY ENTRY
#define ONE_SIDED_ENTRY ENTRY
#define IO_ENTRY ENTRY
#define COMMUNICATOR_ENTRY ENTRY

/* clang-format off */
#define JP_FUNCTION(name, lower, c_args, args, forms, family, payload)                             \
    family##_ENTRY(MPI_##name, c_args, JP_MPI_##name, C)                                           \
    family##_ENTRY(mpi_##lower##_, args, JP_MPI_##name, F77)                                       \
    family##_ENTRY(mpi_##lower##_f08_, args, JP_MPI_##name, F08)                                   \
    JP_IF_BUFFER_##forms(ENTRY(mpi_##lower##_f08ts_, args, JP_MPI_##name, F08TS))                  \
    JP_IF_LARGE_##forms(                                                                           \
        ENTRY(MPI_##name##_c, c_args, JP_MPI_##name##_c, C)                                        \
        LARGE_FORTRAN_##forms(mpi_##lower, args, JP_MPI_##name##_c))
#define LARGE_FORTRAN_LARGE(stem, args, function)                                                  \
    ENTRY(stem##_c_f08_, args, function, F08)                                                      \
    ENTRY(stem##_f08_large_, args, function, F08_LARGE)
#define LARGE_FORTRAN_BOTH(stem, args, function)                                                   \
    ENTRY(stem##_c_f08_, args, function, F08)                                                      \
    ENTRY(stem##_c_f08ts_, args, function, F08TS)                                                  \
    ENTRY(stem##_f08ts_large_, args, function, F08TS_LARGE)
#include "common/functions.def"

ENTRY(mpi_win_allocate_cptr_, 7, JP_MPI_Win_allocate, F77_CPTR)
ENTRY(mpi_win_allocate_shared_cptr_, 7, JP_MPI_Win_allocate_shared, F77_CPTR)
/* clang-format on */
