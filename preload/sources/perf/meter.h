/* meter.h - one event on one rank or socket: its descriptors, and what they have counted. */
#ifndef JP_PERF_METER_H
#define JP_PERF_METER_H

#include "preload/sources/perf/encode.h"

/* Zeroed memory is a closed meter. */
struct jp_meter {
    bool open;
    JP_ROWS(int) fds;
    struct jp_pmu_reading last; /* summed over the descriptors */
    double since;
    /* For the readings that take the share of user mode. */
    pid_t pid;
    double user_s, busy_s, user_share;
    uint64_t tsc;
};

/* A process's threads, in ascending order; none if it has gone. */
GArray *jp_list_threads(pid_t pid);

/* These start counting at once. They return 0, or an errno with its explanation in `err`, and
 * then the meter is closed. Threads that have ended meanwhile are skipped. */
int jp_meter_open_threads(struct jp_meter *meter, const struct jp_perf_code *code, pid_t pid,
                          const GArray *threads, struct jp_error *err);
int jp_meter_open_socket(struct jp_meter *meter, const struct jp_perf_code *code, int socket,
                         struct jp_error *err);

/* A paused meter takes up no counter. Read it after pausing and before resuming. */
void jp_meter_pause(struct jp_meter *meter);
void jp_meter_resume(struct jp_meter *meter);

/* The count since the last read, and the wall time that it stands for. That is 0 if the kernel
 * never had a counter free. Returns false if there is nothing to read. */
bool jp_meter_read(struct jp_meter *meter, const struct jp_perf_code *code, double *count,
                   double *seconds);

void jp_meter_close(struct jp_meter *meter);

#endif
