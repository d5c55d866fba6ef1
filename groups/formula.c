#include "groups/formula.h"

#include "common/rows.h"
#include "groups/functions.h"

#include <math.h>

enum { MAX_LENGTH = 32768, MAX_DEPTH = 100, MAX_STACK = 2048 };

enum opcode { NUMBER, INPUT, CALL, NEGATE, ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER, POWER };

struct step {
    enum opcode opcode;
    double number;
    size_t operand; /* an input's position, or a call's number of arguments */
    const struct jp_function *function;
};

struct jp_formula {
    JP_ROWS(struct step) steps; /* in postfix order */
    JP_ROWS(size_t) inputs;
};

struct parser {
    const char *at;
    enum jp_dialect dialect;
    const char *const *names;
    size_t count;
    GHashTable *positions; /* name -> its position among the inputs, plus 1 */
    int depth;
    size_t stack;
    struct jp_formula *formula;
    struct jp_error *err;
};

static int parse_sum(struct parser *p);

/* Appends a step that takes `taken` values from the stack and leaves one. */
static int emit(struct parser *p, size_t taken, struct step step)
{
    p->stack = p->stack - taken + 1;
    if (p->stack > MAX_STACK)
        return jp_fail(p->err, "the formula holds more than %d values at once", MAX_STACK);
    *JP_ADD(p->formula->steps) = step;
    return 0;
}

static bool take(struct parser *p, const char *token)
{
    while (g_ascii_isspace(*p->at))
        p->at++;
    if (!g_str_has_prefix(p->at, token))
        return false;
    p->at += strlen(token);
    return true;
}

static int fail_unexpected(struct parser *p, const char *wanted)
{
    if (!*p->at)
        return jp_fail(p->err, "the formula ends where %s should follow", wanted);
    if (p->dialect == JP_DIALECT_CALC && *p->at == '^')
        return jp_fail(p->err, "the operator '^' (exclusive or in a calc) is not supported; "
                               "a power is written '**'");
    int length = (int)strspn(p->at, p->dialect == JP_DIALECT_CALC ? "<>=!&|?~%" : "<>=!&|?~");
    if (length)
        return jp_fail(p->err, "the operator '%.*s' is not supported", length, p->at);
    g_autofree char *cut = g_strndup(p->at, 24);
    g_autofree char *rest = g_utf8_make_valid(cut, -1);
    return jp_fail(p->err, "expected %s at '%s'", wanted, rest);
}

static bool in_name(char c)
{
    return g_ascii_isalnum(c) || c == '_';
}

static int parse_number(struct parser *p)
{
    char *end;
    double number = g_ascii_strtod(p->at, &end);
    const char *word = end;
    while (in_name(*word) || *word == '.')
        word++;
    if (word != end || !isfinite(number))
        return jp_fail(p->err, "'%.*s' is not a number", (int)MIN(word - p->at, 64), p->at);
    p->at = end;
    return emit(p, 0, (struct step){NUMBER, .number = number});
}

static int parse_call(struct parser *p, const char *name)
{
    if (p->dialect == JP_DIALECT_CALC)
        return jp_fail(p->err, "the function '%.64s' is not supported in a calc", name);
    const struct jp_function *function = jp_function_find(name);
    if (!function)
        return jp_fail(p->err, "there is no function '%.64s'", name);
    size_t count = 0;
    do {
        if (parse_sum(p) < 0)
            return -1;
        count++;
    } while (take(p, ","));
    if (!take(p, ")"))
        return fail_unexpected(p, "')'");
    if (function->of_one && count != 1)
        return jp_fail(p->err, "'%s' takes one argument, not %zu", name, count);
    return emit(p, count, (struct step){CALL, .operand = count, .function = function});
}

static int fail_undefined(struct parser *p, const char *name)
{
    size_t bare = strcspn(name, ":");
    for (size_t i = 0; i < p->count; i++)
        if (p->names[i] && strcspn(p->names[i], ":") == bare &&
            g_ascii_strncasecmp(p->names[i], name, bare) == 0)
            return jp_fail(p->err, "'%.128s' is not defined, but '%.128s' is", name, p->names[i]);
    return jp_fail(p->err, "'%.128s' is not defined", name);
}

static int parse_name(struct parser *p)
{
    const char *start = p->at;
    bool options = false;
    for (; in_name(*p->at) || *p->at == ':' || (options && *p->at == '='); p->at++)
        options |= *p->at == ':';
    g_autofree char *name = g_strndup(start, (size_t)(p->at - start));
    size_t found = GPOINTER_TO_SIZE(g_hash_table_lookup(p->positions, name));
    if (found) {
        bool known = false;
        JP_EACH (input, p->formula->inputs)
            known |= *input == found - 1;
        if (!known)
            *JP_ADD(p->formula->inputs) = found - 1;
        return emit(p, 0, (struct step){INPUT, .operand = found - 1});
    }
    if (take(p, "("))
        return parse_call(p, name);
    if (p->dialect == JP_DIALECT_GROUP && (g_str_equal(name, "true") || g_str_equal(name, "false")))
        return emit(p, 0, (struct step){NUMBER, .number = name[0] == 't'});
    return fail_undefined(p, name);
}

static int parse_value(struct parser *p)
{
    if (take(p, "(")) {
        if (parse_sum(p) < 0)
            return -1;
        return take(p, ")") ? 0 : fail_unexpected(p, "')'");
    }
    if (g_ascii_isdigit(*p->at) || *p->at == '.')
        return parse_number(p);
    return in_name(*p->at) ? parse_name(p) : fail_unexpected(p, "a value");
}

