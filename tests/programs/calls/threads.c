/* threads WAVES THREADS CALLS: waves of threads that are all in MPI at once, on one rank. */
#include "facts.h"

#include <pthread.h>

static pthread_barrier_t all_alive;
static long calls;

static void *work(void *unused)
{
    int value = 0, flag;
    for (long i = 0; i < calls; i++) {
        MPI_Send(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
        MPI_Recv(&value, 1, MPI_SHORT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Iprobe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
        MPI_Probe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (i == 0)
            pthread_barrier_wait(&all_alive);
    }
    return unused;
}

int main(int argc, char **argv)
{
    begin(MPI_THREAD_MULTIPLE);
    CHECK(argc == 4);
    long waves = strtol(argv[1], NULL, 10), count = strtol(argv[2], NULL, 10);
    calls = strtol(argv[3], NULL, 10);
    static pthread_t threads[1000];
    pthread_barrier_init(&all_alive, NULL, (unsigned)count);
    for (long wave = 0; wave < waves; wave++) {
        for (long i = 0; i < count; i++)
            CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
        for (long i = 0; i < count; i++)
            pthread_join(threads[i], NULL);
    }
    long total = waves * count * calls;
    expect("MPI_Send", total, 4 * total);
    expect("MPI_Recv", total, 2 * total);
    expect("MPI_Iprobe", total, 0);
    expect("MPI_Probe", total, 0);
    return end();
}
