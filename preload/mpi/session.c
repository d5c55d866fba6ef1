#include "preload/mpi/session.h"

#include "common/clock.h"
#include "preload/mpi/agent_link.h"
#include "preload/mpi/agent_spawn.h"
#include "preload/mpi/gather.h"
#include "preload/mpi/pmpi.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
    bool active;          /* takes part in the run, even if only in its gather */
    struct jp_link *link; /* NULL if that failed */
    struct jp_launch launch;
    pid_t pid; /* forked children must keep out */
    int rank, size;
    pid_t last_thread;
    bool stopped;  /* MPI_Finalize has begun */
    bool finished; /* it has got as far as our own part in it */
} session;

static bool is_set(const char *variable, const char *value)
{
    const char *text = getenv(variable);
    return text && strcmp(text, value) == 0;
}

/* Past stdio, whose state is the application's, and never into a pipe that would raise SIGPIPE. */
static void print(const char *text)
{
    struct pollfd stream = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (*text && poll(&stream, 1, 1000) == 1 && stream.revents == POLLOUT)
        (void)!write(STDERR_FILENO, text, strlen(text));
}

static void complain(const char *consequence, const struct jp_error *err)
{
    char line[sizeof err->text + 80];
    snprintf(line, sizeof line, "jobprof: %s: %s\n", consequence, err->text);
    print(line);
}

static void apply_pin(struct jp_link *link)
{
    const char *pin = getenv("JOBPROF_PIN");
    static const struct jp_cpus nothing;
    if (pin && *pin && strcmp(pin, "none") != 0 && jp_agent_await(link, JP_ANSWER_JOINED) &&
        memcmp(&link->pin, &nothing, sizeof nothing) != 0)
        sched_setaffinity(0, sizeof link->pin, (const cpu_set_t *)&link->pin);
}

/* Threads are listed oldest first, so what follows the last one known is new. */
static void remember_thread(pid_t thread, void *unused)
{
    (void)unused;
    session.last_thread = thread;
}

static void list_if_new(pid_t thread, void *data)
{
    int *count = data;
    if (*count >= 0 && *count < JP_MAX_MPI_THREADS)
        session.link->mpi_threads[(*count)++] = thread;
    if (thread == session.last_thread)
        *count = 0;
}

static void join_run(void)
{
    struct jp_error err;
    jp_launch_read(&session.launch);
    if (!jp_mpi_abi())
        jp_fail(&err, "its MPI library is none of Open MPI, the MPICH family and the standard ABI");
    if (!jp_mpi_abi() || jp_agent_find(&err) < 0) {
        if (session.launch.rank <= 0)
            complain("this job is not profiled", &err);
        return;
    }
    session.active = true;
    session.pid = getpid();
    session.link = jp_agent_join(&session.launch, &err);
    if (!session.link) {
        if (session.launch.local_rank <= 0)
            complain("this node is not profiled", &err);
        return;
    }
    apply_pin(session.link);
    jp_usage_each_thread(session.pid, remember_thread, NULL);
}

void jp_session_before_init(void)
{
    int saved = errno;
    if (!session.active && !is_set("JOBPROF_DISABLE", "1"))
        join_run();
    errno = saved;
}

static bool is_linked(void)
{
    return session.link && session.link->state != JP_RANK_STARTING && session.pid == getpid();
}

static void read_end(void)
{
    struct jp_link *link = session.link;
    link->ended = jp_now();
    jp_usage_read_own(&link->at_end);
    link->peak_rss_bytes = jp_usage_peak_rss(session.pid);
}

static void declare(enum jp_rank_state state, int code)
{
    session.link->code = code;
    session.link->state = state;
    jp_agent_ring();
}

/* The launcher is about to kill the job, and perhaps the agent with it. */
static void end_early(enum jp_rank_state state, int code)
{
    int saved = errno;
    if (is_linked() && session.link->state == JP_RANK_RUNNING) {
        read_end();
        declare(state, code);
        jp_link_await(session.link, JP_ANSWER_SAVED | JP_ANSWER_DONE, jp_agent_ring() ? 1 : 0);
    }
    errno = saved;
}

/* A later exit handler may still call MPI_Finalize, which overrides this. */
static void at_exit(int status, void *unused)
{
    (void)unused;
    end_early(JP_RANK_EXITED, status & 0xff);
}

