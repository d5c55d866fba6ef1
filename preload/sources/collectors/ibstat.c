/* ibstat.c - traffic on InfiniBand, Omni-Path and RoCE ports, from /sys/class/infiniband. */
#include "preload/sources/collectors/collector.h"

static const struct quantity {
    const char *files[2];
    bool in_words;
    struct jp_flow directions[2], both;
} quantities[] = {
    {{"port_rcv_data", "port_xmit_data"},
     true,
     {JP_FLOW("ib_recv", "bytes", 1, true), JP_FLOW("ib_xmit", "bytes", 1, true)},
     JP_FLOW("ib_total", "bytes", 1, false)},
    {{"port_rcv_packets", "port_xmit_packets"},
     false,
     {JP_FLOW("ib_recv_pkts", "packets", 1, false), JP_FLOW("ib_xmit_pkts", "packets", 1, false)},
     JP_FLOW("ib_total_pkts", "packets", 1, false)},
};

struct port {
    char *name; /* "mlx5_0:1" */
    char *folder;
    int word_bytes;
};

struct ibstat {
    struct jp_collector base;
    JP_ROWS(struct port) ports;
};

/* An InfiniBand port gets its address when it joins the fabric. RoCE ports never have one. */
static bool is_connected(struct jp_files *files, const char *folder)
{
    g_autofree char *lid = jp_files_line(files, folder, "lid");
    g_autofree char *layer = jp_files_line(files, folder, "link_layer");
    g_autofree char *state = jp_files_line(files, folder, "state");
    return (!state || !strstr(state, "DOWN")) &&
           (g_strcmp0(lid, "0x0") != 0 || g_strcmp0(layer, "Ethernet") == 0);
}

/* Omni-Path's driver hands over its count of flits as it is. */
static int word_bytes_of(const char *device)
{
    return g_str_has_prefix(device, "hfi") ? 8 : 4;
}

static int start_ibstat(struct jp_collector *base, struct jp_error *err)
{
    struct ibstat *self = (struct ibstat *)base;
    g_auto(GStrv) folders = jp_files_glob(base->files, "sys/class/infiniband/*/ports/*");
    for (char **folder = folders; *folder; folder++) {
        g_auto(GStrv) parts = g_strsplit(*folder, "/", -1);
        if (!jp_option_lists(base, "exclude_devices", parts[3]) &&
            is_connected(base->files, *folder) && jp_files_exist(base->files, *folder, "counters"))
            *JP_ADD(self->ports) = (struct port){g_strconcat(parts[3], ":", parts[5], NULL),
                                                 g_strdup(*folder), word_bytes_of(parts[3])};
    }
    return self->ports.count ? 0 : jp_fail(err, "no connected port in /sys/class/infiniband");
}

static int read_quantity(struct jp_collector *self, const struct port *port,
                         const struct quantity *quantity, struct jp_error *err)
{
    bool both = jp_option_flag(self, "send_total_values", false);
    /* Each reading is a command to the adapter's firmware. */
    if (!both && !jp_collector_wants_flow(self, &quantity->directions[0]) &&
        !jp_collector_wants_flow(self, &quantity->directions[1]))
        return 0;
    long double counts[2];
    for (size_t i = 0; i < 2; i++) {
        g_autofree char *path = g_strconcat(port->folder, "/counters/", quantity->files[i], NULL);
        if (jp_files_number(self->files, path, &counts[i], err) < 0)
            return -1;
        /* Where these counters have 32 bits, they stop at the top and do not wrap. */
        if (counts[i] == UINT32_MAX)
            return jp_fail(err, "%s of %s is full, and counts no more", quantity->files[i],
                           port->name);
        counts[i] *= quantity->in_words ? port->word_bytes : 1;
    }
    struct jp_where where = jp_at_device(port->name, true);
    for (size_t i = 0; i < 2; i++)
        jp_collector_put_flow(self, &quantity->directions[i], where, counts[i]);
    if (both)
        jp_collector_put_flow(self, &quantity->both, where, counts[0] + counts[1]);
    return 0;
}

static int read_ibstat(struct jp_collector *base, struct jp_error *err)
{
    int status = 0;
    JP_EACH (port, ((struct ibstat *)base)->ports)
        for (size_t i = 0; i < G_N_ELEMENTS(quantities); i++)
            status |= read_quantity(base, port, &quantities[i], err);
    return status;
}

static void stop_ibstat(struct jp_collector *base)
{
    struct ibstat *self = (struct ibstat *)base;
    JP_EACH (port, self->ports) {
        g_free(port->name);
        g_free(port->folder);
    }
    g_free(self->ports.row);
}

static const struct jp_option options[] = {
    {"exclude_devices", JP_OPTION_LIST},
    {"send_total_values", JP_OPTION_FLAG},
    JP_FLOW_OPTIONS,
    {0},
};

static const struct jp_collector_type type = {
    .options = options,
    .size = sizeof(struct ibstat),
    .start = start_ibstat,
    .read = read_ibstat,
    .stop = stop_ibstat,
};
JP_COLLECTOR(ibstat, .by_default = true);
