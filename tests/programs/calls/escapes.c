/* What real programs do around their MPI calls: call MPI from a callback, leave a call with
 * longjmp(), fork, and look at errno. */
#include "facts.h"

#include <dlfcn.h>
#include <errno.h>
#include <setjmp.h>
#include <sys/wait.h>
#include <unistd.h>

static jmp_buf way_out;

static void on_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    MPI_Barrier(MPI_COMM_SELF);
    longjmp(way_out, 1);
}

static void send_nothing(void)
{
    MPI_Send(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

int main(void)
{
    begin(MPI_THREAD_SINGLE);
    dlerror();
    for (int i = 0; i < 100000; i++) {
        errno = EDOM;
        send_nothing();
        CHECK(errno == EDOM);
    }
    CHECK(!dlerror());
    expect("MPI_Send", 100000, 400000);

    pid_t child = fork();
    if (child == 0) {
        for (int i = 0; i < 100; i++)
            send_nothing();
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);

    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    if (setjmp(way_out) == 0)
        CALL(0, MPI_Ssend, &rank, 1, MPI_INT, size, 0, MPI_COMM_WORLD);
    CALL(4, MPI_Bcast, &rank, 1, MPI_INT, 0, MPI_COMM_SELF);
    return end();
}
