#include "aggregate/tables.h"

#include <stddef.h>

/* Each list sets ROW to its struct. */
#define FIELD(field, kind) .name = #field, .offset = offsetof(ROW, field), .type = JP_COLUMN_##kind
// clang-format off
#define TEXT(field) {FIELD(field, TEXT)}
#define INT(field) {FIELD(field, INT)}
#define COUNT(field) {FIELD(field, COUNT)}
#define REAL(field) {FIELD(field, REAL)}
#define FLAG(field) {FIELD(field, FLAG)}
#define POINTS(field) {FIELD(field, POINTS)}
#define CHOICE(field, list) {FIELD(field, CHOICE), .choices = G_N_ELEMENTS(list), .names = (list)}
#define INDEX(field, table) {FIELD(field, INDEX), .refers = JP_TABLE_##table}
#define INDEX_OR_NONE(field, table) {FIELD(field, INDEX), .refers = JP_TABLE_##table, .optional = true}

#define ROW struct jp_job_row
static const struct jp_column job_columns[] = {
    TEXT(run), TEXT(tag), TEXT(status), TEXT(ending), TEXT(command), TEXT(program), TEXT(user),
    TEXT(directory), TEXT(mpi_library), TEXT(slurm_job), TEXT(slurm_step), TEXT(missing_ranks),
    TEXT(counters), TEXT(version), INT(ranks), INT(nodes), INT(hwthreads), REAL(start_time),
    REAL(runtime_s), REAL(rank_s), REAL(cpu_s), REAL(mpi_s), REAL(max_rss_bytes),
    REAL(parallel_efficiency), REAL(load_balance), REAL(communication_efficiency), REAL(step_s),
    REAL(agent_cpu_s), REAL(agent_rss_bytes), REAL(overhead_s), {0}};
#undef ROW

#define ROW struct jp_text_row
static const struct jp_column text_columns[] = {
    TEXT(name), TEXT(text), {0}};
#undef ROW

#define ROW struct jp_note_row
static const struct jp_column note_columns[] = {
    TEXT(topic), TEXT(text), INDEX_OR_NONE(node, NODES), INT(nodes), FLAG(failure), {0}};
#undef ROW

#define ROW struct jp_node_row
static const struct jp_column node_columns[] = {
    TEXT(host), TEXT(cpu), TEXT(kernel), INT(ranks), INT(sockets), INT(numa_domains), INT(cores),
    INT(hwthreads), INT(allowed_cores), INT(used_cores), REAL(memory_bytes), REAL(base_hz),
    REAL(start_time), REAL(runtime_s), REAL(agent_cpu_s), REAL(agent_rss_bytes), FLAG(ended), {0}};
#undef ROW

#define ROW struct jp_hwthread_row
static const struct jp_column hwthread_columns[] = {
    INDEX(node, NODES), INT(id), INT(core), INT(socket), INT(numa), INT(ranks), FLAG(allowed), {0}};
#undef ROW

#define ROW struct jp_rank_row
static const struct jp_column rank_columns[] = {
    INT(rank), INDEX(node, NODES), INT(pid), TEXT(program), TEXT(hwthreads),
    CHOICE(state, jp_rank_state_names), FLAG(bound), INT(code), INT(threads), INT(cores),
    INT(numa_domains), INDEX_OR_NONE(current_call, FUNCTIONS), REAL(current_call_s),
    REAL(runtime_s), REAL(cpu_s), REAL(mpi_s), REAL(max_rss_bytes), {0}};
#undef ROW

#define ROW struct jp_function_row
static const struct jp_column function_columns[] = {
    TEXT(name), CHOICE(family, jp_family_names), COUNT(count), COUNT(bytes), REAL(time_s),
    REAL(min_time_s), REAL(max_time_s), INT(min_rank), INT(max_rank), {0}};
#undef ROW

#define ROW struct jp_call_row
static const struct jp_column call_columns[] = {
    INT(rank), INDEX(function, FUNCTIONS), COUNT(count), COUNT(bytes), REAL(time_s), {0}};
#undef ROW

#define ROW struct jp_size_row
static const struct jp_column size_columns[] = {
    INT(rank), INDEX(function, FUNCTIONS), COUNT(min_bytes), COUNT(count), {0}};
#undef ROW

