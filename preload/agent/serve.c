#include "preload/agent/serve.h"

#include "common/clock.h"
#include "preload/agent/conclude.h"
#include "preload/agent/saver.h"
#include "preload/agent/snapshot.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* How long the first rank to leave MPI_Init waits for the node's others, and the agent for the
 * rank that started it. */
static const double straggler_s = 30, first_call_s = 10;

/* How long the end of a job waits for a file system that has stalled. */
static const double stall_s = 15;

struct server {
    struct jp_node *node;
    struct jp_shelf shelf;
    struct jp_saver *saver;
    GByteArray *journal; /* the latest */
    int signals, deaths; /* a signalfd, and an epoll of the ranks' pidfds */
    bool rung;           /* a rank has asked for a look */
    bool meets;
    double look_due, journal_due, touch_due;
};

static void show_life(void *data)
{
    const struct jp_node *node = ((struct server *)data)->node;
    double now = jp_now();
    for (size_t i = 0; i < node->ranks->len; i++)
        jp_node_rank(node, i)->link->heartbeat = now;
}

/* Whether the shelf is free for use, after waiting `seconds` at most. */
static bool await_shelf(struct server *server, double seconds)
{
    for (double until = jp_now() + seconds; jp_now() < until; show_life(server))
        if (jp_saver_await(server->saver, fmin(until - jp_now(), 0.2)))
            return true;
    return jp_saver_await(server->saver, 0);
}

static void answer_all(const struct jp_node *node, uint32_t bits)
{
    for (size_t i = 0; i < node->ranks->len; i++)
        jp_link_answer(jp_node_rank(node, i)->link, bits);
}

static void admit(struct server *server, pid_t pid, int memory)
{
    struct jp_rank *rank = jp_rank_join(pid, memory);
    if (rank && jp_node_admit(server->node, rank)) {
        epoll_ctl(server->deaths, EPOLL_CTL_ADD, rank->pidfd,
                  &(struct epoll_event){.events = EPOLLIN, .data.ptr = rank});
        jp_link_answer(rank->link, JP_ANSWER_JOINED);
    } else if (rank) {
        jp_link_answer(rank->link, JP_ANSWER_JOINED | JP_ANSWER_STARTED | JP_ANSWER_DONE);
        jp_rank_free(rank);
    }
}

static void take_call(struct server *server, int connection)
{
    pid_t pid = jp_socket_peer(connection);
    char request = 0;
    int memory = -1;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof memory)];
    struct msghdr message = {.msg_iov = &(struct iovec){&request, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    jp_socket_limit(connection, JP_PATIENCE_S);
    if (pid <= 0 || recvmsg(connection, &message, MSG_CMSG_CLOEXEC) != 1)
        return;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == CMSG_LEN(sizeof memory))
        memcpy(&memory, CMSG_DATA(header), sizeof memory);
    server->rung = true;

    const GByteArray *journal = server->journal;
    if (request == JP_REQUEST_JOIN && memory >= 0) {
        admit(server, pid, memory);
    } else if (request == JP_REQUEST_JOURNAL && server->node->closed) {
        if (jp_socket_send(connection, &(uint32_t){journal->len}, sizeof(uint32_t)))
            jp_socket_send(connection, journal->data, journal->len);
    } else if (request == JP_REQUEST_STORE && server->node->closed) {
        char stored = await_shelf(server, JP_PATIENCE_S - 2) &&
                              jp_shelf_store(&server->shelf, connection, show_life, server)
                          ? 1
                          : 0;
        jp_socket_send(connection, &stored, 1);
    }
    if (memory >= 0)
        close(memory);
}

static void take_calls(struct server *server)
{
    /* Bounded, since anyone on the node can connect. */
    for (int i = 0; i < 2 * JP_MAX_LOCAL_RANKS; i++) {
        int connection = accept4(JP_LISTENER_FD, NULL, NULL, SOCK_CLOEXEC);
        if (connection < 0)
            return;
        take_call(server, connection);
        close(connection);
    }
}

static void take_signal(struct server *server)
{
    struct signalfd_siginfo info;
    if (read(server->signals, &info, sizeof info) != sizeof info)
        return;
    if (info.ssi_signo == JP_SIGNAL_HOT) {
        jp_node_rouse(server->node);
        return;
    }
    /* A batch system that signals the agent has signalled the ranks too, and will soon kill all. */
    jp_node_note(server->node, "the job's processes were sent SIGTERM");
    server->journal_due = 0;
}

