/* journal_reader.h - the journals in a file, one node at a time. Nothing in them is trusted. */
#ifndef JP_JOURNAL_READER_H
#define JP_JOURNAL_READER_H

#include "common/journal.h"
#include "common/rows.h"

#include <stdbool.h>

struct jp_source_part {
    const char *name;
    const char *failure; /* why it gave up, or "" */
    bool silenced;       /* it crashed or blocked, and may have had more to tell */
    const json_t *json;  /* NULL if it never reported */
    JP_ROWS(const struct jp_series_record) series;
    JP_ROWS(const struct jp_timeline_record) timelines;
};

/* Hardware threads and ranks ascend, and every number that is an index or an enum is in range,
 * except those that point into JSON arrays. */
struct jp_journal {
    const struct jp_node_record *node;
    const json_t *json, *rank_json;
    JP_ROWS(const struct jp_hwthread_record) hwthreads;
    JP_ROWS(const struct jp_rank_record) ranks;
    JP_ROWS(const struct jp_call_record) calls;
    JP_ROWS(const struct jp_size_record) sizes;
    JP_ROWS(struct jp_source_part) sources;
    JP_ROWS(struct jp_chunk) chunks; /* own all of the above */
};

/* Calls `visit` with each journal, or with what is whole of it, until that returns false. Fails
 * if some of the file could not be used. */
int jp_journals_read(FILE *file, bool (*visit)(const struct jp_journal *journal, void *data),
                     void *data, struct jp_error *err);

struct jp_journal_head {
    double runtime_s;
    char *tag; /* the caller frees it */
};

/* What a file's first journal says of its run; zeroes if there is none. False if `path` is no
 * regular file that can be read. */
bool jp_journal_peek(const char *path, struct jp_journal_head *head);

#endif
