#include "preload/agent/snapshot.h"

#include "common/clock.h"
#include "common/text.h"
#include "preload/agent/topology.h"
#include "preload/sources/store.h"

#include <sys/utsname.h>
#include <unistd.h>

/* The only variables that reach a report; docs/report-format.md lists them. Others may be secret.
 */
static const char *const recorded_variables[] = {
    "SLURM_JOB_ID",        "SLURM_STEP_ID",       "SLURM_JOB_NAME",     "SLURM_CLUSTER_NAME",
    "SLURM_JOB_PARTITION", "SLURM_JOB_ACCOUNT",   "SLURM_JOB_END_TIME", "SLURM_ARRAY_JOB_ID",
    "SLURM_ARRAY_TASK_ID", "SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "OMP_NUM_THREADS",
    "OMP_PLACES",          "OMP_PROC_BIND",       "JOBPROF_GROUPS",     "JOBPROF_CONFIG",
    "JOBPROF_INTERVAL",    "JOBPROF_COUNTERS",    "JOBPROF_PIN",        "CUDA_VISIBLE_DEVICES",
    "JOBPROF_SYSROOT"};

static json_t *environment_of(const struct jp_node *node)
{
    json_t *environment = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(recorded_variables); i++)
        if (getenv(recorded_variables[i]))
            json_object_set_new(environment, recorded_variables[i],
                                jp_json_text(getenv(recorded_variables[i])));
    /* Only srun gives a run id with a dot. Under mpirun the step is that of its daemons. */
    if (!strchr(node->run, '.'))
        json_object_del(environment, "SLURM_STEP_ID");
    return environment;
}

/* The name and version: the first line, up to where Open MPI goes on with its build's details. */
static json_t *mpi_library_of(const struct jp_link *link)
{
    g_autofree char *text = g_strndup(link->mpi_library, sizeof link->mpi_library);
    text[strcspn(text, ",\n")] = '\0';
    g_auto(GStrv) words = g_strsplit_set(text, " \t", 0);
    g_autoptr(GString) name = g_string_new(NULL);
    for (char **word = words; *word; word++)
        if (**word && !g_str_equal(*word, "Version:"))
            g_string_append_printf(name, "%s%s", name->len ? " " : "", *word);
    return jp_json_text(name->str);
}

static char *node_text(const struct jp_node *node)
{
    const struct jp_rank *first = jp_node_rank(node, 0);
    struct utsname system = {0};
    uname(&system);
    g_autofree char *directory = g_get_current_dir();
    const struct {
        const char *key, *text;
    } texts[] = {
        {"run", node->run},          {"tag", getenv("JOBPROF_TAG")}, {"host", system.nodename},
        {"kernel", system.release},  {"user", g_get_user_name()},    {"directory", directory},
        {"command", first->command}, {"program", first->program},    {"cpu", node->cpu.name}};
    g_autoptr(json_t) json =
        json_pack("{so so so sO}", "mpi_library", mpi_library_of(first->link), "environment",
                  environment_of(node), "plan", jp_plan_to_json(node->plan), "notes", node->notes);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        json_object_set_new(json, texts[i].key, jp_json_text(texts[i].text));
    return json_dumps(json, JSON_COMPACT);
}

static void append_node(struct jp_node *node, GByteArray *journal)
{
    struct jp_node_record record = {
        .start_time = jp_clock_seconds(CLOCK_REALTIME) - (jp_now() - node->started),
        .runtime_s = jp_node_runtime(node),
        .base_hz = jp_topology_base_hz(),
        .memory_bytes = node->topology.memory_bytes,
        .agent_cpu_s = jp_clock_seconds(CLOCK_PROCESS_CPUTIME_ID),
        .agent_rss_bytes = node->peak_rss_bytes,
        .world_size = node->world_size,
        .local_size = node->local_size,
        .closed = node->closed,
    };
    jp_lanes_cost(node->lanes, &record.agent_cpu_s, &record.agent_rss_bytes);
    if (!node->text.node)
        node->text.node = node_text(node);
    jp_chunk_append(journal, JP_CHUNK_NODE, node->text.node, &record, sizeof record);
}

/* The position of the rank's program among the distinct ones, which it adds to. */
static int program_index(GPtrArray *programs, const struct jp_rank *rank)
{
    guint index;
    if (g_ptr_array_find_with_equal_func(programs, rank->program, g_str_equal, &index))
        return (int)index;
    g_ptr_array_add(programs, rank->program);
    return (int)programs->len - 1;
}

static char *ranks_text(const struct jp_node *node, const GPtrArray *programs)
{
    json_t *lists = json_array(), *names = json_array(), *functions = json_array();
    for (size_t i = 0; i < node->ranks->len; i++) {
        g_autofree char *list = jp_cpus_format(&jp_node_rank(node, i)->cpus);
        json_array_append_new(lists, json_string(list));
    }
    for (guint i = 0; i < programs->len; i++)
        json_array_append_new(names, jp_json_text(programs->pdata[i]));
    enum jp_family family;
    const char *name;
    for (size_t i = 0; (name = jp_calls_function(i, &family)); i++)
        json_array_append_new(functions, json_pack("[si]", name, family));
    g_autoptr(json_t) json =
        json_pack("{so so so}", "hwthreads", lists, "programs", names, "functions", functions);
    return json_dumps(json, JSON_COMPACT);
}

static void append_ranks(struct jp_node *node, GByteArray *journal)
{
    size_t count = node->ranks->len;
    g_autofree struct jp_rank_record *records = g_new(struct jp_rank_record, count);
    g_autoptr(GPtrArray) programs = g_ptr_array_new();
    struct jp_call_records calls = {0};
    for (size_t i = 0; i < count; i++) {
        struct jp_rank *rank = jp_node_rank(node, i);
        jp_rank_record(rank, &records[i], &calls);
        records[i].program = program_index(programs, rank);
        records[i].bound = jp_node_is_bound(node, rank);
    }
    if (!node->text.ranks)
        node->text.ranks = ranks_text(node, programs);
    jp_chunk_append(journal, JP_CHUNK_RANKS, node->text.ranks, records, count * sizeof *records);
    jp_chunk_append(journal, JP_CHUNK_CALLS, NULL, calls.calls.row,
                    calls.calls.count * sizeof *calls.calls.row);
    jp_chunk_append(journal, JP_CHUNK_SIZES, NULL, calls.sizes.row,
                    calls.sizes.count * sizeof *calls.sizes.row);
    g_free(calls.calls.row);
    g_free(calls.sizes.row);
}

void jp_snapshot_take(struct jp_node *node, GByteArray *journal)
{
    append_node(node, journal);
    jp_chunk_append(journal, JP_CHUNK_HWTHREADS, NULL, node->topology.hwthreads.row,
                    node->topology.hwthreads.count * sizeof *node->topology.hwthreads.row);
    append_ranks(node, journal);
    if (!node->process_chunks->len)
        jp_store_encode(node->process, node->process_chunks);
    g_byte_array_append(journal, node->process_chunks->data, node->process_chunks->len);
    jp_lanes_encode(node->lanes, journal);
}
