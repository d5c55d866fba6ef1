/* findings_whereabouts.c - where the ranks were last seen, in one sentence. */
#include "aggregate/findings.h"
#include "aggregate/units.h"

enum { MAX_RANGES = 3, MAX_GROUPS = 4 };

/* Ranks that were last seen in the same state. */
struct group {
    const char *doing, *call;
    int32_t count, listed;
    size_t ranges;
    struct {
        int32_t first, last;
    } range[MAX_RANGES];
};

static void add_to_group(struct group *group, int32_t rank)
{
    if (group->ranges > 0 && group->range[group->ranges - 1].last + 1 == rank) {
        group->range[group->ranges - 1].last++;
        group->listed++;
    } else if (group->ranges < MAX_RANGES) {
        group->range[group->ranges].first = group->range[group->ranges].last = rank;
        group->ranges++;
        group->listed++;
    }
    group->count++;
}

static void append_group(GString *text, const struct group *group)
{
    g_string_append(text, group->count == 1 ? "rank " : "ranks ");
    for (size_t i = 0; i < group->ranges; i++) {
        g_string_append_printf(text, "%s%d", i ? "," : "", group->range[i].first);
        if (group->range[i].last > group->range[i].first)
            g_string_append_printf(text, "-%d", group->range[i].last);
    }
    if (group->listed < group->count)
        g_string_append_printf(text, " and %s more", jp_count(group->count - group->listed).text);
    g_string_append_printf(text, " %s%s", group->doing, group->call);
}

static int by_count(const void *a, const void *b)
{
    return ((const struct group *)a)->count - ((const struct group *)b)->count;
}

char *jp_ranks_whereabouts(const struct jp_report *report)
{
    static const char *const outside[JP_RANK_STATES] = {
        [JP_RANK_STARTING] = "in MPI_Init",      [JP_RANK_RUNNING] = "outside MPI",
        [JP_RANK_FINALIZED] = "in MPI_Finalize", [JP_RANK_ABORTED] = "in MPI_Abort",
        [JP_RANK_EXITED] = "in exit()",          [JP_RANK_KILLED] = "outside MPI"};
    g_autoptr(GArray) groups = g_array_new(FALSE, FALSE, sizeof(struct group));
    JP_EACH (rank, report->ranks) {
        struct group key = {.doing = outside[rank->state], .call = ""};
        if (rank->current_call >= 0)
            key = (struct group){.doing = "in ",
                                 .call = report->functions.row[rank->current_call].name};
        guint i = 0;
        while (i < groups->len &&
               (strcmp(g_array_index(groups, struct group, i).doing, key.doing) != 0 ||
                strcmp(g_array_index(groups, struct group, i).call, key.call) != 0))
            i++;
        if (i == groups->len)
            g_array_append_val(groups, key);
        add_to_group(&g_array_index(groups, struct group, i), rank->rank);
    }

    /* The few that are somewhere else are the suspects, so they come first. The majority stays. */
    g_array_sort(groups, by_count);
    GString *text = g_string_new(NULL);
    int32_t others = 0;
    for (guint i = 0; i < groups->len; i++) {
        const struct group *group = &g_array_index(groups, struct group, i);
        if (i + 1 >= MAX_GROUPS && i + 1 < groups->len) {
            others += group->count;
            continue;
        }
        g_string_append(text, i ? "; " : "");
        append_group(text, group);
    }
    if (others > 0)
        g_string_append_printf(text, "; %s elsewhere", jp_plural(others, "rank").text);
    return g_string_free(text, FALSE);
}
