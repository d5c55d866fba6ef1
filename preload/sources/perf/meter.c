/* meter.c - one event on one rank or socket: its descriptors, and what they have counted. */
#include "preload/sources/perf/meter.h"

#include "common/clock.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

static int by_id(gconstpointer a, gconstpointer b)
{
    return *(const pid_t *)a - *(const pid_t *)b;
}

GArray *jp_list_threads(pid_t pid)
{
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autofree char *path = g_strdup_printf("/proc/%d/task", (int)pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        pid_t thread = (pid_t)strtol(name, NULL, 10);
        g_array_append_val(threads, thread);
    }
    g_array_sort(threads, by_id);
    return threads;
}

static uint64_t read_tsc(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

/* The kernel looks at each timer tick whether a process is in user mode. The tallies are the two
 * clocks below the one that clock_getcpuclockid() gives, and anyone may read them. */
static void update_user_share(struct jp_meter *meter)
{
    enum { BUSY_BELOW = 2, USER_BELOW = 1 };
    clockid_t clock;
    struct timespec user, busy;
    if (clock_getcpuclockid(meter->pid, &clock) != 0 ||
        clock_gettime(clock - USER_BELOW, &user) < 0 ||
        clock_gettime(clock - BUSY_BELOW, &busy) < 0)
        return;
    double user_s = (double)user.tv_sec + 1e-9 * (double)user.tv_nsec;
    double busy_s = (double)busy.tv_sec + 1e-9 * (double)busy.tv_nsec;
    if (busy_s > meter->busy_s)
        meter->user_share = MIN(1, (user_s - meter->user_s) / (busy_s - meter->busy_s));
    meter->user_s = user_s;
    meter->busy_s = busy_s;
}

static void begin_interval(struct jp_meter *meter)
{
    meter->since = jp_now();
    meter->tsc = read_tsc();
    if (meter->pid)
        update_user_share(meter);
}

static int open_part(struct jp_meter *meter, const struct jp_perf_part *part, pid_t thread,
                     struct jp_error *err)
{
    int fd = jp_pmu_open(&part->attr, thread, part->cpu);
    int error = errno;
    if (fd >= 0)
        *JP_ADD(meter->fds) = fd;
    if (fd >= 0 || error == ESRCH)
        return 0;
    jp_meter_close(meter);
    jp_pmu_explain(error, &part->attr, part->cpu, err);
    return error;
}

int jp_meter_open_threads(struct jp_meter *meter, const struct jp_perf_code *code, pid_t pid,
                          const GArray *threads, struct jp_error *err)
{
    *meter = (struct jp_meter){.open = true, .user_share = 1};
    for (unsigned i = 0; i < threads->len; i++) {
        JP_EACH (part, code->parts) {
            int error = open_part(meter, part, g_array_index(threads, pid_t, i), err);
            if (error)
                return error;
        }
        /* The first thread is the main one, and the first open may take milliseconds. */
        if (i == 0) {
            meter->pid = code->reading == JP_PERF_AS_COUNTED ? 0 : pid;
            begin_interval(meter);
        }
    }
    return 0;
}

int jp_meter_open_socket(struct jp_meter *meter, const struct jp_perf_code *code, int socket,
                         struct jp_error *err)
{
    *meter = (struct jp_meter){.open = true};
    JP_EACH (part, code->parts) {
        int error = part->socket == socket ? open_part(meter, part, -1, err) : 0;
        if (error)
            return error;
    }
    begin_interval(meter);
    if (meter->fds.count > 0)
        return 0;
    jp_meter_close(meter);
    jp_fail(err, "the kernel offers this PMU on other sockets only, not on socket %d", socket);
    return ENODEV;
}

void jp_meter_pause(struct jp_meter *meter)
{
    JP_EACH (fd, meter->fds)
        ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
}

void jp_meter_resume(struct jp_meter *meter)
{
    begin_interval(meter);
    JP_EACH (fd, meter->fds)
        ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
}

/* The times say which share of the event's chances the kernel gave it a counter. For threads,
 * they only run on a CPU, and one that slept throughout has truly counted nothing. */
static double counted_share(const struct jp_perf_code *code, uint64_t enabled, uint64_t running)
{
    if (enabled == 0)
        return 1;
    /* Each kind of core's part is enabled all along, but runs only on its own cores. */
    double alternatives = code->kind == JP_PERF_SOCKET ? 1 : (double)code->parts.count;
    return MIN(1, alternatives * (double)running / (double)enabled);
}

bool jp_meter_read(struct jp_meter *meter, const struct jp_perf_code *code, double *count,
                   double *seconds)
{
    if (meter->fds.count == 0)
        return false;
    struct jp_pmu_reading sum = {0};
    JP_EACH (fd, meter->fds) {
        struct jp_pmu_reading one;
        if (read(*fd, &one, sizeof one) != sizeof one)
            return false;
        sum.count += one.count;
        sum.enabled += one.enabled;
        sum.running += one.running;
    }
    const struct jp_meter before = *meter;
    meter->last = sum;
    begin_interval(meter);

    double wall = meter->since - before.since;
    *seconds = wall * counted_share(code, sum.enabled - before.last.enabled,
                                    sum.running - before.last.running);
    *count = code->scale * (double)(sum.count - before.last.count);
    if (code->reading != JP_PERF_AS_COUNTED)
        *count *= meter->user_share;
    if (code->reading == JP_PERF_USER_TSC_TICKS)
        *count *= 1e-9 * (double)(meter->tsc - before.tsc) / wall;
    return wall > 0;
}

void jp_meter_close(struct jp_meter *meter)
{
    JP_EACH (fd, meter->fds)
        close(*fd);
    g_free(meter->fds.row);
    *meter = (struct jp_meter){0};
}
