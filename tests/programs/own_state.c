/* own_state.c - prints everything of its own state that a profiler might disturb.
 *
 * It calls MPI_Finalize from an exit handler, with a wildcard receive pending and a callback on
 * MPI_COMM_SELF that communicates.
 */
#include <dirent.h>
#include <errno.h>
#include <locale.h>
#include <mpi.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int rank, errors_seen;
static volatile sig_atomic_t children_ended;
static char wildcard[1 << 20];
static MPI_Errhandler handler;
static pid_t own_pid;

static void on_child(int number)
{
    (void)number;
    children_ended++;
}

static void on_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    errors_seen++;
}

static int count_entries(const char *path)
{
    int count = 0;
    DIR *dir = opendir(path);
    while (dir && readdir(dir))
        count++;
    if (dir)
        closedir(dir);
    return count;
}

static void describe(char *text, const char *when)
{
    unsigned long handled = 0, ignored = 0, blocked = 0;
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        ignored |= (unsigned long)(action.sa_handler == SIG_IGN) << number;
        handled |= (unsigned long)(action.sa_handler != SIG_DFL) << number;
        blocked |= (unsigned long)sigismember(&mask, number) << number;
    }
    int variables = 0;
    for (char **entry = environ; *entry; entry++)
        variables++;
    static int variables_at_first;
    variables_at_first = variables_at_first ? variables_at_first : variables;
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    int child = waitpid(-1, NULL, WNOHANG | (int)__WALL);
    sprintf(text,
            "%s: signals %lx %lx %lx, SIGCHLD %d, wait %d, %d CPUs, %d threads, %d new variables, "
            "half is %.1f\n",
            when, handled, ignored, blocked, children_ended, child, CPU_COUNT(&cpus),
            count_entries("/proc/self/task"), variables - variables_at_first, 0.5);
}

static void tell(const char *when)
{
    char text[400];
    describe(text, when);
    if (rank == 0)
        fputs(text, stdout);
}

static int at_finalize(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    int sum = 0;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("the ranks add up to %d\n", sum);
    return MPI_SUCCESS;
}

static void finalize(void)
{
    if (getpid() != own_pid)
        return;
    MPI_Finalize();
    tell("after MPI_Finalize");
    if (rank == 0)
        printf("errors %d, wildcard untouched %d\n", errors_seen,
               !memchr(wildcard, 'J', sizeof wildcard));
}

static void have_children(void)
{
    fflush(stdout);
    pid_t child = fork();
    if (child == 0)
        exit(7);
    int status = 0;
    pid_t ended = wait(&status);
    int shell = system("exit 5");
    if (rank == 0)
        printf("own child %d, status %d, shell %d\n", ended == child, WEXITSTATUS(status),
               WEXITSTATUS(shell));
}

int main(int argc, char **argv)
{
    char before[400];
    own_pid = getpid();
    setlocale(LC_ALL, "");
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child, .sa_flags = SA_RESTART}, NULL);
    atexit(finalize);
    describe(before, "before MPI_Init");
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        fputs(before, stdout);
    tell("after MPI_Init");
    int descriptors = count_entries("/proc/self/fd");
    if (rank == 0 && argc > 1)
        printf("%d descriptors\n", descriptors);

    int key, value = 1, kept = 0;
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Send(&value, 1, MPI_INT, -77, 0, MPI_COMM_WORLD);
    for (int i = 0; i < 1000; i++) {
        errno = EDOM;
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, MPI_COMM_SELF);
        kept += errno == EDOM;
    }
    if (rank == 0)
        printf("errno kept %d times\n", kept);
    have_children();
    tell("after children");

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    static MPI_Request pending;
    MPI_Irecv(wildcard, sizeof wildcard, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
              &pending);
    return 0;
}
