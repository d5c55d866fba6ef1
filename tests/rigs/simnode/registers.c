/* registers.c - counters that run at known rates. Addresses are those of Intel's manuals. */
#include "registers.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>

#define GIGA UINT64_C(1000000000)
#define BIT(n) (UINT64_C(1) << (n))
#define ENABLE BIT(22)
#define WRAP ((nanocount)GIGA << 48)

enum {
    PMC0 = 0xC1,
    PLATFORM_INFO = 0xCE,
    EVTSEL0 = 0x186,
    FIXC0 = 0x309,
    FIXED_CTRL = 0x38D,
    GLOBAL_STATUS = 0x38E,
    GLOBAL_CTRL = 0x38F,
    STATUS_CLEAR = 0x390,
    RAPL_UNIT = 0x606,
    PKG_ENERGY = 0x611,
    DRAM_ENERGY = 0x619,
    PP0_ENERGY = 0x639,
    UNCORE_CTRL = 0x700,
    UNCORE_STATUS = 0x701,
    ICX_STATUS1 = 0x70E,
    ICX_STATUS2 = 0x70F,
    CBOX_BASE = 0xE00
};

struct sim_node *node;

/* ---- Rates, in events per second: the table in README.md ---- */

static uint64_t fixed_rate(int cpu, int i)
{
    uint64_t cycles = 2 * GIGA + (uint64_t)cpu * (GIGA / 10);
    return i == 0 ? GIGA * (uint64_t)(cpu + 1) : i == 1 ? cycles : i == 2 ? 2 * GIGA : 5 * cycles;
}

static uint64_t event_rate(uint64_t control, int weight)
{
    return control & ENABLE ? 10000 * (control & 0xFFFF) * (uint64_t)weight : 0;
}

static uint64_t energy(uint32_t reg, int socket, uint64_t ns)
{
    int watts = reg == PKG_ENERGY   ? 100 + 20 * socket
                : reg == PP0_ENERGY ? 60 + 10 * socket
                                    : 10 + 5 * socket;
    long double joules_per_count = reg == DRAM_ENERGY ? 15.3e-6L : 1.0L / 16384;
    return (uint64_t)(watts * (long double)ns / GIGA / joules_per_count) & UINT32_MAX;
}

/* ---- Time ---- */

static uint64_t host_ns(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (uint64_t)t.tv_sec * GIGA + (uint64_t)t.tv_nsec;
}

static uint64_t now_ns(void)
{
    return node->skipped_ns + (node->manual_clock ? 0 : host_ns() - node->boot_ns);
}

/* Returns whether the counter wrapped. */
static bool advance(nanocount *count, uint64_t rate, uint64_t ns)
{
    nanocount sum = *count + (nanocount)rate * ns;
    *count = sum < WRAP ? sum : sum % WRAP;
    return sum >= WRAP;
}

static struct sim_cpu *update_cpu(int id)
{
    struct sim_cpu *c = &node->cpu[id];
    uint64_t ns = now_ns() - c->updated_ns, on = c->msr[GLOBAL_CTRL];
    c->updated_ns += ns;
    for (int i = 0; i < sim_fixed(node); i++)
        if (on & BIT(32 + i) && c->msr[FIXED_CTRL] >> 4 * i & 3 &&
            advance(&c->fixed[i], fixed_rate(id, i), ns))
            c->msr[GLOBAL_STATUS] |= BIT(32 + i);
    for (int i = 0; i < sim_pmcs(node); i++)
        if (on & BIT(i) && advance(&c->pmc[i], event_rate(c->msr[EVTSEL0 + i], id + 1), ns))
            c->msr[GLOBAL_STATUS] |= BIT(i);
    return c;
}

static struct sim_socket *update_socket(int id)
{
    struct sim_socket *s = &node->socket[id];
    uint64_t ns = now_ns() - s->updated_ns;
    s->updated_ns += ns;
    for (int kind = 0; kind < BOX_KINDS && !s->frozen; kind++)
        for (int n = 0; n < node->boxes[kind]; n++)
            for (int i = 0; i < 4; i++) {
                struct sim_box *b = &s->box[kind][n];
                uint64_t rate = event_rate(b->control[i], (id + 1) * (n + 1));
                if (kind == CBOX && (b->control[i] & 0xFF) == 0x34 && node->model != ICELAKE_X)
                    rate *= b->filter >> 17 & 0x3FF; /* LLC_LOOKUP obeys the STATE filter */
                s->wrapped |= advance(&b->count[i], rate, ns);
            }
    return s;
}

/* ---- Registers ---- */

static void access_plain(struct message *m, uint64_t *reg)
{
    if (m->op == OP_WRITE)
        *reg = m->value;
    else
        m->value = *reg;
}

/* Reads or writes `bits` bits of a counter, starting at bit `shift`. */
static void access_count(struct message *m, nanocount *count, int shift, int bits)
{
    uint64_t value = (uint64_t)(*count / GIGA), mask = (BIT(bits) - 1) << shift;
    if (m->op == OP_WRITE)
        *count = (nanocount)((value & ~mask) | (m->value << shift & mask)) * GIGA;
    else
        m->value = (value & mask) >> shift;
}

/* Simplified: after any uncore wrap, every overflow bit of that socket reads as set. */
static uint64_t uncore_status(const struct sim_socket *s)
{
    return s->wrapped ? UINT64_MAX : 0;
}

