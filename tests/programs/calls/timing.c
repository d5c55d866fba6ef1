/* timing WORKLOAD [poll]: makes calls whose length it measures itself, as "<function>.seconds"
 * facts.
 *
 * MPI_Wait and MPI_Test call back into the program for a generalized request, which gives calls of
 * any length without depending on when another rank gets a CPU. */
#include "callback.h"
#include "facts.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static __thread double length, measured;
static int poll, fatal;

static int stay(void *state, MPI_Status *status)
{
    (void)state, (void)status;
    if (length >= 0.01)
        usleep((useconds_t)(length * 1e6));
    else
        spin(length);
    if (fatal)
        raise(SIGKILL);
    length = 0;
    return MPI_SUCCESS;
}

/* One call of MPI_Test or MPI_Wait, fully timed. Of length 0, it takes a few nanoseconds. */
static void call(double call_s)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    int flag;
    length = call_s;
    if (call_s > 0)
        request = request_that_calls(stay);
    /* The first interval is the cost of a reading, which the second one holds too. */
    double before = seconds(), start = seconds();
    if (poll)
        MPI_Test(&request, &flag, &status);
    else
        MPI_Wait(&request, &status); /* NOLINT: the analyser knows no generalized requests */
    measured += seconds() - start - (start - before);
}

/* Calls that come often enough to be sampled. */
static void stream(double for_s, double call_s)
{
    for (double until = seconds() + for_s; seconds() < until; spin(call_s > 0 ? 2e-6 : 4e-6))
        call(call_s);
}

/* Uses up the allowance of calls that are timed in any case. */
static void warm_up(void)
{
    for (int i = 0; i < 50000; i++)
        call(0);
}

static void note(const char *name, double value)
{
    fprintf(facts, "%s.seconds %.9f\n", name, value);
}

static void one_long_among_short(void)
{
    stream(0.4, 0);
    warm_up();
    call(0.3);
    stream(0.2, 0);
}

static void killed_in_long_call(void)
{
    stream(0.3, 0);
    warm_up();
    fatal = 1;
    call(0.3);
}

static void many_long_among_short(void)
{
    warm_up();
    for (double until = seconds() + 2; seconds() < until; call(200e-6))
        stream(1e-3, 0);
}

/* The agent stops watching in each pause, and the long call comes before it can know. */
static void long_after_pause(void)
{
    for (int phase = 0; phase < 10; phase++) {
        warm_up();
        stream(0.02, 1e-6);
        usleep(50000);
        call(0.05);
    }
}

/* A run of polls, then no call at all: the thread must not seem to have stayed in the last one. */
static void quiet_after_polls(void)
{
    for (int phase = 0; phase < 10; phase++) {
        for (int i = 0; i < 10000; i++)
            call(0);
        spin(0.05);
    }
}

static void imbalance(void)
{
    double waited = 0;
    for (int step = 0; step < 20; step++) {
        usleep(rank == 0 ? 20000 : 5000);
        double start = seconds();
        MPI_Barrier(MPI_COMM_WORLD);
        waited += seconds() - start;
    }
    note("MPI_Barrier", waited);
}

static void *wait_in_thread(void *span)
{
    ((double *)span)[0] = seconds();
    call(0.2);
    ((double *)span)[1] = seconds();
    return NULL;
}

/* Two threads whose calls overlap by about half, then a pause. */
static void overlap(void)
{
    double spans[2][2];
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        pthread_create(&threads[i], NULL, wait_in_thread, spans[i]);
        usleep(100000);
    }
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    usleep(200000);
    double both = spans[0][1] - spans[0][0] + spans[1][1] - spans[1][0];
    double shared = fmin(spans[0][1], spans[1][1]) - fmax(spans[0][0], spans[1][0]);
    measured = both;
    note("rank", both - fmax(shared, 0));
}

int main(int argc, char **argv)
{
    const char *workload = argc > 1 ? argv[1] : "";
    poll = argc > 2 && strcmp(argv[2], "poll") == 0;
    begin(strcmp(workload, "overlap") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    if (strcmp(workload, "one-long") == 0)
        one_long_among_short();
    else if (strcmp(workload, "many-long") == 0)
        many_long_among_short();
    else if (strcmp(workload, "long-after-pause") == 0)
        long_after_pause();
    else if (strcmp(workload, "quiet") == 0)
        quiet_after_polls();
    else if (strcmp(workload, "killed") == 0)
        killed_in_long_call();
    else if (strcmp(workload, "polling") == 0)
        stream(1.5, 1e-6);
    else if (strcmp(workload, "imbalance") == 0)
        imbalance();
    else if (strcmp(workload, "overlap") == 0)
        overlap();
    note(poll ? "MPI_Test" : "MPI_Wait", measured);
    return end();
}
