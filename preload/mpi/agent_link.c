#include "preload/mpi/agent_link.h"

#include "common/clock.h"
#include "preload/mpi/agent_spawn.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static bool agent_lost;

/* The socket's name is abstract, so it vanishes with the agent. Ranks that cannot see each
 * other's processes, as in containers, get an agent each. */
static void name_socket(const char *run, uint64_t attempt)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    struct stat processes = {0};
    stat("/proc/self/ns/pid", &processes);
    memset(address.sun_path, 0, sizeof address.sun_path);
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1,
             "jobprof-%u-%s-%" PRIx64 "-%" PRIx64, geteuid(), run,
             jp_hash(processes.st_ino + sizeof(struct jp_link), host), attempt);
}

/* errno is EPERM if another user listens there. */
static int connect_to_agent(void)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    jp_socket_limit(fd, 2);
    int result;
    double deadline = jp_now() + 2;
    do
        result = connect(fd, (struct sockaddr *)&address, sizeof address);
    while (result != 0 && errno == EINTR && jp_now() < deadline);
    int error = result != 0 ? errno : jp_socket_peer(fd) < 0 ? EPERM : 0;
    if (error) {
        close(fd);
        errno = error;
        return -1;
    }
    jp_socket_limit(fd, JP_PATIENCE_S);
    return fd;
}

/* Returns 1 if we took the name and started the agent, 0 if the name is taken, or -1. */
static int start_if_first(const char *run, struct jp_error *err)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return jp_fail(err, "create a socket: %s", strerror(errno));
    int result = 0;
    if (bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, 4096) == 0)
        result = jp_agent_spawn(run, fd, err) < 0 ? -1 : 1;
    else if (errno != EADDRINUSE)
        result = jp_fail(err, "listen on a socket: %s", strerror(errno));
    close(fd);
    return result;
}

/* All ranks pass over the names that another user holds in the same order. Should there be no
 * end to those, a rank takes a name of its own. */
static int reach_agent(const char *run, struct jp_error *err)
{
    double begun = jp_now(), named = begun;
    name_socket(run, 0);
    for (uint64_t attempt = 0;;) {
        int started = start_if_first(run, err);
        int fd = started < 0 ? -1 : connect_to_agent();
        if (fd >= 0 || started < 0)
            return fd;
        /* The agent's queue is full while it starts, or the first rank has yet to listen. */
        bool soon = errno == EAGAIN ? jp_now() < begun + JP_PATIENCE_S
                                    : errno == ECONNREFUSED && jp_now() < named + 1;
        if (started && errno != EAGAIN)
            return jp_fail(err, "the agent ended as it started");
        if (soon) {
            jp_sleep(0.001);
        } else {
            named = jp_now();
            name_socket(run, named < begun + 3 ? ++attempt : (uint64_t)(named * 1e9));
        }
    }
}

static bool send_link(int connection, int memory)
{
    char request = JP_REQUEST_JOIN;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof memory)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&request, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(sizeof memory);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), &memory, sizeof memory);
    return sendmsg(connection, &message, MSG_NOSIGNAL) == 1;
}

static void introduce(struct jp_link *link, const struct jp_launch *launch)
{
    static const char *const settings[] = {"JOBPROF_GROUPS", "JOBPROF_CONFIG", "JOBPROF_INTERVAL",
                                           "JOBPROF_COUNTERS", "JOBPROF_PIN"};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        link->settings = jp_hash(link->settings, getenv(settings[i]));
    if (getenv("JOBPROF_OUTPUT"))
        snprintf(link->output, sizeof link->output, "%s", getenv("JOBPROF_OUTPUT"));
    link->local_rank = launch->local_rank;
    link->local_size = launch->local_size;
}

struct jp_link *jp_agent_join(const struct jp_launch *launch, struct jp_error *err)
{
    struct jp_link *link = MAP_FAILED;
    /* Growing a memfd past this limit would kill the application with SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof *link) {
        jp_fail(err, "the file size limit (ulimit -f) is below the %zu KiB that a rank needs",
                sizeof *link / 1024);
        return NULL;
    }
    int memory = memfd_create("jobprof", MFD_CLOEXEC);
    if (memory >= 0 && ftruncate(memory, sizeof *link) == 0)
        link = mmap(NULL, sizeof *link, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (link == MAP_FAILED) {
        jp_fail(err, "create shared memory: %s", strerror(errno));
        goto close_memory;
    }
    introduce(link, launch);
    int connection = reach_agent(launch->run, err);
    if (connection < 0)
        goto unmap;
    if (!send_link(connection, memory)) {
        jp_fail(err, "call the agent: %s", strerror(errno));
        goto hang_up;
    }
    close(connection);
    close(memory);
    return link;

hang_up:
    close(connection);
unmap:
    munmap(link, sizeof *link);
close_memory:
    if (memory >= 0)
        close(memory);
    return NULL;
}

int jp_agent_call(enum jp_request request)
{
    int fd = agent_lost ? -1 : connect_to_agent();
    /* Other errors, such as an application that has used up its descriptors, say nothing. */
    if (fd < 0 && (errno == ECONNREFUSED || errno == EPERM))
        agent_lost = true;
    if (fd >= 0 && !jp_socket_send(fd, &(char){(char)request}, 1)) {
        close(fd);
        return -1;
    }
    return fd;
}

bool jp_agent_ring(void)
{
    int fd = jp_agent_call(JP_REQUEST_LOOK);
    if (fd >= 0)
        close(fd);
    return !agent_lost;
}

bool jp_agent_await(struct jp_link *link, uint32_t bits)
{
    double heard = jp_now();
    while (!jp_link_await(link, bits, agent_lost ? 0 : 0.5)) {
        double beat = link->heartbeat, now = jp_now();
        heard = beat > heard ? beat : heard;
        if (!agent_lost && now < heard + 1.5)
            continue;
        if (!jp_agent_ring() || now > heard + JP_PATIENCE_S) {
            agent_lost = true;
            return link->answers & bits;
        }
        /* It still listens, so the id is still its own. If it was stopped, it can go on. */
        if (link->agent > 0)
            kill(link->agent, SIGCONT);
    }
    return true;
}
