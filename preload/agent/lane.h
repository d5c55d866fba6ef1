/* lane.h - a source at work in a thread or a process of its own.
 *
 * A lane keeps its own schedule and its own store. After each round it sends the agent its chunks
 * of the journal, so whatever becomes of it, the agent has what it measured until then.
 */
#ifndef JP_LANE_H
#define JP_LANE_H

#include "preload/sources/source.h"

#include <stdatomic.h>

enum { JP_MAX_LOCAL_RANKS = 4096, JP_MAX_LANES = 64 };

/* What the agent tells all lanes, in memory that forked ones share too. */
struct jp_board {
    _Atomic unsigned version; /* odd while the agent writes; 0 until the job starts */
    double started, interval_s;
    bool stop;
    unsigned wanted[JP_MAX_LANES];
    _Atomic double busy_since[JP_MAX_LANES]; /* from the lanes; 0 between rounds */
    _Alignas(
        struct jp_placement) char placement[sizeof(struct jp_placement) +
                                            JP_MAX_LOCAL_RANKS * sizeof(struct jp_placed_rank)];
};

enum jp_lane_state { JP_LANE_OPENING, JP_LANE_OPEN, JP_LANE_FAILED, JP_LANE_DONE };

/* Followed by `size` bytes of chunks. */
struct jp_lane_report {
    uint32_t state, size;
};

struct jp_lane_task {
    const struct jp_source *source;
    struct jp_context context;
    struct jp_board *board;
    size_t index;
    int fd; /* a byte from the agent means that the board has changed */
};

/* Runs the source until the board says stop, the source fails or the agent is gone. */
void jp_lane_serve(struct jp_lane_task *task);

/* The age at which the round after one at `age` is due. `interval_s` may be 0, for the default. */
double jp_next_round(double age, double interval_s);

#endif
