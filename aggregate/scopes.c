#include "aggregate/scopes.h"

#include "common/cpus.h"

#include <math.h>

/* The scopes in which counts come, and those that they add up to besides the node. */
enum { LAYERS = JP_SCOPE_SOCKET + 1, NODE = 0 };

struct place {
    int within[LAYERS]; /* the unit of each scope that holds this one whole, or -1 */
    int pieces[LAYERS]; /* how many units of each scope make up this one; -1 if they cannot */
    double seconds;     /* for which it was the job's */
    double weight;      /* in a mean */
};

struct jp_layout {
    JP_ROWS(struct jp_scope_unit) units;
    JP_ROWS(struct place) places;
    GHashTable *index; /* by scope and id; 1 more than the position */
};

/* While the layout is made. */
struct cpu {
    const struct jp_hwthread_row *row;
    int unit[LAYERS]; /* its rank's only if it has one alone */
    bool owned;
};

static void *key_of(enum jp_scope scope, int id)
{
    return GSIZE_TO_POINTER((size_t)(unsigned)id * JP_SCOPES + scope);
}

int jp_layout_find(const struct jp_layout *layout, enum jp_scope scope, int id)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(layout->index, key_of(scope, id))) - 1;
}

static int add_unit(struct jp_layout *layout, enum jp_scope scope, int id, double seconds)
{
    int found = jp_layout_find(layout, scope, id);
    if (found >= 0)
        return found;
    *JP_ADD(layout->units) = (struct jp_scope_unit){.scope = scope, .id = id};
    struct place *place = JP_ADD(layout->places);
    *place = (struct place){.seconds = seconds, .weight = 1};
    for (int i = 0; i < LAYERS; i++)
        place->within[i] = INT_MAX; /* no hardware thread seen yet */
    g_hash_table_insert(layout->index, key_of(scope, id),
                        GINT_TO_POINTER((int)layout->units.count));
    return (int)layout->units.count - 1;
}

/* There is always the node's. */
static struct place *place_of(const struct jp_layout *layout, int unit)
{
    g_assert(layout->places.row);
    return &layout->places.row[unit];
}

static void spoil(struct jp_layout *layout, int unit, enum jp_scope layer)
{
    if (unit >= 0 && unit != INT_MAX)
        place_of(layout, unit)->pieces[layer] = -1;
}

/* `cpu` belongs to `unit`. A piece that reaches into two units of a scope spoils both. */
static void cover(struct jp_layout *layout, int unit, const struct cpu *cpu)
{
    g_assert(layout->units.row);
    enum jp_scope layer = layout->units.row[unit].scope;
    int *within = place_of(layout, unit)->within;
    for (enum jp_scope scope = 0; scope < (int)LAYERS; scope++) {
        bool finer =
            layer == JP_SCOPE_SOCKET || (layer == JP_SCOPE_CORE && scope == JP_SCOPE_HWTHREAD);
        if (scope == layer) {
            within[scope] = unit;
        } else if (finer || (within[scope] != INT_MAX && within[scope] != cpu->unit[scope])) {
            spoil(layout, within[scope], layer);
            spoil(layout, cpu->unit[scope], layer);
            within[scope] = -1;
        } else {
            within[scope] = cpu->unit[scope];
        }
    }
}

static void add_rank(struct jp_layout *layout, const struct jp_rank_row *rank, struct cpu **by_id,
                     bool node_is_full)
{
    int unit = add_unit(layout, JP_SCOPE_RANK, rank->rank, rank->runtime_s), count = 0;
    struct jp_cpus cpus;
    jp_cpus_parse(&cpus, rank->hwthreads);
    for (int id = -1; (id = jp_cpus_next(&cpus, id)) >= 0;) {
        struct cpu *cpu = by_id[id];
        if (!cpu)
            continue;
        count++;
        cover(layout, unit, cpu);
        cpu->owned |= rank->bound || node_is_full;
        if (cpu->row->ranks == 1) {
            cpu->unit[JP_SCOPE_RANK] = unit;
        } else {
            spoil(layout, unit, JP_SCOPE_HWTHREAD);
            spoil(layout, unit, JP_SCOPE_CORE);
        }
    }
    place_of(layout, unit)->weight = MAX(MIN(rank->threads, count), 1);
}

/* A unit is shared if one of its cores has no hardware thread that the job owns. */
static void mark_shared(struct jp_layout *layout, const struct cpu *cpus, size_t count)
{
    struct jp_cpus owned_cores = {0};
    for (const struct cpu *cpu = cpus; cpu < cpus + count; cpu++)
        if (cpu->owned)
            jp_cpus_add(&owned_cores, cpu->row->core);
    for (const struct cpu *cpu = cpus; cpu < cpus + count; cpu++) {
        if (jp_cpus_has(&owned_cores, cpu->row->core))
            continue;
        const int units[] = {NODE, jp_layout_find(layout, JP_SCOPE_HWTHREAD, cpu->row->id),
                             jp_layout_find(layout, JP_SCOPE_CORE, cpu->row->core),
                             jp_layout_find(layout, JP_SCOPE_SOCKET, cpu->row->socket),
                             jp_layout_find(layout, JP_SCOPE_NUMA, cpu->row->numa)};
        for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
            if (units[i] >= 0)
                layout->units.row[units[i]].shared = true;
    }
}

