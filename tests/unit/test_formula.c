#include "groups/formula.h"

#include <glib.h>
#include <locale.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define GROUP JP_DIALECT_GROUP
#define CALC JP_DIALECT_CALC

static const char *const names[] = {"PMC1",  "PMC10", "CBOX0C1:STATE=0x1", NULL, "twice",
                                    "twice", "lost"};
static const double inputs[] = {2, 0.25, 4, 8, /* names: */ 3, 5, 7, 99, 11, 13, NAN};

static struct jp_formula *parse(const char *text, enum jp_dialect dialect, struct jp_error *err)
{
    return jp_formula_parse(text, dialect, names, G_N_ELEMENTS(names), err);
}

static double evaluate(const char *text, enum jp_dialect dialect)
{
    struct jp_error err;
    struct jp_formula *formula = parse(text, dialect, &err);
    if (!formula)
        fail_msg("%s: %s", text, err.text);
    double value = jp_formula_eval(formula, inputs);
    jp_formula_free(formula);
    return value;
}

static void refused(const char *text, enum jp_dialect dialect, const char *cause)
{
    struct jp_error err;
    assert_null(parse(text, dialect, &err));
    if (!strstr(err.text, cause))
        fail_msg("%.80s: %s", text, err.text);
}

static void values(void **state G_GNUC_UNUSED)
{
    static const struct {
        const char *text;
        enum jp_dialect dialect;
        double value;
    } cases[] = {
        {"1+2*3", GROUP, 7},
        {"8-3-2", GROUP, 3},
        {"8/4/2", GROUP, 1},
        {"1E-3+1", GROUP, 1.001},
        {"1.E-06*1e6+.5", GROUP, 1.5},
        {"1E-12*1E-12*1E24", GROUP, 1},
        {"-(1+2)", GROUP, -3},
        {"2--1", GROUP, 3},
        {"7%4*2", GROUP, 6},
        {"2^3^2", GROUP, 512},
        {"2*2^-1", GROUP, 1},
        {"-2^2", GROUP, 4},
        {"2**3**2", CALC, 64},
        {"-2 ** 2 * 3", CALC, 12},
        {"PMC10-PMC1", GROUP, 2},
        {"CBOX0C1:STATE=0x1+1", GROUP, 8},
        {"time+inverseClock+num_sockets*num_numadomains", GROUP, 34.25},
        {"3*true+false", GROUP, 3},
        {"(twice * 2) / gotime", CALC, 13},
        {"min(4,PMC1,5)+max(1,max(9,2),3)", GROUP, 12},
        {"sum(1,2,3)*avg(1,2)*mean(4)", GROUP, 36},
        {"median(4,1,3,2)+median(9,7,8)", GROUP, 10},
        {"var(2,4,4,4,5,5,7,9)", GROUP, 4},
        {"abs(-2)+floor(1.9)+ceil(1.1)+sqrt(16)+cbrt(27)+log(exp(2))", GROUP, 14},
        {"sin(asin(.5))+cos(acos(.25))+tan(atan(2))", GROUP, 2.75},
        {"arcsin(1)+arccos(0)+4*arctan(1)", GROUP, 2 * G_PI},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        double value = evaluate(cases[i].text, cases[i].dialect);
        if (!(fabs(value - cases[i].value) < 1e-12))
            fail_msg("%s gave %.17g", cases[i].text, value);
    }
}

