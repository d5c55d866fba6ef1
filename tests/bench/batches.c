/* Prints, for each function, the nanoseconds of MPI_X from C or Fortran and of PMPI_X from C, and
 * then the process's resident memory. Runs on one rank. Fortran's PMPI_X is no reference, since
 * MPICH's calls the C function MPI_X, and so the profiler.
 *
 * Short batches of the two alternate, and the fastest of each counts, so other work on the machine
 * hardly shows. A batch is long enough to hold dozens of the calls that jobprof samples. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SEND, RECV, WAIT, ALLREDUCE, BARRIER, SENDRECV, TEST, TESTANY, IPROBE, FUNCTIONS };
enum { CALLS = 4000, WARM_UP = 20 };

typedef void batch_fn(int function, int calls, MPI_Fint pending);
batch_fn fortran_profiled;

#define REPEAT(call)                                                                               \
    for (int i = 0; i < calls; i++)                                                                \
        (call);                                                                                    \
    break

/* The cheapest call of each kind, since a longer one could hide part of a wrapper's cost. */
#define DEFINE_BATCH(name, P)                                                                      \
    static void name(int function, int calls, MPI_Fint pending)                                    \
    {                                                                                              \
        MPI_Request request = MPI_Request_f2c(pending), null = MPI_REQUEST_NULL;                   \
        MPI_Comm self = MPI_COMM_SELF;                                                             \
        double x = 0, y = 0;                                                                       \
        int flag, index;                                                                           \
        switch (function) {                                                                        \
        case SEND:                                                                                 \
            REPEAT(P##_Send(&x, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, self));                           \
        case RECV:                                                                                 \
            REPEAT(P##_Recv(&x, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, self, MPI_STATUS_IGNORE));        \
        case WAIT:                                                                                 \
            REPEAT(P##_Wait(&null, MPI_STATUS_IGNORE));                                            \
        case ALLREDUCE:                                                                            \
            REPEAT(P##_Allreduce(&x, &y, 1, MPI_DOUBLE, MPI_SUM, self));                           \
        case BARRIER:                                                                              \
            REPEAT(P##_Barrier(self));                                                             \
        case SENDRECV:                                                                             \
            REPEAT(P##_Sendrecv(&x, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, &y, 1, MPI_DOUBLE,            \
                                MPI_PROC_NULL, 0, self, MPI_STATUS_IGNORE));                       \
        case TEST:                                                                                 \
            REPEAT(P##_Test(&request, &flag, MPI_STATUS_IGNORE));                                  \
        case TESTANY:                                                                              \
            REPEAT(P##_Testany(1, &request, &index, &flag, MPI_STATUS_IGNORE));                    \
        default:                                                                                   \
            REPEAT(P##_Iprobe(0, 2, self, &flag, MPI_STATUS_IGNORE));                              \
        }                                                                                          \
    }

DEFINE_BATCH(c_profiled, MPI) /* NOLINT: waits for a null request on purpose */
DEFINE_BATCH(c_bare, PMPI)

static double nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static void measure(const char *language, batch_fn *profiled, long rounds, MPI_Fint pending)
{
    static const char *const names[] = {"Send",     "Recv", "Wait",    "Allreduce", "Barrier",
                                        "Sendrecv", "Test", "Testany", "Iprobe"};
    for (int function = 0; function < FUNCTIONS; function++) {
        double best[2] = {1e99, 1e99};
        for (long round = -WARM_UP; round < rounds; round++)
            for (int side = 0; side < 2; side++) {
                double start = nanoseconds();
                (side ? c_bare : profiled)(function, CALLS, pending);
                double each = (nanoseconds() - start) / CALLS;
                if (round >= 0 && each < best[side])
                    best[side] = each;
            }
        printf("call %s %s %.3f %.3f\n", language, names[function], best[0], best[1]);
    }
}

static void print_memory(void)
{
    char line[256];
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    while (file && fgets(line, sizeof line, file))
        if (strncmp(line, "Rss:", 4) == 0 || strncmp(line, "Anonymous:", 10) == 0)
            printf("memory %s", line);
    if (file)
        fclose(file);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank != 0 || size != 1)
        MPI_Abort(MPI_COMM_WORLD, 2);
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
    MPI_Request request;
    PMPI_Irecv(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_SELF, &request);
    MPI_Fint pending = MPI_Request_c2f(request);
    measure("C", c_profiled, rounds, pending);
    measure("Fortran", fortran_profiled, rounds, pending);
    print_memory();
    PMPI_Send(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_SELF);
    PMPI_Wait(&request, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