static void count_pieces(struct jp_layout *layout)
{
    for (size_t unit = 0; unit < layout->units.count; unit++) {
        enum jp_scope layer = layout->units.row[unit].scope;
        int *within = layout->places.row[unit].within;
        if (layer >= (int)LAYERS)
            continue;
        within[layer] = (int)unit;
        layout->places.row[NODE].pieces[layer]++;
        for (int scope = 0; scope < LAYERS; scope++) {
            if (within[scope] == INT_MAX)
                within[scope] = -1;
            if (within[scope] >= 0 && layout->places.row[within[scope]].pieces[layer] >= 0)
                layout->places.row[within[scope]].pieces[layer]++;
        }
    }
}

struct jp_layout *jp_layout_new(const struct jp_node_row *node,
                                const struct jp_hwthread_row *hwthreads, size_t hwthread_count,
                                const struct jp_rank_row *ranks, size_t rank_count)
{
    struct jp_layout *layout = g_new0(struct jp_layout, 1);
    layout->index = g_hash_table_new(NULL, NULL);
    add_unit(layout, JP_SCOPE_NODE, 0, node->runtime_s);
    g_autofree struct cpu *cpus = g_new0(struct cpu, hwthread_count + 1);
    g_autofree struct cpu **by_id = g_new0(struct cpu *, JP_MAX_CPUS);
    for (size_t i = 0; i < hwthread_count; i++) {
        const struct jp_hwthread_row *row = cpus[i].row = &hwthreads[i];
        if (row->ranks <= 0 || row->id < 0 || row->id >= JP_MAX_CPUS)
            continue;
        by_id[row->id] = &cpus[i];
        cpus[i].unit[JP_SCOPE_HWTHREAD] =
            add_unit(layout, JP_SCOPE_HWTHREAD, row->id, node->runtime_s);
        cpus[i].unit[JP_SCOPE_CORE] = add_unit(layout, JP_SCOPE_CORE, row->core, node->runtime_s);
        cpus[i].unit[JP_SCOPE_SOCKET] =
            add_unit(layout, JP_SCOPE_SOCKET, row->socket, node->runtime_s);
        cpus[i].unit[JP_SCOPE_RANK] = -1;
        add_unit(layout, JP_SCOPE_NUMA, row->numa, node->runtime_s);
    }
    /* Unbound ranks own the cpuset only if they have a thread for each of its cores. */
    int64_t threads = 0;
    for (size_t i = 0; i < rank_count; i++)
        threads += ranks[i].threads;
    for (size_t i = 0; i < rank_count; i++)
        add_rank(layout, &ranks[i], by_id, threads >= node->allowed_cores);
    for (int id = 0; id < JP_MAX_CPUS; id++)
        for (enum jp_scope scope = 0; by_id[id] && scope < (int)LAYERS; scope++)
            if (scope != JP_SCOPE_RANK)
                cover(layout, by_id[id]->unit[scope], by_id[id]);
    count_pieces(layout);
    mark_shared(layout, cpus, hwthread_count);
    return layout;
}

void jp_layout_free(struct jp_layout *layout)
{
    g_hash_table_unref(layout->index);
    g_free(layout->units.row);
    g_free(layout->places.row);
    g_free(layout);
}

const struct jp_scope_unit *jp_layout_units(const struct jp_layout *layout, size_t *count)
{
    *count = layout->units.count;
    return layout->units.row;
}

struct sum {
    double count, seconds; /* of the unit itself, as counted */
    int pieces;
    struct jp_amount amount;
};

static void add_piece(struct sum *sum, const struct jp_amount *piece)
{
    sum->pieces++;
    sum->amount.value += piece->value;
    sum->amount.pieces += piece->pieces;
    sum->amount.coverage += piece->coverage;
    sum->amount.shared |= piece->shared;
}

static void add_layer(const struct jp_layout *layout, enum jp_scope layer, struct sum *sums)
{
    for (size_t unit = 0; unit < layout->units.count; unit++) {
        const struct place *place = &layout->places.row[unit];
        if (sums[unit].seconds <= 0)
            continue;
        double scale = place->seconds / sums[unit].seconds;
        /* Time beyond a rank's end adds next to nothing to its own threads' counts. */
        struct jp_amount piece = {.value = sums[unit].count *
                                           (layer == JP_SCOPE_RANK ? fmax(scale, 1) : scale),
                                  .pieces = place->weight,
                                  .coverage = fmin(1 / scale, 1),
                                  .shared = layout->units.row[unit].shared};
        add_piece(&sums[NODE], &piece);
        for (int scope = 0; scope < LAYERS; scope++)
            if (place->within[scope] >= 0)
                add_piece(&sums[place->within[scope]], &piece);
    }
}