static void take_deaths(struct server *server)
{
    for (struct epoll_event event; epoll_wait(server->deaths, &event, 1, 0) == 1;)
        jp_rank_hear_death(event.data.ptr);
    server->rung = true;
}

/* A running rank rings when it has news, and its pidfd tells of its death. Then a look is only for
 * one that is out of descriptors, and has to come well within its patience. */
static double look_period(const struct jp_node *node, double now)
{
    if (node->started == 0)
        return 0.1;
    for (size_t i = 0; i < node->ranks->len; i++)
        if (jp_node_rank(node, i)->state != JP_RANK_RUNNING || jp_node_rank(node, i)->pidfd < 0)
            return CLAMP((now - node->started) / 50, 0.05, 1);
    return JP_PATIENCE_S / 3;
}

/* Serves ranks and sources until something happens, or until `until`. */
static void attend(struct server *server, double until)
{
    enum { OWN = 3 };
    struct jp_node *node = server->node;
    struct pollfd fds[OWN + JP_MAX_LANES] = {{.fd = JP_LISTENER_FD, .events = POLLIN},
                                             {.fd = server->signals, .events = POLLIN},
                                             {.fd = server->deaths, .events = POLLIN}};
    size_t count = OWN + jp_lanes_descriptors(node->lanes, fds + OWN);
    struct timespec limit = jp_timespec(fmin(until, server->look_due) - jp_now());
    int ready = ppoll(fds, count, &limit, NULL);
    if (fds[0].revents)
        take_calls(server);
    if (fds[1].revents)
        take_signal(server);
    if (fds[2].revents)
        take_deaths(server);
    double now = jp_now();
    bool look = server->rung || now >= fmin(server->look_due, server->journal_due);
    if (ready > 0 || look || node->closed)
        jp_lanes_attend(node->lanes, fds + OWN, now);
    if (!look)
        return;
    server->rung = false;
    show_life(server);
    jp_node_look(node, now);
    server->look_due = now + look_period(node, now);
}

/* False if no rank got through MPI_Init. */
static bool await_start(struct server *server)
{
    struct jp_node *node = server->node;
    double begun = jp_now(), first = INFINITY;
    for (;;) {
        attend(server, INFINITY);
        size_t starting = 0;
        for (size_t i = 0; i < node->ranks->len; i++) {
            struct jp_rank *rank = jp_node_rank(node, i);
            if (rank->state != JP_RANK_STARTING)
                first = fmin(first, rank->started);
            else if (jp_now() > begun + 1)
                jp_rank_read_usage(rank); /* finds zombies */
            starting += rank->state == JP_RANK_STARTING && !rank->gone;
        }
        if (jp_now() > first + straggler_s)
            return true;
        if (!starting && (node->ranks->len || jp_now() > begun + first_call_s))
            return isfinite(first);
    }
}

static void save_journal(struct server *server)
{
    struct jp_node *node = server->node;
    double now = jp_now();
    if (!node->closed)
        jp_node_refresh(node, now);
    guint last_size = server->journal->len;
    g_byte_array_unref(server->journal);
    server->journal = g_byte_array_sized_new(last_size);
    jp_snapshot_take(node, server->journal);
    jp_saver_hand_over(server->saver, server->journal, node->closed);
    server->journal_due = now + jp_journal_period(now - node->started);
    server->touch_due = now + JP_JOURNAL_TOUCH_S;
    for (size_t i = 0; i < node->ranks->len; i++) {
        const struct jp_rank *rank = jp_node_rank(node, i);
        if (rank->state > JP_RANK_FINALIZED && !rank->gone &&
            !(rank->link->answers & JP_ANSWER_SAVED)) {
            await_shelf(server, 1);
            jp_link_answer(rank->link, JP_ANSWER_SAVED);
        }
    }
}

static void start(struct server *server)
{
    struct jp_node *node = server->node;
    jp_node_start(node);
    const struct jp_rank *first = jp_node_rank(node, 0);
    g_autofree char *output = g_strndup(first->link->output, sizeof first->link->output);
    if (!node->settings.output && g_strcmp0(output, getenv("JOBPROF_OUTPUT")) == 0)
        output[0] = '\0'; /* it was found to be bad */
    bool uneven = (int)node->ranks->len < node->local_size;
    jp_shelf_init(&server->shelf, node->run, jp_output_path(output, first->program, node->run),
                  first->rank, uneven);
    server->saver = jp_saver_start(&server->shelf);
    save_journal(server);
    server->meets = !uneven && (int)node->ranks->len < node->world_size;
    jp_link_answer(first->link, JP_ANSWER_LEADER);
}

