/* test_collector.c - the parsing and pacing that the collectors share. */
#include "preload/sources/collectors/collector.h"
#include "preload/sources/store.h"

#include <setjmp.h>

#include <cmocka.h>

static void numbers_are_whole_words_of_64_bits(void **state)
{
    (void)state;
    char line[] = " 7\t18446744073709551615 18446744073709551616 1", *rest = line;
    uint64_t numbers[4];
    assert_int_equal(jp_next_numbers(&rest, numbers, 4), 2);
    assert_int_equal(numbers[0], 7);
    assert_int_equal(numbers[1], UINT64_MAX);
    assert_string_equal(jp_next_word(&rest), "18446744073709551616");

    assert_int_equal(jp_numbered("cpu12", "cpu"), 12);
    const char *const others[] = {"cpu", "cpu1x", "cpu-1", "cpu1.5", "cpu4294967297", "cp", NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        assert_int_equal(jp_numbered(others[i], "cpu"), -1);
}

static void a_kept_kernel_file_is_read_afresh(void **state)
{
    (void)state;
    struct jp_files *files = jp_files_new("/");
    g_autofree char *first = g_strdup(jp_files_text(files, "proc/sys/kernel/random/uuid", NULL));
    const char *second = jp_files_text(files, "proc/sys/kernel/random/uuid", NULL);
    assert_int_equal(strlen(second), 37);
    assert_string_not_equal(first, second);
    jp_files_free(files);
}

static void a_long_kernel_file_is_read_to_its_end(void **state)
{
    (void)state;
    struct jp_files *files = jp_files_new("/");
    for (int round = 0; round < 2; round++) {
        const char *text = jp_files_text(files, "proc/self/smaps", NULL);
        assert_true(strlen(text) > 20000);
        assert_non_null(strstr(text, "[stack]"));
    }
    jp_files_free(files);
}

static void an_endless_file_is_refused(void **state)
{
    (void)state;
    struct jp_files *files = jp_files_new("/dev");
    struct jp_error err;
    assert_null(jp_files_text(files, "zero", &err));
    assert_string_equal(err.text, "/dev/zero: File too large");
    jp_files_free(files);
}

static void a_costly_collector_pauses_more_in_long_jobs(void **state)
{
    (void)state;
    assert_true(jp_pause_for(5, 0.0001, 2e-4) < 0.1);
    assert_true(5 / jp_pause_for(5, 0.003, 2e-4) >= 10); /* points in a job of five seconds */
    assert_true(jp_pause_for(60, 0.0001, 2e-4) < 60.0 / 25);
    assert_true(0.003 / jp_pause_for(60, 0.003, 2e-4) < 0.00021);
    assert_true(jp_pause_for(1e6, 10, 2e-4) <= 60); /* or RAPL could wrap twice */
}

static int readings;

static int count_reading(struct jp_collector *self, struct jp_error *err)
{
    (void)self;
    (void)err;
    readings++;
    return 0;
}

static void a_pause_never_costs_the_last_reading(void **state)
{
    const struct jp_collector_type type = {.read = count_reading};
    struct jp_context context = {.sysroot = "/", .due = true};
    struct jp_error err;
    g_unsetenv("JOBPROF_INTERVAL");
    assert_int_equal(jp_collector_open(&type, state, &context, NULL, &err), 0);
    struct jp_collector *self = *state;
    jp_collector_read(self, NULL, &err);
    self->first_read -= 100;
    self->least_cost_s = 1;
    jp_collector_read(self, NULL, &err);
    assert_int_equal(readings, 1);
    context.last = true;
    jp_collector_read(self, NULL, &err);
    assert_int_equal(readings, 2);
    jp_collector_close(self);
}

/* A rank moves from one hardware thread to another and back. Both are always half busy. */
static void a_mean_rate_survives_a_change_of_placement(void **state)
{
    (void)state;
    const struct jp_measure busy = {"busy", "", JP_KIND_RATE, .combine = JP_COMBINE_MEAN};
    const int cpu_at[] = {0, 0, 1, 1, 1, 0, 0};
    struct jp_sample *sample = jp_store_new("test");
    for (size_t age = 0; age < G_N_ELEMENTS(cpu_at); age++) {
        jp_store_begin(sample, (double)age);
        jp_sample_put(sample, &busy, jp_at_hwthread(cpu_at[age]), 1000 + 50 * age);
        jp_store_end(sample, NULL);
    }
    g_autoptr(GByteArray) journal = g_byte_array_new();
    jp_store_encode(sample, journal);
    jp_store_free(sample);

    FILE *file = fmemopen(journal->data, journal->len, "r");
    struct jp_chunk chunk = {0};
    struct jp_error err;
    assert_int_equal(jp_chunk_read(file, &chunk, &err), 1);
    const struct jp_series_record *series = chunk.data;
    assert_int_equal(chunk.size, 3 * sizeof *series);
    for (size_t i = 0; i < 3; i++)
        assert_true(series[i].amount == 50 * series[i].seconds && series[i].max == 50);
    jp_chunk_clear(&chunk);
    fclose(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_whole_words_of_64_bits),
        cmocka_unit_test(a_kept_kernel_file_is_read_afresh),
        cmocka_unit_test(a_long_kernel_file_is_read_to_its_end),
        cmocka_unit_test(an_endless_file_is_refused),
        cmocka_unit_test(a_costly_collector_pauses_more_in_long_jobs),
        cmocka_unit_test(a_pause_never_costs_the_last_reading),
        cmocka_unit_test(a_mean_rate_survives_a_change_of_placement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
