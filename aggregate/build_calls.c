#include "aggregate/builder.h"

#include <math.h>

enum { MAX_FUNCTIONS = 4096, UNSEEN = -2 };

/* The node's functions by their numbers in its journal. The report gets only those in use. */
struct function_map {
    struct jp_builder *builder;
    const json_t *listed;
    int row[MAX_FUNCTIONS];
};

static int add_function(struct jp_builder *builder, const json_t *pair)
{
    struct jp_report *report = builder->report;
    const char *name = json_string_value(json_array_get(pair, 0));
    json_int_t family = json_integer_value(json_array_get(pair, 1));
    if (!name || family < 0 || family >= JP_FAMILIES)
        return -1;
    int found = GPOINTER_TO_INT(g_hash_table_lookup(builder->functions, name));
    if (found || report->functions.count == MAX_FUNCTIONS)
        return found - 1;
    name = jp_report_text(report, "%s", name);
    *JP_ADD(report->functions) = (struct jp_function_row){
        .name = name, .family = (uint8_t)family, .min_time_s = INFINITY, .max_time_s = -INFINITY};
    (void)JP_ADD(builder->function_states);
    g_hash_table_insert(builder->functions, (char *)name,
                        GINT_TO_POINTER((int)report->functions.count));
    return (int)report->functions.count - 1;
}

static int function_row(struct function_map *map, int number)
{
    if (number < 0 || number >= MAX_FUNCTIONS)
        return -1;
    if (map->row[number] == UNSEEN)
        map->row[number] = add_function(map->builder, json_array_get(map->listed, (size_t)number));
    return map->row[number];
}

/* Moves `at` on to the rank's record. Records come in order of rank, and others are dropped. */
static bool seek_rank(const struct jp_journal *journal, size_t *at, int rank)
{
    while (*at < journal->ranks.count && journal->ranks.row[*at].rank < rank)
        ++*at;
    return *at < journal->ranks.count && journal->ranks.row[*at].rank == rank;
}

static void add_call(struct jp_builder *builder, const struct jp_call_record *call, int row,
                     size_t position)
{
    *JP_ADD(builder->report->calls) =
        (struct jp_call_row){call->rank, row, call->count, call->bytes, call->time_s};
    struct jp_function_row *function = &builder->report->functions.row[row];
    function->count += call->count;
    function->bytes += call->bytes;
    function->time_s += call->time_s;
    if (call->time_s < function->min_time_s) {
        function->min_time_s = call->time_s;
        function->min_rank = call->rank;
    }
    if (call->time_s > function->max_time_s) {
        function->max_time_s = call->time_s;
        function->max_rank = call->rank;
    }
    if (builder->function_states.row[row].callers == position)
        builder->function_states.row[row].callers++;
}

static uint64_t least_bytes(size_t bin)
{
    return bin ? UINT64_C(1) << (bin - 1) : 0;
}

void jp_build_calls(struct jp_builder *builder)
{
    const struct jp_journal *journal = builder->journal;
    struct jp_report *report = builder->report;
    struct function_map map = {builder, json_object_get(journal->rank_json, "functions"), {0}};
    for (size_t i = 0; i < MAX_FUNCTIONS; i++)
        map.row[i] = UNSEEN;

    size_t first_rank = report->ranks.count - journal->ranks.count, at = 0;
    JP_EACH (call, journal->calls)
        if (seek_rank(journal, &at, call->rank) && isfinite(call->time_s) &&
            function_row(&map, call->function) >= 0)
            add_call(builder, call, map.row[call->function], first_rank + at);
    at = 0;
    JP_EACH (size, journal->sizes) {
        int row = seek_rank(journal, &at, size->rank) && size->bin <= 64
                      ? function_row(&map, size->function)
                      : -1;
        if (row < 0)
            continue;
        *JP_ADD(report->sizes) =
            (struct jp_size_row){size->rank, row, least_bytes(size->bin), size->count};
        builder->function_states.row[row].sizes[size->bin] += size->count;
    }
    for (size_t i = 0; i < journal->ranks.count; i++) {
        struct jp_rank_row *rank = &report->ranks.row[first_rank + i];
        rank->current_call = function_row(&map, journal->ranks.row[i].current_call);
        if (rank->current_call >= 0)
            rank->current_call_s = journal->ranks.row[i].current_call_s;
    }
}

/* The ranks must still be in the order in which they were added. */
void jp_finish_calls(struct jp_builder *builder)
{
    struct jp_report *report = builder->report;
    for (size_t row = 0; row < report->functions.count; row++) {
        struct jp_function_row *function = &report->functions.row[row];
        const struct jp_function_state *state = &builder->function_states.row[row];
        if (state->callers < report->ranks.count) {
            function->min_time_s = 0;
            function->min_rank = report->ranks.row[state->callers].rank;
        }
        if (function->max_time_s < function->min_time_s) {
            function->max_time_s = function->min_time_s;
            function->max_rank = function->min_rank;
        }
        for (size_t bin = 0; bin < G_N_ELEMENTS(state->sizes); bin++)
            if (state->sizes[bin])
                *JP_ADD(report->function_sizes) =
                    (struct jp_size_row){-1, (int32_t)row, least_bytes(bin), state->sizes[bin]};
    }
}
