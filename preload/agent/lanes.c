#include "preload/agent/lanes.h"

#include "common/clock.h"
#include "common/link.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long one call of a source may take. Counters are worth a longer wait at the job's end, and
 * a LIKWID that blocks is given up on mid-run, so that perf can take over. */
static const double collector_patience_s = 1, counter_patience_s = 3, likwid_patience_s = 10;

struct lane {
    struct jp_lane_task task;
    enum jp_lane_state state;
    int fd;           /* -1 once it has ended */
    pid_t pid;        /* 0 for a thread */
    double own_bytes; /* of a process, as of its first round */
    GByteArray *inbox, *chunks;
    char *failure; /* the agent's own verdict */
};

struct jp_lanes {
    struct lane lane[JP_MAX_LANES];
    size_t count;
    struct lane *likwid, *perf;
    struct jp_board *board;
    bool core_from_perf;
    double stopped; /* when, or 0 */
};

static void *run_thread(void *task)
{
    jp_lane_serve(task);
    close(((struct jp_lane_task *)task)->fd);
    return NULL;
}

static timer_t last_resort;
static pid_t agent;

/* The agent has died. The lane notices and cleans up, unless its library blocks. */
static void on_orphaned(int number)
{
    (void)number;
    if (getppid() != agent)
        timer_settime(last_resort, 0, &(struct itimerspec){.it_value.tv_sec = 3}, NULL);
}

static void run_process(struct jp_lane_task *task)
{
    setpgid(0, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    timer_create(CLOCK_MONOTONIC,
                 &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL},
                 &last_resort);
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = on_orphaned, .sa_flags = SA_RESTART}, NULL);
    prctl(PR_SET_PDEATHSIG, SIGHUP);
    dup2(STDERR_FILENO, STDOUT_FILENO); /* a probe's journal goes to stdout */
    /* In the listener's place, which must not outlive the agent. */
    dup3(task->fd, JP_LISTENER_FD, O_CLOEXEC);
    task->fd = JP_LISTENER_FD;
    jp_close_from(JP_LISTENER_FD + 1);
    jp_lane_serve(task);
    _exit(0);
}

static int launch(struct lane *lane)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    lane->task.fd = ends[1];
    /* A source keeps a few files open, and the agent's own work comes first. */
    enum { FILES_PER_LANE = 3, FILES_KEPT_FREE = 14 };
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    int error = 0;
    if ((rlim_t)ends[1] + FILES_PER_LANE * lane->task.index + FILES_KEPT_FREE > files.rlim_cur) {
        error = EMFILE;
    } else if (lane->task.source->isolated) {
        agent = getpid();
        lane->pid = fork();
        if (lane->pid == 0)
            run_process(&lane->task);
        error = lane->pid < 0 ? errno : 0;
    } else {
        pthread_t thread;
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
        pthread_attr_setstacksize(&attributes, 1 << 20);
        error = pthread_create(&thread, &attributes, run_thread, &lane->task);
        pthread_attr_destroy(&attributes);
    }
    if (error || lane->pid > 0)
        close(ends[1]);
    if (error)
        close(ends[0]);
    else
        lane->fd = ends[0];
    return error;
}

static struct lane *add_lane(struct jp_lanes *lanes, const struct jp_source *source,
                             const struct jp_context *context)
{
    struct lane *lane = &lanes->lane[lanes->count];
    lane->task = (struct jp_lane_task){
        .source = source, .context = *context, .board = lanes->board, .index = lanes->count++};
    lane->task.context.options = json_object_get(context->plan->collectors, source->name);
    lane->fd = -1;
    lane->inbox = g_byte_array_new();
    lane->chunks = g_byte_array_new();
    return lane;
}

static void note_unknown_collectors(const json_t *configured, json_t *notes)
{
    const char *name;
    json_t *options;
    json_object_foreach ((json_t *)configured, name, options) {
        bool known = strcmp(name, jp_source_likwid.name) == 0;
        for (const struct jp_source *const *source = jp_collectors; *source; source++)
            known |= strcmp(name, (*source)->name) == 0;
        if (!known)
            json_array_append_new(notes, json_sprintf("jobprof has no collector '%s'", name));
    }
}

