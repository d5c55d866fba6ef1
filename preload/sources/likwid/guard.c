#include "preload/sources/likwid/guard.h"

#include "preload/sources/likwid/selectors.h"

#define CORE_ENABLE (UINT64_C(1) << 22)
/* The kernel asks for overflow interrupts. Tools that program the registers themselves cannot. */
#define FIXED_INTERRUPTS UINT64_C(0x88888888)
/* FIXC0 starts from here. Another tool starts it from 0, and so gives itself away even if it
 * selects the very same events. */
#define MARK (UINT64_C(1) << 46)

struct jp_guard {
    int connection;
    jp_selectors table;
    struct jp_claim_record *record;
    bool changing, lost;
};

enum extent { STARTS, WATCHED, EVERYTHING };

struct jp_guard *jp_guard_new(const struct jp_likwid *lib, const struct jp_topology *topology,
                              struct jp_guard_scope scope, struct jp_claim_record *record)
{
    int connection = jp_daemon_connection();
    if (connection < 0)
        return NULL;
    struct jp_guard *guard = g_new0(struct jp_guard, 1);
    guard->connection = connection;
    guard->record = record;
    jp_selectors_list(&guard->table, lib, connection, topology);

    struct jp_cpus sockets = {0};
    JP_EACH (each, topology->hwthreads)
        if (jp_cpus_has(scope.cpus, each->id))
            jp_cpus_add(&sockets, each->socket);
    JP_EACH (row, guard->table) {
        bool on_socket = jp_cpus_has(&sockets, row->socket);
        bool in_job = row->cpu < 0 ? on_socket : jp_cpus_has(scope.cpus, row->cpu);
        row->held = in_job && (row->kind == JP_SELECTOR_BOX ? scope.boxes : scope.cores);
        /* The uncore can be restarted from any CPU of the socket, and tools that do so start
         * that CPU's fixed counters as well. */
        row->watched = row->held || (row->kind == JP_SELECTOR_FIXED && scope.boxes && on_socket);
    }
    return guard;
}

static bool is_within(const struct jp_selector *row, enum extent extent)
{
    if (row->unreadable)
        return false;
    bool shows_start = row->kind != JP_SELECTOR_CORE && row->kind != JP_SELECTOR_BOX;
    return extent == EVERYTHING || (row->watched && (extent == WATCHED || shows_start));
}

/* Fills in `now`. A register that was never in use may turn out not to exist. */
static int look(struct jp_guard *guard, enum extent extent, struct jp_error *err)
{
    g_autofree struct jp_access *accesses = g_new(struct jp_access, guard->table.count);
    size_t count = 0;
    JP_EACH (row, guard->table)
        if (is_within(row, extent))
            accesses[count++] = row->access;
    if (jp_daemon_exchange(guard->connection, accesses, count) < 0)
        return jp_fail(err, "LIKWID's access daemon has ended");

    const struct jp_access *reply = accesses;
    JP_EACH (row, guard->table) {
        if (!is_within(row, extent))
            continue;
        if (reply->error && row->ours)
            return jp_fail(err, "LIKWID's access daemon no longer reads %s", row->counter);
        row->unreadable = reply->error;
        row->now = reply->error ? 0 : reply->value;
        reply++;
    }
    return 0;
}

static bool put(const struct jp_guard *guard, const struct jp_selector *row, uint64_t value)
{
    struct jp_access access = row->access;
    access.operation = JP_REGISTER_WRITE;
    access.value = value;
    return jp_daemon_exchange(guard->connection, &access, 1) == 0 && !access.error;
}

static bool is_in_use(const struct jp_selector *row)
{
    /* The kernel leaves the last event in a core selector that it has disabled. */
    if (row->kind == JP_SELECTOR_CORE)
        return row->now & CORE_ENABLE;
    return (row->kind == JP_SELECTOR_FIXED || row->kind == JP_SELECTOR_BOX) && row->now;
}

static bool has_lost_mark(const struct jp_selector *row)
{
    return row->kind == JP_SELECTOR_FIXED && row[1].ours && row[1].now < MARK;
}

static bool is_foreign(const struct jp_selector *row)
{
    return is_in_use(row) && (row->now != row->ours || has_lost_mark(row));
}

/* Whether the row shows a tool that may be using the socket's uncore too. */
static bool reaches_socket(const struct jp_selector *row)
{
    return row->kind == JP_SELECTOR_BOX ||
           (row->kind == JP_SELECTOR_FIXED && !(row->now & FIXED_INTERRUPTS));
}

static char *describe(const struct jp_selector *row)
{
    return row->cpu < 0 ? g_strdup_printf("%s of socket %d", row->counter, row->socket)
                        : g_strdup_printf("%s of CPU %d", row->counter, row->cpu);
}

static void save(struct jp_guard *guard)
{
    uint32_t count = 0;
    JP_EACH (row, guard->table)
        if ((row->ours || (guard->changing && row->held)) && count < JP_CLAIM_ENTRIES)
            guard->record->entries[count++] = (struct jp_claim_entry){
                row->access.where, row->access.device, row->access.address, row->ours};
    guard->record->count = count;
    guard->record->changing = guard->changing;
}

/* Takes on what the record calls jobprof's. The registers must have been read. */
static void inherit(struct jp_guard *guard)
{
    size_t count = MIN(guard->record->count, JP_CLAIM_ENTRIES);
    JP_EACH (row, guard->table)
        for (size_t i = 0; row->now && i < count; i++) {
            const struct jp_claim_entry *entry = &guard->record->entries[i];
            if (entry->where != row->access.where || entry->device != row->access.device ||
                entry->address != row->access.address)
                continue;
            if (!guard->record->changing)
                row->ours = entry->value;
            else if (row->kind != JP_SELECTOR_MARK)
                row->ours = row->now;
        }
}

