/* lanes.h - the agent's side of its sources: which run, who counts what, and when to give up. */
#ifndef JP_LANES_H
#define JP_LANES_H

#include "common/settings.h"
#include "preload/agent/lane.h"

#include <poll.h>

struct jp_lanes;

/* Starts the sources that the plan and the settings ask for. It forks, so call it before there
 * are threads. What `context` points to must live as long as the process. */
struct jp_lanes *jp_lanes_start(const struct jp_context *context,
                                const struct jp_settings *settings, json_t *notes);

/* Tells the sources where the job runs; the first call starts them, and one with `stop` has them
 * read for the last time. `unbound` is whether some rank may run anywhere. */
void jp_lanes_place(struct jp_lanes *lanes, const struct jp_placement *placement, double started,
                    bool unbound, bool stop);

/* Fills in up to JP_MAX_LANES descriptors to poll, and returns their number. */
size_t jp_lanes_descriptors(const struct jp_lanes *lanes, struct pollfd *fds);

/* Takes in what has arrived on those descriptors, and gives up on sources that are overdue. */
void jp_lanes_attend(struct jp_lanes *lanes, const struct pollfd *fds, double now);

/* Whether some source has not yet said if it works. */
bool jp_lanes_opening(const struct jp_lanes *lanes);

/* Whether, after a stop, every source has finished or been given up on. */
bool jp_lanes_finished(const struct jp_lanes *lanes);

/* Appends every source's latest chunks. */
void jp_lanes_encode(const struct jp_lanes *lanes, GByteArray *journal);

/* Adds the CPU time and the resident memory of the sources that are processes. */
void jp_lanes_cost(const struct jp_lanes *lanes, double *cpu_s, double *rss_bytes);

#endif
