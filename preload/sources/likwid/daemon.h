/* daemon.h - registers, over liblikwid's own connection to its access daemon.
 *
 * The library has no call that shows whether a counter is programmed. The daemon's protocol has,
 * and its record is the same in every release. Only the device numbers differ, so those are
 * learnt from the library.
 */
#ifndef JP_LIKWID_DAEMON_H
#define JP_LIKWID_DAEMON_H

#include "preload/sources/likwid/library.h"

enum { JP_DEVICE_MSR = 0 };
enum jp_operation { JP_REGISTER_READ, JP_REGISTER_WRITE, JP_DEVICE_CHECK };

/* A request, and its reply. */
struct jp_access {
    uint32_t where; /* a CPU for an MSR, and LIKWID's number of a socket for other devices */
    uint32_t address;
    uint64_t value;
    uint32_t device, operation;
    uint32_t error; /* 0 on success */
};

/* The library's connection, or -1. It stays the library's, and changes with perfmon_finalize(). */
int jp_daemon_connection(void);

/* Replaces each request by its reply. Returns -1 if the daemon has gone. */
int jp_daemon_exchange(int connection, struct jp_access *accesses, size_t count);

/* Learns the device and address of a counter's event selector, without touching it. False if this
 * processor has no such counter, or it has no selector. Works until the first group is added. */
bool jp_daemon_find_selector(int connection, const struct jp_likwid *lib, const char *counter,
                             struct jp_access *selector);

#endif
