/* The agent's reading of tallies that are written by hand, in nanoseconds. */
#include "preload/agent/calls.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static const int64_t second = 1000000000;

struct fixture {
    struct jp_tally tally;
    struct jp_calls *calls;
    struct jp_rank_record rank;
    struct jp_call_records records;
};

/* A rank with two threads that began 10 s ago. */
static int set_up(void **state)
{
    struct fixture *f = *state = aligned_alloc(_Alignof(struct fixture), sizeof *f);
    memset(f, 0, sizeof *f);
    f->tally.ticker = JP_TICKER_MONOTONIC;
    f->tally.origin = jp_moment_now(JP_TICKER_MONOTONIC);
    f->tally.origin.ticks -= 10 * second;
    f->tally.origin.seconds -= 10;
    f->tally.address = (uintptr_t)&f->tally;
    f->tally.threads_used = 2;
    f->calls = jp_calls_new(&f->tally);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;
    jp_calls_free(f->calls);
    g_free(f->records.calls.row);
    g_free(f->records.sizes.row);
    free(f);
    return 0;
}

static struct jp_row *add_row(struct fixture *f, uint16_t thread, enum jp_function function)
{
    struct jp_row *row = &f->tally.rows[f->tally.rows_used++];
    *row = (struct jp_row){.steps = 2, .function = (uint16_t)function, .thread = thread};
    return row;
}

static void read_until(struct fixture *f, double until)
{
    f->records.calls.count = f->records.sizes.count = 0;
    f->rank = (struct jp_rank_record){.rank = 5, .runtime_s = 10};
    jp_calls_read(f->calls, until, &f->rank, &f->records);
}

static void threads_add_up_to_one_record(void **state)
{
    struct fixture *f = *state;
    for (uint16_t thread = 0; thread < 2; thread++) {
        struct jp_row *row = add_row(f, thread, JP_MPI_Send_c);
        row->bytes = 100;
        row->sizes[7] = 1;
        row->timed_ticks = 3 * second;
    }
    f->tally.covered_ticks = 4 * second;
    read_until(f, jp_now());

    assert_int_equal(f->records.calls.count, 1);
    const struct jp_call_record *call = f->records.calls.row;
    assert_string_equal(jp_calls_function((size_t)call->function, NULL), "MPI_Send_c");
    assert_true(call->rank == 5 && call->count == 2 && call->bytes == 200);
    assert_float_equal(call->time_s, 6, 1e-3);
    assert_float_equal(f->rank.mpi_s, 4, 1e-3);
    assert_int_equal(f->records.sizes.count, 1);
    assert_true(f->records.sizes.row->bin == 7 && f->records.sizes.row->count == 2);
    assert_int_equal(f->rank.current_call, -1);
}

static void a_call_in_progress_counts_until_the_rank_ended(void **state)
{
    struct fixture *f = *state;
    int64_t since = f->tally.origin.ticks + 2 * second;
    f->tally.threads[1].current = add_row(f, 1, JP_MPI_Recv);
    f->tally.threads[1].since = since;
    f->tally.stretch = ((uint64_t)since << JP_STRETCH_BITS) + 1;
    read_until(f, f->tally.origin.seconds + 9);

    assert_int_equal(f->rank.current_call, JP_MPI_Recv);
    assert_float_equal(f->rank.current_call_s, 7, 1e-3);
    assert_float_equal(f->rank.mpi_s, 7, 1e-3);
    assert_float_equal(f->records.calls.row->time_s, 7, 1e-3);
}

static void a_thread_between_two_polls_is_in_no_call(void **state)
{
    struct fixture *f = *state;
    struct jp_row *row = f->tally.threads[0].current = add_row(f, 0, JP_MPI_Test);
    read_until(f, jp_now());
    assert_int_equal(f->rank.current_call, JP_MPI_Test);
    row->steps |= 1;
    read_until(f, jp_now());
    assert_int_equal(f->rank.current_call, -1);
    assert_int_equal(f->records.calls.row->count, 1);
}

static void estimates_give_way_to_measurements(void **state)
{
    struct fixture *f = *state;
    f->tally.covered_ticks = add_row(f, 0, JP_MPI_Send)->timed_ticks = 4 * second;
    add_row(f, 0, JP_MPI_Test)->sampled_ticks = 7 * second;
    read_until(f, jp_now());

    assert_float_equal(f->records.calls.row[0].time_s, 4, 1e-3);
    assert_float_equal(f->records.calls.row[1].time_s, 6, 1e-3);
    assert_true(f->rank.mpi_s == 10);
}

static double watch(struct fixture *f, double now, double age)
{
    return jp_calls_watch(f->calls, now, age, jp_calls_take_wish(f->calls));
}

