/* error.h - the text of a failure, passed up to whoever prints or records it. libc only. */
#ifndef JP_ERROR_H
#define JP_ERROR_H

#define JP_PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

struct jp_error {
    char text[1024];
};

/* Sets the text and returns -1. */
int jp_fail(struct jp_error *err, const char *format, ...) JP_PRINTF(2, 3);

/* Puts the caller's context and ": " in front of the text, and returns -1. */
int jp_fail_within(struct jp_error *err, const char *format, ...) JP_PRINTF(2, 3);

#endif
