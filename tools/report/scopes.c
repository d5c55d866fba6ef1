/* scopes.c - a row for each node, socket, core, hardware thread, rank or device. */
#include "tools/report/views.h"

#include <math.h>

enum { MAX_MAIN_COLUMNS = 6 };

struct selection {
    const bool *wanted; /* by metric */
    GArray *values;
};

static void select_values(const void *rows, size_t count, void *data)
{
    struct selection *selection = data;
    for (const struct jp_value_row *row = rows; count > 0; count--, row++)
        if (selection->wanted[row->metric])
            g_array_append_vals(selection->values, row, 1);
}

static int by_id(const void *a, const void *b)
{
    const struct jp_value_row *x = a, *y = b;
    return (x->id > y->id) - (x->id < y->id);
}

static int by_node_and_id(const void *a, const void *b)
{
    const struct jp_value_row *x = a, *y = b;
    return x->node != y->node ? (x->node > y->node) - (x->node < y->node) : by_id(a, b);
}

GArray *jp_values_of(struct jp_report *report, enum jp_scope scope, const GPtrArray *metrics,
                     struct jp_error *err)
{
    g_autofree bool *wanted = g_new0(bool, report->metrics.count + 1);
    for (guint i = 0; i < metrics->len; i++)
        wanted[(const struct jp_metric_row *)metrics->pdata[i] - report->metrics.row] = true;
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(struct jp_value_row));
    struct selection selection = {wanted, values};
    if (jp_report_scan(report, JP_TABLE_VALUES + scope, select_values, &selection, err) < 0)
        return NULL;
    g_array_sort(values, scope == JP_SCOPE_RANK ? by_id : by_node_and_id);
    return g_steal_pointer(&values);
}

struct view {
    const struct jp_report *report;
    GPtrArray *columns;
    GArray *values;
    guint next; /* the first of the values that has not been shown */
    bool shared;
    struct jp_grid grid;
};

static const struct jp_value_row *value_at(const struct view *view, guint index)
{
    return index < view->values->len ? &g_array_index(view->values, struct jp_value_row, index)
                                     : NULL;
}

/* Adds the metrics' cells for one unit. Units come in the order of the values. */
static void add_values(struct view *view, int32_t node, int32_t id)
{
    guint first = view->next;
    for (const struct jp_value_row *row;
         (row = value_at(view, view->next)) && row->node == node && row->id == id;)
        view->next++;
    for (guint c = 0; c < view->columns->len; c++) {
        const struct jp_metric_row *metric = view->columns->pdata[c];
        const struct jp_value_row *found = NULL;
        for (guint i = first; i < view->next; i++)
            if (&view->report->metrics.row[value_at(view, i)->metric] == metric)
                found = value_at(view, i);
        bool shared = found && found->shared;
        double value = found ? jp_shown_value(metric, found->value) : NAN;
        jp_grid_add(&view->grid, "%s%s", shared ? "*" : "", jp_amount(value, metric->unit).text);
        view->shared |= shared;
    }
}

static void add_heading(struct view *view)
{
    for (guint c = 0; c < view->columns->len; c++)
        jp_grid_add(&view->grid, "%s", ((struct jp_metric_row *)view->columns->pdata[c])->name);
}

static void add_ranks(struct view *view)
{
    const struct jp_report *report = view->report;
    jp_grid_add_all(&view->grid, "Rank", "Host", "CPUs", "Time", "In MPI", "CPU time",
                    "Peak memory", "Last seen", NULL);
    add_heading(view);
    JP_EACH (rank, report->ranks) {
        jp_grid_add_all(
            &view->grid, jp_phrase("%d", rank->rank).text, report->nodes.row[rank->node].host,
            rank->hwthreads, jp_duration(rank->runtime_s).text,
            jp_percent(rank->mpi_s / rank->runtime_s).text, jp_duration(rank->cpu_s).text,
            jp_bytes(rank->max_rss_bytes).text, jp_rank_fate(report, rank).text, NULL);
        add_values(view, rank->node, rank->rank);
    }
}

static void add_nodes(struct view *view)
{
    const struct jp_report *report = view->report;
    g_autofree double *mpi_s = g_new0(double, report->nodes.count + 1);
    g_autofree double *rank_s = g_new0(double, report->nodes.count + 1);
    JP_EACH (rank, report->ranks) {
        mpi_s[rank->node] += rank->mpi_s;
        rank_s[rank->node] += rank->runtime_s;
    }
    jp_grid_add_all(&view->grid, "Host", "Ranks", "Cores", "In MPI", NULL);
    add_heading(view);
    for (size_t n = 0; n < report->nodes.count; n++) {
        const struct jp_node_row *node = &report->nodes.row[n];
        jp_grid_add_all(&view->grid, node->host, jp_count(node->ranks).text,
                        jp_phrase("%d/%d", node->used_cores, node->cores).text,
                        jp_percent(mpi_s[n] / rank_s[n]).text, NULL);
        add_values(view, (int32_t)n, 0);
    }
}

static void add_units(struct view *view, enum jp_scope scope)
{
    const struct jp_report *report = view->report;
    jp_grid_add_all(&view->grid, "Host", jp_scope_names[scope], NULL);
    add_heading(view);
    for (const struct jp_value_row *row; (row = value_at(view, view->next));) {
        bool named = scope == JP_SCOPE_DEVICE && (size_t)row->id < report->devices.count;
        jp_grid_add_all(&view->grid, report->nodes.row[row->node].host,
                        named ? report->devices.row[row->id].name : jp_phrase("%d", row->id).text,
                        NULL);
        add_values(view, row->node, row->id);
    }
}

/* The main metrics that have values in this scope. Failing those, or for the devices of one
 * `group`, any that were measured in it. */