/* Put off until a rank asks, so that other nodes have had time to say that they are uneven. */
static void decide_on_meeting(struct server *server)
{
    if (jp_node_rank(server->node, 0)->link->answers & JP_ANSWER_STARTED)
        return;
    if (server->meets)
        jp_sleep(server->node->started + 0.05 - jp_now());
    server->meets =
        server->meets && !(await_shelf(server, 1) && jp_shelf_has(&server->shelf, JP_PART_UNEVEN));
    answer_all(server->node, JP_ANSWER_STARTED | (server->meets ? JP_ANSWER_MEET : 0));
}

static void vouch_for_others(const struct jp_node *node)
{
    double now = jp_now();
    for (size_t i = 0; i < node->ranks->len; i++)
        jp_node_rank(node, i)->link->others_alive = now;
}

static void follow_ranks(struct server *server)
{
    struct jp_node *node = server->node;
    for (size_t known_failed = 0;;) {
        size_t ended = 0, finalized = 0, failed = 0;
        for (size_t i = 0; i < node->ranks->len; i++) {
            const struct jp_rank *rank = jp_node_rank(node, i);
            ended += jp_rank_has_ended(rank);
            finalized += rank->state == JP_RANK_FINALIZED;
            failed += rank->state > JP_RANK_FINALIZED;
        }
        if (finalized) {
            decide_on_meeting(server);
            vouch_for_others(node);
        }
        if (ended == node->ranks->len)
            return;
        /* After a failure the launcher may kill everything at any moment. */
        if (failed != known_failed || jp_now() >= server->journal_due)
            save_journal(server);
        known_failed = failed;
        if (jp_now() >= server->touch_due) {
            jp_saver_touch(server->saver);
            server->touch_due = jp_now() + JP_JOURNAL_TOUCH_S;
        }
        attend(server, fmin(jp_node_measure(node, jp_now()), server->journal_due));
    }
}

static void close_journal(struct server *server)
{
    struct jp_node *node = server->node;
    jp_node_stop(node);
    while (!jp_lanes_finished(node->lanes))
        attend(server, jp_now() + 0.01);
    save_journal(server);
    vouch_for_others(node);
    answer_all(node, JP_ANSWER_CLOSED);
}

/* Returns whether the journals have reached rank 0's disk. */
static bool await_gather(struct server *server)
{
    const struct jp_node *node = server->node;
    struct jp_rank *leader = jp_node_rank(node, 0);
    for (double check_due = jp_now() + 1; leader->link->answers & JP_ANSWER_MEET &&
                                          leader->state == JP_RANK_FINALIZED && !leader->gone &&
                                          leader->link->delivery == JP_DELIVERY_PENDING;) {
        attend(server, check_due);
        if (jp_now() < check_due)
            continue;
        if (await_shelf(server, 0) && jp_shelf_others_run(&server->shelf, jp_now() - node->started))
            vouch_for_others(node);
        jp_rank_read_usage(leader);
        check_due = jp_now() + 1;
    }
    return leader->link->delivery == JP_DELIVERY_DONE;
}

sigset_t jp_awaited_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, JP_SIGNAL_HOT);
    return signals;
}

void jp_serve(struct jp_node *node)
{
    sigset_t awaited = jp_awaited_signals();
    static struct server server; /* the saver may outlast this call */
    server = (struct server){.node = node,
                             .journal = g_byte_array_new(),
                             .signals = signalfd(-1, &awaited, SFD_CLOEXEC),
                             .deaths = epoll_create1(EPOLL_CLOEXEC)};
    fcntl(JP_LISTENER_FD, F_SETFL, O_NONBLOCK);
    if (!await_start(&server))
        return;
    start(&server);
    follow_ranks(&server);
    close_journal(&server);
    bool delivered = await_gather(&server);

    struct jp_rank *leader = jp_node_rank(node, 0);
    g_autoptr(GString) message = g_string_new(leader->rank == 0 ? node->complaints->str : "");
    server.shelf.delivered = delivered && leader->rank != 0;
    if (await_shelf(&server, stall_s))
        jp_conclude(node, &server.shelf, delivered, message, show_life, &server);
    else if (!delivered || leader->rank == 0)
        g_string_append(message,
                        "jobprof: no report, as the output folder's file system does not answer\n");
    g_strlcpy(leader->link->message, message->str, sizeof leader->link->message);
    answer_all(node, JP_ANSWER_DONE);
}
