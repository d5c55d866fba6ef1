#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int jp_fail(struct jp_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
    return -1;
}

int jp_fail_within(struct jp_error *err, const char *format, ...)
{
    struct jp_error cause = *err;
    va_list args;
    va_start(args, format);
    vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
    size_t used = strlen(err->text);
    if (snprintf(err->text + used, sizeof err->text - used, ": %s", cause.text) < 0)
        *err = cause;
    return -1;
}
