/* usage.h - what the kernel has accounted to a process, from /proc. libc only. */
#ifndef JP_USAGE_H
#define JP_USAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum jp_usage_item {
    JP_USAGE_USER_S,
    JP_USAGE_SYSTEM_S,
    JP_USAGE_FAULTS,
    JP_USAGE_MAJOR_FAULTS,
    JP_USAGE_READ_BYTES,
    JP_USAGE_WRITE_BYTES,
    JP_USAGE_STORAGE_READ_BYTES,
    JP_USAGE_STORAGE_WRITE_BYTES,
    JP_USAGE_RSS_BYTES,
    /* Only a process can tell these of itself at a fair price. */
    JP_USAGE_SWITCHES,
    JP_USAGE_INVOLUNTARY_SWITCHES,
    JP_USAGE_CPU_WAIT_S, /* of the main thread: ready to run, but without a CPU */
    JP_USAGE_MIGRATIONS,
    JP_USAGE_ITEMS
};

/* NaN is what the kernel does not tell. */
struct jp_usage {
    double item[JP_USAGE_ITEMS];
    double birth;    /* tells the process from a later one with the same id */
    bool dead;       /* a zombie */
    int wait_status; /* of a zombie */
};

/* Descriptors that halve the cost of a reading; each may be -1. The caller closes them. */
struct jp_usage_files {
    int stat, io;
};

#define JP_NO_USAGE_FILES ((struct jp_usage_files){-1, -1})

struct jp_usage_files jp_usage_open(pid_t pid);

/* Another process's usage. False if it is gone. */
bool jp_usage_read(pid_t pid, struct jp_usage_files files, struct jp_usage *usage);

/* The caller's, with every item. */
void jp_usage_read_own(struct jp_usage *usage);

/* The peak of a process's resident memory, or NaN. */
double jp_usage_peak_rss(pid_t pid);

/* A process's CPU seconds by its clock, to the nanosecond and without /proc; or NaN. */
clockid_t jp_usage_clock(pid_t pid);
double jp_usage_cpu(clockid_t clock);

/* The CPU seconds of one thread, or NaN. */
double jp_usage_thread_cpu(pid_t pid, pid_t thread);

/* Calls `visit` with each of a process's threads. */
void jp_usage_each_thread(pid_t pid, void (*visit)(pid_t thread, void *data), void *data);

/* Reads the start of /proc/<pid>/<name> as a string. Returns its length, 0 on failure. */
size_t jp_proc_read(pid_t pid, const char *name, char *text, size_t size);

/* The number after the colon that follows `label`; or NaN. */
double jp_proc_labelled(const char *text, const char *label);

/* Field `number` of a stat file's text, counted from 1 as in proc(5), from 4 on; or NaN. */
double jp_proc_stat_field(const char *text, int number);

#endif
