/* Finding groups by name, in a scratch home with two stand-ins for installed LIKWIDs. */
#include "groups/plan.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

static const struct jp_cpu cpu = {"", "GenuineIntel", 6, 85, 4, "skylakeX", false};
static char *home;

static void put(const char *path, const char *text)
{
    g_autofree char *folder = g_path_get_dirname(path);
    assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
    assert_true(g_file_set_contents(path, text, -1, NULL));
    assert_int_equal(chmod(path, 0700), 0);
}

/* A group whose one metric is called `mark`. */
static void put_group(const char *folder, const char *name, const char *mark)
{
    g_autofree char *path = g_strdup_printf("%s/%s.txt", folder, name);
    g_autofree char *text = g_strdup_printf("EVENTSET\nPMC0 X\nMETRICS\n%s PMC0\n", mark);
    put(path, text);
}

static int set_up(void **state G_GNUC_UNUSED)
{
    home = g_dir_make_tmp("jobprof-XXXXXX", NULL);
    if (!home || chdir(home) < 0)
        return -1;
    g_autofree char *bin = g_build_filename(home, "module/bin", NULL);
    g_setenv("HOME", home, TRUE);
    g_setenv("PATH", bin, TRUE);
    put("module/bin/likwid-perfctr", "");
    put("site/lib/liblikwid.so", "");
    put("site.json", "{\"likwid\": {\"liblikwid_path\": \"site/lib/liblikwid.so\"}}");
    put_group(".likwid/groups/skylakeX", "ONE", "user");
    put_group(".likwid/groups/haswell", "TWO", "other_cpu");
    put_group("module/share/likwid/perfgroups/skylakeX", "ONE", "module");
    put_group("module/share/likwid/perfgroups/skylakeX", "TWO", "module");
    put_group("module/share/likwid/perfgroups/skylakeX", "overview", "module");
    put_group("site/share/likwid/perfgroups/skylakeX", "TWO", "site");
    put_group(".", "TWO", "here");
    put_group(".", "LOCAL", "here");
    return 0;
}

static int remove_one(const char *path, const struct stat *status G_GNUC_UNUSED,
                      int kind G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED)
{
    return remove(path);
}

static int tear_down(void **state G_GNUC_UNUSED)
{
    int rc = nftw(home, remove_one, 8, FTW_DEPTH | FTW_PHYS);
    g_free(home);
    return rc;
}

static struct jp_plan *load(const char *groups, const char *config)
{
    struct jp_error err;
    struct jp_plan *plan = jp_plan_load(groups, config, &cpu, &err);
    if (!plan)
        fail_msg("%s", err.text);
    return plan;
}

static void expect_marks(const char *groups, const char *config, const char *expected)
{
    g_autoptr(jp_plan) plan = load(groups, config);
    g_autoptr(GString) marks = g_string_new("");
    JP_EACH (set, plan->sets)
        g_string_append_printf(marks, "%s=%s;", set->group, set->metrics.row[0].name);
    assert_string_equal(marks->str, expected);
}

static void precedence(void **state G_GNUC_UNUSED)
{
    expect_marks("ONE,TWO", NULL, "ONE=user;TWO=module;");
    expect_marks("TWO", "site.json", "TWO=site;");
    expect_marks("TWO.txt,~/LOCAL.txt", NULL, "TWO=here;LOCAL=here;");
}

static void lists_as_typed(void **state G_GNUC_UNUSED)
{
    expect_marks(" two, ONE,,TWO,", "", "TWO=module;ONE=user;");
}

static void the_default_is_the_built_in_overview(void **state G_GNUC_UNUSED)
{
    const char *cases[][2] = {{NULL, NULL}, {"", "site.json"}, {"overview", NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(jp_plan) plan = load(cases[i][0], cases[i][1]);
        assert_string_equal(plan->sets.row[0].group, "overview");
        assert_true(g_str_has_suffix(plan->files.row[plan->files.count - 1].path,
                                     "/skylakeX/overview.json"));
        assert_int_equal(plan->notes.count, 0);
    }
}

static void unknown_names(void **state G_GNUC_UNUSED)
{
    struct jp_error err;
    assert_null(jp_plan_load("ONE,LOCAL", NULL, &cpu, &err));
    assert_non_null(strstr(err.text, "write './LOCAL.txt'"));
    assert_null(jp_plan_load("NONE", NULL, &cpu, &err));
    assert_non_null(strstr(err.text, "no group 'NONE' for this processor (skylakeX)"));
    assert_null(jp_plan_load(NULL, "gone.json", &cpu, &err));
    assert_string_equal(err.text, "gone.json: No such file or directory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(precedence),
        cmocka_unit_test(lists_as_typed),
        cmocka_unit_test(the_default_is_the_built_in_overview),
        cmocka_unit_test(unknown_names),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
