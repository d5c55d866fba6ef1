/* The timeline of a running total. */
#include "preload/sources/series.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* One busy core as clock ticks of 10 ms show it, with a tick in the job's last millisecond. */
static void a_tick_in_a_last_sliver_is_no_burst(void **state)
{
    (void)state;
    struct jp_series series;
    jp_series_init(&series, 0, JP_SCOPE_NODE, 0, true);
    jp_series_change(&series, 0, 0);
    jp_series_change(&series, 0.2, 0.2);
    jp_series_change(&series, 0.4, 0.19);
    jp_series_change(&series, 0.401, 0.01);

    struct jp_timeline_record timeline;
    assert_true(jp_series_timeline(&series, &timeline));
    double total = 0;
    for (size_t i = 0; i < 5; i++) {
        assert_float_equal(timeline.points[i], 1, 0.01);
        total += (double)timeline.points[i] * (i < 4 ? 0.1 : 0.001);
    }
    assert_float_equal(total, 0.4, 1e-6);
    assert_float_equal(series.record.max, 1, 1e-6);
    jp_series_clear(&series);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_tick_in_a_last_sliver_is_no_burst)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