/* Where one source took over from another, each estimate weighs as much as it has seen. */
static void blend(struct jp_amount *amount, const struct sum *sum)
{
    double coverage = sum->amount.coverage / sum->pieces;
    double share = amount->measured ? coverage / (amount->coverage + coverage) : 1;
    amount->value += share * (sum->amount.value - amount->value);
    amount->pieces += share * (sum->amount.pieces - amount->pieces);
    amount->coverage = fmin(amount->coverage + coverage, 1);
    amount->shared |= sum->amount.shared;
    amount->measured = true;
}

void jp_layout_spread(const struct jp_layout *layout, const struct jp_count_row *counts,
                      size_t count, bool absent, struct jp_amount *amounts, size_t stride)
{
    size_t units = layout->units.count;
    unsigned layers = 0;
    for (size_t i = 0; i < count; i++)
        layers |= 1U << counts[i].scope;
    for (size_t unit = 0; unit < units; unit++) {
        enum jp_scope scope = layout->units.row[unit].scope;
        bool nothing = absent && !count && (scope == JP_SCOPE_SOCKET || scope == JP_SCOPE_NODE);
        amounts[unit * stride] = nothing ? JP_NO_NODES : (struct jp_amount){0};
    }
    for (enum jp_scope layer = 0; layer < (int)LAYERS; layer++) {
        if (!(layers >> layer & 1))
            continue;
        g_autofree struct sum *sums = g_new0(struct sum, units);
        for (const struct jp_count_row *row = counts; row < counts + count; row++) {
            int unit = row->scope == layer ? jp_layout_find(layout, layer, row->id) : -1;
            if (unit >= 0) {
                sums[unit].count += row->count;
                sums[unit].seconds += row->seconds;
            }
        }
        add_layer(layout, layer, sums);
        for (size_t unit = 0; unit < units; unit++)
            if (sums[unit].pieces > 0 &&
                sums[unit].pieces == layout->places.row[unit].pieces[layer])
                blend(&amounts[unit * stride], &sums[unit]);
    }
}

void jp_amount_add(struct jp_amount *job, const struct jp_amount *node)
{
    job->measured &= node->measured;
    job->shared |= node->shared;
    job->absent &= node->absent;
    job->value += node->value;
    job->pieces += node->pieces;
    job->coverage = fmin(job->coverage, node->coverage);
}

void jp_job_amount_add(struct jp_job_amount *job, const struct jp_amount *amount,
                       const struct jp_node_row *node)
{
    jp_amount_add(&job->sum, amount);
    if (!node->ended && node->runtime_s > 0) {
        job->open_value += amount->value;
        job->open_rate += amount->value / node->runtime_s;
    }
}

struct jp_amount jp_job_amount_get(const struct jp_job_amount *job, double runtime_s)
{
    struct jp_amount amount = job->sum;
    amount.value += job->open_rate * runtime_s - job->open_value;
    return amount;
}

void jp_node_variables(const struct jp_node_row *node, double variables[JP_VARIABLES])
{
    variables[JP_VAR_TIME] = node->runtime_s;
    variables[JP_VAR_INVERSE_CLOCK] = node->base_hz > 0 ? 1 / node->base_hz : NAN;
    variables[JP_VAR_SOCKETS] = node->sockets;
    variables[JP_VAR_NUMA_DOMAINS] = node->numa_domains;
}

struct jp_amount jp_amount_evaluate(const struct jp_formula *formula, bool averaged,
                                    const struct jp_amount *inputs, double *scratch)
{
    if (!formula)
        return (struct jp_amount){0};
    struct jp_amount result = JP_NO_NODES;
    size_t count, named = 0;
    const size_t *used = jp_formula_inputs(formula, &count);
    for (size_t i = 0; i < count && result.measured; i++) {
        if (used[i] < JP_VARIABLES) {
            result.measured = !isnan(scratch[used[i]]);
            continue;
        }
        const struct jp_amount *input = &inputs[used[i] - JP_VARIABLES];
        jp_amount_add(&result, input);
        scratch[used[i]] =
            averaged && input->pieces > 0 ? input->value / input->pieces : input->value;
        named++;
    }
    /* Boxes that do not exist add nothing to others, but make no metric by themselves. */
    result.absent &= named > 0;
    result.value = result.measured ? jp_formula_eval(formula, scratch) : NAN;
    if (!isfinite(result.value))
        result.value = NAN;
    result.pieces = 1;
    return result;
}
