/* encode.h - an event of the plan, spelled as LIKWID does, in the kernel's terms.
 *
 * A wrong code would give a wrong number, so whatever cannot be translated for certain is refused.
 */
#ifndef JP_PERF_ENCODE_H
#define JP_PERF_ENCODE_H

#include "preload/sources/perf/pmu.h"
#include "preload/sources/source.h"

enum jp_perf_kind { JP_PERF_SOFTWARE, JP_PERF_BREAKPOINT, JP_PERF_CORE, JP_PERF_SOCKET };

/* Hardware events count user mode, so a clock rate needs the task clock's share of that. */
enum jp_perf_reading { JP_PERF_AS_COUNTED, JP_PERF_USER_NANOSECONDS, JP_PERF_USER_TSC_TICKS };

struct jp_perf_part {
    struct perf_event_attr attr;
    int cpu, socket; /* where a socket's event is opened; otherwise -1 */
};

struct jp_perf_code {
    enum jp_perf_kind kind;
    enum jp_perf_reading reading;
    double scale;
    /* Their counts add up: the kinds of core of a hybrid processor, or the dies of a socket. */
    JP_ROWS(struct jp_perf_part) parts;
};

struct jp_perf_host {
    const char *devices; /* sys/bus/event_source/devices */
    const struct jp_cpu *cpu;
    const struct jp_topology *topology;
};

/* Goes by the counter's name alone. */
enum jp_perf_kind jp_perf_kind_of(const struct jp_event *event);

/* Returns 0, or -1 with the reason, or JP_PERF_ABSENT for a box that this processor lacks while
 * it has others of its kind. The caller frees `code->parts.row` in each case. */
enum { JP_PERF_ABSENT = 1 };
int jp_perf_encode(const struct jp_perf_host *host, const struct jp_event *event,
                   struct jp_perf_code *code, struct jp_error *err);

/* What follows is for the files that do the encoding. */

struct jp_perf_option {
    char name[24]; /* in upper case */
    uint64_t value;
};

/* "CBOX3C1:STATE=0x1" is unit "CBOX", box 3, and one option. */
struct jp_perf_request {
    const char *name;
    char unit[24];
    unsigned box;
    struct jp_perf_option options[8];
    size_t option_count;
};

int jp_perf_encode_core(const struct jp_perf_host *host, const struct jp_perf_request *request,
                        struct jp_perf_code *code, struct jp_error *err);
int jp_perf_encode_socket(const struct jp_perf_host *host, const struct jp_perf_request *request,
                          struct jp_perf_code *code, struct jp_error *err);

/* Appends a part that counts threads in user mode. */
struct perf_event_attr *jp_perf_add_part(struct jp_perf_code *code, uint32_t type, uint64_t config);

/* Applies EDGEDETECT, INVERT or THRESHOLD, which have the same bits in every x86 selector.
 * Fails for any other option. */
int jp_perf_apply_option(const struct jp_perf_option *option, struct perf_event_attr *attr,
                         struct jp_error *err);

#endif