static void missing_values_stay_missing(void **state G_GNUC_UNUSED)
{
    const char *texts[] = {"lost*0", "lost^0", "1^lost", "max(1,lost)", "min(0/0,1)", "0/0"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_true(isnan(evaluate(texts[i], GROUP)));
    assert_true(isinf(evaluate("1/0", GROUP)));
}

static void mistakes_are_named(void **state G_GNUC_UNUSED)
{
    refused("", GROUP, "ends where a value");
    refused("(1+2", GROUP, "ends where ')'");
    refused("1+2)", GROUP, "an operator at ')'");
    refused("2*PMC7", GROUP, "'PMC7' is not defined");
    refused("pmc1", GROUP, "but 'PMC1' is");
    refused("CBOX0C1", GROUP, "but 'CBOX0C1:STATE=0x1' is");
    refused("gotime", GROUP, "'gotime' is not defined");
    refused("nan", GROUP, "'nan' is not defined");
    refused("2PMC1", GROUP, "'2PMC1' is not a number");
    refused("1.2.3", GROUP, "'1.2.3' is not a number");
    refused("1E999", GROUP, "'1E999' is not a number");
    refused("0,5*PMC1", GROUP, "at ',5*PMC1'");
    refused("SUM(1,2)", GROUP, "no function 'SUM'");
    refused("sqrt(1,2)", GROUP, "one argument");
    refused("3>2", GROUP, "'>' is not supported");
    refused("2**3", GROUP, "'**' is not supported");
    refused("2^3", CALC, "exclusive or");
    refused("7 % 2", CALC, "'%' is not supported");
    refused("1 << 2", CALC, "'<<' is not supported");
    refused("PMC1 ?? 2", CALC,
            "'?"
            "?' is not supported");
    refused("max(1,2)", CALC, "'max' is not supported");
}

static char *repeat(const char *before, const char *after, int times)
{
    GString *text = g_string_new("1");
    while (times--)
        g_string_append(g_string_prepend(text, before), after);
    return g_string_free(text, FALSE);
}

static void limits(void **state G_GNUC_UNUSED)
{
    g_autofree char *deep = repeat("(", "+1)", 100), *deeper = repeat("(", "+1)", 101);
    g_autofree char *sum = repeat("", "+1", 16000), *longer = repeat("", "+1", 17000);
    g_autofree char *tower = repeat("", "^1", 3000), *signs = repeat("-", "", 9001);
    assert_true(evaluate(deep, GROUP) == 101);
    assert_true(evaluate(sum, GROUP) == 16001);
    assert_true(evaluate(signs, GROUP) == -1);
    refused(deeper, GROUP, "more than 100 deep");
    refused(longer, GROUP, "longer than 32768");
    refused(tower, GROUP, "values at once");
}

static void inputs_are_listed_once(void **state G_GNUC_UNUSED)
{
    struct jp_error err;
    struct jp_formula *formula = parse("PMC10/time+PMC10", GROUP, &err);
    size_t count;
    const size_t *read = jp_formula_inputs(formula, &count);
    assert_int_equal(count, 2);
    assert_int_equal(read[0], JP_VARIABLES + 1);
    assert_int_equal(read[1], JP_VAR_TIME);
    jp_formula_free(formula);
}

static void decimal_comma_changes_nothing(void **state G_GNUC_UNUSED)
{
    if (!setlocale(LC_NUMERIC, "de_DE.UTF-8")) {
        print_message("the locale de_DE.UTF-8 is not installed\n");
        skip();
    }
    double value = evaluate("max(1.5,1)*2.0", GROUP);
    setlocale(LC_NUMERIC, "C");
    assert_true(value == 3);
}

/* Writes a random expression with as few parentheses as `precedence` needs, and computes it in C.
 */
static double generate(GRand *random, GString *text, int depth, int precedence)
{
    int choice = g_rand_int_range(random, 0, depth ? 8 : 2);
    if (choice == 0) {
        char digits[G_ASCII_DTOSTR_BUF_SIZE];
        double number = pow(10, g_rand_double_range(random, -9, 9));
        g_string_append(text, g_ascii_dtostr(digits, sizeof digits, number));
        return number;
    }
    if (choice == 1) {
        int i = g_rand_int_range(random, 0, 3);
        g_string_append(text, names[i]);
        return inputs[JP_VARIABLES + i];
    }
    if (choice == 2) {
        g_string_append_c(text, '-');
        return -generate(random, text, depth - 1, 3);
    }
    char sign = "+-*/"[g_rand_int_range(random, 0, 4)];
    int own = sign == '+' || sign == '-' ? 1 : 2;
    g_string_append(text, own < precedence ? "(" : "");
    double left = generate(random, text, depth - 1, own);
    g_string_append_printf(text, choice == 3 ? " %c " : "%c", sign);
    double right = generate(random, text, depth - 1, own + 1);
    g_string_append(text, own < precedence ? ")" : "");
    return sign == '+'   ? left + right
           : sign == '-' ? left - right
           : sign == '*' ? left * right
                         : left / right;
}

static void random_expressions_agree_with_c_to_the_bit(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 20000; i++) {
        g_autoptr(GString) text = g_string_new("");
        double expected = generate(random, text, 6, 0);
        double value = evaluate(text->str, i % 2 ? CALC : GROUP);
        if (value != expected && !(isnan(value) && isnan(expected)))
            fail_msg("%s gave %.17g, not %.17g", text->str, value, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values),
        cmocka_unit_test(missing_values_stay_missing),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(limits),
        cmocka_unit_test(inputs_are_listed_once),
        cmocka_unit_test(decimal_comma_changes_nothing),
        cmocka_unit_test(random_expressions_agree_with_c_to_the_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
