/* faults.c - a job of two ranks with the one fault that its argument names, or with "none".
 *
 * Work is measured by the clock, so that it takes the same time on a busy machine.
 */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STEPS = 30, BLOCK = 4 << 20 };

static void work_until(double end)
{
    while (MPI_Wtime() < end)
        continue;
}

static void exchange(int rank, double end)
{
    static char out[BLOCK], in[BLOCK];
    for (int more = 1; more;) {
        for (int i = 0; i < 10; i++)
            MPI_Sendrecv(out, BLOCK, MPI_CHAR, 1 - rank, 0, in, BLOCK, MPI_CHAR, 1 - rank, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        more = MPI_Wtime() < end;
        MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
}

static void deadlock(int rank)
{
    int word;
    alarm(2);
    if (rank == 0)
        MPI_Recv(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void write_until(int rank, double end)
{
    static char block[BLOCK];
    while (MPI_Wtime() < end) {
        FILE *file = fopen(rank ? "second.out" : "first.out", "w");
        if (!file || fwrite(block, 1, BLOCK, file) != BLOCK || fclose(file) != 0)
            abort();
    }
}

static void leak(void)
{
    if (mmap(NULL, BLOCK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
             0) == MAP_FAILED)
        abort();
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *fault = argc > 1 ? argv[1] : "none";
    double start = MPI_Wtime();
    if (strcmp(fault, "deadlock") == 0) {
        deadlock(rank);
    } else if (strcmp(fault, "exchange") == 0) {
        exchange(rank, start + 1);
    } else if (strcmp(fault, "imbalance") == 0) {
        work_until(start + (rank == 1 ? 1 : 0.1));
    } else if (strcmp(fault, "sleep") == 0) {
        for (int step = 0; step < 500; step++)
            usleep(2000);
    } else if (strcmp(fault, "nap") == 0) {
        sleep(rank == 0);
    } else if (strcmp(fault, "crash") == 0) {
        work_until(start + 0.6);
        if (rank == 1)
            raise(SIGSEGV);
    } else if (strcmp(fault, "write") == 0) {
        write_until(rank, start + 1);
    } else if (strcmp(fault, "leak") == 0) {
        for (int step = 1; step <= STEPS; step++) {
            if (rank == 1)
                leak();
            work_until(MPI_Wtime() + 0.07);
        }
    } else {
        work_until(start + 1);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
