/* journal.h - what a node measured, as the agent writes it and the report writer reads it.
 *
 * A journal is a snapshot: the agent replaces the whole file, so it is complete at any moment and
 * does not grow with the job. It is a row of chunks, the NODE chunk first. Each has a JSON object
 * for what is text, an array of fixed records for what is bulk, and a checksum, so a torn file
 * still gives its whole chunks. Numbers are little-endian, and NaN means "not measured".
 *
 * Journals outlive releases. New JSON keys and chunk types are ignored by readers that do not
 * know them; any change to a record needs a new JP_JOURNAL_VERSION and a reader for the old one.
 */
#ifndef JP_JOURNAL_H
#define JP_JOURNAL_H

#include "common/error.h"
#include "common/measure.h"
#include "common/timeline.h"

#include <glib.h>
#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

enum { JP_JOURNAL_VERSION = 1, JP_MAX_CHUNK = 64 << 20, JP_MAX_RANKS = 1 << 24 };
#define JP_MAX_RUNTIME_S 1e9

enum jp_chunk_type {
    /* One jp_node_record. JSON: "run", "tag", "host", "user", "directory", "command", "program",
     * "mpi_library", "cpu", "kernel", "environment" (an object), "plan" (groups/plan.h) and
     * "notes" (strings). */
    JP_CHUNK_NODE,
    JP_CHUNK_HWTHREADS, /* jp_hwthread_record, for the whole node */
    /* jp_rank_record. JSON: "hwthreads" (a list such as "0-3,8" for each record), "programs"
     * (names) and "functions" (pairs of name and jp_family). */
    JP_CHUNK_RANKS,
    JP_CHUNK_CALLS, /* jp_call_record */
    JP_CHUNK_SIZES, /* jp_size_record */
    /* jp_series_record. JSON: "name", "failure" (why the source gave up, if it did), "notes",
     * "devices" (names) and "measures", each with "name", "unit", "kind", "combine" and perhaps
     * "unavailable"; an event also has "set", "event" and perhaps "absent". */
    JP_CHUNK_SOURCE,
    JP_CHUNK_TIMELINES, /* jp_timeline_record, for the SOURCE chunk before it */
    /* No records. JSON: "name" and "failure". The agent's word on a source that went silent. */
    JP_CHUNK_FAILURE,
};

/* Followed by the JSON text and the records. */
struct jp_chunk_header {
    char magic[4]; /* "JPRF" */
    uint16_t version, type;
    uint32_t json_size, data_size;
    uint32_t crc; /* zlib's CRC-32 of the 16 bytes above, the JSON text and the records */
};

struct jp_node_record {
    double start_time; /* Unix time at the end of MPI_Init */
    double runtime_s;  /* until the node's last rank ended, or until this snapshot */
    double base_hz, memory_bytes;
    double agent_cpu_s, agent_rss_bytes;
    int32_t world_size;
    int32_t local_size; /* ranks that the launcher put here, profiled or not; 0 if unknown */
    int32_t closed;     /* whether the agent saw every rank end */
    int32_t reserved;
};

struct jp_hwthread_record {
    int32_t id, core, socket, numa;
    int32_t allowed; /* in the job's cpuset */
};

struct jp_rank_record {
    int32_t rank, pid;
    int32_t state, code;  /* jp_rank_state */
    int32_t program;      /* index into "programs" */
    int32_t current_call; /* index into "functions", or -1 */
    int32_t threads;      /* that did a real share of the work */
    int32_t bound;        /* whether it may run on less than the job's cpuset */
    double runtime_s, cpu_s, mpi_s, max_rss_bytes;
    double current_call_s; /* how long it has been in that call, at least */
    double overhead_s;     /* an estimate of what the wrappers cost it */
};

struct jp_call_record {
    int32_t rank, function;
    uint64_t count, bytes;
    double time_s;
};

/* Bin 0 holds the calls of 0 bytes, and bin n those of 2^(n-1) to 2^n - 1. */
struct jp_size_record {
    int32_t rank;
    uint16_t function, bin;
    uint64_t count;
};

struct jp_series_record {
    uint16_t measure, scope;
    int32_t id;
    double amount;   /* a count, a change, or a gauge's integral over time */
    double seconds;  /* that the amount covers */
    double min, max; /* of a gauge's readings, or of a rate between samples */
};

/* Gauges as read; totals, rates and events per second. */
struct jp_timeline_record {
    uint16_t measure, scope;
    int32_t id;
    double step_s;
    float points[JP_POINTS];
};

/* Appends one chunk. `json` is text, so that a writer can keep what does not change; or NULL. */
void jp_chunk_append(GByteArray *journal, enum jp_chunk_type type, const char *json,
                     const void *data, size_t size);

struct jp_chunk {
    unsigned type;
    json_t *json; /* NULL if the chunk has none */
    void *data;
    size_t size;
};

/* Returns 1 with the next whole chunk, 0 at the end of the file, and -1 at a damaged chunk. */
int jp_chunk_read(FILE *file, struct jp_chunk *chunk, struct jp_error *err);
void jp_chunk_clear(struct jp_chunk *chunk);

#endif