static uint32_t access_cbox(struct message *m, int socket)
{
    int stride = node->model == ICELAKE_X ? 14 : 16;
    int n = (int)(m->reg - CBOX_BASE) / stride, at = (int)(m->reg - CBOX_BASE) % stride;
    if (node->model == ICELAKE_X && n == 18) /* a gap follows box 17 */
        return IO_ERROR;
    if (node->model == ICELAKE_X && n > 18)
        n--;
    if (n >= node->boxes[CBOX])
        return IO_ERROR;
    struct sim_socket *s = update_socket(socket);
    struct sim_box *b = &s->box[CBOX][n];
    if (at >= 1 && at <= 4)
        access_plain(m, &b->control[at - 1]);
    else if (at >= 8 && at <= 11)
        access_count(m, &b->count[at - 8], 0, 48);
    else if (at == 5)
        access_plain(m, &b->filter);
    else
        m->value = at == 7 ? uncore_status(s) : 0;
    return OK;
}

static uint32_t access_msr(struct message *m)
{
    if (m->where >= MAX_CPUS || !(node->online & BIT(m->where)))
        return NO_DEVICE;
    if (m->op == OP_CHECK)
        return OK;
    uint32_t r = m->reg, pmcs = (uint32_t)sim_pmcs(node), fixed = (uint32_t)sim_fixed(node);
    int socket = (int)m->where / node->cores % node->sockets;
    struct sim_cpu *c = update_cpu((int)m->where);
    if (r >= NUM_MSRS)
        return IO_ERROR;
    if (r >= CBOX_BASE)
        return access_cbox(m, socket);
    if (r - PMC0 < pmcs)
        access_count(m, &c->pmc[r - PMC0], 0, 48);
    else if (r - FIXC0 < fixed)
        access_count(m, &c->fixed[r - FIXC0], 0, 48);
    else if (r == STATUS_CLEAR && m->op == OP_WRITE)
        c->msr[GLOBAL_STATUS] &= ~m->value;
    else if (r == PKG_ENERGY || r == PP0_ENERGY || r == DRAM_ENERGY)
        m->value = energy(r, socket, now_ns());
    else if (r == UNCORE_STATUS || r == ICX_STATUS1 || r == ICX_STATUS2)
        m->value = uncore_status(update_socket(socket));
    else if (r == UNCORE_CTRL && m->op == OP_WRITE) {
        struct sim_socket *s = update_socket(socket);
        int freeze = node->model == HASWELL_EP ? 31 : 63, thaw = freeze - 2;
        s->frozen = m->value & BIT(freeze) || (s->frozen && !(m->value & BIT(thaw)));
    } else
        access_plain(m, &c->msr[r]);
    return OK;
}

/* Memory channels and home agents: PCI space, or MMIO on Ice Lake. */
static uint32_t access_device(struct message *m)
{
    enum box_kind kind = BBOX;
    uint32_t n = m->device - node->first_ha;
    if (m->device - node->first_imc < 8) {
        kind = MBOX;
        n = m->device - node->first_imc;
        if (node->model == SKYLAKE_X) /* two controllers of three channels each */
            n = n % 4 == 3 ? UINT32_MAX : n - n / 4;
    }
    if (n >= (uint32_t)node->boxes[kind] || m->where >= (uint32_t)node->sockets)
        return NO_DEVICE;
    if (m->op == OP_CHECK)
        return OK;
    bool icx = node->model == ICELAKE_X;
    uint32_t control = m->reg - (icx ? 0x40 : 0xD8), count = m->reg - (icx ? 0x08 : 0xA0);
    struct sim_socket *s = update_socket((int)m->where);
    struct sim_box *b = &s->box[kind][n];
    if (control < 16)
        access_plain(m, &b->control[control / 4]);
    else if (count < 32 && node->model == HASWELL_EP) /* accessed as two halves */
        access_count(m, &b->count[count / 8], count & 4 ? 32 : 0, count & 4 ? 16 : 32);
    else if (count < 32)
        access_count(m, &b->count[count / 8], 0, 48);
    else
        m->value = m->reg == (icx ? 0x5Cu : 0xF8u) ? uncore_status(s) : 0;
    return OK;
}

void sim_access(struct message *m)
{
    m->error = m->op > OP_CHECK ? BAD_REQUEST : m->device ? access_device(m) : access_msr(m);
}

void sim_boot(void)
{
    node->boot_ns = host_ns();
    for (int c = 0; c < sim_cpus(node); c++) {
        node->cpu[c].msr[RAPL_UNIT] = 0xA0E03; /* energy unit 2^-14 J */
        node->cpu[c].msr[PLATFORM_INFO] = 20 << 8;
    }
}

void sim_list_busy(void)
{
    for (int c = 0; c < sim_cpus(node); c++)
        for (int i = 0; i < 8; i++)
            if (node->cpu[c].msr[EVTSEL0 + i])
                printf("cpu %d PMC%d %#" PRIx64 "\n", c, i, node->cpu[c].msr[EVTSEL0 + i]);
    for (int c = 0; c < sim_cpus(node); c++)
        if (node->cpu[c].msr[FIXED_CTRL])
            printf("cpu %d FIXC %#" PRIx64 "\n", c, node->cpu[c].msr[FIXED_CTRL]);
    for (int s = 0; s < node->sockets; s++)
        for (int kind = 0; kind < BOX_KINDS; kind++)
            for (int n = 0; n < node->boxes[kind]; n++)
                for (int i = 0; i < 4; i++) {
                    uint64_t control = node->socket[s].box[kind][n].control[i];
                    if (control)
                        printf("socket %d %cBOX%dC%d %#" PRIx64 "\n", s, "CMB"[kind], n, i,
                               control);
                }
}