void jp_session_before_abort(int code)
{
    end_early(JP_RANK_ABORTED, code);
}

static bool should_meet(void)
{
    if (is_linked() && jp_agent_await(session.link, JP_ANSWER_STARTED))
        return session.link->answers & JP_ANSWER_MEET;
    return session.size > 1 && session.size != session.launch.local_size;
}

/* Not sooner, as the application's own callbacks in MPI_Finalize may still abort, crash or hang.
 * `can_meet` is whether MPI still works. */
static void finish(bool can_meet)
{
    if (session.finished)
        return;
    session.finished = true;
    jp_session_before_finalize();
    struct jp_link *link = is_linked() ? session.link : NULL;
    if (link)
        declare(JP_RANK_FINALIZED, 0);
    if (!should_meet())
        return;
    bool delivered = can_meet && jp_gather(link, session.rank);
    if (link && link->answers & JP_ANSWER_LEADER) {
        link->delivery = delivered ? JP_DELIVERY_DONE : JP_DELIVERY_FAILED;
        jp_agent_ring();
        /* Here the other nodes still wait for us. Later, one that exits with an error would have
         * the launcher kill this rank while it waits for the report. */
        jp_agent_await(link, JP_ANSWER_DONE);
    }
}

/* MPI_Finalize deletes MPI_COMM_SELF's attributes first, the oldest last. So this runs while MPI
 * still works, and after the application's own callbacks, which may communicate. It does not run
 * if one of those fails, or if MPICH puts off its work for a session that is still open. */
static int in_finalize(void)
{
    int saved = errno;
    finish(true);
    errno = saved;
    return 0;
}

static int do_not_copy(jp_word comm, int key, void *state, void *value, void *copy, int *copied)
{
    (void)comm, (void)key, (void)state, (void)value, (void)copy;
    *copied = 0;
    return 0;
}

static void name_mpi_library(struct jp_link *link)
{
    char *version = calloc(1, 8192 + 1); /* the largest MPI_MAX_LIBRARY_VERSION_STRING */
    int length;
    if (version && JP_PMPI(Get_library_version, (jp_word)version, (jp_word)&length) == 0)
        memcpy(link->mpi_library, version, sizeof link->mpi_library - 1);
    free(version);
}

static void start_run(void)
{
    const struct jp_abi *abi = jp_mpi_abi();
    int key = 0;
    JP_PMPI(Comm_rank, abi->comm_world, (jp_word)&session.rank);
    JP_PMPI(Comm_size, abi->comm_world, (jp_word)&session.size);
    if (JP_PMPI(Comm_create_keyval, (jp_word)do_not_copy, (jp_word)in_finalize, (jp_word)&key) ==
        0) {
        JP_PMPI(Comm_set_attr, abi->comm_self, key);
        JP_PMPI(Comm_free_keyval, (jp_word)&key);
    }
    struct jp_link *link = session.link;
    if (!link)
        return;
    link->rank = session.rank;
    link->size = session.size;
    name_mpi_library(link);
    jp_usage_each_thread(session.pid, list_if_new, &(int){-1});
    on_exit(at_exit, NULL);
    jp_usage_read_own(&link->at_start);
    link->started = jp_now();
    link->state = JP_RANK_RUNNING;
    jp_agent_ring();
}

struct jp_tally *jp_session_after_init(void)
{
    int saved = errno;
    if (session.active)
        start_run();
    errno = saved;
    return session.link ? &session.link->tally : NULL;
}

void jp_session_before_finalize(void)
{
    int saved = errno;
    if (is_linked() && !session.stopped)
        read_end();
    session.stopped = true;
    errno = saved;
}

/* Slurm kills whatever outlives the tasks, so they stay until the report is there. All of them
 * do, so that none gets ahead of rank 0 and ends the job by its exit status. */
void jp_session_after_finalize(void)
{
    int saved = errno;
    finish(false);
    if (is_linked() && jp_agent_await(session.link, JP_ANSWER_DONE))
        print(session.link->message);
    else if (is_linked() && session.rank == 0)
        print("jobprof: the node agent has died or hangs; what it had measured is in the .parts "
              "folder, which 'jobprof report' reads\n");
    errno = saved;
}
