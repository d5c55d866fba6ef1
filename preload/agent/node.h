/* node.h - the measuring of one node's part of a run, and its journal. */
#ifndef JP_NODE_H
#define JP_NODE_H

#include "preload/agent/lanes.h"
#include "preload/agent/rank.h"

struct jp_node {
    const char *run;
    struct jp_settings settings;
    struct jp_cpu cpu;
    struct jp_topology topology;
    struct jp_plan *plan;
    struct jp_lanes *lanes;
    json_t *notes;
    GString *complaints; /* lines for the user about the settings */

    GPtrArray *ranks; /* of struct jp_rank; in order of rank once the job has started */
    double started;   /* jp_now() at the end of MPI_Init, or 0 before */
    int world_size, local_size;
    bool closed;

    double peak_rss_bytes; /* the agent's own */

    struct jp_sample *process;
    GByteArray *process_chunks;  /* empty when out of date */
    double usage_age, usage_due; /* ages; the others are times */
    double survey_due, round_due, watch_due;
    size_t placed_as_ended; /* how many ranks the sources know to have ended */
    double ends_due;        /* when they may next be told of more */
    struct {
        char *node, *ranks; /* the chunks' JSON text; NULL when out of date */
    } text;
};

/* Reads the settings and the topology, and starts the sources. Nothing in it can fail: what is
 * bad is replaced by its default, noted and complained of. */
void jp_node_open(struct jp_node *node, const char *run);

/* Takes `rank` over, unless the job has started without it or the node has too many. */
bool jp_node_admit(struct jp_node *node, struct jp_rank *rank);

/* Starts measuring with the ranks that have left MPI_Init, of which there must be one. */
void jp_node_start(struct jp_node *node);

/* Takes note of what each rank has said, and of its death. */
void jp_node_look(struct jp_node *node, double now);

/* Call on JP_SIGNAL_HOT. */
void jp_node_rouse(struct jp_node *node);

/* Does what is due, and returns when there will be more to do. */
double jp_node_measure(struct jp_node *node, double now);

/* Brings the ranks' own figures up to date for a journal, as far as that is cheap. */
void jp_node_refresh(struct jp_node *node, double now);

/* Takes the last readings. The journal is final once the lanes have finished too. */
void jp_node_stop(struct jp_node *node);

void jp_node_note(struct jp_node *node, const char *format, ...) JP_PRINTF(2, 3);

/* From the first rank's start to the last one's end, or to when they were last seen. */
double jp_node_runtime(const struct jp_node *node);

static inline struct jp_rank *jp_node_rank(const struct jp_node *node, size_t index)
{
    return node->ranks->pdata[index];
}

/* Whether the rank may run on less than the job's cpuset. */
bool jp_node_is_bound(const struct jp_node *node, const struct jp_rank *rank);

#endif
