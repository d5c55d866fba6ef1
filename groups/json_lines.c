/* Jansson keeps members in the order of the text, so the tree and the text are walked in step. */
#include "groups/json_lines.h"

#include <string.h>

#define BETWEEN " \t\n,:]}"

struct walk {
    GHashTable *lines;
    const char *at;
    int line;
};

static char *place(const json_t *container, const char *key)
{
    return g_strdup_printf("%p%s%s", (const void *)container, key ? "/" : "", key ? key : "");
}

static char *element_place(const json_t *array, size_t index)
{
    return g_strdup_printf("%p/%zu", (const void *)array, index);
}

/* Passes one key, scalar or opening bracket, and returns its line. */
static int pass_token(struct walk *w)
{
    for (; *w->at && strchr(BETWEEN, *w->at); w->at++)
        w->line += *w->at == '\n';
    if (*w->at == '"') {
        for (w->at++; *w->at != '"'; w->at++)
            w->at += *w->at == '\\';
        w->at++;
    } else {
        w->at += *w->at == '{' || *w->at == '[' ? 1 : strcspn(w->at, BETWEEN);
    }
    return w->line;
}

static int pass_value(struct walk *w, json_t *value)
{
    int line = pass_token(w);
    const char *key;
    size_t index;
    json_t *child;
    if (json_is_object(value) || json_is_array(value))
        g_hash_table_insert(w->lines, place(value, NULL), GINT_TO_POINTER(line));
    json_object_foreach (value, key, child) {
        g_hash_table_insert(w->lines, place(value, key), GINT_TO_POINTER(pass_token(w)));
        pass_value(w, child);
    }
    json_array_foreach (value, index, child) {
        int child_line = pass_value(w, child);
        g_hash_table_insert(w->lines, element_place(value, index), GINT_TO_POINTER(child_line));
    }
    return line;
}

GHashTable *jp_json_lines(json_t *root, const char *text, int line)
{
    struct walk w = {g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), text, line};
    pass_value(&w, root);
    return w.lines;
}

int jp_json_line(GHashTable *lines, const json_t *container, const char *key)
{
    g_autofree char *where = place(container, key && json_object_get(container, key) ? key : NULL);
    return GPOINTER_TO_INT(g_hash_table_lookup(lines, where));
}

int jp_json_element_line(GHashTable *lines, const json_t *array, size_t index)
{
    g_autofree char *where = element_place(array, index);
    return GPOINTER_TO_INT(g_hash_table_lookup(lines, where));
}
