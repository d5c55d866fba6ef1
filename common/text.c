#include "common/text.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

json_t *jp_json_text(const char *bytes)
{
    if (!bytes)
        return json_null();
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    return json_string(text);
}

const char *jp_json_get_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool jp_json_add_note(json_t *notes, const char *format, va_list args)
{
    enum { MAX_NOTES = 100 };
    g_autofree char *text = g_strdup_vprintf(format, args);
    g_autoptr(json_t) note = jp_json_text(text);
    for (size_t i = 0; i < json_array_size(notes); i++)
        if (json_equal(json_array_get(notes, i), note))
            return false;
    return json_array_size(notes) < MAX_NOTES && json_array_append(notes, note) == 0;
}

char *jp_printable(const char *bytes)
{
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    GString *out = g_string_new(NULL);
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (g_unichar_isprint(c))
            g_string_append_unichar(out, c);
        else
            g_string_append_printf(out, c < 0x80 ? "\\x%02x" : "\\u%04x", c);
    }
    return g_string_free(out, FALSE);
}

void jp_complain(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *line = jp_printable(message);
    fprintf(stderr, "jobprof: %s\n", line);
}

char *jp_command_line(char *const *argv)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=/.,:@%";
    GString *line = g_string_new(NULL);
    for (char *const *word = argv; *word; word++) {
        bool needs_quotes = !**word || (*word)[strspn(*word, plain)];
        g_autofree char *quoted = needs_quotes ? g_shell_quote(*word) : NULL;
        g_string_append_printf(line, "%s%s", word == argv ? "" : " ", quoted ? quoted : *word);
    }
    return g_string_free(line, FALSE);
}
