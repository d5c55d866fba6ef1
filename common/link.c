#include "common/link.h"

#include "common/clock.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

void jp_link_answer(struct jp_link *link, uint32_t bits)
{
    if ((atomic_fetch_or(&link->answers, bits) & bits) != bits)
        syscall(SYS_futex, &link->answers, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

bool jp_link_await(struct jp_link *link, uint32_t bits, double seconds)
{
    double deadline = jp_now() + seconds;
    for (;;) {
        uint32_t answers = link->answers;
        double left = deadline - jp_now();
        if (answers & bits || left <= 0)
            return answers & bits;
        struct timespec limit = jp_timespec(left);
        syscall(SYS_futex, &link->answers, FUTEX_WAIT, answers, &limit, NULL, 0);
    }
}

void jp_socket_limit(int fd, double seconds)
{
    struct timespec length = jp_timespec(seconds);
    struct timeval limit = {length.tv_sec, length.tv_nsec / 1000};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
}

/* An application's timer signals would restart the socket's own limit for ever. */
static bool transfer(int fd, char *at, size_t size, bool sending)
{
    double moved_at = jp_now();
    while (size > 0) {
        ssize_t moved = sending ? send(fd, at, size, MSG_NOSIGNAL) : recv(fd, at, size, 0);
        if (moved < 0 && errno == EINTR && jp_now() < moved_at + JP_PATIENCE_S)
            continue;
        if (moved <= 0)
            return false;
        at += moved;
        size -= (size_t)moved;
        moved_at = jp_now();
    }
    return true;
}

bool jp_socket_send(int fd, const void *data, size_t size)
{
    return transfer(fd, (char *)data, size, true);
}

bool jp_socket_receive(int fd, void *data, size_t size)
{
    return transfer(fd, data, size, false);
}

pid_t jp_socket_peer(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid())
        return -1;
    return peer.pid;
}

void jp_close_from(int first)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    /* Before Linux 5.9. */
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    for (int fd = first; (rlim_t)fd < limit.rlim_cur && fd < 65536; fd++)
        close(fd);
}
