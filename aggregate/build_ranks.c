#include "aggregate/builder.h"
#include "common/cpus.h"
#include "common/text.h"

#include <math.h>

/* Counts distinct numbers. Those of sockets and NUMA domains can be any, so they are folded. */
static void add_id(struct jp_cpus *ids, int id)
{
    jp_cpus_add(ids, id % JP_MAX_CPUS);
}

static const char *text_at(struct jp_builder *builder, const char *list, size_t index)
{
    const char *text = json_string_value(
        json_array_get(json_object_get(builder->journal->rank_json, list), index));
    return g_string_chunk_insert_const(builder->report->strings, text ? text : "");
}

static void add_rank(struct jp_builder *builder, const struct jp_rank_record *record,
                     struct jp_hwthread_row *const *by_id)
{
    struct jp_cpus cpus, known = {0}, cores = {0}, domains = {0};
    jp_cpus_parse(&cpus,
                  text_at(builder, "hwthreads", (size_t)(record - builder->journal->ranks.row)));
    for (int id = -1; (id = jp_cpus_next(&cpus, id)) >= 0;) {
        if (!by_id[id])
            continue;
        by_id[id]->ranks++;
        add_id(&known, id);
        add_id(&cores, by_id[id]->core);
        add_id(&domains, by_id[id]->numa);
    }
    g_autofree char *list = jp_cpus_format(builder->journal->hwthreads.count ? &known : &cpus);
    *JP_ADD(builder->report->ranks) = (struct jp_rank_row){
        .rank = record->rank,
        .node = builder->node,
        .pid = record->pid,
        .program = text_at(builder, "programs", (size_t)record->program),
        .hwthreads = g_string_chunk_insert_const(builder->report->strings, list),
        .state = (uint8_t)record->state,
        .bound = record->bound != 0,
        .code = record->code,
        .threads = CLAMP(record->threads, 1, JP_MAX_CPUS),
        .cores = jp_cpus_count(&cores),
        .numa_domains = jp_cpus_count(&domains),
        .current_call = -1,
        .current_call_s = NAN,
        .runtime_s = record->runtime_s,
        .cpu_s = record->cpu_s,
        .mpi_s = record->mpi_s,
        .max_rss_bytes = record->max_rss_bytes,
    };
    builder->reported[record->rank] = true;
    builder->job.overhead_s = fmax(builder->job.overhead_s, record->overhead_s);
}

static struct jp_node_row *add_node(struct jp_builder *builder,
                                    const struct jp_hwthread_row *hwthreads)
{
    const struct jp_journal *journal = builder->journal;
    struct jp_report *report = builder->report;
    struct jp_cpus sockets = {0}, domains = {0}, cores = {0}, allowed = {0}, used = {0};
    for (size_t i = 0; i < journal->hwthreads.count; i++) {
        const struct jp_hwthread_row *each = &hwthreads[i];
        add_id(&sockets, each->socket);
        add_id(&domains, each->numa);
        add_id(&cores, each->core);
        if (each->allowed)
            add_id(&allowed, each->core);
        if (each->ranks)
            add_id(&used, each->core);
        builder->job.hwthreads += each->ranks > 0;
    }
    struct jp_node_row *node = JP_ADD(report->nodes);
    *node = (struct jp_node_row){
        .host = jp_report_text(report, "%s", jp_json_get_text(journal->json, "host")),
        .cpu = jp_report_text(report, "%s", jp_json_get_text(journal->json, "cpu")),
        .kernel = jp_report_text(report, "%s", jp_json_get_text(journal->json, "kernel")),
        .ranks = (int32_t)journal->ranks.count,
        .sockets = jp_cpus_count(&sockets),
        .numa_domains = jp_cpus_count(&domains),
        .cores = jp_cpus_count(&cores),
        .hwthreads = (int32_t)journal->hwthreads.count,
        .allowed_cores = jp_cpus_count(&allowed),
        .used_cores = jp_cpus_count(&used),
        .ended = journal->node->closed != 0,
        .memory_bytes = journal->node->memory_bytes,
        .base_hz = journal->node->base_hz,
        .start_time = journal->node->start_time,
        .runtime_s = journal->node->runtime_s,
        .agent_cpu_s = journal->node->agent_cpu_s,
        .agent_rss_bytes = journal->node->agent_rss_bytes,
    };
    builder->repeated = !g_hash_table_add(builder->hosts, (char *)node->host);
    if (builder->repeated)
        jp_builder_note(
            builder, "job",
            "ranks on one host could not see each other, as in containers of their own, "
            "so the host is listed more than once; its node metrics stand under the first",
            false);
    return node;
}

void jp_build_node(struct jp_builder *builder)
{
    const struct jp_journal *journal = builder->journal;
    struct jp_report *report = builder->report;
    builder->node = (int)report->nodes.count;
    if (journal->node->local_size > (int)journal->ranks.count && journal->ranks.count)
        builder->unprofiled = true;

    size_t first_hwthread = report->hwthreads.count, first_rank = report->ranks.count;
    JP_EACH (record, journal->hwthreads)
        *JP_ADD(report->hwthreads) = (struct jp_hwthread_row){.node = builder->node,
                                                              .id = record->id,
                                                              .core = record->core,
                                                              .socket = record->socket,
                                                              .numa = record->numa,
                                                              .allowed = record->allowed != 0};
    struct jp_hwthread_row *hwthreads =
        journal->hwthreads.count ? report->hwthreads.row + first_hwthread : NULL;
    g_autofree struct jp_hwthread_row **by_id = g_new0(struct jp_hwthread_row *, JP_MAX_CPUS);
    for (size_t i = 0; i < journal->hwthreads.count; i++)
        by_id[hwthreads[i].id] = &hwthreads[i];
    JP_EACH (record, journal->ranks)
        add_rank(builder, record, by_id);
    builder->layout = jp_layout_new(
        add_node(builder, hwthreads), hwthreads, journal->hwthreads.count,
        journal->ranks.count ? report->ranks.row + first_rank : NULL, journal->ranks.count);
}
