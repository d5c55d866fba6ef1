/* collector.h - what the node collectors share: their life cycle, options and output.
 *
 * A collector is a `struct jp_collector_type` named `type`, one JP_COLLECTOR line, and one line in
 * table.c. Its state is a struct that begins with a `struct jp_collector`.
 */
#ifndef JP_COLLECTOR_H
#define JP_COLLECTOR_H

#include "preload/sources/collectors/files.h"
#include "preload/sources/source.h"

#include <jansson.h>

enum jp_option_type { JP_OPTION_FLAG, JP_OPTION_TEXT, JP_OPTION_LIST, JP_OPTION_OBJECT };

struct jp_option {
    const char *name;
    enum jp_option_type type;
};

struct jp_collector {
    const struct jp_collector_type *type;
    const struct jp_context *context;
    struct jp_sample *sample;
    struct jp_files *files; /* below the sysroot */
    const json_t *excluded; /* the option exclude_metrics */
    bool configured;        /* if not, it reports only its main metrics */
    bool totals, rates;     /* the options send_abs_values and send_derived_values */
    GHashTable *last_rows;  /* for jp_collector_wraps */
    /* For jp_pause_for(), where the user has chosen neither the collectors nor the interval. */
    bool paced;
    double first_read, last_read, least_cost_s;
};

enum { JP_COLLECTOR_GIVES_UP = -2 };

struct jp_collector_type {
    const struct jp_option *options; /* besides exclude_metrics; ends with a zeroed one */
    const char *needs;               /* a file without which it is unavailable, or NULL */
    size_t size;                     /* of its state, which starts zeroed; 0 if it has none */
    /* Optional. Failing makes the collector unavailable. */
    int (*start)(struct jp_collector *self, struct jp_error *err);
    /* Returning -1 costs this round and leaves a note. JP_COLLECTOR_GIVES_UP ends it. */
    int (*read)(struct jp_collector *self, struct jp_error *err);
    /* Optional. Also follows a failed start. */
    void (*stop)(struct jp_collector *self);
};

int jp_collector_open(const struct jp_collector_type *type, void **state,
                      const struct jp_context *context, struct jp_sample *sample,
                      struct jp_error *err);
int jp_collector_read(void *state, struct jp_sample *sample, struct jp_error *err);
void jp_collector_close(void *state);

/* Defines jp_source_<id> from the file's `type`. Further arguments set fields of the source. */
#define JP_COLLECTOR(id, ...)                                                                      \
    static int open_source(void **state, const struct jp_context *context,                         \
                           struct jp_sample *sample, struct jp_error *err)                         \
    {                                                                                              \
        return jp_collector_open(&type, state, context, sample, err);                              \
    }                                                                                              \
    const struct jp_source jp_source_##id = {.name = #id,                                          \
                                             .first_interval_s = 0.2,                              \
                                             .open = open_source,                                  \
                                             .read = jp_collector_read,                            \
                                             .close = jp_collector_close,                          \
                                             __VA_ARGS__}

/* Options have been checked against their declared types. NULL if the option is not set. */
const json_t *jp_option(const struct jp_collector *self, const char *name);
bool jp_option_flag(const struct jp_collector *self, const char *name, bool otherwise);
bool jp_option_lists(const struct jp_collector *self, const char *name, const char *word);

/* Whether a JSON array holds this string. Accepts NULL. */
bool jp_json_lists(const json_t *array, const char *word);

/* A measure as a collector offers it. */
struct jp_offer {
    struct jp_measure measure;
    bool main; /* reported without a configuration too */
};

bool jp_collector_wants(const struct jp_collector *self, const struct jp_offer *offer);

/* These two do nothing for an offer that is not wanted. */
void jp_collector_put(struct jp_collector *self, const struct jp_offer *offer,
                      struct jp_where where, long double value);
void jp_collector_missing(struct jp_collector *self, const struct jp_offer *offer,
                          const char *reason);

/* A count that is offered as a total and as a rate, as `totals` and `rates` say. */
struct jp_flow {
    struct jp_offer total, rate;
};

/* clang-format off */
#define JP_FLOW(name, unit, factor, is_main) \
    {{{name, unit, JP_KIND_TOTAL, .scale = (factor)}, is_main}, \
     {{name "_bw", unit "/sec", JP_KIND_RATE, .scale = (factor)}, false}}
#define JP_FLOW_OPTIONS {"send_abs_values", JP_OPTION_FLAG}, {"send_derived_values", JP_OPTION_FLAG}
/* clang-format on */

bool jp_collector_wants_flow(const struct jp_collector *self, const struct jp_flow *flow);
void jp_collector_put_flow(struct jp_collector *self, const struct jp_flow *flow,
                           struct jp_where where, long double value);

/* Gives jp_where's `wrap` for each of a device's counters, whose width the kernel does not state.
 * One that fell from the upper half of 32 or 64 bits has wrapped, unless another shows, by falling
 * from elsewhere, that the device was reset. Returns whether it was. */
bool jp_collector_wraps(struct jp_collector *self, const char *device, const uint64_t *row,
                        size_t count, long double *wraps);

/* The next "cpu<N>" line of `*text` that is about a hardware thread of the job, without that first
 * word; or NULL. */
char *jp_collector_next_cpu(const struct jp_collector *self, char **text, int *cpu);

static inline struct jp_where jp_at_device(const char *name, bool in_node)
{
    return (struct jp_where){.scope = JP_SCOPE_DEVICE, .device = name, .in_node = in_node};
}

static inline struct jp_where jp_at_hwthread(int id)
{
    return (struct jp_where){.scope = JP_SCOPE_HWTHREAD, .id = id, .in_node = true};
}

#endif
