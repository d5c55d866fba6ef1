/* node_load.c - puts a known load on the node, step by step. Each rank prints, for each step, its
 * name and the seconds since MPI_Init at which it ended.
 *
 *   until FILE   waits for FILE to exist      allocate MIB   touches and keeps memory
 *   sleep S      does nothing                 free 0         gives it back
 *   spin S       computes                     write MIB      writes a file and syncs it
 *   wait S       is in MPI while rank 0       read MIB       reads it back
 *                sleeps                       send MIB       sends to itself over loopback
 *   poll FILE    is like until, but busy with MPI_Iprobe
 */
#include "common/clock.h"

#include <fcntl.h>
#include <mpi.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MIB = 1 << 20, PIECE = 1 << 15 };

static char piece[PIECE];
static int rank;

static void check(int ok, const char *what)
{
    if (!ok) {
        perror(what);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void use_file(size_t bytes, int writing)
{
    char name[32];
    snprintf(name, sizeof name, "data.%d", rank);
    int fd = open(name, O_RDWR | O_CREAT, 0600);
    for (size_t done = 0; done < bytes; done += PIECE)
        check((writing ? write(fd, piece, PIECE) : read(fd, piece, PIECE)) == PIECE, name);
    check(fsync(fd) == 0 && close(fd) == 0, name);
}

static void send_to_self(size_t bytes)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *any = (struct sockaddr *)&address;
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    check(bind(fd, any, size) == 0 && getsockname(fd, any, &size) == 0, "bind");
    for (size_t done = 0; done < bytes; done += PIECE)
        check(sendto(fd, piece, PIECE, 0, any, size) == PIECE && recv(fd, piece, PIECE, 0) == PIECE,
              "send");
    close(fd);
}

static void take_step(const char *step, const char *argument)
{
    static void *memory;
    static size_t held;
    double amount = strtod(argument, NULL);
    size_t bytes = (size_t)amount * MIB;
    if (strcmp(step, "until") == 0) {
        while (access(argument, F_OK) != 0)
            jp_sleep(0.01);
    } else if (strcmp(step, "poll") == 0) {
        while (access(argument, F_OK) != 0)
            for (int flag, i = 0; i < 100000; i++)
                MPI_Iprobe(0, 0, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
    } else if (strcmp(step, "sleep") == 0) {
        jp_sleep(amount);
    } else if (strcmp(step, "spin") == 0) {
        for (double end = jp_now() + amount; jp_now() < end;)
            continue;
    } else if (strcmp(step, "wait") == 0) {
        jp_sleep(rank == 0 ? amount : 0);
        MPI_Barrier(MPI_COMM_WORLD);
    } else if (strcmp(step, "allocate") == 0) {
        held = bytes;
        memory = mmap(NULL, held, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        check(memory != MAP_FAILED, step);
    } else if (strcmp(step, "free") == 0) {
        munmap(memory, held);
    } else if (strcmp(step, "send") == 0) {
        send_to_self(bytes);
    } else {
        check(strcmp(step, "write") == 0 || strcmp(step, "read") == 0, step);
        use_file(bytes, step[0] == 'w');
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    double start = jp_now();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 1; i + 1 < argc; i += 2) {
        take_step(argv[i], argv[i + 1]);
        printf("%d %s %.4f\n", rank, argv[i], jp_now() - start);
        fflush(stdout);
    }
    MPI_Finalize();
    return 0;
}
