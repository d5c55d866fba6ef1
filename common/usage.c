#include "common/usage.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static int open_file(pid_t pid, const char *name)
{
    char path[80];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* Through `kept`, unless that is -1. */
static size_t read_file(int kept, pid_t pid, const char *name, char *text, size_t size)
{
    int fd = kept >= 0 ? kept : open_file(pid, name);
    ssize_t length = fd < 0 ? 0 : pread(fd, text, size - 1, 0);
    if (fd != kept)
        close(fd);
    length = length < 0 ? 0 : length;
    text[length] = '\0';
    return (size_t)length;
}

size_t jp_proc_read(pid_t pid, const char *name, char *text, size_t size)
{
    return read_file(-1, pid, name, text, size);
}

struct jp_usage_files jp_usage_open(pid_t pid)
{
    return (struct jp_usage_files){open_file(pid, "stat"), open_file(pid, "io")};
}

double jp_proc_stat_field(const char *text, int number)
{
    const char *at = strrchr(text, ')'); /* the name in field 2 may hold anything */
    for (int field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? (double)strtoull(at, NULL, 10) : NAN;
}

double jp_proc_labelled(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    at = at ? strchr(at, ':') : NULL;
    return at ? (double)strtoull(at + 1, NULL, 10) : NAN;
}

static void read_thread_file(pid_t pid, pid_t thread, const char *name, char *text, size_t size)
{
    char path[48];
    snprintf(path, sizeof path, "task/%d/%s", thread, name);
    jp_proc_read(pid, path, text, size);
}

bool jp_usage_read(pid_t pid, struct jp_usage_files files, struct jp_usage *usage)
{
    *usage = (struct jp_usage){0};
    double *item = usage->item;
    for (int i = 0; i < JP_USAGE_ITEMS; i++)
        item[i] = NAN;
    char text[1200];
    if (!read_file(files.stat, pid, "stat", text, sizeof text))
        return false;
    double ticks = (double)sysconf(_SC_CLK_TCK);
    item[JP_USAGE_MAJOR_FAULTS] = jp_proc_stat_field(text, 12);
    item[JP_USAGE_FAULTS] = jp_proc_stat_field(text, 10) + item[JP_USAGE_MAJOR_FAULTS];
    item[JP_USAGE_USER_S] = jp_proc_stat_field(text, 14) / ticks;
    item[JP_USAGE_SYSTEM_S] = jp_proc_stat_field(text, 15) / ticks;
    usage->birth = jp_proc_stat_field(text, 22);
    double pages = jp_proc_stat_field(text, 24);
    if (pages > 0) /* a process that is ending has given its memory back already */
        item[JP_USAGE_RSS_BYTES] = pages * (double)sysconf(_SC_PAGESIZE);
    /* A main thread that has ended before the others is a zombie too. */
    const char *name_end = strrchr(text, ')');
    usage->dead = name_end && strncmp(name_end, ") Z", 3) == 0 && jp_proc_stat_field(text, 20) <= 1;
    double status = jp_proc_stat_field(text, 52);
    usage->wait_status = usage->dead && status > 0 && status < 65536 ? (int)status : 0;

    read_file(files.io, pid, "io", text, sizeof text);
    item[JP_USAGE_READ_BYTES] = jp_proc_labelled(text, "rchar");
    item[JP_USAGE_WRITE_BYTES] = jp_proc_labelled(text, "wchar");
    item[JP_USAGE_STORAGE_READ_BYTES] = jp_proc_labelled(text, "\nread_bytes");
    item[JP_USAGE_STORAGE_WRITE_BYTES] = jp_proc_labelled(text, "\nwrite_bytes");
    return true;
}

void jp_usage_each_thread(pid_t pid, void (*visit)(pid_t thread, void *data), void *data)
{
    char path[40];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *dir = opendir(path);
    if (!dir)
        return;
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (entry->d_name[0] != '.')
            visit((pid_t)strtol(entry->d_name, NULL, 10), data);
    closedir(dir);
}

static void add_migrations(pid_t thread, void *data)
{
    char text[1024];
    read_thread_file(getpid(), thread, "sched", text, sizeof text);
    double *total = data, migrations = jp_proc_labelled(text, "se.nr_migrations");
    if (!isnan(migrations))
        *total = isnan(*total) ? migrations : *total + migrations;
}

/* The file has the nanoseconds on a CPU and those waiting for one, or zeros if they are not kept.
 */
static double cpu_wait_s(void)
{
    char text[128], *rest;
    read_thread_file(getpid(), getpid(), "schedstat", text, sizeof text);
    return strtoull(text, &rest, 10) ? 1e-9 * (double)strtoull(rest, NULL, 10) : NAN;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

void jp_usage_read_own(struct jp_usage *usage)
{
    jp_usage_read(getpid(), JP_NO_USAGE_FILES, usage);
    jp_usage_each_thread(getpid(), add_migrations, &usage->item[JP_USAGE_MIGRATIONS]);
    usage->item[JP_USAGE_CPU_WAIT_S] = cpu_wait_s();
    struct rusage own;
    if (getrusage(RUSAGE_SELF, &own) != 0)
        return;
    usage->item[JP_USAGE_USER_S] = seconds_of(own.ru_utime);
    usage->item[JP_USAGE_SYSTEM_S] = seconds_of(own.ru_stime);
    usage->item[JP_USAGE_SWITCHES] = (double)(own.ru_nvcsw + own.ru_nivcsw);
    usage->item[JP_USAGE_INVOLUNTARY_SWITCHES] = (double)own.ru_nivcsw;
}

double jp_usage_peak_rss(pid_t pid)
{
    /* Not ru_maxrss, which starts at the size of the launcher that forked the rank. */
    enum { SIZE = 100000 }; /* the list of the user's groups comes first */
    char *text = malloc(SIZE);
    double bytes = text && jp_proc_read(pid, "status", text, SIZE)
                       ? 1024 * jp_proc_labelled(text, "\nVmHWM")
                       : NAN;
    free(text);
    return bytes;
}

clockid_t jp_usage_clock(pid_t pid)
{
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? clock : INT_MAX;
}

double jp_usage_cpu(clockid_t clock)
{
    struct timespec used;
    return clock_gettime(clock, &used) == 0 ? (double)used.tv_sec + 1e-9 * (double)used.tv_nsec
                                            : NAN;
}

double jp_usage_thread_cpu(pid_t pid, pid_t thread)
{
    char text[1200];
    read_thread_file(pid, thread, "stat", text, sizeof text);
    return (jp_proc_stat_field(text, 14) + jp_proc_stat_field(text, 15)) /
           (double)sysconf(_SC_CLK_TCK);
}