static int choose_columns(struct view *view, struct jp_report *report, enum jp_scope scope,
                          const char *group, struct jp_error *err)
{
    g_autoptr(GPtrArray) candidates = jp_main_metrics(report);
    guint main_count = candidates->len;
    JP_EACH (metric, report->metrics)
        if (metric->scope == scope && scope != JP_SCOPE_RANK && scope != JP_SCOPE_NODE &&
            metric->min_node >= 0 && !g_ptr_array_find(candidates, metric, NULL))
            g_ptr_array_add(candidates, metric);
    for (guint i = candidates->len; group && i-- > 0;)
        if (strcmp(((struct jp_metric_row *)candidates->pdata[i])->group, group) != 0)
            g_ptr_array_remove_index(candidates, i);
    view->values = jp_values_of(report, scope, candidates, err);
    if (!view->values)
        return -1;
    g_autofree bool *present = g_new0(bool, report->metrics.count + 1);
    for (guint i = 0; i < view->values->len; i++)
        present[value_at(view, i)->metric] = true;

    for (guint i = 0; i < candidates->len && (group || i != main_count || view->columns->len == 0);
         i++) {
        struct jp_metric_row *metric = candidates->pdata[i];
        bool repeats = strcmp(metric->group, "process") == 0 &&
                       (scope == JP_SCOPE_RANK || strcmp(metric->name, "mpi_share") == 0);
        if (present[metric - report->metrics.row] && !repeats &&
            (jp_metric_is_requested(metric) || view->columns->len < MAX_MAIN_COLUMNS))
            g_ptr_array_add(view->columns, metric);
    }
    return 0;
}

static void print_view(struct jp_screen *screen, struct view *view, enum jp_scope scope)
{
    const char *fixed = scope == JP_SCOPE_RANK   ? "rllrrrrl"
                        : scope == JP_SCOPE_NODE ? "lrrr"
                                                 : "ll";
    g_autofree char *right = g_strnfill(view->columns->len, 'r');
    g_autofree char *layout = g_strconcat(fixed, right, NULL);
    view->grid.layout = layout;
    if (scope == JP_SCOPE_RANK)
        add_ranks(view);
    else if (scope == JP_SCOPE_NODE)
        add_nodes(view);
    else
        add_units(view, scope);
    jp_screen_grid(screen, &view->grid);
    if (view->shared)
        jp_screen_line(screen, JP_FAINT, "%s", jp_shared_legend);
}

static void print_nothing(struct jp_screen *screen, const struct jp_report *report,
                          enum jp_scope asked)
{
    /* Ranks and nodes always have rows of their own. */
    bool has_values[JP_SCOPES] = {[JP_SCOPE_RANK] = true, [JP_SCOPE_NODE] = true};
    JP_EACH (metric, report->metrics)
        has_values[metric->scope] |= metric->min_node >= 0;
    g_autoptr(GString) others = g_string_new(NULL);
    for (enum jp_scope scope = 0; scope < JP_SCOPE_JOB; scope++)
        if (has_values[scope] && scope != asked)
            g_string_append_printf(others, "%s%s", others->len ? ", " : "", jp_scope_names[scope]);
    jp_screen_line(screen, JP_PLAIN, "Nothing was measured by %s. There are values by %s.",
                   jp_scope_names[asked], others->str);
}

static int print_table(struct jp_screen *screen, struct jp_report *report, enum jp_scope scope,
                       const GPtrArray *metrics, const char *group, struct jp_error *err)
{
    bool has_own_columns = scope == JP_SCOPE_RANK || scope == JP_SCOPE_NODE;
    if (has_own_columns && jp_report_load(report, JP_TABLE_RANKS, err) < 0)
        return -1;
    g_autoptr(GPtrArray) columns = g_ptr_array_new();
    struct view view = {.report = report, .columns = columns};
    for (guint i = 0; i < metrics->len; i++)
        g_ptr_array_add(columns, metrics->pdata[i]);
    if (metrics->len > 0)
        view.values = jp_values_of(report, scope, metrics, err);
    else if (choose_columns(&view, report, scope, group, err) < 0)
        return -1;
    g_autoptr(GArray) values = view.values;
    if (!values)
        return -1;

    if (has_own_columns || values->len > 0)
        print_view(screen, &view, scope);
    else if (metrics->len == 0)
        print_nothing(screen, report, scope);
    for (guint i = 0; i < metrics->len && values->len == 0; i++) {
        const struct jp_metric_row *metric = metrics->pdata[i];
        if (metric->min_node < 0)
            jp_screen_line(screen, JP_PLAIN, "%s was not measured: %s", metric->name,
                           metric->unavailable);
        else
            jp_screen_line(screen, JP_PLAIN, "%s has no values by %s; its finest scope is %s.",
                           metric->name, jp_scope_names[scope], jp_scope_names[metric->scope]);
    }
    return 0;
}

int jp_view_scope(struct jp_screen *screen, struct jp_report *report, enum jp_scope scope,
                  const GPtrArray *metrics, struct jp_error *err)
{
    /* GPUs, disks and network ports have no column in common, so each kind gets a table. */
    g_autoptr(GHashTable) shown = g_hash_table_new(g_str_hash, g_str_equal);
    JP_EACH (metric, report->metrics) {
        if (scope != JP_SCOPE_DEVICE || metrics->len > 0 || metric->scope != scope ||
            metric->min_node < 0 || !g_hash_table_add(shown, (void *)metric->group))
            continue;
        if (g_hash_table_size(shown) > 1)
            jp_screen_blank(screen);
        if (print_table(screen, report, scope, metrics, metric->group, err) < 0)
            return -1;
    }
    return g_hash_table_size(shown) ? 0 : print_table(screen, report, scope, metrics, NULL, err);
}
