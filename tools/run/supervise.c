#include "tools/run/supervise.h"

#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int jp_execute(char **command)
{
    execvp(command[0], command);
    int error = errno;
    jp_complain("start '%s': %s", command[0], strerror(error));
    return error == ENOENT ? 127 : 126;
}

/* A terminal or a batch system signals all of a job's processes, and then the launcher must not get
 * the signal from us as well: a second one may mean "abort". An idle child tells the cases apart.
 */
struct witness {
    pid_t pid;
    int fd; /* gives the number of each signal that it gets */
};

static struct witness start_witness(const sigset_t *signals)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return (struct witness){-1, -1};
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, "signal-witness");
        for (int number;
             sigwait(signals, &number) == 0 && write(ends[1], &number, sizeof number) > 0;)
            continue;
        _exit(0);
    }
    close(ends[1]);
    return (struct witness){pid, ends[0]};
}

static bool went_to_all(const struct witness *witness, int number)
{
    int seen = 0;
    while (seen != number &&
           poll(&(struct pollfd){.fd = witness->fd, .events = POLLIN}, 1, 100) > 0 &&
           read(witness->fd, &seen, sizeof seen) > 0)
        continue;
    return seen == number;
}

int jp_supervise(char **command)
{
    static const int passed_on[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                    SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
    sigset_t signals, before;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(passed_on); i++)
        sigaddset(&signals, passed_on[i]);
    sigaddset(&signals, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &before);
    pid_t job = fork();
    if (job == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        _exit(jp_execute(command));
    }
    int status = W_EXITCODE(126, 0);
    if (job < 0) {
        jp_complain("start '%s': %s", command[0], strerror(errno));
        return status;
    }
    struct witness witness = start_witness(&signals);
    for (int number; waitpid(job, &status, WNOHANG) == 0;)
        if (sigwait(&signals, &number) == 0 && number != SIGCHLD && !went_to_all(&witness, number))
            kill(job, number);
    if (witness.pid > 0) {
        kill(witness.pid, SIGKILL);
        waitpid(witness.pid, NULL, 0);
    }
    close(witness.fd);
    return status;
}

int jp_exit_like(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, WTERMSIG(status));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}