/* In both dialects a sign binds more tightly than a power. */
static int parse_signed(struct parser *p)
{
    bool negative = false;
    while (take(p, "-"))
        negative = !negative;
    if (parse_value(p) < 0)
        return -1;
    return negative ? emit(p, 1, (struct step){.opcode = NEGATE}) : 0;
}

/* '**' groups to the left and '^' to the right. */
static int parse_power(struct parser *p)
{
    if (parse_signed(p) < 0)
        return -1;
    bool calc = p->dialect == JP_DIALECT_CALC;
    size_t pending = 0;
    while (take(p, calc ? "**" : "^")) {
        if (parse_signed(p) < 0)
            return -1;
        if (calc)
            emit(p, 2, (struct step){.opcode = POWER});
        else
            pending++;
    }
    for (; pending; pending--)
        emit(p, 2, (struct step){.opcode = POWER});
    if (take(p, "**"))
        return jp_fail(p->err, "the operator '**' is not supported; a power is written '^'");
    return 0;
}

static int parse_product(struct parser *p)
{
    if (parse_power(p) < 0)
        return -1;
    for (;;) {
        struct step step = {.opcode = MULTIPLY};
        if (take(p, "/"))
            step.opcode = DIVIDE;
        else if (p->dialect == JP_DIALECT_GROUP && take(p, "%"))
            step.opcode = REMAINDER;
        else if (!take(p, "*"))
            return 0;
        if (parse_power(p) < 0)
            return -1;
        emit(p, 2, step);
    }
}

static int parse_sum(struct parser *p)
{
    if (p->depth++ > MAX_DEPTH)
        return jp_fail(p->err, "the formula is nested more than %d deep", MAX_DEPTH);
    if (parse_product(p) < 0)
        return -1;
    for (bool plus; (plus = take(p, "+")) || take(p, "-");) {
        if (parse_product(p) < 0)
            return -1;
        emit(p, 2, (struct step){.opcode = plus ? ADD : SUBTRACT});
    }
    p->depth--;
    return 0;
}

static void define(struct parser *p, const char *name, size_t position)
{
    g_hash_table_insert(p->positions, (char *)name, GSIZE_TO_POINTER(position + 1));
}

struct jp_formula *jp_formula_parse(const char *text, enum jp_dialect dialect,
                                    const char *const *names, size_t count, struct jp_error *err)
{
    if (strlen(text) > MAX_LENGTH) {
        jp_fail(err, "the formula is longer than %d characters", MAX_LENGTH);
        return NULL;
    }
    g_autoptr(GHashTable) positions = g_hash_table_new(g_str_hash, g_str_equal);
    struct parser p = {text, dialect, names, count, positions, .err = err};
    p.formula = g_new0(struct jp_formula, 1);
    define(&p, "time", JP_VAR_TIME);
    define(&p, "inverseClock", JP_VAR_INVERSE_CLOCK);
    define(&p, "num_sockets", JP_VAR_SOCKETS);
    define(&p, "num_numadomains", JP_VAR_NUMA_DOMAINS);
    if (dialect == JP_DIALECT_CALC)
        define(&p, "gotime", JP_VAR_TIME);
    for (size_t i = 0; i < count; i++)
        if (names[i])
            define(&p, names[i], JP_VARIABLES + i);

    if (parse_sum(&p) < 0 || (*p.at && fail_unexpected(&p, "an operator") < 0)) {
        jp_formula_free(p.formula);
        return NULL;
    }
    return p.formula;
}

const size_t *jp_formula_inputs(const struct jp_formula *formula, size_t *count)
{
    *count = formula->inputs.count;
    return formula->inputs.row;
}

static double combine(enum opcode opcode, double left, double right)
{
    switch (opcode) {
    case ADD:
        return left + right;
    case SUBTRACT:
        return left - right;
    case MULTIPLY:
        return left * right;
    case DIVIDE:
        return left / right;
    case REMAINDER:
        return fmod(left, right);
    default:
        return pow(left, right);
    }
}

double jp_formula_eval(const struct jp_formula *formula, const double *inputs)
{
    double stack[MAX_STACK], value = NAN;
    size_t top = 0;
    /* The parser has checked that every step finds its operands. */
    /* NOLINTBEGIN(clang-analyzer-core.*) */
    JP_EACH (step, formula->steps) {
        if (step->opcode == NUMBER) {
            value = step->number;
        } else if (step->opcode == INPUT) {
            value = inputs[step->operand];
        } else if (step->opcode == NEGATE) {
            value = -stack[--top];
        } else if (step->opcode == CALL) {
            top -= step->operand;
            value = step->function->of_one ? step->function->of_one(stack[top])
                                           : step->function->of_many(&stack[top], step->operand);
        } else {
            top -= 2;
            value = combine(step->opcode, stack[top], stack[top + 1]);
        }
        /* pow() and max() would turn a missing value into a number. */
        if (isnan(value))
            return NAN;
        stack[top++] = value;
    }
    /* NOLINTEND(clang-analyzer-core.*) */
    return value;
}

void jp_formula_free(struct jp_formula *formula)
{
    if (!formula)
        return;
    g_free(formula->steps.row);
    g_free(formula->inputs.row);
    g_free(formula);
}
