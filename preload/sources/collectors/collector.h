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
};

struct jp_collector_type {
    const struct jp_option *options; /* besides exclude_metrics; ends with a zeroed one */
    const char *needs;               /* a file without which it is unavailable, or NULL */
    size_t size;                     /* of its state, which starts zeroed; 0 if it has none */
    /* Optional. Failing makes the collector unavailable. */
    int (*start)(struct jp_collector *self, struct jp_error *err);
    /* Failing costs this round and leaves a note. */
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

static inline struct jp_where jp_at_device(const char *name, bool in_node)
{
    return (struct jp_where){.scope = JP_SCOPE_DEVICE, .device = name, .in_node = in_node};
}

static inline struct jp_where jp_at_hwthread(int id)
{
    return (struct jp_where){.scope = JP_SCOPE_HWTHREAD, .id = id, .in_node = true};
}

#endif
