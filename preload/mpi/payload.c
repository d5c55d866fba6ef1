#include "preload/mpi/payload.h"

/* The last column of functions.def. */
#define BLOCK(count) BLOCK, .at = (count)
#define ROOTED(count, root) ROOTED, .at = (count), .root_at = (root)
#define ELEMENT(type) ELEMENT, .at = (type)
#define LATER(...) __VA_ARGS__, .later = true
#define RULE(...) .kind = JP_RULE_##__VA_ARGS__

const struct jp_rule jp_rules[JP_FUNCTIONS] = {
#define JP_FUNCTION(name, lower, args, fortran_args, forms, family, payload)                       \
    {RULE(payload), .c_args = (args)},                                                             \
        JP_IF_LARGE_##forms({RULE(payload), .c_args = (args), .large = true}, )
#include "common/functions.def"
#undef JP_FUNCTION
};

/* The counts `first` to `end` of an array, all of one type. */
static uint64_t blocks(struct jp_arguments args, unsigned counts_at, unsigned type_at, int first,
                       int end)
{
    uint64_t count = 0;
    for (int i = first; i < end; i++)
        count += jp_argument_count_in(args, counts_at, i);
    return count ? count * jp_type_size(args.spelling, jp_argument_handle(args, type_at)) : 0;
}

/* Counts, then displacements, then a type for each count. */
static uint64_t typed_blocks(struct jp_arguments args, unsigned counts_at, int end)
{
    uint64_t bytes = 0;
    for (int i = 0; i < end; i++) {
        uint64_t count = jp_argument_count_in(args, counts_at, i);
        if (count)
            bytes +=
                count * jp_type_size(args.spelling, jp_argument_handle_in(args, counts_at + 2, i));
    }
    return bytes;
}

/* Counts, then displacements, then one type: the caller's own block. */
static uint64_t own_block(struct jp_arguments args, unsigned counts_at, unsigned comm_at)
{
    int rank = jp_argument_comm(args, comm_at, JP_COMM_RANK);
    return blocks(args, counts_at, counts_at + 2, rank, rank + 1);
}

/* A gather or scatter has the arguments of each rank's own block, from its buffer at `own_at`, and
 * those that only the root has, from their count at `all_at`. */
static uint64_t rooted(struct jp_arguments args, unsigned own_at, unsigned all_at, bool vector)
{
    const struct jp_abi *abi = jp_abi;
    unsigned root_at = vector ? 7 : 6, comm_at = root_at + 1;
    int root = jp_argument_int(args, root_at);
    if (root == abi->proc_null)
        return 0;
    if (root != abi->root && !jp_argument_in_place(args, own_at))
        return jp_payload_block(args, own_at + 1);
    if (!vector)
        return jp_payload_block(args, all_at);
    if (root != abi->root)
        return own_block(args, all_at, comm_at);
    return blocks(args, all_at, all_at + 2, 0, jp_argument_comm(args, comm_at, JP_COMM_PEERS));
}

static uint64_t all_to_all(struct jp_arguments args, bool typed)
{
    unsigned counts_at = jp_argument_in_place(args, 0) ? 5 : 1;
    int peers = jp_argument_comm(args, 8, JP_COMM_PEERS);
    return typed ? typed_blocks(args, counts_at, peers)
                 : blocks(args, counts_at, counts_at + 2, 0, peers);
}

/* The count is an MPI_Count in C. Fortran bindings differ, and agree on its lower half. */
static uint64_t partitions(struct jp_arguments args)
{
    uint64_t number = jp_argument_count(args, 1);
    args.large = args.spelling == JP_SPELLING_C;
    return number * jp_payload_block(args, 2);
}

uint64_t jp_payload_bytes(const struct jp_rule *rule, struct jp_arguments args)
{
    switch (rule->kind) {
    case JP_RULE_BLOCK:
        return jp_payload_block(args, rule->at);
    case JP_RULE_ROOTED:
        if (jp_argument_int(args, rule->root_at) == jp_abi->proc_null)
            return 0;
        return jp_payload_block(args, rule->at);
    case JP_RULE_ELEMENT:
        return jp_type_size(args.spelling, jp_argument_handle(args, rule->at));
    case JP_RULE_PARTITIONS:
        return partitions(args);
    case JP_RULE_GATHER:
    case JP_RULE_GATHERV:
        return rooted(args, 0, 4, rule->kind == JP_RULE_GATHERV);
    case JP_RULE_SCATTER:
        return rooted(args, 3, 1, false);
    case JP_RULE_SCATTERV:
        return rooted(args, 4, 1, true);
    case JP_RULE_EXCHANGE:
        return jp_payload_block(args, jp_argument_in_place(args, 0) ? 4 : 1);
    case JP_RULE_ALLGATHERV:
        return jp_argument_in_place(args, 0) ? own_block(args, 4, 7) : jp_payload_block(args, 1);
    case JP_RULE_ALLTOALLV:
    case JP_RULE_ALLTOALLW:
        return all_to_all(args, rule->kind == JP_RULE_ALLTOALLW);
    case JP_RULE_REDUCE_SCATTER:
        return blocks(args, 2, 3, 0, jp_argument_comm(args, 5, JP_COMM_SIZE));
    case JP_RULE_NEIGHBOR_ALLTOALLV:
        return blocks(args, 1, 3, 0, jp_argument_comm(args, 8, JP_COMM_OUT_DEGREE));
    case JP_RULE_NEIGHBOR_ALLTOALLW:
        return typed_blocks(args, 1, jp_argument_comm(args, 8, JP_COMM_OUT_DEGREE));
    default:
        return 0;
    }
}
