#include "aggregate/journal_reader.h"

#include "common/cpus.h"
#include "common/text.h"

/* Points `rows` at a chunk's records, and yields whether they fill it exactly. */
#define VIEW(rows, chunk)                                                                          \
    ((rows).row = (chunk)->data, (rows).count = (chunk)->size / sizeof *(rows).row,                \
     (chunk)->size % sizeof *(rows).row == 0)

static bool is_time(double seconds)
{
    return seconds >= 0 && seconds <= JP_MAX_RUNTIME_S;
}

static bool is_cpu(int number)
{
    return number >= 0 && number < JP_MAX_CPUS;
}

static bool take_node(struct jp_journal *journal, const struct jp_chunk *chunk)
{
    const struct jp_node_record *node = chunk->data;
    if (chunk->size != sizeof *node || node->world_size <= 0 || node->world_size > JP_MAX_RANKS ||
        !is_time(node->runtime_s))
        return false;
    journal->node = node;
    journal->json = chunk->json;
    return true;
}

static bool take_hwthreads(struct jp_journal *journal, const struct jp_chunk *chunk)
{
    bool sound = VIEW(journal->hwthreads, chunk);
    JP_EACH (each, journal->hwthreads)
        sound &= is_cpu(each->id) && is_cpu(each->core) && each->socket >= 0 && each->numa >= 0 &&
                 (each == journal->hwthreads.row || each[-1].id < each->id);
    if (!sound)
        journal->hwthreads.count = 0;
    return sound;
}

static bool take_ranks(struct jp_journal *journal, const struct jp_chunk *chunk)
{
    bool sound = VIEW(journal->ranks, chunk) && journal->ranks.count <= JP_MAX_CPUS;
    JP_EACH (each, journal->ranks)
        sound &= each->rank >= 0 && each->rank < journal->node->world_size && each->state >= 0 &&
                 each->state < JP_RANK_STATES && is_time(each->runtime_s) &&
                 (each == journal->ranks.row || each[-1].rank < each->rank);
    if (!sound)
        journal->ranks.count = 0;
    journal->rank_json = chunk->json;
    return sound;
}

static struct jp_source_part *find_source(struct jp_journal *journal, const struct jp_chunk *chunk)
{
    const char *name = jp_json_get_text(chunk->json, "name");
    struct jp_source_part *source = NULL;
    JP_EACH (each, journal->sources)
        if (g_str_equal(each->name, name))
            source = each;
    if (!source)
        (source = JP_ADD(journal->sources))->name = name;
    source->failure = jp_json_get_text(chunk->json, "failure");
    return source;
}

static bool take_source(struct jp_journal *journal, const struct jp_chunk *chunk)
{
    struct jp_source_part *source = find_source(journal, chunk);
    bool sound = VIEW(source->series, chunk);
    JP_EACH (each, source->series)
        sound &= each->scope < JP_SCOPE_JOB && is_time(each->seconds);
    if (!sound)
        source->series.count = 0;
    source->json = chunk->json;
    return sound;
}

static bool take_timelines(struct jp_journal *journal, const struct jp_chunk *chunk)
{
    if (!journal->sources.count)
        return false;
    struct jp_source_part *source = &journal->sources.row[journal->sources.count - 1];
    bool sound = VIEW(source->timelines, chunk);
    JP_EACH (each, source->timelines)
        sound &= each->scope < JP_SCOPE_JOB && each->step_s >= 0.01 && is_time(each->step_s);
    if (!sound)
        source->timelines.count = 0;
    return sound;
}

/* Returns whether the chunk makes sense. */
static bool take(struct jp_journal *journal, const struct jp_chunk *chunk)
{
    enum { MAX_CHUNKS = 1024 };
    if (chunk->type == JP_CHUNK_NODE)
        return take_node(journal, chunk);
    if (!journal->node || journal->chunks.count > MAX_CHUNKS)
        return false;
    switch (chunk->type) {
    case JP_CHUNK_HWTHREADS:
        return take_hwthreads(journal, chunk);
    case JP_CHUNK_RANKS:
        return take_ranks(journal, chunk);
    case JP_CHUNK_CALLS:
        return VIEW(journal->calls, chunk);
    case JP_CHUNK_SIZES:
        return VIEW(journal->sizes, chunk);
    case JP_CHUNK_SOURCE:
        return take_source(journal, chunk);
    case JP_CHUNK_TIMELINES:
        return take_timelines(journal, chunk);
    case JP_CHUNK_FAILURE:
        find_source(journal, chunk)->silenced = true;
        return true;
    default:
        return true;
    }
}

static bool hand_over(struct jp_journal *journal, bool (*visit)(const struct jp_journal *, void *),
                      void *data)
{
    bool more = !journal->node || visit(journal, data);
    JP_EACH (chunk, journal->chunks)
        jp_chunk_clear(chunk);
    g_free(journal->chunks.row);
    g_free(journal->sources.row);
    *journal = (struct jp_journal){0};
    return more;
}

int jp_journals_read(FILE *file, bool (*visit)(const struct jp_journal *journal, void *data),
                     void *data, struct jp_error *err)
{
    struct jp_journal journal = {0};
    struct jp_chunk chunk;
    int result;
    while ((result = jp_chunk_read(file, &chunk, err)) > 0) {
        if (chunk.type == JP_CHUNK_NODE && !hand_over(&journal, visit, data)) {
            jp_chunk_clear(&chunk);
            return 0;
        }
        *JP_ADD(journal.chunks) = chunk;
        if (!take(&journal, &chunk)) {
            result = jp_fail(err, "it holds an impossible value");
            break;
        }
    }
    hand_over(&journal, visit, data);
    return result;
}

static bool take_head(const struct jp_journal *journal, void *head)
{
    *(struct jp_journal_head *)head = (struct jp_journal_head){
        journal->node->runtime_s, g_strdup(jp_json_get_text(journal->json, "tag"))};
    return false;
}

bool jp_journal_peek(const char *path, struct jp_journal_head *head)
{
    *head = (struct jp_journal_head){0};
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    jp_journals_read(file, take_head, head, &(struct jp_error){0});
    fclose(file);
    return true;
}
