#include "common/functions.h"

#include <stddef.h>
#include <stdint.h>

/* Offsets into one block, since every process that is preloaded would have to relocate pointers. */
static const struct names {
#define JP_FUNCTION(name, lower, c_args, fortran_args, forms, family, payload)                     \
    char name[sizeof "MPI_" #name];                                                                \
    JP_IF_LARGE_##forms(char name##_c[sizeof "MPI_" #name "_c"];)
#include "common/functions.def"
#undef JP_FUNCTION
} names = {
#define JP_FUNCTION(name, lower, c_args, fortran_args, forms, family, payload)                     \
    "MPI_" #name, JP_IF_LARGE_##forms("MPI_" #name "_c", )
#include "common/functions.def"
#undef JP_FUNCTION
};

static const struct {
    uint16_t name;
    uint8_t family;
} functions[JP_FUNCTIONS] = {
#define JP_FUNCTION(name, lower, c_args, fortran_args, forms, family, payload)                     \
    {offsetof(struct names, name), JP_FAMILY_##family},                                            \
        JP_IF_LARGE_##forms({offsetof(struct names, name##_c), JP_FAMILY_##family}, )
#include "common/functions.def"
#undef JP_FUNCTION
};

const char *jp_function_name(enum jp_function function)
{
    return (const char *)&names + functions[function].name;
}

enum jp_family jp_function_family(enum jp_function function)
{
    return functions[function].family;
}
