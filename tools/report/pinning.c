/* pinning.c - where the ranks may run. Nodes that look the same are shown once. */
#include "common/cpus.h"
#include "tools/report/views.h"

enum { MAX_MAP_WIDTH = 44 };

struct node {
    const struct jp_node_row *row;
    JP_ROWS(struct jp_rank_row) ranks;
    JP_ROWS(struct jp_hwthread_row) hwthreads;
    size_t alike; /* later nodes that look the same */
    bool repeats;
};

/* Equal for nodes whose ranks, in order, have the same CPUs and threads. */
static char *signature_of(const struct node *node)
{
    GString *text = g_string_new(NULL);
    JP_EACH (rank, node->ranks)
        g_string_append_printf(text, "%s/%d ", rank->hwthreads, rank->threads);
    JP_EACH (hwthread, node->hwthreads)
        g_string_append_printf(text, "%d.%d.%d ", hwthread->socket, hwthread->numa,
                               hwthread->allowed);
    return g_string_free(text, FALSE);
}

/* A character for each core: '#' if the rank may run on it. '|' parts the NUMA domains. */
static char *map_of(const struct node *node, const struct jp_cpus *cpus)
{
    GString *map = g_string_new("[");
    const struct jp_hwthread_row *previous = NULL;
    JP_EACH (hwthread, node->hwthreads) {
        bool new_domain =
            previous && (hwthread->socket != previous->socket || hwthread->numa != previous->numa);
        if (new_domain)
            g_string_append(map, hwthread->socket != previous->socket ? "][" : "|");
        if (!previous || new_domain || hwthread->core != previous->core)
            g_string_append_c(map, hwthread->allowed ? '.' : 'x');
        if (jp_cpus_has(cpus, hwthread->id))
            map->str[map->len - 1] = '#';
        previous = hwthread;
    }
    g_string_append_c(map, ']');
    if (map->len > MAX_MAP_WIDTH)
        g_string_truncate(map, 0);
    return g_string_free(map, FALSE);
}

static void add_rank(struct jp_grid *grid, const struct node *node, const struct jp_rank_row *rank)
{
    struct jp_cpus cpus = {0}, sockets = {0}, domains = {0};
    jp_cpus_parse(&cpus, rank->hwthreads);
    JP_EACH (hwthread, node->hwthreads) {
        if (jp_cpus_has(&cpus, hwthread->id)) {
            jp_cpus_add(&sockets, hwthread->socket);
            jp_cpus_add(&domains, hwthread->numa);
        }
    }
    g_autofree char *socket_list = jp_cpus_format(&sockets);
    g_autofree char *domain_list = jp_cpus_format(&domains);
    g_autofree char *map = map_of(node, &cpus);
    jp_grid_add_all(grid, jp_phrase("%d", rank->rank).text, rank->hwthreads, socket_list,
                    domain_list, jp_count(rank->threads).text, map, rank->bound ? "" : "unbound",
                    NULL);
}

/* A line for each NUMA domain, with the number of ranks that may run on each core. */
static void print_domains(struct jp_screen *screen, const struct node *node)
{
    struct jp_grid grid = {.layout = "lll", .headless = true};
    g_autoptr(GString) cores = g_string_new(NULL);
    const struct jp_hwthread_row *row = node->hwthreads.row;
    int32_t ranks = 0;
    for (size_t i = 0; i < node->hwthreads.count; i++) {
        bool ends_domain = i + 1 == node->hwthreads.count || row[i + 1].socket != row[i].socket ||
                           row[i + 1].numa != row[i].numa;
        ranks = MAX(ranks, row[i].ranks);
        if (!ends_domain && row[i + 1].core == row[i].core)
            continue;
        g_string_append_c(cores,
                          ranks > 0 || row[i].allowed ? ".123456789+"[CLAMP(ranks, 0, 10)] : 'x');
        ranks = 0;
        if (!ends_domain)
            continue;
        jp_grid_add_all(&grid, jp_phrase("socket %d", row[i].socket).text,
                        jp_phrase("NUMA %d", row[i].numa).text, cores->str, NULL);
        g_string_truncate(cores, 0);
    }
    jp_screen_grid(screen, &grid);
    jp_screen_blank(screen);
}

static void print_node(struct jp_screen *screen, const struct node *node)
{
    const struct jp_node_row *row = node->row;
    jp_screen_line(screen, JP_BOLD, "%s: %s, %s, %s, %s", row->host,
                   jp_plural(row->sockets, "socket").text,
                   jp_plural(row->numa_domains, "NUMA domain").text,
                   jp_plural(row->cores, "core").text, jp_plural(row->hwthreads, "CPU").text);
    print_domains(screen, node);
    struct jp_grid grid = {.layout = "rlllrll"};
    jp_grid_add_all(&grid, "Rank", "CPUs", "Socket", "NUMA", "Threads", "Cores", "", NULL);
    JP_EACH (rank, node->ranks)
        add_rank(&grid, node, rank);
    jp_screen_grid(screen, &grid);
    if (node->alike > 0)
        jp_screen_line(screen, JP_PLAIN, "The ranks of %s are placed in the same way.",
                       jp_plural((double)node->alike, "other node").text);
    jp_screen_blank(screen);
}

int jp_view_pinning(struct jp_screen *screen, struct jp_report *report, struct jp_error *err)
{
    if (jp_report_load(report, JP_TABLE_RANKS, err) < 0 ||
        jp_report_load(report, JP_TABLE_HWTHREADS, err) < 0)
        return -1;
    size_t count = report->nodes.count;
    g_autofree struct node *nodes = g_new0(struct node, count + 1);
    JP_EACH (rank, report->ranks)
        *JP_ADD(nodes[rank->node].ranks) = *rank;
    JP_EACH (hwthread, report->hwthreads)
        *JP_ADD(nodes[hwthread->node].hwthreads) = *hwthread;

    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (struct node *node = nodes; node < nodes + count; node++) {
        node->row = &report->nodes.row[node - nodes];
        if (node->hwthreads.count > 0)
            qsort(node->hwthreads.row, node->hwthreads.count, sizeof *node->hwthreads.row,
                  jp_by_position);
        g_autofree char *signature = signature_of(node);
        struct node *first = g_hash_table_lookup(seen, signature);
        node->repeats = first != NULL;
        if (first)
            first->alike++;
        else
            g_hash_table_insert(seen, g_steal_pointer(&signature), node);
    }
    for (struct node *node = nodes; node < nodes + count; node++) {
        if (!node->repeats)
            print_node(screen, node);
        g_free(node->ranks.row);
        g_free(node->hwthreads.row);
    }
    jp_screen_line(screen, JP_FAINT,
                   "Cores: 1-9 or + ranks may run there, # this rank, . none, x not the job's");
    return 0;
}
