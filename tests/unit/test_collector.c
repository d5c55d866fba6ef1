/* test_collector.c - the parsing and pacing that the collectors share. */
#include "preload/sources/collectors/collector.h"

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

static void a_costly_collector_pauses_only_in_long_jobs(void **state)
{
    (void)state;
    assert_true(jp_collector_pause(5, 0.003) == 0);
    assert_true(jp_collector_pause(60, 0.0001) < 60.0 / 25);
    assert_true(0.003 / jp_collector_pause(60, 0.003) < 0.00021);
    assert_true(jp_collector_pause(1e6, 10) <= 60); /* or RAPL could wrap twice */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_whole_words_of_64_bits),
        cmocka_unit_test(a_kept_kernel_file_is_read_afresh),
        cmocka_unit_test(a_long_kernel_file_is_read_to_its_end),
        cmocka_unit_test(an_endless_file_is_refused),
        cmocka_unit_test(a_costly_collector_pauses_only_in_long_jobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
