#include "groups/functions.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double nth_smallest(double *values, size_t count, size_t n)
{
    qsort(values, count, sizeof *values, compare);
    return values[n];
}

static double minimum(double *values, size_t count)
{
    return nth_smallest(values, count, 0);
}

static double maximum(double *values, size_t count)
{
    return nth_smallest(values, count, count - 1);
}

/* The lower of two middle values, as in LIKWID. */
static double median(double *values, size_t count)
{
    return nth_smallest(values, count, (count - 1) / 2);
}

static double sum(double *values, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += values[i];
    return total;
}

static double mean(double *values, size_t count)
{
    return sum(values, count) / (double)count;
}

static double variance(double *values, size_t count)
{
    double middle = mean(values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = (values[i] - middle) * (values[i] - middle);
    return mean(values, count);
}

static const struct jp_function functions[] = {
    {"abs", fabs, NULL},     {"floor", floor, NULL},   {"ceil", ceil, NULL},
    {"sin", sin, NULL},      {"cos", cos, NULL},       {"tan", tan, NULL},
    {"asin", asin, NULL},    {"acos", acos, NULL},     {"atan", atan, NULL},
    {"arcsin", asin, NULL},  {"arccos", acos, NULL},   {"arctan", atan, NULL},
    {"sqrt", sqrt, NULL},    {"cbrt", cbrt, NULL},     {"log", log, NULL},
    {"exp", exp, NULL},      {"min", NULL, minimum},   {"max", NULL, maximum},
    {"sum", NULL, sum},      {"avg", NULL, mean},      {"mean", NULL, mean},
    {"var", NULL, variance}, {"median", NULL, median},
};

const struct jp_function *jp_function_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (g_str_equal(functions[i].name, name))
            return &functions[i];
    return NULL;
}
