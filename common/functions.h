/* functions.h - an index for each MPI function of functions.def, and for its _c form. libc only. */
#ifndef JP_FUNCTIONS_H
#define JP_FUNCTIONS_H

#include "common/measure.h"

/* These keep their arguments if a function of those forms has the form in question. */
#define JP_IF_LARGE_PLAIN(...)
#define JP_IF_LARGE_BUFFER(...)
#define JP_IF_LARGE_LARGE(...) __VA_ARGS__
#define JP_IF_LARGE_BOTH(...) __VA_ARGS__
#define JP_IF_BUFFER_PLAIN(...)
#define JP_IF_BUFFER_BUFFER(...) __VA_ARGS__
#define JP_IF_BUFFER_LARGE(...)
#define JP_IF_BUFFER_BOTH(...) __VA_ARGS__

/* A _c form follows its plain form. */
enum jp_function {
#define JP_FUNCTION(name, lower, c_args, fortran_args, forms, family, payload)                     \
    JP_MPI_##name, JP_IF_LARGE_##forms(JP_MPI_##name##_c, )
#include "common/functions.def"
#undef JP_FUNCTION
    JP_FUNCTIONS
};

/* Such as "MPI_Send". */
const char *jp_function_name(enum jp_function function);
enum jp_family jp_function_family(enum jp_function function);

#endif
