/* netstat.c - traffic on network interfaces, from /proc/net/dev. */
#include "preload/sources/collectors/collector.h"

static const char path[] = "proc/net/dev";

static const struct jp_flow flows[] = {
    JP_FLOW("net_bytes_in", "bytes", 1, true),
    JP_FLOW("net_pkts_in", "packets", 1, false),
    JP_FLOW("net_bytes_out", "bytes", 1, true),
    JP_FLOW("net_pkts_out", "packets", 1, false),
};
enum { FLOWS = G_N_ELEMENTS(flows), DEEPEST_STACK = 8 };

struct interface {
    char *name;
    bool in_node;
};

struct netstat {
    struct jp_collector base;
    JP_ROWS(struct interface) chosen;
};

static struct interface *find(const struct netstat *self, const char *name)
{
    JP_EACH (interface, self->chosen)
        if (strcmp(interface->name, name) == 0)
            return interface;
    return NULL;
}

static void choose(struct netstat *self, const char *name)
{
    if (name && !find(self, name))
        *JP_ADD(self->chosen) = (struct interface){g_strdup(name), true};
}

/* The next interface's name, with its numbers in `*rest`. A long count may touch the colon. */
static const char *next_interface(char **text, char **rest)
{
    while ((*rest = jp_next_line(text))) {
        char *name = strsep(rest, ":");
        if (*rest)
            return g_strchug(name);
    }
    return NULL;
}

/* The interfaces that `name` is built on. A bond's traffic is the sum of its members', whereas a
 * VLAN's or a bridge's is a part of what lies below. */
static char **lower_interfaces(struct jp_files *files, const char *name, bool *is_bond)
{
    g_autofree char *folder = g_strconcat("sys/class/net/", name, NULL);
    g_autofree char *members = jp_files_line(files, folder, "bonding/slaves");
    *is_bond = members != NULL;
    if (members)
        return g_strsplit(g_strstrip(members), " ", -1);
    char **links = jp_files_glob(files, "%s/lower_*", folder);
    for (char **link = links; *link; link++) {
        const char *lower = jp_last_name(*link) + strlen("lower_");
        memmove(*link, lower, strlen(lower) + 1);
    }
    return links;
}

/* Of `top` and a chosen interface somewhere below `name`, only one may count for the node. */
static void count_once(struct netstat *self, struct interface *top, const char *name, int depth)
{
    bool is_bond;
    g_auto(GStrv) lowers = lower_interfaces(self->base.files, name, &is_bond);
    for (char **lower = lowers; *lower && depth < DEEPEST_STACK; lower++) {
        struct interface *below = find(self, *lower);
        if (below)
            (is_bond && depth == 0 ? below : top)->in_node = false;
        else
            count_once(self, top, *lower, depth + 1);
    }
}

static void choose_listed(struct netstat *self, const json_t *listed)
{
    const json_t *aliases = jp_option(&self->base, "interface_aliases");
    for (size_t i = 0; i < json_array_size(listed); i++) {
        const char *name = json_string_value(json_array_get(listed, i));
        choose(self, name);
        const json_t *others = json_object_get(aliases, name);
        if (others && !json_is_array(others))
            jp_sample_note(self->base.sample, "interface_aliases: '%s' needs a list", name);
        for (size_t k = 0; k < json_array_size(others); k++)
            choose(self, json_string_value(json_array_get(others, k)));
    }
}

/* Tunnels, bridges and the like only pass on what the hardware carries. A container has no
 * hardware, so there it is the lowest interfaces that count. */
static void choose_own(struct netstat *self, GPtrArray *names, bool hardware)
{
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *folder = g_strconcat("sys/class/net/", name, NULL);
        bool is_bond;
        g_auto(GStrv) lowers = hardware ? NULL : lower_interfaces(self->base.files, name, &is_bond);
        if (hardware ? jp_files_exist(self->base.files, folder, "device")
                     : !lowers[0] && strcmp(name, "lo") != 0)
            choose(self, name);
    }
}

static int start_netstat(struct jp_collector *base, struct jp_error *err)
{
    struct netstat *self = (struct netstat *)base;
    char *text = jp_files_text(base->files, path, err), *rest;
    if (!text)
        return -1;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = next_interface(&text, &rest));)
        g_ptr_array_add(names, g_strdup(name));

    const json_t *listed = jp_option(base, "include_devices");
    choose_listed(self, listed);
    if (!self->chosen.count)
        choose_own(self, names, true);
    if (!self->chosen.count)
        choose_own(self, names, false);
    JP_EACH (interface, self->chosen)
        count_once(self, interface, interface->name, 0);

    for (guint i = 0; i < names->len; i++)
        if (find(self, names->pdata[i]))
            return 0;
    g_ptr_array_add(names, NULL);
    g_autofree char *present = g_strjoinv(", ", (char **)names->pdata);
    return json_array_size(listed)
               ? jp_fail(err, "none of include_devices is here; this node has: %s", present)
               : jp_fail(err, "no network interface but loopback");
}

static int read_netstat(struct jp_collector *base, struct jp_error *err)
{
    char *text = jp_files_text(base->files, path, err), *rest;
    if (!text)
        return -1;
    for (const char *name; (name = next_interface(&text, &rest));) {
        const struct interface *interface = find((struct netstat *)base, name);
        uint64_t numbers[10];
        if (!interface)
            continue;
        if (jp_next_numbers(&rest, numbers, 10) < 10)
            return jp_fail(err, "/%s: too few numbers for %s", path, name);
        uint64_t row[FLOWS] = {numbers[0], numbers[1], numbers[8], numbers[9]};
        long double wraps[FLOWS];
        struct jp_where where = jp_at_device(name, interface->in_node);
        where.restarted = jp_collector_wraps(base, name, row, FLOWS, wraps);
        for (size_t i = 0; i < FLOWS; i++) {
            where.wrap = wraps[i];
            jp_collector_put_flow(base, &flows[i], where, row[i]);
        }
    }
    return 0;
}

static void stop_netstat(struct jp_collector *base)
{
    struct netstat *self = (struct netstat *)base;
    JP_EACH (interface, self->chosen)
        g_free(interface->name);
    g_free(self->chosen.row);
}

static const struct jp_option options[] = {
    {"include_devices", JP_OPTION_LIST},
    {"interface_aliases", JP_OPTION_OBJECT},
    JP_FLOW_OPTIONS,
    {0},
};

static const struct jp_collector_type type = {
    .options = options,
    .size = sizeof(struct netstat),
    .start = start_netstat,
    .read = read_netstat,
    .stop = stop_netstat,
};
JP_COLLECTOR(netstat, .by_default = true);
