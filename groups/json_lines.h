/* json_lines.h - the line on which each JSON value stands, which Jansson does not keep. */
#ifndef JP_JSON_LINES_H
#define JP_JSON_LINES_H

#include <glib.h>
#include <jansson.h>

/* `root` must be what `text` parsed to, with duplicate keys rejected. `text` begins on `line`. */
GHashTable *jp_json_lines(json_t *root, const char *text, int line);

/* The line of an object's member; or, if it has none by `key` or that is NULL, of the object or
 * array itself. */
int jp_json_line(GHashTable *lines, const json_t *container, const char *key);

/* The line of an array's element. */
int jp_json_element_line(GHashTable *lines, const json_t *array, size_t index);

#endif
