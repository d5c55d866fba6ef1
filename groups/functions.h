/* functions.h - the functions that a group file's formula may call. */
#ifndef JP_FUNCTIONS_H
#define JP_FUNCTIONS_H

#include <stddef.h>

/* Exactly one of the two callbacks is set. */
struct jp_function {
    const char *name;
    double (*of_one)(double value);
    double (*of_many)(double *values, size_t count); /* may reorder them; count > 0 */
};

/* NULL if there is none of that name. */
const struct jp_function *jp_function_find(const char *name);

#endif
