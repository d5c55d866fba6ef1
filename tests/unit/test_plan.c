#include "common/text.h"
#include "groups/load.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define EVENTS "EVENTSET\nFIXC0 INSTR_RETIRED_ANY\nFIXC1 CPU_CLK_UNHALTED_CORE\nMETRICS\n"

static const double counts[] = {2, 0.5, 1, 1, /* events: */ 12, 4};

/* JSON is written with single quotes here. */
static int add(struct jp_plan *plan, const char *path, const char *text, bool smt,
               struct jp_error *err)
{
    g_autofree char *bytes = g_strdelimit(g_strdup(text), "'", '"');
    struct jp_cpu cpu = {.smt = smt};
    return jp_plan_add_bytes(plan, path, bytes, strlen(bytes), JP_FILE_ANY, &cpu, err);
}

static void extend(struct jp_plan *plan, const char *path, const char *text)
{
    struct jp_error err;
    if (add(plan, path, text, false, &err) < 0)
        fail_msg("%s", err.text);
}

static struct jp_plan *load(const char *text)
{
    struct jp_plan *plan = g_new0(struct jp_plan, 1);
    extend(plan, "f", text);
    return plan;
}

static void expect_in(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" is not in \"%s\"", part, text ? text : "");
}

static void refused(const char *text, const char *message)
{
    g_autoptr(jp_plan) plan = g_new0(struct jp_plan, 1);
    struct jp_error err;
    assert_int_equal(add(plan, "f", text, false, &err), -1);
    expect_in(err.text, message);
}

static void expect_metric(const struct jp_metric *metric, const char *name, const char *unit,
                          double value)
{
    assert_string_equal(metric->name, name);
    assert_string_equal(metric->unit, unit);
    assert_non_null(metric->formula);
    assert_true(jp_formula_eval(metric->formula, counts) == value);
}

static void metric_lines(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *line, *name, *unit;
        double value;
    } cases[] = {
        {"L1 to/from L2 [MBytes/s]  FIXC0/time", "L1 to/from L2", "MBytes/s", 6},
        {"DP [MFLOP/s] (AVX assumed) FIXC0", "DP (AVX assumed)", "MFLOP/s", 12},
        {"Hit rate = FIXC0/FIXC1", "Hit rate", "", 3},
        {"Hit rate [%] FIXC1", "Hit rate (2)", "%", 4},
        {"LONG latency loads FIXC1", "LONG latency loads", "", 4},
        {"SHORT loops FIXC1", "SHORT loops", "", 4},
        {"METRICS seen FIXC1", "METRICS seen", "", 4},
        {"Latency avg (FIXC0/FIXC1)", "Latency avg", "", 3},
        {"Misses in % FIXC1", "Misses in %", "", 4},
        {"Calls from C++ FIXC1", "Calls from C++", "", 4},
        {"Debt -FIXC1", "Debt", "", -4},
        {"Level 2 # of loads FIXC1", "Level 2 # of loads", "", 4},
        {"IPC FIXC0/FIXC1 # the usual one", "IPC", "", 3},
        {"Heat [\xb0"
         "C] FIXC1",
         "Heat", "°C", 4},
    };
    g_autoptr(GString) text = g_string_new(EVENTS);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_string_append_printf(text, "%s\n", cases[i].line);
    g_autoptr(jp_plan) plan = load(text->str);
    assert_int_equal(plan->sets.row[0].metrics.count, G_N_ELEMENTS(cases));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_metric(&plan->sets.row[0].metrics.row[i], cases[i].name, cases[i].unit,
                      cases[i].value);
}

