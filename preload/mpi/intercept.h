/* intercept.h - the way of a call from its entry point, through the tally, to the next definition.
 *
 * Every argument of the MPI functions in the table is an integer or a pointer, so it travels in a
 * general register or a stack slot of a word's size, and is passed on without knowing its type.
 */
#ifndef JP_INTERCEPT_H
#define JP_INTERCEPT_H

#include "preload/mpi/forward.h"

/* JP_WORDS_3(f) is f(0), f(1), f(2). */
#define JP_WORDS_1(f) f(0)
#define JP_WORDS_2(f) JP_WORDS_1(f), f(1)
#define JP_WORDS_3(f) JP_WORDS_2(f), f(2)
#define JP_WORDS_4(f) JP_WORDS_3(f), f(3)
#define JP_WORDS_5(f) JP_WORDS_4(f), f(4)
#define JP_WORDS_6(f) JP_WORDS_5(f), f(5)
#define JP_WORDS_7(f) JP_WORDS_6(f), f(6)
#define JP_WORDS_8(f) JP_WORDS_7(f), f(7)
#define JP_WORDS_9(f) JP_WORDS_8(f), f(8)
#define JP_WORDS_10(f) JP_WORDS_9(f), f(9)
#define JP_WORDS_11(f) JP_WORDS_10(f), f(10)
#define JP_WORDS_12(f) JP_WORDS_11(f), f(11)
#define JP_WORDS_13(f) JP_WORDS_12(f), f(12)
#define JP_WORDS_14(f) JP_WORDS_13(f), f(13)
#define JP_EACH_ARITY(f) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11) f(12) f(13) f(14)

#define JP_PARAMETER(i) jp_word word##i
#define JP_ARGUMENT(i) word##i
#define JP_PARAMETERS(n) JP_WORDS_##n(JP_PARAMETER)
#define JP_ARGUMENTS(n) JP_WORDS_##n(JP_ARGUMENT)
#define JP_CALL(function, n) ((jp_word(*)(JP_PARAMETERS(n)))(function))(JP_ARGUMENTS(n))

/* The caller's stack pointer, which is the same before and after a tail call. */
#define JP_FRAME() ((uintptr_t)__builtin_dwarf_cfa())

/* Counts and forwards a call of n arguments. The entry's number is a float so that it travels in a
 * register of its own: an entry point then moves no argument, and is a load and a jump. */
#define JP_DECLARE_INTERCEPT(n)                                                                    \
    __attribute__((visibility("hidden"))) jp_word jp_intercept_##n(JP_PARAMETERS(n), float entry);
JP_EACH_ARITY(JP_DECLARE_INTERCEPT)

#endif
