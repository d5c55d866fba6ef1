#include "groups/decode.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

static bool begins(const char *bytes, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

/* Bytes that are not UTF-8 are taken as Latin-1, which gets the degree and micro signs right. */
static void append_clean(GString *text, const char *at, const char *end)
{
    while (at < end) {
        gunichar c = g_utf8_get_char_validated(at, end - at);
        if (c == (gunichar)-1 || c == (gunichar)-2)
            c = (unsigned char)*at++;
        else
            at = g_utf8_next_char(at);
        bool invisible = c == 0xfeff || c == 0x200b;
        if (invisible || (c == '\r' && at < end && *at == '\n'))
            continue;
        g_string_append_unichar(text, c == '\r' ? '\n' : c == 0xa0 ? ' ' : c);
    }
}

char *jp_decode(const char *bytes, size_t size, struct jp_error *err)
{
    g_autofree char *converted = NULL;
    if (begins(bytes, size, "\xff\xfe") || begins(bytes, size, "\xfe\xff")) {
        bytes = converted = g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, &size, NULL);
        if (!converted) {
            jp_fail(err, "it begins as UTF-16 text, but is not");
            return NULL;
        }
    }
    if (size && memchr(bytes, '\0', size)) {
        jp_fail(err, "it holds NUL bytes, so it is not plain text; save it as UTF-8");
        return NULL;
    }
    GString *text = g_string_sized_new(size);
    if (size)
        append_clean(text, bytes, bytes + size);
    return g_string_free(text, FALSE);
}

GBytes *jp_read_small_file(const char *path, size_t limit, struct jp_error *err)
{
    struct stat status;
    char *bytes;
    size_t size;
    g_autoptr(GError) problem = NULL;
    if (stat(path, &status) < 0)
        jp_fail(err, "%s", strerror(errno));
    else if (S_ISDIR(status.st_mode))
        jp_fail(err, "it is a directory");
    else if (!S_ISREG(status.st_mode))
        jp_fail(err, "it is not a regular file, and every node has to read it anew");
    else if ((size_t)status.st_size > limit)
        jp_fail(err, "it is larger than the limit of %zu KiB", limit / 1024);
    else if (!g_file_get_contents(path, &bytes, &size, &problem))
        jp_fail(err, "%s", problem->message);
    else
        return g_bytes_new_take(bytes, size);
    return NULL;
}
