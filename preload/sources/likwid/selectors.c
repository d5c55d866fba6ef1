#include "preload/sources/likwid/selectors.h"

enum { INTEL_FIXC0 = 0x309, INTEL_FIXED_CTRL = 0x38D, INTEL_GLOBAL_CTRL = 0x38F };

/* LIKWID's names. A box has counters such as UBOX0, and a row of boxes such as CBOX7C0. */
static const char *const single_boxes[] = {"UBOX", "WBOX", "UPMC", "DFC"};
static const char *const box_rows[] = {"CBOX", "MBOX", "BBOX", "SBOX", "QBOX", "RBOX",
                                       "PBOX", "M2M",  "UPI",  "HBM",  "UMC"};

struct survey {
    jp_selectors *table;
    const struct jp_likwid *lib;
    const struct jp_topology *topology;
    int connection;
};

static void add_row(const struct survey *s, const char *counter, enum jp_selector_kind kind,
                    struct jp_access access, const struct jp_hwthread_record *at, bool per_cpu)
{
    access.where = access.device == JP_DEVICE_MSR
                       ? (uint32_t)at->id
                       : s->lib->get_cpuTopology()->hwthread[at->id].socket;
    struct jp_selector *row = JP_ADD(*s->table);
    *row = (struct jp_selector){
        .kind = kind, .cpu = per_cpu ? at->id : -1, .socket = at->socket, .access = access};
    g_strlcpy(row->counter, counter, sizeof row->counter);
}

/* Adds <prefix>0, <prefix>1 and so on, and returns whether there were any. */
static bool add_counters(const struct survey *s, const char *prefix, enum jp_selector_kind kind,
                         bool per_cpu)
{
    for (int i = 0;; i++) {
        g_autofree char *counter = g_strdup_printf("%s%d", prefix, i);
        struct jp_access access;
        if (!jp_daemon_find_selector(s->connection, s->lib, counter, &access))
            return i > 0;
        struct jp_cpus sockets = {0};
        JP_EACH (each, s->topology->hwthreads) {
            if (per_cpu || !jp_cpus_has(&sockets, each->socket))
                add_row(s, counter, kind, access, each, per_cpu);
            jp_cpus_add(&sockets, each->socket);
        }
    }
}

void jp_selectors_list(jp_selectors *table, const struct jp_likwid *lib, int connection,
                       const struct jp_topology *topology)
{
    const struct survey s = {table, lib, topology, connection};
    add_counters(&s, "PMC", JP_SELECTOR_CORE, true);
    if (lib->get_cpuInfo()->is_intel) {
        JP_EACH (each, topology->hwthreads) {
            add_row(&s, "FIXC", JP_SELECTOR_FIXED, (struct jp_access){.address = INTEL_FIXED_CTRL},
                    each, true);
            add_row(&s, "FIXC0", JP_SELECTOR_MARK, (struct jp_access){.address = INTEL_FIXC0}, each,
                    true);
            add_row(&s, "the counters", JP_SELECTOR_SWITCH,
                    (struct jp_access){.address = INTEL_GLOBAL_CTRL}, each, true);
        }
    }
    add_counters(&s, "CPMC", JP_SELECTOR_BOX, true); /* each CPU sees those of its own L3 cache */
    for (size_t i = 0; i < G_N_ELEMENTS(single_boxes); i++)
        add_counters(&s, single_boxes[i], JP_SELECTOR_BOX, false);
    for (size_t i = 0; i < G_N_ELEMENTS(box_rows); i++)
        for (int box = 0;; box++) {
            g_autofree char *prefix = g_strdup_printf("%s%dC", box_rows[i], box);
            if (!add_counters(&s, prefix, JP_SELECTOR_BOX, false))
                break;
        }
}
