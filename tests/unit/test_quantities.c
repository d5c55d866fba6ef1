#include "aggregate/quantities.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static struct jp_metric_row metric(const char *group, const char *name, const char *unit,
                                   double job)
{
    return (struct jp_metric_row){
        .group = group, .name = name, .unit = unit, .formula = "PMC2/time", .job = job};
}

static void expect(const struct jp_report *report, enum jp_quantity quantity, double expected)
{
    assert_true(fabs(jp_quantity_job(report, quantity) - expected) <= 1e-12 * expected);
}

static void a_weighted_flops_any_is_not_used(void **state)
{
    (void)state;
    struct jp_metric_row metrics[] = {metric("likwid", "flops_any", "GFlops/s", 23),
                                      metric("likwid", "flops_dp", "GFlops/s", 10),
                                      metric("likwid", "flops_sp", "GFlops/s", 3)};
    struct jp_report report = {.metrics = {metrics, G_N_ELEMENTS(metrics), 0}};
    expect(&report, JP_Q_FLOPS, 13e9);
    assert_false(jp_quantity_terms(&report, JP_Q_FLOPS).partial);
    report.metrics.count = 1;
    assert_true(isnan(jp_quantity_job(&report, JP_Q_FLOPS)));
}

static void amds_event_for_both_precisions_counts_once(void **state)
{
    (void)state;
    struct jp_metric_row metrics[] = {metric("FLOPS_DP", "DP", "MFLOP/s", 23),
                                      metric("FLOPS_SP", "SP", "MFLOP/s", 23)};
    struct jp_event_row event = {
        .group = "FLOPS_DP", .counter = "PMC2", .name = "RETIRED_SSE_AVX_FLOPS_ALL"};
    struct jp_report report = {.metrics = {metrics, 2, 0}, .events = {&event, 1, 0}};
    expect(&report, JP_Q_FLOPS, 23e6);
    assert_false(jp_quantity_terms(&report, JP_Q_FLOPS).partial);
}

static void likwids_names_and_units_are_converted(void **state)
{
    (void)state;
    struct jp_metric_row metrics[] = {metric("MEM_DP", "DP", "MFLOP/s", 1500),
                                      metric("MEM_DP", "CPI", "", 0.5),
                                      metric("MEM_DP", "Memory bandwidth", "MBytes/s", 2e4),
                                      metric("MEM_DP", "Vectorization ratio", "", 75)};
    struct jp_report report = {.metrics = {metrics, G_N_ELEMENTS(metrics), 0}};
    expect(&report, JP_Q_FLOPS, 1.5e9);
    assert_true(jp_quantity_terms(&report, JP_Q_FLOPS).partial);
    expect(&report, JP_Q_IPC, 2);
    expect(&report, JP_Q_MEM_BW, 2e10);
    expect(&report, JP_Q_VECTORIZATION, 75);
}

static void nothing_is_guessed(void **state)
{
    (void)state;
    struct jp_metric_row metrics[] = {
        metric("likwid", "mem_bw", "", 20), metric("likwid", "clock", "W", 2),
        metric("custom", "ipc", "", 2), metric("overview", "cpu_power", "W", NAN)};
    struct jp_report report = {.metrics = {metrics, G_N_ELEMENTS(metrics), 0}};
    for (enum jp_quantity quantity = 0; quantity < JP_QUANTITIES; quantity++)
        assert_true(isnan(jp_quantity_job(&report, quantity)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_weighted_flops_any_is_not_used),
        cmocka_unit_test(amds_event_for_both_precisions_counts_once),
        cmocka_unit_test(likwids_names_and_units_are_converted),
        cmocka_unit_test(nothing_is_guessed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
