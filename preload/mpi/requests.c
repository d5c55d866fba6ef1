/* A chain of ever larger hash tables. A request takes the first free slot near its hash and keeps
 * it, so nothing ever moves. MPIs reuse their handles, which bounds the number of slots. */
#include "preload/mpi/requests.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

enum { FIRST_BITS = 8, GROWTH_BITS = 2, PROBES = 8 };

struct slot {
    uintptr_t request;
    uint64_t bytes;
};

struct table {
    struct table *larger;
    struct slot slots[];
};

static struct table *smallest;

static struct table *add_table(struct table **link, unsigned bits)
{
    int saved_errno = errno;
    struct table *other = NULL;
    struct table *table = calloc(1, sizeof *table + (sizeof(struct slot) << bits));
    if (table && !__atomic_compare_exchange_n(link, &other, table, false, __ATOMIC_ACQ_REL,
                                              __ATOMIC_ACQUIRE)) {
        free(table);
        table = other;
    }
    errno = saved_errno;
    return table;
}

static struct slot *find(uintptr_t request, bool add)
{
    uint64_t hash = request * UINT64_C(0x9e3779b97f4a7c15);
    struct table **link = &smallest;
    for (unsigned bits = FIRST_BITS; request; bits += GROWTH_BITS) {
        struct table *table = __atomic_load_n(link, __ATOMIC_ACQUIRE);
        if (!table && add)
            table = add_table(link, bits);
        if (!table)
            break;
        for (uint64_t probe = 0; probe < PROBES; probe++) {
            struct slot *slot = &table->slots[((hash >> (64 - bits)) + probe) % (1ULL << bits)];
            uintptr_t owner = __atomic_load_n(&slot->request, __ATOMIC_RELAXED);
            if (!owner && !add)
                return NULL;
            if (owner == request ||
                (!owner && __atomic_compare_exchange_n(&slot->request, &owner, request, false,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED)))
                return slot;
        }
        link = &table->larger;
    }
    return NULL;
}

void jp_requests_remember(uintptr_t request, uint64_t bytes)
{
    struct slot *slot = find(request, bytes > 0);
    if (slot)
        slot->bytes = bytes;
}

uint64_t jp_requests_bytes(uintptr_t request)
{
    const struct slot *slot = find(request, false);
    return slot ? slot->bytes : 0;
}
