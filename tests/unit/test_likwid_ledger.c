/* Which intervals the likwid source's ledger passes on. The test stands in for the sample. */
#include "preload/sources/likwid/ledger.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

struct jp_sample {
    double count[2], seconds[2];
    int notes;
};

void jp_sample_count(struct jp_sample *sample, struct jp_event_id event, enum jp_scope scope,
                     int id, double count, double seconds)
{
    (void)event;
    (void)scope;
    sample->count[id] += count;
    sample->seconds[id] += seconds;
}

void jp_sample_note(struct jp_sample *sample, const char *format, ...)
{
    (void)format;
    sample->notes++;
}

static struct jp_sample account_for(const struct jp_interval *intervals, size_t count)
{
    struct jp_sample sample = {0};
    struct jp_ledger *ledger = jp_ledger_new();
    for (size_t i = 0; i < count; i++)
        jp_ledger_put(ledger, &intervals[i], &sample);
    jp_ledger_settle(ledger, &sample);
    jp_ledger_free(ledger);
    return sample;
}

static void a_doubtful_interval_is_left_out_until_it_no_longer_matters(void **state)
{
    (void)state;
    const struct jp_interval intervals[] = {
        {.count = 1, .seconds = 1, .end_doubt = 0.05},
        {.count = 20, .seconds = 10, .end_doubt = 0.001},
        {.count = 300, .seconds = 1, .end_doubt = 0.05},
    };
    struct jp_sample sample = account_for(intervals, 3);
    assert_true(sample.count[0] == 320 && sample.seconds[0] == 11);
    assert_int_equal(sample.notes, 0);
}

static void the_last_resort_is_the_best_interval_unless_that_is_useless(void **state)
{
    (void)state;
    const struct jp_interval intervals[] = {
        {.id = 0, .count = 1, .seconds = 1, .end_doubt = 0.05},
        {.id = 0, .count = 20, .seconds = 2, .end_doubt = 0.05},
        {.id = 0, .count = 300, .seconds = 1, .end_doubt = 0.04},
        {.id = 1, .count = 4000, .seconds = 1, .end_doubt = 0.5},
    };
    struct jp_sample sample = account_for(intervals, 4);
    assert_true(sample.count[0] == 20 && sample.seconds[0] == 2);
    assert_true(sample.seconds[1] == 0);
    assert_int_equal(sample.notes, 1);
}

static void a_counter_that_runs_on_loses_nothing(void **state)
{
    (void)state;
    const struct jp_interval intervals[] = {
        {.count = 1, .seconds = 1, .end_doubt = 0.009},
        {.count = 20, .seconds = 1, .start_doubt = 0.009, .end_doubt = 0.5, .continues = true},
        {.count = 300, .seconds = 1, .start_doubt = 0.5, .end_doubt = 0.029, .continues = true},
    };
    struct jp_sample sample = account_for(intervals, 3);
    assert_true(sample.count[0] == 321 && sample.seconds[0] == 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_doubtful_interval_is_left_out_until_it_no_longer_matters),
        cmocka_unit_test(the_last_resort_is_the_best_interval_unless_that_is_useless),
        cmocka_unit_test(a_counter_that_runs_on_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
