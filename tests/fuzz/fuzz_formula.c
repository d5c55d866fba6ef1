#include "groups/formula.h"

#include <glib.h>
#include <math.h>
#include <stdint.h>

static void check(const char *text, enum jp_dialect dialect)
{
    static const char *const names[] = {"PMC0", NULL, "PMC1:STATE=0x1"};
    struct jp_error err;
    struct jp_formula *formula = jp_formula_parse(text, dialect, names, G_N_ELEMENTS(names), &err);
    if (!formula)
        return;
    double inputs[JP_VARIABLES + G_N_ELEMENTS(names)] = {1, 2, 3, 4, 5, 6, 7};
    jp_formula_eval(formula, inputs);
    size_t count;
    const size_t *read = jp_formula_inputs(formula, &count);
    for (size_t i = 0; i < count; i++) {
        inputs[read[i]] = NAN;
        g_assert(isnan(jp_formula_eval(formula, inputs)));
        inputs[read[i]] = 0;
    }
    jp_formula_free(formula);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    check(text, JP_DIALECT_GROUP);
    check(text, JP_DIALECT_CALC);
    return 0;
}
