/* Runs of one poll, of every length up to 700, each ended by another kind of call: a different
 * poll, the same poll from deeper on the stack, a send, or a poll whose callback calls MPI itself.
 */
#include "callback.h"
#include "facts.h"

static long long tests, probes, sends;

static void probe(void)
{
    int flag;
    MPI_Iprobe(MPI_PROC_NULL, 0, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
}

static __attribute__((noinline)) void test_from_deeper(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int flag;
    MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    tests += flag;
}

static int call_back(void *state, MPI_Status *status)
{
    (void)state, (void)status;
    probe();
    return MPI_Send(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_SELF);
}

static void run_of_tests(int length, int ending)
{
    for (int i = 0; i <= length; i++, tests++) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Status status;
        int flag;
        if (i == length && ending == 0)
            request = request_that_calls(call_back);
        MPI_Test(&request, &flag, &status);
    }
    if (ending == 1) {
        test_from_deeper();
    } else if (ending == 2) {
        probe();
        probes++;
    } else if (ending == 3) {
        MPI_Send(&length, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF);
        sends++;
    }
}

int main(void)
{
    begin(MPI_THREAD_SINGLE);
    /* Long enough for the agent to have begun its watch, on a busy machine too. */
    for (double until = seconds() + 0.3; seconds() < until;)
        for (int length = 0; length < 700; length++)
            for (int ending = 0; ending < 4; ending++)
                run_of_tests(length, ending);
    expect("MPI_Test", tests, 0);
    expect("MPI_Iprobe", probes, 0);
    expect("MPI_Send", sends, sends * (long long)sizeof(int));
    return end();
}
