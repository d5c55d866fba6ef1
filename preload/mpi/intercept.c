#include "preload/mpi/intercept.h"

#include "preload/mpi/counter.h"
#include "preload/mpi/payload.h"
#include "preload/mpi/requests.h"

#include <stdlib.h>

#define INLINE static inline __attribute__((always_inline))

/* `use mpi_f08` passes NULL for an ierror that was left out. */
static __thread int64_t spare_ierror __attribute__((tls_model("initial-exec")));

struct call {
    void *next;
    jp_word *words;
    unsigned entry, arity;
    uintptr_t frame;
};

INLINE jp_word invoke(void *next, const jp_word *words, unsigned arity)
{
#define WORD(i) words[i]
#define INVOKE(n)                                                                                  \
    case n:                                                                                        \
        return ((jp_word(*)(JP_PARAMETERS(n)))next)(JP_WORDS_##n(WORD));
    switch (arity) {
        JP_EACH_ARITY(INVOKE)
    default:
        __builtin_unreachable();
    }
}

/* Counts and times the call. Returns its row if it succeeded, and otherwise NULL. */
INLINE struct jp_row *count(struct call call, const struct jp_rule *rule, jp_word *result)
{
    bool fortran = jp_entry_spelling(call.entry) != JP_SPELLING_C;
    if (fortran && JP_UNLIKELY(!call.words[rule->c_args]))
        call.words[rule->c_args] = (jp_word)&spare_ierror;

    struct jp_thread *thread = jp_counter.thread;
    struct jp_row *row = jp_counter_untimed_row(thread, jp_entry_function(call.entry));
    struct jp_timing timing;
    if (JP_LIKELY(row))
        jp_counter_enter_untimed(thread, row, call.frame);
    else
        jp_counter_enter(&timing, jp_entry_function(call.entry), call.frame);
    JP_END_CALL_ON_UNWIND();
    *result = invoke(call.next, call.words, call.arity);
    if (JP_LIKELY(row))
        jp_counter_leave_untimed(thread, row);
    else
        row = jp_counter_leave(&timing);

    int error = fortran ? *(const int *)call.words[rule->c_args] : (int)*result;
    return JP_UNLIKELY(error) ? NULL : row;
}

static __attribute__((noinline)) struct jp_row *
count_any(const struct call *call, const struct jp_rule *rule, jp_word *result)
{
    return count(*call, rule, result);
}

/* Open MPI swaps a buffered send that is still under way for a new request when it is started
 * again, so the bytes have to follow the position in the array. */
static jp_word start_requests(const struct call *call, const struct jp_rule *rule,
                              struct jp_arguments args)
{
    unsigned at = rule->kind == JP_RULE_STARTALL;
    int number = at ? jp_argument_int(args, 0) : 1;
    struct started {
        uintptr_t handle;
        uint64_t bytes;
    } few[64], *started = number <= 64 ? few : malloc((size_t)number * sizeof *started);

    uint64_t total = 0;
    for (int i = 0; i < number; i++) {
        uint64_t bytes = jp_requests_bytes(jp_argument_request_in(args, at, i));
        total += bytes;
        if (started)
            started[i] = (struct started){jp_argument_handle_in(args, at, i), bytes};
    }
    jp_word result;
    struct jp_row *row = count_any(call, rule, &result);
    if (row)
        jp_counter_add_bytes(row, total);
    for (int i = 0; row && started && i < number; i++)
        if (started[i].handle != jp_argument_handle_in(args, at, i))
            jp_requests_remember(jp_argument_request_in(args, at, i), started[i].bytes);
    if (started != few)
        free(started);
    return result;
}

/* The way that serves every call. */
static __attribute__((noinline)) jp_word intercept_any(unsigned entry, jp_word *words,
                                                       unsigned arity, uintptr_t frame)
{
    const struct jp_rule *rule = &jp_rules[jp_entry_function(entry)];
    struct jp_arguments args = {words, jp_entry_spelling(entry), rule->large};
    struct call call = {JP_GET(jp_next_definitions[entry]), words, entry, arity, frame};
    if (!call.next) {
        if (args.spelling != JP_SPELLING_C && words[rule->c_args])
            *(int *)words[rule->c_args] = JP_NO_DEFINITION;
        return JP_NO_DEFINITION;
    }
    struct jp_thread *thread = jp_counter_thread();
    if (!thread || jp_counter_nested(thread, frame))
        return invoke(call.next, words, arity);
    jp_counter_end_streak(thread);

    if (rule->kind == JP_RULE_START || rule->kind == JP_RULE_STARTALL)
        return start_requests(&call, rule, args);
    if (rule->kind == JP_RULE_RELEASE)
        jp_requests_remember(jp_argument_request_in(args, 0, 0), 0);

    uint64_t bytes = jp_payload_bytes(rule, args);
    jp_word result;
    struct jp_row *row = count_any(&call, rule, &result);
    if (row && rule->later)
        jp_requests_remember(jp_argument_request_in(args, rule->c_args - 1U, 0), bytes);
    else if (row && rule->kind != JP_RULE_NONE && rule->kind != JP_RULE_RELEASE)
        jp_counter_add_bytes(row, bytes);
    return result;
}

/* An entry's first call also has the loader bind the names that MPI uses in it. */
static __attribute__((noinline, cold)) jp_word intercept_first(unsigned entry, jp_word *words,
                                                               unsigned arity, uintptr_t frame)
{
    jp_forward_resolve(entry);
    jp_word result = intercept_any(entry, words, arity, frame);
    jp_forward_unmap_symbols();
    return result;
}

/* The way for a thread that is counting and a call that has nothing to do with requests. */
INLINE jp_word intercept_plain(struct call call, const struct jp_rule *rule)
{
    struct jp_arguments args = {call.words, jp_entry_spelling(call.entry), rule->large};
    uint64_t bytes = 0;
    if (call.arity >= 4 && JP_LIKELY(rule->kind == JP_RULE_BLOCK))
        bytes = jp_payload_block(args, rule->at);
    else if (rule->kind != JP_RULE_NONE)
        bytes = jp_payload_bytes(rule, args);
    jp_word result;
    struct jp_row *row = count(call, rule, &result);
    if (JP_LIKELY(row && rule->kind != JP_RULE_NONE))
        jp_counter_add_bytes(row, bytes);
    return result;
}

INLINE jp_word intercept(struct call call)
{
    const struct jp_rule *rule = &jp_rules[jp_entry_function(call.entry)];
    struct jp_thread *thread = jp_counter.thread;
    if (JP_LIKELY(call.next && thread && !thread->current && !rule->later &&
                  rule->kind < JP_RULE_START))
        return intercept_plain(call, rule);
    return (call.next ? intercept_any : intercept_first)(call.entry, call.words, call.arity,
                                                         call.frame);
}

/* A nested call is common, since MPICH's Fortran bindings call its C functions. */
#define DEFINE_INTERCEPT(n)                                                                        \
    jp_word jp_intercept_##n(JP_PARAMETERS(n), float number)                                       \
    {                                                                                              \
        unsigned entry = (unsigned)(int)number;                                                    \
        void *next = JP_GET(jp_next_definitions[entry]);                                           \
        struct jp_thread *thread = jp_counter.thread;                                              \
        if (next && jp_counter_ignores(thread, JP_FRAME()))                                        \
            return JP_CALL(next, n);                                                               \
        jp_word words[] = {JP_ARGUMENTS(n)};                                                       \
        return intercept((struct call){next, words, entry, n, JP_FRAME()});                        \
    }
JP_EACH_ARITY(DEFINE_INTERCEPT)
