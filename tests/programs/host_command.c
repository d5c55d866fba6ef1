/* host_command COMMAND [bind CPU...] [threads]
 *
 * A job that lasts as long as a shell command, which rank 0 runs. With "bind", rank n moves to the
 * nth CPU of the list after MPI_Init. With "threads", every rank first starts its OpenMP threads.
 */
#include "common/clock.h"

#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int bind_to(const char *number)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(strtoul(number, NULL, 10), &set);
    return sched_setaffinity(0, sizeof set, &set);
}

static double thread_seconds(void)
{
    return jp_clock_seconds(CLOCK_THREAD_CPUTIME_ID);
}

static void work_in_threads(void)
{
#pragma omp parallel
    for (double start = thread_seconds(); thread_seconds() < start + 0.04;)
        ;
}

int main(int argc, char **argv)
{
    int rank, failed = 0, done = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc > 3 + rank && strcmp(argv[2], "bind") == 0)
        failed = bind_to(argv[3 + rank]);
    if (argc > 2 && strcmp(argv[2], "threads") == 0)
        work_in_threads();
    if (rank == 0)
        failed |= system(argv[1]);

    /* A blocking barrier would spin, and there are more ranks than real CPUs. */
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        usleep(5000);
    MPI_Finalize();
    return failed != 0;
}
