/* mishap.c - a library that, preloaded, makes the system misbehave as MISHAP in the environment
 * says.
 *
 *   locks   every file lock is refused, as on some parallel file systems
 *   links   neither hard links nor renames that refuse to replace, as on BeeGFS
 *   stall   renaming node2's final journal takes 9 s
 *   writer  the report's writer is killed at its third write
 */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static bool wanted(const char *mishap)
{
    const char *value = getenv("MISHAP");
    return value && strcmp(value, mishap) == 0 &&
           strncmp(program_invocation_short_name, "jobprof", 7) == 0;
}

int flock(int fd, int operation)
{
    if (!wanted("locks"))
        return NEXT(flock)(fd, operation);
    errno = ENOLCK;
    return -1;
}

int link(const char *from, const char *to)
{
    if (!wanted("links"))
        return NEXT(link)(from, to);
    errno = EPERM;
    return -1;
}

int renameat2(int oldfd, const char *old, int newfd, const char *new, unsigned flags)
{
    if (!wanted("links"))
        return NEXT(renameat2)(oldfd, old, newfd, new, flags);
    errno = EINVAL;
    return -1;
}

int renameat(int oldfd, const char *old, int newfd, const char *new)
{
    if (wanted("stall") && strstr(new, "node2.final"))
        sleep(9);
    return NEXT(renameat)(oldfd, old, newfd, new);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    static int writes;
    if (wanted("writer") && ++writes == 3)
        raise(SIGKILL);
    return NEXT(pwrite64)(fd, buf, n, offset);
}

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    return pwrite64(fd, buf, n, offset);
}
