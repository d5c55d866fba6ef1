/* The yardstick for the cost of a wrapper: one that only reads the clock twice.
 *
 * Fortran has wrappers of its own only under Open MPI. MPICH's bindings call the C ones. */
#include <mpi.h>
#include <time.h>

static volatile long nanoseconds;

#define TIMED(call)                                                                                \
    struct timespec start, end;                                                                    \
    clock_gettime(CLOCK_MONOTONIC, &start);                                                        \
    call;                                                                                          \
    clock_gettime(CLOCK_MONOTONIC, &end);                                                          \
    nanoseconds += (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec

#define C_WRAPPER(name, parameters, ...)                                                           \
    int MPI_##name parameters                                                                      \
    {                                                                                              \
        int error;                                                                                 \
        TIMED(error = PMPI_##name(__VA_ARGS__));                                                   \
        return error;                                                                              \
    }

/* clang-format off */
C_WRAPPER(Send, (const void *a, int b, MPI_Datatype c, int d, int e, MPI_Comm f), a, b, c, d, e, f)
C_WRAPPER(Recv, (void *a, int b, MPI_Datatype c, int d, int e, MPI_Comm f, MPI_Status *g),
          a, b, c, d, e, f, g)
C_WRAPPER(Wait, (MPI_Request *a, MPI_Status *b), a, b)
C_WRAPPER(Allreduce, (const void *a, void *b, int c, MPI_Datatype d, MPI_Op e, MPI_Comm f),
          a, b, c, d, e, f)
C_WRAPPER(Barrier, (MPI_Comm a), a)
C_WRAPPER(Sendrecv, (const void *a, int b, MPI_Datatype c, int d, int e, void *f, int g,
                     MPI_Datatype h, int i, int j, MPI_Comm k, MPI_Status *l),
          a, b, c, d, e, f, g, h, i, j, k, l)
C_WRAPPER(Test, (MPI_Request *a, int *b, MPI_Status *c), a, b, c)
C_WRAPPER(Testany, (int a, MPI_Request *b, int *c, int *d, MPI_Status *e), a, b, c, d, e)
C_WRAPPER(Iprobe, (int a, int b, MPI_Comm c, int *d, MPI_Status *e), a, b, c, d, e)

#ifdef OPEN_MPI
#define FORTRAN_WRAPPER(name, parameters, ...)                                                     \
    __attribute__((weak)) void pmpi_##name##_ parameters;                                          \
    void mpi_##name##_ parameters                                                                  \
    {                                                                                              \
        TIMED(pmpi_##name##_(__VA_ARGS__));                                                        \
    }

FORTRAN_WRAPPER(send, (int *a, int *b, int *c, int *d, int *e, int *f, int *g), a, b, c, d, e, f, g)
FORTRAN_WRAPPER(recv, (int *a, int *b, int *c, int *d, int *e, int *f, int *g, int *h),
                a, b, c, d, e, f, g, h)
FORTRAN_WRAPPER(wait, (int *a, int *b, int *c), a, b, c)
FORTRAN_WRAPPER(allreduce, (int *a, int *b, int *c, int *d, int *e, int *f, int *g),
                a, b, c, d, e, f, g)
FORTRAN_WRAPPER(barrier, (int *a, int *b), a, b)
FORTRAN_WRAPPER(sendrecv, (int *a, int *b, int *c, int *d, int *e, int *f, int *g, int *h, int *i,
                           int *j, int *k, int *l, int *m), a, b, c, d, e, f, g, h, i, j, k, l, m)
FORTRAN_WRAPPER(test, (int *a, int *b, int *c, int *d), a, b, c, d)
FORTRAN_WRAPPER(testany, (int *a, int *b, int *c, int *d, int *e, int *f), a, b, c, d, e, f)
FORTRAN_WRAPPER(iprobe, (int *a, int *b, int *c, int *d, int *e, int *f), a, b, c, d, e, f)
#endif
/* clang-format on */