static void a_bad_metric_costs_only_itself(void **state G_GNUC_UNUSED)
{
    const char *cases[][2] = {
        {"IPC FIXC0/FIXC7", "f:5: metric 'IPC': 'FIXC7' is not defined"},
        {"IPC FIXC0 / FIXC1", "f:5: metric 'IPC': the formula has a space"},
        {"IPC FIXC7 / FIXC1", "f:5: metric 'IPC': the formula has a space"},
        {"Rest [1] FIXC0 -FIXC1", "f:5: metric 'Rest': the formula has a space"},
        {"Top max(FIXC0, FIXC1)", "f:5: metric 'Top': the formula has a space"},
        {"FIXC0/FIXC1", "needs a name and then a formula"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *alone = g_strconcat(EVENTS, cases[i][0], NULL);
        g_autofree char *text = g_strconcat(alone, "\nGood FIXC1", NULL);
        g_autoptr(jp_plan) plan = load(text);
        const struct jp_metric *metrics = plan->sets.row[0].metrics.row;
        assert_true(!metrics[0].formula && metrics[0].faulty);
        expect_in(metrics[0].broken, cases[i][1]);
        assert_string_equal(plan->notes.row[0], metrics[0].broken);
        expect_metric(&metrics[1], "Good", "", 4);
        refused(alone, cases[i][1]);
    }
}

static void saved_forms_read_alike(void **state G_GNUC_UNUSED)
{
    const char *forms[] = {
        "SHORT Mine\nEVENTSET\nA X\nB:EDGEDETECT Y\nMETRICS\nR [1/s] A/B:EDGEDETECT\nLONG\nq 1",
        "\xef\xbb\xbfSHORT Mine\r\nEVENTSET\r\nA\tX\r\n\tB:EDGEDETECT Y \r\n\r\nMETRICS\r\n"
        "R\t[1/s]\xc2\xa0"
        "A/B:EDGEDETECT\r\n",
        "9 lines\nPlaintext\n|\nSHORT Mine\n||\nEVENTSET\n\nA X\n|\n\nB:EDGEDETECT Y\nMETRICS\n|\n"
        "R [1/s] A/B:EDGEDETECT\n|",
        "# mine\rMETRICS\rR [1/s] A/B:EDGEDETECT\rLONG\rText.\rEVENTSET\rA X # a\r#C Z\r"
        "B:EDGEDETECT Y\rSHORT Mine",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autoptr(jp_plan) plan = load(forms[i]);
        const struct jp_set *set = plan->sets.row;
        assert_true(set->events.count == 2 && set->metrics.count == 1 && !plan->notes.count);
        assert_string_equal(set->events.row[1].counter, "B:EDGEDETECT");
        assert_string_equal(set->events.row[1].name, "Y");
        assert_string_equal(plan->files.row[0].description, "Mine");
        expect_metric(set->metrics.row, "R", "1/s", 3);
    }
}

static void bad_group_files(void **state G_GNUC_UNUSED)
{
    refused("", "f:1: no line says EVENTSET");
    refused("SHORT x\nEVENTSET\nMETRICS\nm 1", "f:2: EVENTSET lists no event");
    refused("EVENTSET\nA X\n", "f:2: the file ends without a METRICS");
    refused(EVENTS, "f:4: METRICS lists no metric");
    refused("EVENTSET\nA X\nMETRIC\nm A", "f:3: expected a counter and an event");
    refused("EVENTSET\nA X\n\nA:INVERT Y", "f:4: counter 'A' is already counting X");
    refused("EVENTSET\nA X,Y", "f:2: 'X,Y' is no event name");
    refused("EVENTSET\nA X:PMC1", "f:2: 'X:PMC1' is no event name");
    refused("EVENTSET\nA:STATE=1,B X", "f:2: 'A:STATE=1,B' is not of the form");
    refused(EVENTS "m 1\nLONG\n" EVENTS, "f:7: a second EVENTSET");
}

static void smt_forbids_a_group(void **state G_GNUC_UNUSED)
{
    for (int smt = 0; smt < 2; smt++) {
        g_autoptr(jp_plan) plan = g_new0(struct jp_plan, 1);
        struct jp_error err;
        assert_int_equal(add(plan, "f", "REQUIRE_NOHT\n" EVENTS "m FIXC0", smt, &err), 0);
        const struct jp_set *set = plan->sets.row;
        assert_int_equal(set->events.count, smt ? 0 : 2);
        if (smt)
            expect_in(set->metrics.row[0].broken, "f:1: the group needs SMT switched off");
        else
            expect_metric(set->metrics.row, "m", "", 12);
    }
}

static void what_is_averaged(void **state G_GNUC_UNUSED)
{
    g_autoptr(jp_plan) plan =
        load("EVENTSET\nPMC0 CPU_CYCLES\nFIXC1 CPU_CLK_UNHALTED_CORE\nTMP0 TEMP_CORE\n"
             "UBOXFIX UNCORE_CLOCK\nSW0 PAGE_FAULTS\nSW1 TASK_CLOCK\nMETRICS\n"
             "Mean clock [MHz] 1.E-06*PMC0/time\nMean uncore [GHz] UBOXFIX/time/1E9\n"
             "Mean heat [F] TMP0*1.8+32\nMean frequency PMC0/time\n"
             "Clock [MHz] 1.E-06*(PMC0/FIXC1)/inverseClock\nBusy [s] FIXC1*inverseClock\n"
             "Fault frequency [Hz] SW0/time\nTask clock SW1/time\n"
             "Box [GHz] UBOXFIX/(FIXC1*inverseClock)\n");
    JP_EACH (metric, plan->sets.row[0].metrics) {
        assert_int_equal(metric->averaged, g_str_has_prefix(metric->name, "Mean"));
        assert_int_equal(!metric->formula, g_str_equal(metric->name, "Box"));
    }
}

static const char config[] =
    "a title\n"
    "{'cpustat': {'odd \\' }': [[], {}, 1.5, null]}, 'likwid': {'invalid_to_zero': true,\n"
    " 'colour': 1, 'eventsets': [\n"
    "  {'events': {'PMC0': 'X', 'PMC1': 'Y'}, 'metrics': [\n"
    "   {'name': 'n', 'calc': 'PMC0', 'scope': 'cpu', 'send_node_total_values': true},\n"
    "   {'name': 'typo', 'publish': true,\n"
    "    'calc': 'PMC2'}]},\n"
    "  {'events': {'PMC0': 'Z'}, 'metrics': [\n"
    "   {'name': 'n', 'calc': 'PMC0 ** 2', 'unit': 'B', 'publish': true}]}],\n"
    " 'globalmetrics': [{'name': 'n', 'calc': '2 * n', 'publish': true},\n"
    "  {'name': 'spy', 'calc': 'other'},\n"
    "  {'name': 'gone', 'unavailable': 'not on this chip'}]}}\n```\n";

static struct jp_plan *load_group_and_config(void)
{
    struct jp_plan *plan = load(EVENTS "other 2^3");
    extend(plan, "c.json", config);
    return plan;
}

static void expect_group_and_config(const struct jp_plan *plan)
{
    assert_int_equal(plan->sets.count, 3);
    const struct jp_metric *first = plan->sets.row[1].metrics.row, *globals = plan->globals.row;
    expect_metric(plan->sets.row[0].metrics.row, "other", "", 8);
    assert_false(plan->sets.row[0].metrics.row[0].invalid_to_zero);
    expect_metric(&first[0], "n (3)", "", 12);
    assert_true(!first[0].publish && first[0].invalid_to_zero);
    assert_string_equal(first[0].group, "likwid");
    assert_string_equal(first[1].broken, "c.json:7: metric 'typo': 'PMC2' is not defined");
    expect_metric(plan->sets.row[2].metrics.row, "n", "B", 144);

    const double metrics[] = {0, 0, 0, 0, /* other, n, typo, n: */ 1, 10, 100, 1000};
    assert_string_equal(globals[0].name, "n (2)");
    assert_true(jp_formula_eval(globals[0].formula, metrics) == 2000);
    expect_in(globals[1].broken, "c.json:11: metric 'spy': 'other' is not defined");
    assert_string_equal(globals[2].broken, "not on this chip");
    assert_false(globals[2].faulty);
    assert_int_equal(plan->notes.count, 3);
    expect_in(plan->notes.row[0], "c.json:3: the likwid section has no option 'colour'");
}

static void configuration(void **state G_GNUC_UNUSED)
{
    g_autoptr(jp_plan) plan = load_group_and_config();
    expect_group_and_config(plan);
    assert_non_null(json_object_get(plan->collectors, "cpustat"));
}

static void bad_configurations(void **state G_GNUC_UNUSED)
{
    refused("title\n\n{'a': {},\n}", "f:4: not valid JSON");
    refused("{'a': [1,\n]}", "near ']'; remove the comma before it");
    refused("{\n// off\n}", "near '/'; JSON has no comments");
    refused("{'a': {},\n'a': {}}", "f:2: not valid JSON: duplicate object key");
    refused("{\n'likwid': []}", "f:2: 'likwid' must be an object, not []");
    refused("{'likwid': {\n'force_overwrite': 'false'}}", "f:2: 'force_overwrite' must be true or");
    refused("{'likwid': {'eventsets': [\n\n3]}}", "f:3: an event set must be an object");
    refused("{'likwid': {'eventsets': [\n{}]}}", "f:2: the event set has no 'events'");
    refused("{'likwid': {'eventsets': [{'events': {'A': 'X',\n'B': 1}}]}}",
            "f:2: the event of 'B'");
    refused("{'likwid': {'eventsets': [{'events': {\n'A': 'X Y'}}]}}", "f:2: 'X Y' is no event");
    refused("{'likwid': {'globalmetrics': [\n{'calc': '1'}]}}", "f:2: the metric has no 'name'");
    refused("{'likwid': {'globalmetrics': [\n{'name': 'm'}]}}",
            "f:2: metric 'm': it has no 'calc'");
}

static void files_of_one_name_stay_apart(void **state G_GNUC_UNUSED)
{
    g_autoptr(jp_plan) plan = g_new0(struct jp_plan, 1);
    extend(plan, "a/L2.txt", EVENTS "m 1");
    extend(plan, "b/L2.txt", EVENTS "m 2");
    assert_string_equal(plan->sets.row[0].metrics.row[0].group, "L2");
    assert_string_equal(plan->sets.row[1].metrics.row[0].group, "L2 (2)");
}

static void journal_form(void **state G_GNUC_UNUSED)
{
    g_autoptr(jp_plan) plan = load_group_and_config();
    g_autoptr(json_t) json = jp_plan_to_json(plan);
    struct jp_error err;
    g_autoptr(jp_plan) copy = jp_plan_from_json(json, &err);
    expect_group_and_config(copy);
    g_autoptr(json_t) again = jp_plan_to_json(copy);
    assert_true(json_equal(json, again));

    json_array_append_new(json_object_get(json, "sets"), json_integer(1));
    assert_null(jp_plan_from_json(json, &err));
    expect_in(err.text, "set 3");
    assert_null(jp_plan_from_json(NULL, &err));
}

/* The fuzzer's seed is a plan as the first format wrote it, which must stay readable. */
static void first_format_is_read(void **state G_GNUC_UNUSED)
{
    g_autoptr(json_t) json = json_load_file("tests/fuzz/seeds/plan/first.json", 0, NULL);
    struct jp_error err;
    g_autoptr(jp_plan) plan = jp_plan_from_json(json, &err);
    assert_non_null(plan);
    expect_metric(plan->sets.row[0].metrics.row, "rate (2)", "1/s", 72);
    expect_metric(plan->globals.row, "rate", "", 24);
    expect_in(plan->sets.row[0].metrics.row[1].broken, "no function 'future'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(metric_lines),
        cmocka_unit_test(a_bad_metric_costs_only_itself),
        cmocka_unit_test(saved_forms_read_alike),
        cmocka_unit_test(bad_group_files),
        cmocka_unit_test(smt_forbids_a_group),
        cmocka_unit_test(what_is_averaged),
        cmocka_unit_test(configuration),
        cmocka_unit_test(bad_configurations),
        cmocka_unit_test(files_of_one_name_stay_apart),
        cmocka_unit_test(journal_form),
        cmocka_unit_test(first_format_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
