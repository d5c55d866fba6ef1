/* link.h - the memory that a rank shares with its node's agent, and how they call each other.
 *
 * The memory is a memfd, so no name exists that another user could plant, and nothing is left
 * behind by a kill. The rank holds no descriptor while the application runs: to get the agent's
 * attention it connects to an abstract socket, and the agent answers in the link. libc only.
 */
#ifndef JP_LINK_H
#define JP_LINK_H

#include "common/cpus.h"
#include "common/measure.h"
#include "common/tally.h"
#include "common/usage.h"

#include <limits.h>
#include <stdatomic.h>

/* The descriptor on which the agent inherits the listening socket. */
enum { JP_LISTENER_FD = 3 };

/* The first byte on a connection. */
enum jp_request {
    JP_REQUEST_JOIN = 'j',    /* comes with the link's memfd */
    JP_REQUEST_LOOK = 'l',    /* something in the link has changed */
    JP_REQUEST_JOURNAL = 'f', /* the agent replies with a uint32_t size and the final journal */
    /* The other nodes' journals follow, up to the end of the stream. The agent replies with one
     * byte, 1 if they are safe on disk. */
    JP_REQUEST_STORE = 's',
};

/* Bits that the agent sets, and never clears. */
enum jp_answer {
    JP_ANSWER_JOINED = 1,  /* `pin` is valid */
    JP_ANSWER_STARTED = 2, /* the next two are valid */
    JP_ANSWER_MEET = 4,    /* the journals are to be gathered over MPI */
    JP_ANSWER_LEADER = 8,  /* this rank speaks for the node */
    JP_ANSWER_SAVED = 16,  /* the journal tells of this rank's abort or exit */
    JP_ANSWER_CLOSED = 32, /* the final journal can be fetched */
    JP_ANSWER_DONE = 64,   /* `message` is valid, and the rank may end */
};

enum jp_delivery { JP_DELIVERY_PENDING, JP_DELIVERY_DONE, JP_DELIVERY_FAILED };

enum { JP_MAX_MPI_THREADS = 32 };

/* How long a rank waits for others of whom nothing is known, and for a silent agent. */
#define JP_PATIENCE_S 7.5

struct jp_link {
    /* From the rank, before it joins. The numbers are the launcher's, or -1. */
    int32_t local_rank, local_size;
    uint64_t settings; /* a hash of what the rank was told to measure */

    /* From the rank; valid once `state` says that it got there. Times are jp_now(). */
    _Atomic uint32_t state; /* jp_rank_state */
    int32_t rank, size, code;
    double started, ended, peak_rss_bytes;
    struct jp_usage at_start, at_end;
    pid_t mpi_threads[JP_MAX_MPI_THREADS]; /* started by MPI_Init, and not the application's */
    _Atomic uint32_t delivery;             /* jp_delivery, from a leader that meets */
    char mpi_library[160];

    /* From the agent. */
    _Atomic uint32_t answers;
    pid_t agent;
    _Atomic double heartbeat;    /* when the agent last showed life */
    _Atomic double others_alive; /* when some profiled rank was last known to be running */
    struct jp_cpus pin;          /* empty: stay as you are */
    char message[4096];          /* lines for stderr */

    char output[PATH_MAX]; /* from the rank: its JOBPROF_OUTPUT */
    struct jp_tally tally;
};

/* Sets bits in `answers`, and wakes the rank. */
void jp_link_answer(struct jp_link *link, uint32_t bits);

/* Sleeps until one of `bits` is set, but for `seconds` at most. Returns whether one is. */
bool jp_link_await(struct jp_link *link, uint32_t bits, double seconds);

/* Limits the time for which a call on the socket may block. */
void jp_socket_limit(int fd, double seconds);

/* Move all `size` bytes, or return false. Neither raises SIGPIPE. */
bool jp_socket_send(int fd, const void *data, size_t size);
bool jp_socket_receive(int fd, void *data, size_t size);

/* The process at the other end, or -1 if it is another user's. */
pid_t jp_socket_peer(int fd);

/* Closes every descriptor from `first` up. Safe between vfork and exec. */
void jp_close_from(int first);

#endif
