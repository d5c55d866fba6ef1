#include "aggregate/units.h"

#include <glib.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void amounts_get_the_prefix_that_suits_them(void **state)
{
    (void)state;
    static const struct {
        double value;
        const char *unit, *expected;
    } cases[] = {
        {155200, "MBytes/s", "155 GB/s"},
        {155.2, "Gbyte/s", "155 GB/s"},
        {2500, "MFLOP/s", "2.50 GFLOP/s"},
        {1234, "GFlops/s", "1.23 TFLOP/s"},
        {2400, "MHz", "2.40 GHz"},
        {999.4, "Watt", "999 W"},
        {999.6, "watts", "1.00 kW"},
        {1024, "kB", "1.00 MiB"},
        {2048, "MByte", "2.00 GiB"},
        {1.073741824, "GBytes", "1.00 GiB"},
        {512, "bytes", "512 B"},
        {0, "B/s", "0 B/s"},
        {9.996, "", "10.0"},
        {0.01234, "", "0.0123"},
        {131072, "", "131,072"},
        {-1234.6, "widgets", "-1,235 widgets"},
        {4.2e9, "", "4.20 G"},
        {1e300, "", "1.00e+300"},
        {71.4, "Percent", "71%"},
        {0.42, "%", "0.4%"},
        {0.001, "%", "<0.1%"},
        {0, "%", "0%"},
        {8, "Mb/s", "8 Mb/s"},
        {250, "ms", "250 ms"},
        {3e-6, "s", "3.00 us"},
        {192, "s", "3 min 12 s"},
        {3599.7, "s", "1 h 00 min"},
        {7500, "sec", "2 h 05 min"},
        {3.6e6, "s", "1,000 h"},
        {NAN, "W", "-"},
        {INFINITY, "W", "inf W"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_string_equal(jp_amount(cases[i].value, cases[i].unit).text, cases[i].expected);
}

static void ranges_share_a_prefix_while_it_is_readable(void **state)
{
    (void)state;
    assert_string_equal(jp_range(51700, 103400, "MB/s").text, "51.7-103 GB/s");
    assert_string_equal(jp_range(3e-6, 2, "s").text, "3.00 us-2.00 s");
    assert_string_equal(jp_range(0.001, 90, "%").text, "0-90%");
    assert_string_equal(jp_range(-2, 3, "").text, "-2 to 3");
    assert_string_equal(jp_range(2.001, 2.002, "GHz").text, "2.00 GHz");
    assert_string_equal(jp_range(NAN, 1, "W").text, "-");
}

static void a_long_unit_is_cut_between_characters(void **state)
{
    (void)state;
    g_autoptr(GString) unit = g_string_new(NULL);
    for (int i = 0; i < 200; i++)
        g_string_append(unit, "€");
    struct jp_phrase phrase = jp_amount(1, unit->str);
    assert_true(g_str_has_prefix(phrase.text, "1 €€"));
    assert_true(g_utf8_validate(phrase.text, -1, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(amounts_get_the_prefix_that_suits_them),
        cmocka_unit_test(ranges_share_a_prefix_while_it_is_readable),
        cmocka_unit_test(a_long_unit_is_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