static void only_a_hot_rank_is_watched(void **state)
{
    struct fixture *f = *state;
    assert_true(isinf(watch(f, jp_now(), 10)));
    assert_int_equal(f->tally.watched_until, 0);
    f->tally.hot = 1;
    assert_true(watch(f, jp_now(), 10) < 0.02);
    assert_true(f->tally.cap > 0 && !f->tally.hot);
    assert_true(watch(f, jp_now(), 60) > 0.08);
}

static void outlast_a_lease(struct fixture *f)
{
    f->tally.hot = 1;
    watch(f, jp_now(), 0);
    while (jp_ticks(JP_TICKER_MONOTONIC) <= f->tally.watched_until)
        jp_sleep(0.005);
}

static void the_watch_ends_once_no_call_can_go_untimed(void **state)
{
    struct fixture *f = *state;
    struct jp_row *row = add_row(f, 0, JP_MPI_Test);
    /* 1,000 untimed calls have had 2 s, and another 100 have been made of a window of 300. */
    row->timings = 10;
    row->sampled_ticks = 2 * second;
    row->steps = 2220;
    row->due = 2620;
    row->window = 301;
    outlast_a_lease(f);
    assert_true(isfinite(watch(f, jp_now(), 0)));
    assert_int_equal(row->due, 0);
    assert_true(isinf(watch(f, jp_now(), 0)));
    read_until(f, jp_now());
    assert_float_equal(f->records.calls.row->time_s, 2.2, 1e-3);
}

static void an_untimed_call_is_watched_to_its_end(void **state)
{
    struct fixture *f = *state;
    f->tally.threads[0].current = add_row(f, 0, JP_MPI_Recv);
    outlast_a_lease(f);
    for (int i = 0; i < 3; i++)
        assert_true(isfinite(watch(f, jp_now(), 0)));
    f->tally.threads[0].current = NULL;
    assert_true(isinf(watch(f, jp_now(), 0)));
}

/* Looks at an untimed call a period after the last look, and ends it `more_ticks` later. */
static double credit_for_look(struct fixture *f, struct jp_row *row, int64_t more_ticks)
{
    struct jp_thread *thread = &f->tally.threads[0];
    read_until(f, jp_now());
    double before_s = f->records.calls.row->time_s;
    watch(f, 100, 10);
    row->steps += 2;
    thread->current = row;
    watch(f, 100.01, 10);
    thread->answer = thread->question + more_ticks;
    thread->answer_for = jp_call_identity(row);
    thread->current = NULL;
    read_until(f, jp_now());
    return f->records.calls.row->time_s - before_s;
}

static void a_look_counts_only_in_a_long_call(void **state)
{
    struct fixture *f = *state;
    f->tally.hot = 1;
    struct jp_row *row = add_row(f, 0, JP_MPI_Test);
    assert_float_equal(credit_for_look(f, row, 5000), 0, 1e-6);
    assert_float_equal(credit_for_look(f, row, 5000000), 0.01, 1e-6);
}

static void a_scribbled_tally_gives_numbers_within_the_run(void **state)
{
    struct fixture *f = *state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    read_until(f, jp_now());
    for (int round = 0; round < 20; round++) {
        /* Small numbers pass for functions, threads and rows. */
        for (size_t i = 0; i < sizeof f->tally / sizeof(uint16_t); i++)
            ((uint16_t *)&f->tally)[i] = (uint16_t)(g_rand_int(random) >> (round % 2 ? 16 : 26));
        for (size_t i = 0; i < JP_TALLY_THREADS; i += 2)
            f->tally.threads[i].current =
                (struct jp_row *)(f->tally.address + i * 2 * sizeof(struct jp_row));
        assert_true(watch(f, jp_now(), 10) > 0);
        read_until(f, jp_now());
        assert_true(f->rank.mpi_s >= 0 && f->rank.mpi_s <= 10);
        assert_true(f->rank.current_call < JP_FUNCTIONS);
        JP_EACH (call, f->records.calls)
            assert_true(call->function < JP_FUNCTIONS && call->time_s >= 0 &&
                        isfinite(call->time_s));
    }
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(threads_add_up_to_one_record),
        TEST(a_call_in_progress_counts_until_the_rank_ended),
        TEST(a_thread_between_two_polls_is_in_no_call),
        TEST(estimates_give_way_to_measurements),
        TEST(only_a_hot_rank_is_watched),
        TEST(the_watch_ends_once_no_call_can_go_untimed),
        TEST(an_untimed_call_is_watched_to_its_end),
        TEST(a_look_counts_only_in_a_long_call),
        TEST(a_scribbled_tally_gives_numbers_within_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
