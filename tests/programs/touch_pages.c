/* touch_pages SECONDS - each rank takes page faults at an even pace, and prints how many.
 *
 * One thread from before MPI_Init takes them, for SECONDS times one more than the rank. It prints
 * "RANK FAULTS".
 */
#include "common/clock.h"

#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static sem_t go;
static int rank;

static void *touch(void *seconds)
{
    sem_wait(&go);
    size_t page = (size_t)getpagesize(), pages = 200 * ((size_t)rank + 1), faults = 0;
    volatile char *memory =
        mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, pages * page, MADV_NOHUGEPAGE);
    for (double end = jp_now() + (rank + 1) * strtod(seconds, NULL); jp_now() < end;
         faults += pages) {
        for (size_t i = 0; i < pages; i++)
            memory[i * page] = 1;
        madvise((void *)memory, pages * page, MADV_DONTNEED);
        jp_sleep(0.003);
    }
    printf("%d %zu\n", rank, faults);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    pthread_t thread;
    sem_init(&go, 0, 0);
    pthread_create(&thread, NULL, touch, argv[1]);
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    sem_post(&go);
    pthread_join(thread, NULL);
    return MPI_Finalize();
}
