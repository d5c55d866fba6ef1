#include "preload/agent/lane.h"

#include "common/clock.h"
#include "common/link.h"
#include "preload/sources/store.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <unistd.h>

struct orders {
    unsigned version;
    double started, interval_s;
    bool stop;
    struct jp_placement *placement;
};

double jp_next_round(double age, double interval_s)
{
    /* On a grid, so that all lanes wake together. By default a step is 1/32 to 1/16 of the age. */
    double step = interval_s > 0 ? interval_s : fmin(jp_timeline_step(age * JP_POINTS / 32), 25.6);
    return (floor(age / step + 1e-6) + 1) * step;
}

static void read_orders(const struct jp_lane_task *task, struct orders *orders)
{
    const struct jp_board *board = task->board;
    const struct jp_placement *placement = (const void *)board->placement;
    for (unsigned version; (version = board->version) != orders->version;) {
        if (version % 2) {
            jp_sleep(1e-4);
            continue;
        }
        size_t size = sizeof *placement + placement->count * sizeof *placement->ranks;
        orders->placement = memcpy(g_realloc(orders->placement, size), placement, size);
        orders->placement->wanted = board->wanted[task->index];
        orders->started = board->started;
        orders->interval_s = board->interval_s;
        orders->stop = board->stop;
        atomic_thread_fence(memory_order_acquire);
        orders->version = version;
    }
}

/* Sleeps until `until`, which may be infinite, or a word from the agent. False if that is gone. */
static bool rest(int fd, double until)
{
    struct pollfd agent = {.fd = fd, .events = POLLIN};
    struct timespec limit = jp_timespec(isinf(until) ? 0 : until - jp_now());
    char words[64];
    return ppoll(&agent, 1, isinf(until) ? NULL : &limit, NULL) <= 0 ||
           read(fd, words, sizeof words) > 0;
}

static void report(const struct jp_lane_task *task, struct jp_sample *sample,
                   enum jp_lane_state state)
{
    g_autoptr(GByteArray) message = g_byte_array_new();
    g_byte_array_set_size(message, sizeof(struct jp_lane_report));
    jp_store_encode(sample, message);
    struct jp_lane_report header = {state, message->len - (uint32_t)sizeof header};
    memcpy(message->data, &header, sizeof header);
    jp_socket_send(task->fd, message->data, message->len);
    task->board->busy_since[task->index] = 0;
}

static int run_rounds(struct jp_lane_task *task, void *state, struct jp_sample *sample,
                      struct jp_error *err)
{
    const struct jp_source *source = task->source;
    struct jp_context *context = &task->context;
    struct orders orders = {0};
    double due = INFINITY, wake = INFINITY;
    int result = 0;
    while (rest(task->fd, wake)) {
        unsigned seen = orders.version;
        read_orders(task, &orders);
        double now = jp_now(), age = now - orders.started;
        if (orders.version == seen && now < wake)
            continue;
        task->board->busy_since[task->index] = now;
        context->placement = orders.placement;
        context->due = now >= due;
        context->last = orders.stop;
        jp_store_begin(sample, age);
        result = source->read(state, sample, err);
        jp_store_end(sample, context);
        if (result < 0 || orders.stop)
            break;
        report(task, sample, JP_LANE_OPEN);
        double interval_s =
            orders.interval_s == 0 && age < 6 ? source->first_interval_s : orders.interval_s;
        if (context->due || isinf(due))
            due = orders.started + jp_next_round(jp_now() - orders.started, interval_s);
        wake = source->max_interval_s > 0 ? fmin(due, now + source->max_interval_s) : due;
        /* A job that is shorter than the user's interval must still see every event set. */
        if (source->hurries && age < orders.interval_s)
            wake = fmin(wake, orders.started + jp_next_round(jp_now() - orders.started, 0));
    }
    /* Before the agent hears of it, since another source may then take over the hardware. */
    source->close(state);
    g_free(orders.placement);
    return result;
}

void jp_lane_serve(struct jp_lane_task *task)
{
    struct jp_sample *sample = jp_store_new(task->source->name);
    struct jp_error err;
    void *state = NULL;
    task->board->busy_since[task->index] = jp_now();
    int result = task->source->open(&state, &task->context, sample, &err);
    if (result >= 0) {
        report(task, sample, JP_LANE_OPEN);
        result = run_rounds(task, state, sample, &err);
    }
    if (result < 0)
        jp_store_fail(sample, err.text);
    report(task, sample, result < 0 ? JP_LANE_FAILED : JP_LANE_DONE);
    jp_store_free(sample);
}
