/* payload.h - how many bytes a call stands for. docs/mpi.md states the rules for users.
 *
 * No rule reads an argument that MPI ignores in that call, since it may hold anything.
 */
#ifndef JP_PAYLOAD_H
#define JP_PAYLOAD_H

#include "preload/mpi/arguments.h"

/* Non-blocking and persistent collectives only add arguments, so one rule serves all three. */
enum jp_rule_kind {
    JP_RULE_NONE,
    JP_RULE_BLOCK,   /* a count at `at`, and its type after it */
    JP_RULE_ROOTED,  /* the same, unless the root at `root_at` is MPI_PROC_NULL */
    JP_RULE_ELEMENT, /* one of the type at `at` */
    JP_RULE_PARTITIONS,
    JP_RULE_GATHER,
    JP_RULE_GATHERV,
    JP_RULE_SCATTER,
    JP_RULE_SCATTERV,
    JP_RULE_EXCHANGE,
    JP_RULE_ALLGATHERV,
    JP_RULE_ALLTOALLV,
    JP_RULE_ALLTOALLW,
    JP_RULE_REDUCE_SCATTER,
    JP_RULE_NEIGHBOR_ALLTOALLV,
    JP_RULE_NEIGHBOR_ALLTOALLW,
    /* These act on persistent requests: see requests.h. */
    JP_RULE_START,
    JP_RULE_STARTALL,
    JP_RULE_RELEASE,
};

struct jp_rule {
    uint8_t kind, at, root_at;
    bool later; /* the call makes a request, its last argument, that moves the bytes when started */
    bool large;
    uint8_t c_args;
};

extern const struct jp_rule jp_rules[JP_FUNCTIONS] __attribute__((visibility("hidden")));

static inline uint64_t jp_payload_block(struct jp_arguments args, unsigned at)
{
    uint64_t count = jp_argument_count(args, at);
    return JP_LIKELY(count) ? count * jp_type_size(args.spelling, jp_argument_handle(args, at + 1))
                            : 0;
}

/* Before the call: afterwards, another thread may have freed the datatype. */
uint64_t jp_payload_bytes(const struct jp_rule *rule, struct jp_arguments args);

#endif
