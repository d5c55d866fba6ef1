/* actor.c - an MPI program that does what its arguments say, in order.
 *
 * An argument is [RANK:]ACTION[=NUMBER], and without a rank all do it. See `perform` for the list.
 */
#include <mpi.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static int rank, size, exit_status;
static bool weigh_finalize;

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void sleep_for(double seconds)
{
    for (double until = seconds_on(CLOCK_MONOTONIC) + seconds; seconds_on(CLOCK_MONOTONIC) < until;)
        usleep(2000);
}

static void burn(double seconds)
{
    for (double until = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < until;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

static void touch_pages(size_t mebibytes)
{
    size_t bytes = mebibytes << 20;
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    memset(memory, 1, bytes);
    munmap(memory, bytes);
}

/* Moves between the first two CPUs, whatever its binding was. */
static void hop(int times)
{
    for (int i = 0; i < times; i++) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(sched_getcpu() == 0 ? 1U : 0U, &one);
        sched_setaffinity(0, sizeof one, &one);
    }
}

static void print_binding(void)
{
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    char list[4096] = "";
    for (size_t cpu = 0; cpu < 512; cpu++)
        if (CPU_ISSET(cpu, &set))
            sprintf(list + strlen(list), " %zu", cpu);
    printf("rank %d runs on%s\n", rank, list);
}

/* Tells the test, through a file in the working directory, that it has come this far. */
static void announce(void)
{
    char draft[40], name[40];
    sprintf(draft, "draft.%d", rank);
    sprintf(name, "ready.%d", rank);
    FILE *file = fopen(draft, "w");
    fprintf(file, "%d\n", getpid());
    fclose(file);
    rename(draft, name);
}

static void spawn_child(char *self)
{
    MPI_Comm children;
    MPI_Comm_spawn(self, (char *[]){"say", "part", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                   &children, MPI_ERRCODES_IGNORE);
    MPI_Comm_disconnect(&children);
}

static void part_from_parent(void)
{
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    MPI_Comm_disconnect(&parent);
}

static int at_finalize(MPI_Comm comm, int key, void *code, void *state)
{
    (void)comm, (void)key, (void)state;
    return code ? MPI_Abort(MPI_COMM_WORLD, (int)(intptr_t)code) : MPI_ERR_OTHER;
}

/* A callback that aborts with `code` inside MPI_Finalize, or fails if that is 0. */
static void set_callback(intptr_t code)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, (void *)code);
}

#if MPI_VERSION >= 4
static MPI_Session session;

static void close_session(void)
{
    MPI_Session_finalize(&session);
}
#endif

static void perform(const char *action, double number, char *self)
{
#define IS(name) (strcmp(action, name) == 0)
    int value = (int)number;
    if (IS("say") && rank == 0)
        printf("hello from %d ranks\n", size);
    else if (IS("binding"))
        print_binding();
    else if (IS("sleep"))
        sleep_for(number);
    else if (IS("burn"))
        burn(number);
    else if (IS("touch"))
        touch_pages((size_t)number);
    else if (IS("naps"))
        for (int i = 0; i < value; i++)
            usleep(100);
    else if (IS("hop"))
        hop(value);
    else if (IS("barrier"))
        MPI_Barrier(MPI_COMM_WORLD);
    else if (IS("recv")) /* which nobody sends */
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else if (IS("ready"))
        announce();
    else if (IS("wait"))
        while (access("go", F_OK) != 0)
            usleep(5000);
    else if (IS("chdir"))
        exit_status |= chdir("/");
    else if (IS("spawn"))
        spawn_child(self);
    else if (IS("part"))
        part_from_parent();
#if MPI_VERSION >= 4
    else if (IS("session")) /* which outlasts MPI_Finalize */
        exit_status |=
            MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session) | atexit(close_session);
#endif
    else if (IS("callback"))
        set_callback(value);
    else if (IS("abort"))
        MPI_Abort(MPI_COMM_WORLD, value);
    else if (IS("signal"))
        raise(value);
    else if (IS("exit"))
        exit(value);
    else if (IS("weigh"))
        weigh_finalize = true;
    else if (IS("status")) /* after MPI_Finalize */
        exit_status = value;
    fflush(stdout);
}

int main(int argc, char **argv)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (argc > 1 && strcmp(argv[1], "chdir") == 0)
        exit_status |= chdir("/"); /* also before MPI_Init */
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 1; i < argc; i++) {
        char step[64];
        snprintf(step, sizeof step, "%s", argv[i]);
        char *colon = strchr(step, ':'), *equals = strchr(step, '=');
        if (equals)
            *equals++ = '\0';
        if (!colon || strtol(step, NULL, 10) == rank)
            perform(colon ? colon + 1 : step, equals ? strtod(equals, NULL) : 0, argv[0]);
    }
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    MPI_Finalize();
    getrusage(RUSAGE_SELF, &after);
    if (weigh_finalize)
        printf("MPI_Finalize added %ld KiB\n", after.ru_maxrss - before.ru_maxrss);
    return exit_status;
}
