/* text.h - users' bytes as text that is safe to store and to print. */
#ifndef JP_TEXT_H
#define JP_TEXT_H

#include "common/error.h"

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* A JSON string in which invalid UTF-8 has become U+FFFD. NULL gives null. */
json_t *jp_json_text(const char *bytes);

/* The string under `key`, or "" if there is none. */
const char *jp_json_get_text(const json_t *object, const char *key);

/* Appends formatted text to a list of notes, unless it is there or the list is long. Returns
 * whether it did. */
bool jp_json_add_note(json_t *notes, const char *format, va_list args) JP_PRINTF(2, 0);

/* A copy for a terminal: valid UTF-8, with every control character written as an escape. */
char *jp_printable(const char *bytes);

/* Prints "jobprof: " and the printable message as one line on stderr. */
void jp_complain(const char *format, ...) JP_PRINTF(1, 2);

/* `argv` as one line that a shell would split into the same words. */
char *jp_command_line(char *const *argv);

#endif
