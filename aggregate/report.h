/* report.h - a report in memory: plain tables, one for each dataset of the HDF5 file.
 *
 * Opening reads the tables whose size does not depend on the number of ranks. The others are
 * loaded or scanned on request. Every index and enum in a row has been checked, strings are valid
 * UTF-8 and never NULL, and NaN means "not measured". docs/report-format.md has the file's side.
 */
#ifndef JP_REPORT_H
#define JP_REPORT_H

#include "common/error.h"
#include "common/measure.h"
#include "common/rows.h"
#include "common/timeline.h"

#include <stdbool.h>
#include <stdint.h>

enum { JP_REPORT_VERSION = 1 };

struct jp_job_row {
    const char *run, *tag; /* the tag names the `jobprof run` that started it */
    const char *status;    /* "complete" or "partial" */
    const char *ending;    /* of a partial run: what is known of how it ended */
    const char *command, *program, *user, *directory, *mpi_library;
    const char *slurm_job, *slurm_step;
    const char *missing_ranks; /* such as "2-3,7" */
    const char *counters;      /* the sources that counted events, such as "likwid"; or "" */
    const char *version;       /* of the jobprof that wrote the report */
    int32_t ranks, nodes;
    int32_t hwthreads; /* that ranks may run on */
    double start_time, runtime_s;
    double rank_s, cpu_s, mpi_s; /* sums over the ranks */
    double max_rss_bytes;        /* of the largest rank */
    double parallel_efficiency, load_balance, communication_efficiency;
    double step_s;                                   /* of the timelines */
    double agent_cpu_s, agent_rss_bytes, overhead_s; /* our own cost: the worst node and rank */
};

struct jp_text_row {
    const char *name, *text;
};

struct jp_note_row {
    const char *topic; /* a source's name, or "job" */
    const char *text;
    int32_t node, nodes; /* the first node that said it, and how many did; -1 and 0 for the job */
    uint8_t failure;     /* the source of that name gave up, for this reason */
};

struct jp_node_row {
    const char *host, *cpu, *kernel;
    int32_t ranks;
    int32_t sockets, numa_domains, cores, hwthreads; /* that the node has */
    uint8_t ended;                     /* its ranks had all ended when it was last heard of */
    int32_t allowed_cores, used_cores; /* in the job's cpuset, and that ranks may run on */
    double memory_bytes, base_hz, start_time, runtime_s, agent_cpu_s, agent_rss_bytes;
};

struct jp_hwthread_row {
    int32_t node, id, core, socket, numa;
    int32_t ranks; /* that may run on it */
    uint8_t allowed;
};

struct jp_rank_row {
    int32_t rank, node, pid;
    const char *program;
    const char *hwthreads; /* such as "0-3,8"; see common/cpus.h */
    uint8_t state;         /* jp_rank_state */
    uint8_t bound;
    int32_t code;
    int32_t threads;             /* that did a real share of the work */
    int32_t cores, numa_domains; /* that it may run on */
    int32_t current_call;        /* index into functions, or -1 */
    double current_call_s, runtime_s, cpu_s, mpi_s, max_rss_bytes;
};

/* One MPI function over all ranks. A rank that never called it counts with a time of 0. */
struct jp_function_row {
    const char *name;
    uint8_t family; /* jp_family */
    uint64_t count, bytes;
    double time_s, min_time_s, max_time_s;
    int32_t min_rank, max_rank;
};

struct jp_call_row {
    int32_t rank, function;
    uint64_t count, bytes;
    double time_s;
};

/* The calls of min_bytes to 2 * min_bytes - 1. In function_sizes, `rank` is -1. */
struct jp_size_row {
    int32_t rank, function;
    uint64_t min_bytes, count;
};

struct jp_metric_row {
    const char *group, *name, *unit;
    const char *formula;     /* "" for a collector's metric */
    const char *unavailable; /* why `job` is NaN, or "" */
    uint8_t kind, combine;   /* jp_kind, jp_combine */
    uint8_t shared;          /* other jobs may be in it */
    uint8_t invalid_to_zero; /* show a value that is NaN as 0; see jp_shown_value */
    uint8_t scope;           /* the finest that has values, over which the spread is taken */
    double job;
    double coverage; /* the share of the run that was measured; the least of its inputs */
    double min, mean, max;
    int32_t min_node, min_id, max_node, max_id; /* nodes are -1 if there are no values */
};

/* A row exists only where the metric was measured. Its value is NaN if the formula gave 0/0. */
struct jp_value_row {
    int32_t metric, node, id;
    uint8_t shared;
    double value;
    double min, max; /* over time, for gauges and rates */
};

struct jp_event_row {
    const char *group, *counter, *name;
    const char *unavailable; /* why some node did not count it, or "" */
    int32_t set;             /* events with the same number were counted together */
    uint8_t absent;          /* a box that the processor does not have */
};