#define ROW struct jp_metric_row
static const struct jp_column metric_columns[] = {
    TEXT(group), TEXT(name), TEXT(unit), TEXT(formula), TEXT(unavailable),
    CHOICE(kind, jp_kind_names), CHOICE(combine, jp_combine_names), FLAG(shared),
    FLAG(invalid_to_zero), REAL(job), REAL(coverage), CHOICE(scope, jp_scope_names), REAL(min),
    REAL(mean), REAL(max), INDEX_OR_NONE(min_node, NODES), INT(min_id),
    INDEX_OR_NONE(max_node, NODES), INT(max_id), {0}};
#undef ROW

#define ROW struct jp_value_row
static const struct jp_column value_columns[] = {
    INDEX(metric, METRICS), INDEX(node, NODES), INT(id), FLAG(shared), REAL(value), REAL(min),
    REAL(max), {0}};
#undef ROW

#define ROW struct jp_event_row
static const struct jp_column event_columns[] = {
    TEXT(group), TEXT(counter), TEXT(name), TEXT(unavailable), INT(set), FLAG(absent), {0}};
#undef ROW

#define ROW struct jp_count_row
static const struct jp_column count_columns[] = {
    INDEX(event, EVENTS), INDEX(node, NODES), CHOICE(scope, jp_scope_names), INT(id), REAL(count),
    REAL(seconds), {0}};
#undef ROW

#define ROW struct jp_timeline_row
static const struct jp_column timeline_columns[] = {
    INDEX(metric, METRICS), INDEX_OR_NONE(node, NODES), INT(id), REAL(step_s), POINTS(points), {0}};
#undef ROW

#define ROW struct jp_finding_row
static const struct jp_column finding_columns[] = {
    TEXT(id), TEXT(title), TEXT(text), TEXT(advice), REAL(stake), {0}};
#undef ROW

#define TABLE(path, member, row, streamed) \
    {path, offsetof(struct jp_report, member), sizeof(struct jp_##row##_row), row##_columns, streamed}
#define VALUES(scope, name, streamed) \
    [JP_TABLE_VALUES + JP_SCOPE_##scope] = TABLE("values/" name, values[JP_SCOPE_##scope], value, streamed)
#define TIMELINES(scope, name, streamed) \
    [JP_TABLE_TIMELINES + JP_SCOPE_##scope] = \
        TABLE("timelines/" name, timelines[JP_SCOPE_##scope], timeline, streamed)
// clang-format on

const struct jp_table_form jp_tables[JP_TABLES] = {
    [JP_TABLE_JOB] = TABLE("job", jobs, job, false),
    [JP_TABLE_ENVIRONMENT] = TABLE("environment", environment, text, false),
    [JP_TABLE_NODES] = TABLE("nodes", nodes, node, false),
    [JP_TABLE_NOTES] = TABLE("notes", notes, note, false),
    [JP_TABLE_DEVICES] = TABLE("devices", devices, text, false),
    [JP_TABLE_FUNCTIONS] = TABLE("mpi/functions", functions, function, false),
    [JP_TABLE_FUNCTION_SIZES] = TABLE("mpi/function_sizes", function_sizes, size, false),
    [JP_TABLE_METRICS] = TABLE("metrics", metrics, metric, false),
    [JP_TABLE_EVENTS] = TABLE("counters/events", events, event, false),
    [JP_TABLE_FINDINGS] = TABLE("findings", findings, finding, false),
    [JP_TABLE_FILES] = TABLE("configuration", files, text, false),
    [JP_TABLE_HWTHREADS] = TABLE("hwthreads", hwthreads, hwthread, false),
    [JP_TABLE_RANKS] = TABLE("ranks", ranks, rank, false),
    [JP_TABLE_CALLS] = TABLE("mpi/calls", calls, call, true),
    [JP_TABLE_SIZES] = TABLE("mpi/sizes", sizes, size, true),
    [JP_TABLE_COUNTS] = TABLE("counters/counts", counts, count, true),
    VALUES(HWTHREAD, "hwthread", true),
    VALUES(CORE, "core", true),
    VALUES(RANK, "rank", true),
    VALUES(SOCKET, "socket", false),
    VALUES(NUMA, "numa", false),
    VALUES(NODE, "node", false),
    VALUES(DEVICE, "device", false),
    TIMELINES(RANK, "rank", true),
    TIMELINES(SOCKET, "socket", true),
    TIMELINES(NODE, "node", true),
    TIMELINES(DEVICE, "device", true),
    TIMELINES(JOB, "job", false),
};