/* Where another tool is at work, a selector with jobprof's value may be that tool's by now.
 * Returns how many were cleared. */
static size_t clear_ours(struct jp_guard *guard)
{
    struct jp_cpus cpus = {0}, sockets = {0};
    JP_EACH (row, guard->table) {
        if (is_foreign(row))
            jp_cpus_add(&cpus, row->cpu);
        if (is_foreign(row) && reaches_socket(row))
            jp_cpus_add(&sockets, row->socket);
    }
    size_t cleared = 0;
    JP_EACH (row, guard->table) {
        bool shared = row->kind == JP_SELECTOR_BOX ? jp_cpus_has(&sockets, row->socket)
                                                   : jp_cpus_has(&cpus, row->cpu);
        if (row->kind == JP_SELECTOR_MARK) {
            row->ours = row[-1].ours ? row->ours : 0;
        } else if (row->now != row->ours || has_lost_mark(row)) {
            row->ours = 0;
        } else if (row->ours && !shared && put(guard, row, 0)) {
            row->now = row->ours = 0;
            cleared++;
        }
    }
    save(guard);
    return cleared;
}

int jp_guard_enter(struct jp_guard *guard, bool force, struct jp_sample *sample,
                   struct jp_error *err)
{
    if (!guard)
        return 0;
    bool has_remains = guard->record->count > 0;
    if (look(guard, has_remains ? EVERYTHING : WATCHED, err) < 0)
        return -1;
    if (has_remains) {
        inherit(guard);
        if (clear_ours(guard) > 0)
            jp_sample_note(sample, "cleared the counters that an earlier jobprof run had left");
    }
    JP_EACH (row, guard->table) {
        row->before = row->now;
        if (!row->held || !is_in_use(row))
            continue;
        g_autofree char *name = describe(row);
        if (!force)
            return jp_fail(err,
                           "%s is in use, by site monitoring or another tool; force_overwrite in "
                           "the configuration would take the counters over",
                           name);
        jp_sample_note(sample, "force_overwrite took over counters that were in use");
    }
    return 0;
}

bool jp_guard_sees(const struct jp_guard *guard, const char *counter)
{
    if (!guard)
        return false;
    JP_EACH (row, guard->table)
        if (row->held && !row->unreadable && strcmp(row->counter, counter) == 0)
            return true;
    return false;
}

void jp_guard_begin_change(struct jp_guard *guard)
{
    if (!guard)
        return;
    guard->changing = true;
    save(guard);
}

static int lose(struct jp_guard *guard, const char *what, struct jp_error *err)
{
    guard->lost = true;
    return jp_fail(err,
                   "another tool, such as site monitoring, took over %s during the run; the counts "
                   "since the sample before were dropped",
                   what);
}

int jp_guard_end_change(struct jp_guard *guard, uint64_t *digest, struct jp_error *err)
{
    if (!guard)
        return 0;
    if (look(guard, WATCHED, err) < 0)
        return -1;
    guard->changing = false;
    uint64_t found = 1;
    JP_EACH (row, guard->table)
        if (row->held && row->kind != JP_SELECTOR_MARK)
            found = found * 1000003 + row->now;
    if (*digest && *digest != found) {
        save(guard);
        return lose(guard, "the counters", err);
    }
    *digest = found;

    JP_EACH (row, guard->table) {
        if (row->held && row->kind == JP_SELECTOR_MARK)
            row->ours = row[-1].ours && put(guard, row, MARK) ? MARK : 0;
        else if (row->held)
            row->ours = row->now;
    }
    save(guard);
    return 0;
}

static bool was_touched(const struct jp_selector *row)
{
    if (row->held)
        return row->kind != JP_SELECTOR_MARK && (row->now != row->ours || has_lost_mark(row));
    return row->now && row->now != row->before && reaches_socket(row);
}

int jp_guard_check(struct jp_guard *guard, bool thorough, struct jp_error *err)
{
    if (!guard)
        return 0;
    enum extent extent = thorough ? WATCHED : STARTS;
    if (look(guard, extent, err) < 0) {
        guard->lost = true;
        return -1;
    }
    JP_EACH (row, guard->table) {
        if (is_within(row, extent) && was_touched(row)) {
            g_autofree char *name = describe(row);
            return lose(guard, name, err);
        }
        row->before = row->now;
    }
    return 0;
}

bool jp_guard_is_worn(const struct jp_guard *guard)
{
    if (!guard)
        return false;
    JP_EACH (row, guard->table)
        if (row->kind == JP_SELECTOR_MARK && row->held && row->ours && row->now > 2 * MARK)
            return true;
    return false;
}

bool jp_guard_leave(struct jp_guard *guard)
{
    struct jp_error ignored;
    if (guard && !guard->lost && !guard->changing)
        jp_guard_check(guard, true, &ignored);
    return !guard || !guard->lost;
}

bool jp_guard_sweep(struct jp_guard *guard)
{
    struct jp_error ignored;
    if (!guard || look(guard, EVERYTHING, &ignored) < 0)
        return false;
    clear_ours(guard);
    return guard->record->count > 0;
}

void jp_guard_free(struct jp_guard *guard, bool cleared)
{
    if (!guard)
        return;
    if (cleared) {
        JP_EACH (row, guard->table)
            if (row->held)
                row->ours = 0;
        guard->changing = false;
        save(guard);
    }
    g_free(guard->table.row);
    g_free(guard);
}
