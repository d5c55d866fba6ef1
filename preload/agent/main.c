/* main.c - jobprof-agent, one process for each node of a run.
 *
 *     jobprof-agent RUN      started by the node's first rank, with its listening socket
 *     jobprof-agent --probe  started by `jobprof check`
 */
#include "preload/agent/probe.h"
#include "preload/agent/serve.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

/* The agent inherits a rank's signal state. It outlives what ends the job, to report on it. */
static void set_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_IGN);
    static const int heeded[] = {SIGCHLD, SIGTERM, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    for (size_t i = 0; i < G_N_ELEMENTS(heeded); i++)
        signal(heeded[i], SIG_DFL);
    sigset_t awaited = jp_awaited_signals();
    sigprocmask(SIG_SETMASK, &awaited, NULL);
}

static void set_limits(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* no core files in the job's folder */
    mallopt(M_ARENA_MAX, 1);                        /* the threads are too idle to contend */
    /* Each journal would otherwise get its memory from the kernel anew. */
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
    mallopt(M_MMAP_THRESHOLD, 2 << 20);
}

int main(int argc, char **argv)
{
    bool probe = argc == 2 && strcmp(argv[1], "--probe") == 0;
    if (argc != 2 || (!probe && fcntl(JP_LISTENER_FD, F_SETFD, FD_CLOEXEC) != 0)) {
        fputs("jobprof-agent is started by libjobprof.so; see 'jobprof --help'\n", stderr);
        return 2;
    }
    if (probe)
        dup3(STDIN_FILENO, JP_LISTENER_FD, O_CLOEXEC); /* the lanes expect that number taken */
    else
        set_signals();
    set_limits();
    static struct jp_node node;
    jp_node_open(&node, probe ? "probe" : argv[1]);
    int status = 0;
    if (probe)
        status = jp_probe(&node);
    else
        jp_serve(&node);
    /* Without exit handlers, since a source that is blocked may still be using what they free. */
    _exit(status);
}
