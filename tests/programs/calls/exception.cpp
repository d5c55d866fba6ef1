// An error handler throws, as with MPI::ERRORS_THROW_EXCEPTIONS. The program then sleeps for 0.2 s,
// and goes on from deeper in the stack.
#include "facts.h"

#include <unistd.h>

static void on_error(MPI_Comm *, int *code, ...)
{
    throw *code;
}

static __attribute__((noinline)) void from_deeper()
{
    char buffer[1000] = {};
    CALL(1000, MPI_Bcast, buffer, 1000, MPI_CHAR, 0, MPI_COMM_SELF);
}

int main()
{
    begin(MPI_THREAD_SINGLE);
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    int caught = 0, flag;
    // By the second round the polls are hot, and so untimed.
    for (int round = 0; round < 2; round++) {
        for (int source = size; source < size + 10; source++) {
            try {
                CALL(0, MPI_Iprobe, source, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
            } catch (int) {
                caught++;
            }
            from_deeper();
        }
        try {
            CALL(0, MPI_Send, &flag, 1, MPI_INT, size, 0, MPI_COMM_WORLD);
        } catch (int) {
            caught++;
        }
        usleep(100000);
        for (int i = 0; i < 500000; i++)
            MPI_Iprobe(MPI_PROC_NULL, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
        expect("MPI_Iprobe", 500000, 0);
    }
    CHECK(caught == 22);
    return end();
}
