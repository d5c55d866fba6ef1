#include "preload/sources/likwid/daemon.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Small enough for the replies to fit the socket's buffer while the requests are being sent. */
enum { BATCH = 64 };

int jp_daemon_connection(void)
{
    g_autoptr(GDir) descriptors = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; descriptors && (name = g_dir_read_name(descriptors));) {
        int fd = (int)strtol(name, NULL, 10);
        struct sockaddr_un peer = {0};
        socklen_t size = sizeof peer - 1;
        if (getpeername(fd, (struct sockaddr *)&peer, &size) == 0 && peer.sun_family == AF_UNIX &&
            strstr(peer.sun_path, "likwid"))
            return fd;
    }
    return -1;
}

int jp_daemon_exchange(int connection, struct jp_access *accesses, size_t count)
{
    for (size_t done = 0; done < count; done += BATCH) {
        size_t size = MIN(count - done, BATCH) * sizeof *accesses;
        char *bytes = (char *)&accesses[done];
        if (TEMP_FAILURE_RETRY(send(connection, bytes, size, MSG_NOSIGNAL)) != (ssize_t)size)
            return -1;
        for (size_t got = 0; got < size;) {
            ssize_t more = TEMP_FAILURE_RETRY(recv(connection, bytes + got, size - got, 0));
            if (more <= 0)
                return -1;
            got += (size_t)more;
        }
    }
    return 0;
}

/* Lets the library test the counter against prepared replies, in which every register is in use. */
static bool overhear(int ours, const struct jp_likwid *lib, const char *counter,
                     struct jp_access *selector)
{
    const struct jp_access in_use[] = {{.value = 1}, {.value = 1}, {.value = 1}};
    if (write(ours, in_use, sizeof in_use) != sizeof in_use || shutdown(ours, SHUT_WR) < 0)
        return false;
    g_autofree char *said = jp_likwid_probe(lib, counter);
    if (!strstr(said, "is in use"))
        return false;
    while (recv(ours, selector, sizeof *selector, MSG_DONTWAIT) == sizeof *selector)
        if (selector->operation == JP_REGISTER_READ)
            return true;
    return false;
}

bool jp_daemon_find_selector(int connection, const struct jp_likwid *lib, const char *counter,
                             struct jp_access *selector)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return false;
    bool found = false;
    int daemon = fcntl(connection, F_DUPFD_CLOEXEC, 0);
    if (daemon >= 0) {
        found = dup2(pair[0], connection) >= 0 && overhear(pair[1], lib, counter, selector);
        dup2(daemon, connection);
        close(daemon);
    }
    close(pair[0]);
    close(pair[1]);
    return found;
}