struct jp_lanes *jp_lanes_start(const struct jp_context *context,
                                const struct jp_settings *settings, json_t *notes)
{
    struct jp_lanes *lanes = g_new0(struct jp_lanes, 1);
    lanes->board =
        mmap(NULL, sizeof *lanes->board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (lanes->board == MAP_FAILED)
        g_error("map the sources' board: %s", strerror(errno));
    lanes->board->interval_s = settings->interval_s;

    if (settings->counters == JP_COUNTERS_AUTO || settings->counters == JP_COUNTERS_LIKWID)
        lanes->likwid = add_lane(lanes, &jp_source_likwid, context);
    if (settings->counters == JP_COUNTERS_AUTO || settings->counters == JP_COUNTERS_PERF)
        lanes->perf = add_lane(lanes, &jp_source_perf, context);
    const json_t *configured = context->plan->collectors;
    for (const struct jp_source *const *source = jp_collectors; *source; source++)
        if (configured ? json_object_get(configured, (*source)->name) != NULL
                       : (*source)->by_default)
            add_lane(lanes, *source, context);
    note_unknown_collectors(configured, notes);

    for (int threads = 0; threads <= 1; threads++) {
        for (struct lane *lane = lanes->lane; lane < lanes->lane + lanes->count; lane++) {
            int error = lane->task.source->isolated != threads ? launch(lane) : 0;
            if (error) {
                lane->state = JP_LANE_FAILED;
                lane->failure = g_strdup_printf("it could not be started: %s", strerror(error));
            }
        }
    }
    return lanes;
}

/* LIKWID counts whatever runs on a CPU, so for unbound ranks perf has the cores where it can. */
static void share_counters(struct jp_lanes *lanes)
{
    unsigned all = JP_WANT_CORE | JP_WANT_SOCKET, by_likwid = 0;
    if (lanes->likwid && lanes->likwid->state != JP_LANE_FAILED)
        lanes->board->wanted[lanes->likwid->task.index] = by_likwid =
            lanes->core_from_perf ? JP_WANT_SOCKET : all;
    if (lanes->perf)
        lanes->board->wanted[lanes->perf->task.index] = all & ~by_likwid;
}

static void poke(const struct lane *lane)
{
    if (lane && lane->fd >= 0)
        send(lane->fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void jp_lanes_place(struct jp_lanes *lanes, const struct jp_placement *placement, double started,
                    bool unbound, bool stop)
{
    struct jp_board *board = lanes->board;
    bool first = board->version == 0;
    if (first)
        lanes->core_from_perf = unbound && lanes->likwid && lanes->perf && jp_perf_has_core_pmu();
    board->version++;
    memcpy(board->placement, placement,
           sizeof *placement + placement->count * sizeof *placement->ranks);
    board->started = started;
    board->stop = stop;
    share_counters(lanes);
    board->version++;
    if (stop)
        lanes->stopped = jp_now();
    /* Between the start and the stop, the collectors get to the news at their next round. */
    for (const struct lane *lane = lanes->lane; lane < lanes->lane + lanes->count; lane++)
        if (first || stop || lane == lanes->likwid || lane == lanes->perf)
            poke(lane);
}

size_t jp_lanes_descriptors(const struct jp_lanes *lanes, struct pollfd *fds)
{
    for (size_t i = 0; i < lanes->count; i++)
        fds[i] = (struct pollfd){.fd = lanes->lane[i].fd, .events = POLLIN};
    return lanes->count;
}

/* `failure`, which it takes over, is NULL if the lane has said all that there is to say. */
static void end_lane(struct jp_lanes *lanes, struct lane *lane, char *failure)
{
    close(lane->fd);
    lane->fd = -1;
    if (failure) {
        lane->failure = failure;
        lane->state = JP_LANE_FAILED;
    }
    if (lane->pid > 0) {
        kill(-lane->pid, SIGKILL); /* with whatever its library has started */
        kill(lane->pid, SIGKILL);
    }
    if (lane == lanes->likwid && lanes->board->version && lanes->stopped == 0) {
        lanes->board->version++;
        share_counters(lanes);
        lanes->board->version++;
        poke(lanes->perf);
    }
}

/* NULL while the lane's process lives. It stays a zombie, so that its id stays ours. */
static char *cause_of_death(const struct lane *lane)
{
    siginfo_t info = {0};
    if (lane->pid <= 0 || waitid(P_PID, (id_t)lane->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        info.si_pid == 0)
        return NULL;
    if (info.si_code == CLD_EXITED)
        return g_strdup_printf("its library exited with status %d", info.si_status);
    return g_strdup_printf("its library crashed (%s)", strsignal(info.si_status));
}

/* A forked lane shares the rest of its resident memory with the agent, which counts it. */
static double private_bytes(pid_t pid)
{
    char text[2048];
    jp_proc_read(pid, "smaps_rollup", text, sizeof text);
    double kib = jp_proc_labelled(text, "Private_Clean") + jp_proc_labelled(text, "Private_Dirty");
    return 1024 * fmax(kib, 0);
}

/* Returns false at the end of the stream. */
static bool receive(struct lane *lane)
{
    guint8 bytes[16384];
    ssize_t size;
    do {
        size = recv(lane->fd, bytes, sizeof bytes, MSG_DONTWAIT);
        if (size > 0)
            g_byte_array_append(lane->inbox, bytes, (guint)size);
    } while (size == sizeof bytes);
    bool open = size > 0 || (size < 0 && errno == EAGAIN);
    struct jp_lane_report report;
    while (lane->inbox->len >= sizeof report) {
        memcpy(&report, lane->inbox->data, sizeof report);
        if (lane->inbox->len - sizeof report < report.size)
            break;
        if (lane->pid > 0 && lane->state == JP_LANE_OPEN && lane->own_bytes == 0)
            lane->own_bytes = private_bytes(lane->pid);
        lane->state = report.state;
        g_byte_array_set_size(lane->chunks, 0);
        g_byte_array_append(lane->chunks, lane->inbox->data + sizeof report, report.size);
        g_byte_array_remove_range(lane->inbox, 0, (guint)sizeof report + report.size);
    }
    return open;
}

/* NULL unless the lane has had its time. */
static char *overdue(const struct jp_lanes *lanes, const struct lane *lane, double now)
{
    double since = lanes->board->busy_since[lane->task.index];
    if (lanes->stopped == 0)
        return lane == lanes->likwid && since > 0 && now > since + likwid_patience_s
                   ? g_strdup_printf("its library blocked for %.0f s", likwid_patience_s)
                   : NULL;
    if (lane->state == JP_LANE_OPENING && lane->pid > 0)
        return g_strdup("the job ended before its library had started");
    bool counts = lane == lanes->likwid || lane == lanes->perf;
    if (now >
        (since > 0 ? since : lanes->stopped) + (counts ? counter_patience_s : collector_patience_s))
        return g_strdup("it was blocked when the job ended");
    return NULL;
}

void jp_lanes_attend(struct jp_lanes *lanes, const struct pollfd *fds, double now)
{
    for (size_t i = 0; i < lanes->count; i++) {
        struct lane *lane = &lanes->lane[i];
        if (lane->fd < 0)
            continue;
        /* A library's children may keep the socket of a dead lane open. */
        char *failure = cause_of_death(lane);
        bool open = (!fds[i].revents && !failure) || receive(lane);
        if (lane->state == JP_LANE_DONE || lane->state == JP_LANE_FAILED) {
            g_free(failure);
            end_lane(lanes, lane, NULL);
            continue;
        }
        for (int tries = 0; !open && !failure && tries < 100; tries++) {
            jp_sleep(1e-3); /* its descriptors close before it becomes a zombie */
            failure = cause_of_death(lane);
        }
        if (!failure)
            failure = open ? overdue(lanes, lane, now) : g_strdup("it ended without a word");
        if (failure)
            end_lane(lanes, lane, failure);
    }
}

bool jp_lanes_opening(const struct jp_lanes *lanes)
{
    for (size_t i = 0; i < lanes->count; i++)
        if (lanes->lane[i].state == JP_LANE_OPENING)
            return true;
    return false;
}

bool jp_lanes_finished(const struct jp_lanes *lanes)
{
    for (size_t i = 0; i < lanes->count; i++)
        if (lanes->lane[i].fd >= 0)
            return false;
    return true;
}

static void append_failure(GByteArray *journal, const char *name, const char *failure)
{
    g_autoptr(json_t) json = json_pack("{ss so}", "name", name, "failure", jp_json_text(failure));
    char *text = json_dumps(json, JSON_COMPACT);
    jp_chunk_append(journal, JP_CHUNK_FAILURE, text, NULL, 0);
    free(text);
}

void jp_lanes_encode(const struct jp_lanes *lanes, GByteArray *journal)
{
    for (const struct lane *lane = lanes->lane; lane < lanes->lane + lanes->count; lane++) {
        if (lane->chunks->len)
            g_byte_array_append(journal, lane->chunks->data, lane->chunks->len);
        if (lane->failure)
            append_failure(journal, lane->task.source->name, lane->failure);
    }
    if (!lanes->likwid && !lanes->perf)
        append_failure(journal, "counters", "they are switched off (JOBPROF_COUNTERS is none)");
}

void jp_lanes_cost(const struct jp_lanes *lanes, double *cpu_s, double *rss_bytes)
{
    for (const struct lane *lane = lanes->lane; lane < lanes->lane + lanes->count; lane++) {
        if (lane->pid > 0)
            *cpu_s += fmax(jp_usage_cpu(jp_usage_clock(lane->pid)), 0);
        *rss_bytes += lane->own_bytes;
    }
}
