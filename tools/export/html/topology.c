/* topology.c - the nodes' sockets and cores, with the ranks on them. Like nodes are drawn once. */
#include "common/cpus.h"
#include "tools/export/html/page.h"

enum { MOST_LAYOUTS = 4 };

struct layout {
    int32_t node; /* the first that has it */
    size_t nodes;
};

static void mix(uint64_t *hash, int64_t value)
{
    *hash = (*hash ^ (uint64_t)value) * UINT64_C(1099511628211) + 1;
}

static GArray *find_layouts(const struct jp_report *report)
{
    g_autofree uint64_t *hashes = g_new0(uint64_t, report->nodes.count);
    JP_EACH (thread, report->hwthreads) {
        const int32_t facts[] = {thread->id,   thread->core,  thread->socket,
                                 thread->numa, thread->ranks, thread->allowed};
        for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
            mix(&hashes[thread->node], facts[i]);
    }
    JP_EACH (rank, report->ranks)
        mix(&hashes[rank->node], g_str_hash(rank->hwthreads));

    GArray *layouts = g_array_new(FALSE, FALSE, sizeof(struct layout));
    g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (size_t node = 0; node < report->nodes.count; node++) {
        mix(&hashes[node], g_str_hash(report->nodes.row[node].cpu));
        guint number = GPOINTER_TO_UINT(g_hash_table_lookup(seen, &hashes[node]));
        if (number == 0) {
            g_array_append_vals(layouts, &(struct layout){.node = (int32_t)node}, 1);
            number = layouts->len;
            g_hash_table_insert(seen, &hashes[node], GUINT_TO_POINTER(number));
        }
        g_array_index(layouts, struct layout, number - 1).nodes++;
    }
    return layouts;
}

/* A rank that may run on a hardware thread, and its position among the node's ranks. */
struct owner {
    int32_t rank, position;
};

static struct owner *find_owners(const struct jp_report *report, int32_t node)
{
    struct owner *owners = g_new0(struct owner, JP_MAX_CPUS);
    int32_t position = 0;
    JP_EACH (rank, report->ranks) {
        if (rank->node != node)
            continue;
        struct jp_cpus cpus = {0};
        jp_cpus_parse(&cpus, rank->hwthreads);
        position++;
        for (int cpu = jp_cpus_next(&cpus, -1); cpu >= 0; cpu = jp_cpus_next(&cpus, cpu))
            owners[cpu] = (struct owner){rank->rank, position};
    }
    return owners;
}

static void write_hwthread(struct jp_page *page, const struct jp_hwthread_row *thread,
                           const struct owner *owners)
{
    jp_html(page, "<i title=\"cpu %d\" class=", thread->id);
    if (thread->ranks > 1)
        jp_html(page, "many>×%d</i>", thread->ranks);
    else if (thread->ranks == 1 && thread->id >= 0 && thread->id < JP_MAX_CPUS)
        jp_html(page, "%s>%d</i>", owners[thread->id].position % 2 ? "odd" : "even",
                owners[thread->id].rank);
    else
        jp_html(page, "%s></i>", thread->allowed ? "idle" : "absent");
}

static void write_sockets(struct jp_page *page, int32_t node)
{
    const struct jp_report *report = page->report;
    g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(struct jp_hwthread_row));
    JP_EACH (thread, report->hwthreads)
        if (thread->node == node)
            g_array_append_vals(threads, thread, 1);
    g_array_sort(threads, jp_by_position);
    g_autofree struct owner *owners = find_owners(report, node);

    jp_html(page, "<div class=domains>");
    guint shown = 0;
    for (; shown < threads->len && jp_page_has_room(page); shown++) {
        const struct jp_hwthread_row *at = &g_array_index(threads, struct jp_hwthread_row, shown);
        bool new_domain = shown == 0 || at->socket != at[-1].socket || at->numa != at[-1].numa;
        if (new_domain && shown > 0)
            jp_html(page, "</span></div></div>\n");
        if (new_domain)
            jp_html(page, "<div><p class=note>Socket %d, NUMA domain %d</p><div class=cores><span>",
                    at->socket, at->numa);
        else if (at->core != at[-1].core)
            jp_html(page, "</span><span>");
        write_hwthread(page, at, owners);
    }
    jp_html(page, shown ? "</span></div></div></div>" : "</div>");
    if (shown < threads->len)
        jp_html(page, "<p class=note>Not shown: %s.</p>",
                jp_plural(threads->len - shown, "hardware thread").text);
}

static void write_layout(struct jp_page *page, const struct layout *layout)
{
    const struct jp_node_row *node = &page->report->nodes.row[layout->node];
    jp_html(page, "<div class=card><div class=split><h3>%s", jp_clipped(page, node->host));
    if (layout->nodes > 1)
        jp_html(page, " and %s like it", jp_plural((double)layout->nodes - 1, "node").text);
    jp_html(page, "</h3><p class=note>%s on %d of %s · %s%s%s</p></div>",
            jp_plural(node->ranks, "rank").text, node->used_cores,
            jp_plural(node->cores, "core").text, jp_clipped(page, node->cpu),
            *node->cpu ? " · " : "", jp_bytes(node->memory_bytes).text);
    write_sockets(page, layout->node);
    jp_html(page, "</div>\n");
}

void jp_html_topology(struct jp_page *page)
{
    if (page->report->hwthreads.count == 0)
        return;
    jp_page_section(page, "topology", "Placement",
                    "A box is a hardware thread, with the rank that may run on it. The threads of "
                    "a core are stacked.");
    g_autoptr(GArray) layouts = find_layouts(page->report);
    size_t others = page->report->nodes.count;
    for (guint i = 0; i < MIN(layouts->len, MOST_LAYOUTS) && jp_page_has_room(page); i++) {
        write_layout(page, &g_array_index(layouts, struct layout, i));
        others -= g_array_index(layouts, struct layout, i).nodes;
    }
    jp_html(page, "<p class=legend><i class=\"key odd\"></i>one rank<i class=\"key many\"></i>"
                  "several ranks<i class=\"key idle\"></i>allocated, but unused"
                  "<i class=\"key absent\"></i>not allocated</p>\n");
    jp_page_left_out(page, others, "node");
    jp_html(page, "</section>\n");
}
