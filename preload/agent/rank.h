/* rank.h - one of the node's ranks, as the agent follows it from joining to its end. */
#ifndef JP_RANK_H
#define JP_RANK_H

#include "common/link.h"
#include "preload/agent/calls.h"

struct jp_rank {
    struct jp_link *link;
    pid_t pid;
    int pidfd; /* readable once the process has ended; -1 if there is none */
    struct jp_usage_files files;
    char *program, *command;
    struct jp_calls *calls;
    int rank;
    enum jp_rank_state state; /* as last seen */
    int code;
    bool gone;             /* the process has ended */
    double started, ended; /* jp_now(); until it has ended, `ended` is when it was last seen */
    struct jp_usage usage; /* the latest */
    double peak_rss_bytes;
    clockid_t cpu_clock;
    double cpu_s; /* the latest reading of its CPU clock, which is finer and cheaper than `usage` */

    /* Kept by process.h: the most that has been read, since a later reading may be lower. */
    double highest[JP_USAGE_ITEMS];

    /* Kept by placement.h. */
    struct jp_cpus cpus;
    int threads;
    GHashTable *workers;
};

/* Maps the link in `memory`, which stays the caller's. NULL if it is no link. */
struct jp_rank *jp_rank_join(pid_t pid, int memory);
void jp_rank_free(struct jp_rank *rank);

/* Takes note of what the rank has said, and of its death. Cheap. Returns whether either is new. */
bool jp_rank_look(struct jp_rank *rank, double now);

/* Call when `pidfd` is readable: learns how the rank died, if the kernel still tells. */
void jp_rank_hear_death(struct jp_rank *rank);

/* Brings `usage` and the peak up to date. */
void jp_rank_read_usage(struct jp_rank *rank);

/* Whether there is nothing more to measure. An exit handler may yet call MPI_Finalize. */
bool jp_rank_has_ended(const struct jp_rank *rank);

/* Fills in all but `program` and `bound`, and appends its calls to `records`. */
void jp_rank_record(struct jp_rank *rank, struct jp_rank_record *record,
                    struct jp_call_records *records);

#endif