struct jp_count_row {
    int32_t event, node;
    uint8_t scope;
    int32_t id;
    double count, seconds;
};

/* Once read, every row has the job's step_s. A TOTAL metric's points are per second. */
struct jp_timeline_row {
    int32_t metric, node, id; /* the node is -1 for the job */
    double step_s;
    float points[JP_POINTS];
};

/* In order of what is at stake. */
struct jp_finding_row {
    const char *id;
    const char *title;  /* a few words */
    const char *text;   /* the evidence, in numbers */
    const char *advice; /* the next step */
    double stake;       /* the share of the allocation that it may waste, 0 to 1 */
};

enum jp_table {
    /* Read on opening, with the job's timelines. */
    JP_TABLE_JOB,
    JP_TABLE_ENVIRONMENT,
    JP_TABLE_NODES,
    JP_TABLE_NOTES,
    JP_TABLE_DEVICES,
    JP_TABLE_FUNCTIONS,
    JP_TABLE_FUNCTION_SIZES,
    JP_TABLE_METRICS,
    JP_TABLE_EVENTS,
    JP_TABLE_FINDINGS,
    /* On request. */
    JP_TABLE_FILES,
    JP_TABLE_HWTHREADS,
    JP_TABLE_RANKS,
    JP_TABLE_CALLS,
    JP_TABLE_SIZES,
    JP_TABLE_COUNTS,
    JP_TABLE_VALUES,                                  /* + a jp_scope other than JOB */
    JP_TABLE_TIMELINES = JP_TABLE_VALUES + JP_SCOPES, /* + RANK, SOCKET, NODE, DEVICE or JOB */
    JP_TABLES = JP_TABLE_TIMELINES + JP_SCOPES
};

/* Ranks are in order. The other large tables go node by node, and a rank's rows lie together. */
struct jp_report {
    const struct jp_job_row *job;
    JP_ROWS(struct jp_job_row) jobs;                         /* the one row that `job` points at */
    JP_ROWS(struct jp_text_row) environment, files, devices; /* a device has only a name */
    JP_ROWS(struct jp_node_row) nodes;
    JP_ROWS(struct jp_note_row) notes;
    JP_ROWS(struct jp_hwthread_row) hwthreads;
    JP_ROWS(struct jp_rank_row) ranks;
    JP_ROWS(struct jp_function_row) functions;
    JP_ROWS(struct jp_call_row) calls;
    JP_ROWS(struct jp_size_row) sizes, function_sizes;
    JP_ROWS(struct jp_metric_row) metrics;
    JP_ROWS(struct jp_value_row) values[JP_SCOPES];
    JP_ROWS(struct jp_event_row) events;
    JP_ROWS(struct jp_count_row) counts;
    JP_ROWS(struct jp_timeline_row) timelines[JP_SCOPES];
    JP_ROWS(struct jp_finding_row) findings;

    const char *path;
    bool loaded[JP_TABLES];
    GStringChunk *strings;
    struct jp_report_file *file;
};

/* Opens a report, or the parts of one: `path` names either, and a report that does not exist is
 * looked for in `path`.parts. Nothing on disk changes. */
struct jp_report *jp_report_open(const char *path, struct jp_error *err);

/* How the error ends if the file is some other program's. */
#define JP_FOREIGN_FILE "it is an HDF5 file, but no jobprof report"

/* Reads only the job's row and the findings, for a listing of many reports. */
struct jp_report *jp_report_peek(const char *path, struct jp_error *err);

/* Reads a whole table into its member, unless it is there already. */
int jp_report_load(struct jp_report *report, enum jp_table table, struct jp_error *err);

/* Hands `visit` a table's rows in order, a batch at a time, without keeping them. */
int jp_report_scan(struct jp_report *report, enum jp_table table,
                   void (*visit)(const void *rows, size_t count, void *data), void *data,
                   struct jp_error *err);

/* Accepts NULL. */
void jp_report_close(struct jp_report *report);

/* A formatted string that lives as long as the report. */
const char *jp_report_text(struct jp_report *report, const char *format, ...) JP_PRINTF(2, 3);

/* The first metric of that name, preferring one with a value; or NULL. `group` may be NULL. */
const struct jp_metric_row *jp_report_metric(const struct jp_report *report, const char *group,
                                             const char *name);

/* `value` as it is shown: a measured NaN becomes 0 where the configuration asks for that. */
double jp_shown_value(const struct jp_metric_row *metric, double value);

/* The metric's job-wide value as it is shown; NaN if it is unavailable. */
double jp_shown_job_value(const struct jp_metric_row *metric);

/* Evaluates `formula` from the stored counts, and adds it to the metrics and the loaded values
 * as group "custom". It names events, or counters where those are not ambiguous. Returns the new
 * metric's index, or -1. */
int jp_report_derive(struct jp_report *report, const char *name, const char *formula,
                     struct jp_error *err);

#endif
