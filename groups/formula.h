/* formula.h - a metric's formula, compiled once and evaluated many times, in any locale. */
#ifndef JP_FORMULA_H
#define JP_FORMULA_H

#include "common/error.h"

#include <stdbool.h>
#include <stddef.h>

enum jp_dialect {
    JP_DIALECT_GROUP, /* LIKWID's group files */
    JP_DIALECT_CALC,  /* "calc" in collectors.json */
};

/* Every formula's inputs begin with these. The caller's names follow, from JP_VARIABLES on. */
enum jp_variable {
    JP_VAR_TIME,
    JP_VAR_INVERSE_CLOCK,
    JP_VAR_SOCKETS,
    JP_VAR_NUMA_DOMAINS,
    JP_VARIABLES
};

struct jp_formula;

/* Returns NULL and fills `err` if `text` is malformed or uses a name that is not defined. Of
 * equal names, the last one counts; a NULL name only holds its position. */
struct jp_formula *jp_formula_parse(const char *text, enum jp_dialect dialect,
                                    const char *const *names, size_t count, struct jp_error *err);

/* The positions of the inputs that the formula reads, each once. */
const size_t *jp_formula_inputs(const struct jp_formula *formula, size_t *count);

/* NaN in any input that it reads gives NaN. */
double jp_formula_eval(const struct jp_formula *formula, const double *inputs);

/* Accepts NULL. */
void jp_formula_free(struct jp_formula *formula);

#endif
