/* lustrestat.c - the Lustre client's operations and bytes, from the files that lctl would read. */
#include "preload/sources/collectors/collector.h"

/* A line is "<key> <count> samples [<unit>] <min> <max> <sum>". */
enum field { COUNT, SUM, FIELDS };

/* clang-format off */
#define TOTAL(name, unit, is_main) {{"lustre_" name, unit, .kind = JP_KIND_TOTAL}, is_main}
#define TRANSFER(name, unit, rate) \
    {TOTAL(name, unit, true), {{"lustre_" rate, unit "/sec", .kind = JP_KIND_RATE}, false}}, \
    TOTAL(name "_diff", unit, false)
#define OPERATION(name, is_main) \
    {name, COUNT, {.total = TOTAL(name, "", is_main)}, TOTAL(name "_diff", "", false)}
/* clang-format on */

static const struct {
    const char *key;
    enum field field;
    struct jp_flow flow;
    struct jp_offer difference; /* over a whole job, the same as the total */
} counters[] = {
    {"read_bytes", SUM, TRANSFER("read_bytes", "bytes", "read_bw")},
    {"write_bytes", SUM, TRANSFER("write_bytes", "bytes", "write_bw")},
    {"read_bytes", COUNT, TRANSFER("read_requests", "requests", "read_requests_rate")},
    {"write_bytes", COUNT, TRANSFER("write_requests", "requests", "write_requests_rate")},
    OPERATION("open", true),
    OPERATION("close", false),
    OPERATION("setattr", false),
    OPERATION("getattr", false),
    OPERATION("statfs", false),
    OPERATION("inode_permission", false),
};
enum { COUNTERS = G_N_ELEMENTS(counters) };

struct client {
    char *path, *name;
    bool listed[COUNTERS]; /* at some time */
};

struct lustrestat {
    struct jp_collector base;
    JP_ROWS(struct client) clients;
};

static void parse_line(char *line, uint64_t *values, bool *listed)
{
    const char *key = jp_next_word(&line);
    uint64_t count, sizes[3];
    if (!key || !jp_next_numbers(&line, &count, 1))
        return;
    strsep(&line, "]");
    bool has_sum = line && jp_next_numbers(&line, sizes, 3) == 3;
    for (size_t i = 0; i < COUNTERS; i++)
        if (strcmp(key, counters[i].key) == 0 && (counters[i].field == COUNT || has_sum)) {
            values[i] = counters[i].field == COUNT ? count : sizes[2];
            listed[i] = true;
        }
}

static int read_client(struct jp_collector *self, struct client *client, struct jp_error *err)
{
    char *text = jp_files_text(self->files, client->path, err);
    if (!text)
        return -1;
    uint64_t values[COUNTERS] = {0};
    bool listed[COUNTERS] = {0};
    for (char *line; (line = jp_next_line(&text));)
        parse_line(line, values, listed);
    struct jp_where where = jp_at_device(client->name, true);
    for (size_t i = 0; i < COUNTERS; i++) {
        /* Lustre leaves out what is still 0. If a line has gone, its return will show a reset. */
        if (client->listed[i] && !listed[i])
            continue;
        client->listed[i] = listed[i];
        if (counters[i].flow.rate.measure.name)
            jp_collector_put_flow(self, &counters[i].flow, where, values[i]);
        else if (self->totals)
            jp_collector_put(self, &counters[i].flow.total, where, values[i]);
        if (jp_option_flag(self, "send_diff_values", false))
            jp_collector_put(self, &counters[i].difference, where, values[i]);
    }
    return 0;
}

static int read_lustrestat(struct jp_collector *base, struct jp_error *err)
{
    int status = 0;
    JP_EACH (client, ((struct lustrestat *)base)->clients)
        status |= read_client(base, client, err);
    return status;
}

static int start_lustrestat(struct jp_collector *base, struct jp_error *err)
{
    static const char *const places[] = {"proc/fs", "sys/kernel/debug"};
    struct lustrestat *self = (struct lustrestat *)base;
    for (size_t i = 0; i < G_N_ELEMENTS(places) && !self->clients.count; i++) {
        g_auto(GStrv) paths = jp_files_glob(base->files, "%s/lustre/llite/*/stats", places[i]);
        for (char **path = paths; *path; path++) {
            g_autofree char *folder = g_path_get_dirname(*path);
            *JP_ADD(self->clients) =
                (struct client){g_strdup(*path), .name = g_path_get_basename(folder)};
        }
    }
    if (self->clients.count)
        return 0;
    if (jp_files_exist(base->files, "sys/fs/lustre/llite", "*"))
        return jp_fail(err, "this user may not read /sys/kernel/debug/lustre/llite/*/stats");
    return jp_fail(err, "no Lustre mount");
}

static void stop_lustrestat(struct jp_collector *base)
{
    struct lustrestat *self = (struct lustrestat *)base;
    JP_EACH (client, self->clients) {
        g_free(client->path);
        g_free(client->name);
    }
    g_free(self->clients.row);
}

/* The first two say how to start lctl, which is not needed here. */
static const struct jp_option options[] = {
    {"lctl_command", JP_OPTION_TEXT},
    {"use_sudo", JP_OPTION_FLAG},
    {"send_diff_values", JP_OPTION_FLAG},
    JP_FLOW_OPTIONS,
    {0},
};

static const struct jp_collector_type type = {
    .options = options,
    .size = sizeof(struct lustrestat),
    .start = start_lustrestat,
    .read = read_lustrestat,
    .stop = stop_lustrestat,
};
JP_COLLECTOR(lustrestat, .by_default = true);
