#include "preload/agent/probe.h"

#include "common/clock.h"
#include "preload/agent/snapshot.h"

#include <sys/mman.h>
#include <unistd.h>

/* Time enough for a few event sets to have their turn. */
static const double trial_s = 0.6, opening_s = 10;

/* It spins, so that there is something to count. */
static void attend(struct jp_node *node)
{
    struct pollfd fds[JP_MAX_LANES];
    poll(fds, jp_lanes_descriptors(node->lanes, fds), 0);
    jp_lanes_attend(node->lanes, fds, jp_now());
}

int jp_probe(struct jp_node *node)
{
    int memory = memfd_create("jobprof", MFD_CLOEXEC);
    struct jp_rank *rank = NULL;
    if (memory >= 0 && ftruncate(memory, sizeof(struct jp_link)) == 0)
        rank = jp_rank_join(getpid(), memory);
    if (!rank || !jp_node_admit(node, rank))
        return 1;
    for (double until = jp_now() + opening_s; jp_lanes_opening(node->lanes) && jp_now() < until;) {
        jp_sleep(0.005);
        attend(node);
    }
    struct jp_link *link = rank->link;
    link->size = 1;
    jp_usage_read_own(&link->at_start);
    link->started = jp_now();
    link->state = JP_RANK_RUNNING;
    jp_node_look(node, jp_now());
    jp_node_start(node);
    while (jp_now() < link->started + trial_s)
        attend(node);

    jp_usage_read_own(&link->at_end);
    link->ended = jp_now();
    link->state = JP_RANK_FINALIZED;
    jp_node_look(node, jp_now());
    jp_node_stop(node);
    while (!jp_lanes_finished(node->lanes))
        attend(node);
    g_autoptr(GByteArray) journal = g_byte_array_new();
    jp_snapshot_take(node, journal);
    return fwrite(journal->data, journal->len, 1, stdout) == 1 && fflush(stdout) == 0 ? 0 : 1;
}
