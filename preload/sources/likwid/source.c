/* The likwid source: core, uncore and energy counters of the CPUs and sockets that the job is on.
 */
#include "common/clock.h"
#include "preload/sources/likwid/access.h"
#include "preload/sources/likwid/watch.h"

/* LIKWID sees a wrap only as a value below the one before. Energy wraps in a quarter of an hour at
 * worst, and the memory counters of desktop processors in 13 s at 20 GB/s. */
#define MAX_INTERVAL_S 10
/* How long to wait for a tool that took over to finish, so as to clear what it did not overwrite.
 * perf could not count properly beside it anyway. Site monitoring takes 10 s for an event set. */
#define LINGER_S 15

struct state {
    const struct jp_context *context;
    struct jp_likwid lib;
    struct jp_claim *claim;
    struct jp_ledger *ledger;
    struct jp_watch *watch;
    size_t turn;
    bool scheduled, failed;
    double failed_at;
    struct jp_error failure;
};

/* The slow part of perfmon_init(), which does not depend on the placement. */
static int prepare(struct state *state, struct jp_error *err)
{
    g_free(jp_likwid_output(&state->lib));
    state->lib.perfmon_init_maps();
    g_autofree char *said = jp_likwid_output(&state->lib);
    if (strstr(said, "Unsupported"))
        return jp_fail(err, "%s has no events for this processor (%s); a newer LIKWID may",
                       state->lib.path, state->context->cpu->name);
    jp_likwid_skip_calibration(&state->lib);
    return 0;
}

static int likwid_open(void **opened, const struct jp_context *context, struct jp_sample *sample,
                       struct jp_error *err)
{
    g_autofree struct state *state = g_new0(struct state, 1);
    state->context = context;
    if (jp_likwid_foresee(context, err) < 0 ||
        jp_likwid_load(&state->lib, context, sample, err) < 0)
        return -1;
    if (jp_likwid_connect(&state->lib, context, sample, err) < 0 || prepare(state, err) < 0)
        goto disconnect;
    state->claim = jp_claim_take(err);
    if (!state->claim)
        goto disconnect;
    state->ledger = jp_ledger_new();
    *opened = g_steal_pointer(&state);
    return 0;

disconnect:
    state->lib.HPMfinalize();
    return -1;
}

static int advance(struct state *state, struct jp_sample *sample, struct jp_error *err)
{
    const struct jp_context *context = state->context;
    if (jp_likwid_check_lock(context->options, err) < 0 ||
        (state->watch && jp_watch_read(state->watch, state->ledger, sample, err) < 0))
        return -1;
    if (context->last)
        return 0;
    /* Until the schedule first asks, every read will do, so that a short job sees every set. */
    state->scheduled |= context->due;
    if (state->watch && jp_watch_fits(state->watch))
        return jp_watch_rotate(state->watch, context->due || !state->scheduled, &state->turn,
                               sample, err);

    jp_watch_free(state->watch);
    state->watch = jp_watch_new(&state->lib, context);
    return jp_watch_start(state->watch, jp_claim_record(state->claim), state->turn, sample, err);
}

static int likwid_read(void *opened, struct jp_sample *sample, struct jp_error *err)
{
    struct state *state = opened;
    bool last = state->context->last;
    if (!state->failed && advance(state, sample, &state->failure) < 0) {
        state->failed = true;
        state->failed_at = jp_now();
    }
    if (state->failed || last)
        jp_ledger_settle(state->ledger, sample);
    if (!state->failed)
        return 0;
    if (!last && jp_now() < state->failed_at + LINGER_S && jp_watch_withdraw(state->watch))
        return 0;
    *err = state->failure;
    return -1;
}

static void likwid_close(void *opened)
{
    struct state *state = opened;
    jp_watch_free(state->watch);
    state->lib.HPMfinalize();
    jp_claim_release(state->claim);
    jp_ledger_free(state->ledger);
    g_free(state);
}

const struct jp_source jp_source_likwid = {
    .name = "likwid",
    .isolated = true,
    .by_default = true,
    .hurries = true,
    .max_interval_s = MAX_INTERVAL_S,
    .open = likwid_open,
    .read = likwid_read,
    .close = likwid_close,
};
