/* loop INSTRUCTIONS - rank r runs r + 1 times that many, in a loop of known length.
 *
 * A third each falls to the main thread, a thread from before MPI_Init and one from after it.
 */
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

static sem_t go;
static long share;

static void *spin(void *waits)
{
    if (waits)
        sem_wait(&go);
    long rounds = share / 2;
#if defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(rounds) : : "cc");
#else
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc");
#endif
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    pthread_t early, late;
    sem_init(&go, 0, 0);
    pthread_create(&early, NULL, spin, &go);

    int provided, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    share = (rank + 1) * strtol(argv[1], NULL, 10) / 3;
    sem_post(&go);
    pthread_create(&late, NULL, spin, NULL);
    spin(NULL);
    pthread_join(early, NULL);
    pthread_join(late, NULL);
    return MPI_Finalize();
}
