#include "preload/mpi/gather.h"

#include "common/clock.h"
#include "preload/mpi/agent_link.h"
#include "preload/mpi/library.h"
#include "preload/mpi/pmpi.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { TAG_OFFER = 1, TAG_SEND, TAG_JOURNAL, TAG_STORED };

/* Rank 0 lets this many nodes send ahead, which bounds what MPI has to buffer. */
enum { WINDOW = 16 };

struct offer {
    int rank, size;
};

/* Static, and buffers are not freed after a failure, since MPI may still use them. */
static struct {
    struct jp_link *link;
    const struct jp_abi *abi;
    jp_word comm, request;
    double patience;
    int sends, senders;
    struct offer offer;
    char stored;
} gather;

/* Waits for the request that a call, which returned `error`, has just started. */
static bool completed(int error)
{
    double begun = jp_now();
    for (int done = 0; !error;) {
        uint64_t status[8];
        error = JP_PMPI(Test, (jp_word)&gather.request, (jp_word)&done, (jp_word)status);
        if (done)
            return !error;
        double now = jp_now(), alive = gather.link ? gather.link->others_alive : 0;
        if (now > (alive > begun ? alive : begun) + gather.patience)
            break;
        if (now > begun + 200e-6)
            jp_sleep(now < begun + 0.02 ? 50e-6 : 1e-3);
    }
    return false;
}

static bool send_to(int rank, int tag, const void *data, size_t size)
{
    return completed(JP_PMPI(Isend, (jp_word)data, (jp_word)size, gather.abi->byte, rank, tag,
                             gather.comm, (jp_word)&gather.request));
}

static bool receive_from(int rank, int tag, void *data, size_t size)
{
    return completed(JP_PMPI(Irecv, (jp_word)data, (jp_word)size, gather.abi->byte, rank, tag,
                             gather.comm, (jp_word)&gather.request));
}

static char *fetch_journal(void)
{
    int fd = jp_agent_await(gather.link, JP_ANSWER_CLOSED) ? jp_agent_call(JP_REQUEST_JOURNAL) : -1;
    if (fd < 0)
        return NULL;
    uint32_t size = 0;
    char *journal = jp_socket_receive(fd, &size, sizeof size) && size ? malloc(size) : NULL;
    if (journal && !jp_socket_receive(fd, journal, size)) {
        free(journal);
        journal = NULL;
    }
    close(fd);
    gather.offer.size = (int)size;
    return journal;
}

static bool send_journal(char *journal)
{
    if (!send_to(0, TAG_OFFER, &gather.offer, sizeof gather.offer) ||
        !receive_from(0, TAG_SEND, &gather.stored, 1) ||
        !send_to(0, TAG_JOURNAL, journal, (size_t)gather.offer.size))
        return false;
    free(journal);
    return receive_from(0, TAG_STORED, &gather.stored, 1) && gather.stored;
}

static int by_rank(const void *a, const void *b)
{
    return ((const struct offer *)a)->rank - ((const struct offer *)b)->rank;
}

/* Passes the journals on to the agent one at a time. If the agent fails, the rest is still
 * received, so that the other nodes learn at once that they must keep theirs. */
static bool relay_journals(const struct offer *offers, int count, int agent)
{
    bool stored = agent >= 0;
    for (int i = 0, asked = 0; i < count; i++) {
        for (; asked < count && asked < i + WINDOW; asked++)
            if (!send_to(offers[asked].rank, TAG_SEND, "", 1))
                return false;
        size_t size = (size_t)offers[i].size;
        char *journal = size ? malloc(size) : NULL;
        if (!journal || !receive_from(offers[i].rank, TAG_JOURNAL, journal, size))
            return false;
        stored = stored && jp_socket_send(agent, journal, size);
        free(journal);
    }
    if (!stored || shutdown(agent, SHUT_WR) != 0 || !jp_socket_receive(agent, &gather.stored, 1))
        gather.stored = 0;
    for (int i = 0; i < count; i++)
        if (!send_to(offers[i].rank, TAG_STORED, &gather.stored, 1))
            return false;
    return true;
}

static bool receive_journals(void)
{
    struct offer *offers = calloc((size_t)gather.senders + 1, sizeof *offers);
    for (int i = 0; i < gather.senders; i++)
        if (!offers || !receive_from(gather.abi->any_source, TAG_OFFER, &offers[i], sizeof *offers))
            return false;
    if (gather.senders > 1)
        qsort(offers, (size_t)gather.senders, sizeof *offers, by_rank);
    bool closed = gather.link && jp_agent_await(gather.link, JP_ANSWER_CLOSED);
    int agent = closed ? jp_agent_call(JP_REQUEST_STORE) : -1;
    bool relayed = relay_journals(offers, gather.senders, agent);
    if (agent >= 0)
        close(agent);
    free(offers);
    return relayed && gather.stored;
}

static bool exchange(int rank)
{
    jp_word request = (jp_word)&gather.request;
    /* A communicator of our own keeps us clear of the application's pending wildcard receives. */
    if (!completed(JP_PMPI(Ibarrier, gather.abi->comm_world, request)) ||
        !completed(JP_PMPI(Comm_idup, gather.abi->comm_world, (jp_word)&gather.comm, request)))
        return false;
    bool leads = gather.link && gather.link->answers & JP_ANSWER_LEADER;
    char *journal = leads && rank != 0 ? fetch_journal() : NULL;
    gather.offer.rank = rank;
    gather.sends = journal != NULL;
    if (!completed(JP_PMPI(Iallreduce, (jp_word)&gather.sends, (jp_word)&gather.senders, 1,
                           gather.abi->integer, gather.abi->sum, gather.comm, request)))
        return false;
    gather.patience += 0.02 * gather.senders; /* the nodes take turns */
    bool delivered = rank == 0 ? receive_journals() : journal && send_journal(journal);
    JP_PMPI(Comm_free, (jp_word)&gather.comm);
    return delivered;
}

bool jp_gather(struct jp_link *link, int rank)
{
    gather.link = link;
    gather.abi = jp_mpi_abi();
    gather.patience = JP_PATIENCE_S;
    /* Our errors, such as running out of communicators, must not reach the application's handler.
     */
    jp_word world = gather.abi->comm_world, handler = 0;
    if (JP_PMPI(Comm_get_errhandler, world, (jp_word)&handler) != 0)
        return false;
    JP_PMPI(Comm_set_errhandler, world, gather.abi->errors_return);
    bool delivered = exchange(rank);
    JP_PMPI(Comm_set_errhandler, world, handler);
    JP_PMPI(Errhandler_free, (jp_word)&handler);
    return delivered;
}
