/* calls.c - MPI calls: over all ranks, by size, and of one rank. */
#include "tools/report/views.h"

#include <math.h>

static struct jp_phrase mean_size(uint64_t bytes, uint64_t count)
{
    return bytes && count ? jp_bytes(round((double)bytes / (double)count)) : jp_phrase("%s", "");
}

void jp_view_calls(struct jp_screen *screen, const struct jp_report *report, size_t max_rows)
{
    g_autoptr(GPtrArray) functions = jp_top_functions(report);
    if (functions->len == 0) {
        jp_screen_line(screen, JP_PLAIN, "No MPI calls were recorded.");
        return;
    }
    struct jp_grid grid = {.layout = "LrrLrrr"};
    jp_grid_add_all(&grid, "MPI call", "Time", "Per rank", "Longest", "Calls", "Mean size",
                    "Volume", NULL);
    for (guint i = 0; i < functions->len && i < max_rows; i++) {
        const struct jp_function_row *function = functions->pdata[i];
        bool spread = function->min_time_s < function->max_time_s;
        jp_grid_add_all(
            &grid, function->name, jp_percent(function->time_s / report->job->rank_s).text,
            jp_range(function->min_time_s, function->max_time_s, "s").text,
            spread ? jp_phrase("rank %d", function->max_rank).text : "",
            jp_count((double)function->count).text,
            mean_size(function->bytes, function->count).text,
            function->bytes && !screen->clip ? jp_bytes((double)function->bytes).text : "", NULL);
    }
    jp_screen_grid(screen, &grid);
}

void jp_view_sizes(struct jp_screen *screen, const struct jp_report *report)
{
    if (report->function_sizes.count == 0)
        return;
    g_autoptr(GPtrArray) functions = jp_top_functions(report);
    struct jp_grid grid = {.layout = "lrrrl"};
    jp_grid_add_all(&grid, "MPI call", "Size from", "Calls", "Share", "", NULL);
    for (guint i = 0; i < functions->len; i++) {
        const struct jp_function_row *function = functions->pdata[i];
        const char *name = function->name;
        JP_EACH (size, report->function_sizes) {
            if (&report->functions.row[size->function] != function)
                continue;
            double share = (double)size->count / (double)function->count;
            g_autofree char *bar = jp_bar(screen, share, 20);
            jp_grid_add_all(&grid, name, jp_bytes((double)size->min_bytes).text,
                            jp_count((double)size->count).text, jp_percent(share).text, bar, NULL);
            name = "";
        }
    }
    jp_screen_blank(screen);
    jp_screen_grid(screen, &grid);
}

struct jp_phrase jp_rank_fate(const struct jp_report *report, const struct jp_rank_row *rank)
{
    if (rank->state == JP_RANK_FINALIZED)
        return jp_phrase("%s", "");
    struct jp_phrase state = jp_phrase("%s", jp_rank_state_names[rank->state]);
    if (rank->state == JP_RANK_ABORTED || rank->state == JP_RANK_EXITED || rank->code != 0)
        state = jp_phrase("%s (%s %d)", jp_rank_state_names[rank->state],
                          rank->state == JP_RANK_KILLED ? "signal" : "code", rank->code);
    if (rank->current_call < 0)
        return state;
    return jp_phrase("%s in %s for %s", state.text, report->functions.row[rank->current_call].name,
                     jp_duration(rank->current_call_s).text);
}

struct rank_calls {
    int32_t rank;
    GArray *calls;
};

static void select_calls(const void *rows, size_t count, void *data)
{
    struct rank_calls *selection = data;
    for (const struct jp_call_row *row = rows; count > 0; count--, row++)
        if (row->rank == selection->rank)
            g_array_append_vals(selection->calls, row, 1);
}

static int by_time(const void *a, const void *b)
{
    const struct jp_call_row *x = a, *y = b;
    return (x->time_s < y->time_s) - (x->time_s > y->time_s);
}

int jp_view_rank(struct jp_screen *screen, struct jp_report *report, int32_t number,
                 struct jp_error *err)
{
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(struct jp_call_row));
    if (jp_report_load(report, JP_TABLE_RANKS, err) < 0 ||
        jp_report_scan(report, JP_TABLE_CALLS, select_calls, &(struct rank_calls){number, calls},
                       err) < 0)
        return -1;
    const struct jp_rank_row *rank = NULL;
    JP_EACH (row, report->ranks)
        if (row->rank == number)
            rank = row;
    if (!rank) {
        jp_screen_line(screen, JP_PLAIN, "The report has no data of rank %d.", number);
        return 0;
    }

    jp_screen_line(screen, JP_BOLD, "Rank %d: %s, process %d on %s", number, rank->program,
                   rank->pid, report->nodes.row[rank->node].host);
    jp_screen_line(screen, JP_PLAIN, "%s CPUs %s, with %s", rank->bound ? "Bound to" : "Unbound on",
                   rank->hwthreads, jp_plural(rank->threads, "working thread").text);
    jp_screen_line(screen, JP_PLAIN, "Ran %s, %s in MPI; CPU time %s, peak memory %s",
                   jp_duration(rank->runtime_s).text, jp_duration(rank->mpi_s).text,
                   jp_duration(rank->cpu_s).text, jp_bytes(rank->max_rss_bytes).text);
    if (rank->state != JP_RANK_FINALIZED)
        jp_screen_line(screen, JP_BAD, "Last seen: %s", jp_rank_fate(report, rank).text);
    if (calls->len == 0)
        return 0;

    g_array_sort(calls, by_time);
    struct jp_grid grid = {.layout = "lrrrrr"};
    jp_grid_add_all(&grid, "MPI call", "Time", "Share", "Calls", "Mean size", "Volume", NULL);
    for (guint i = 0; i < calls->len; i++) {
        const struct jp_call_row *call = &g_array_index(calls, struct jp_call_row, i);
        jp_grid_add_all(
            &grid, report->functions.row[call->function].name, jp_duration(call->time_s).text,
            jp_percent(call->time_s / rank->runtime_s).text, jp_count((double)call->count).text,
            mean_size(call->bytes, call->count).text,
            call->bytes ? jp_bytes((double)call->bytes).text : "", NULL);
    }
    jp_screen_blank(screen);
    jp_screen_grid(screen, &grid);
    return 0;
}
