/* cc-metric-collector's collectors.json, of which only the "likwid" section is understood here. */
#include "common/text.h"
#include "groups/draft.h"
#include "groups/json_lines.h"

struct reader {
    struct jp_draft *draft;
    GHashTable *lines;
    bool invalid_to_zero;
};

enum kind { TEXT, FLAG, LIST, OBJECT, ANY };

struct key {
    const char *name;
    enum kind kind;
};

static const struct key section_keys[] = {
    {"eventsets", LIST},       {"globalmetrics", LIST},
    {"force_overwrite", FLAG}, {"invalid_to_zero", FLAG},
    {"access_mode", TEXT},     {"liblikwid_path", TEXT},
    {"lockfile_path", TEXT},   {"accessdaemon_path", TEXT},
    {"description", TEXT},     {NULL, ANY},
};

static const struct key set_keys[] = {{"events", OBJECT}, {"metrics", LIST}, {NULL, ANY}};

/* Those on scopes and totals change nothing, since every metric is evaluated at every scope. */
static const struct key metric_keys[] = {
    {"name", TEXT},
    {"calc", TEXT},
    {"unit", TEXT},
    {"publish", FLAG},
    {"unavailable", TEXT},
    {"type", TEXT},
    {"scope", TEXT},
    {"aggregation", TEXT},
    {"send_core_total_values", FLAG},
    {"send_socket_total_values", FLAG},
    {"send_node_total_values", FLAG},
    {NULL, ANY},
};

static int check_kind(struct reader *r, json_t *object, const struct key *key)
{
    static const char *const words[] = {"a string", "true or false", "a list", "an object"};
    json_t *value = json_object_get(object, key->name);
    bool fits[] = {json_is_string(value), json_is_boolean(value), json_is_array(value),
                   json_is_object(value)};
    if (!value || json_is_null(value) || fits[key->kind])
        return 0;
    g_autofree char *found = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    return jp_draft_fail(r->draft, jp_json_line(r->lines, object, key->name),
                         "'%s' must be %s, not %.60s", key->name, words[key->kind], found);
}

static int check_keys(struct reader *r, json_t *object, const struct key *known)
{
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        const struct key *key = known;
        while (key->name && !g_str_equal(key->name, name))
            key++;
        if (!key->name)
            jp_draft_note(r->draft, jp_json_line(r->lines, object, name),
                          "the likwid section has no option '%.200s' here; it is ignored", name);
        else if (check_kind(r, object, key) < 0)
            return -1;
    }
    return 0;
}

static int read_metrics(struct reader *r, json_t *list, bool global)
{
    size_t i;
    json_t *object;
    json_array_foreach (list, i, object) {
        int line = jp_json_element_line(r->lines, list, i);
        if (!json_is_object(object))
            return jp_draft_fail(r->draft, line, "a metric must be an object");
        if (check_keys(r, object, metric_keys) < 0)
            return -1;
        struct jp_metric_text metric = {
            .name = jp_json_get_text(object, "name"),
            .unit = jp_json_get_text(object, "unit"),
            .formula = jp_json_get_text(object, "calc"),
            .dialect = JP_DIALECT_CALC,
            .global = global,
            .publish = json_is_true(json_object_get(object, "publish")),
            .invalid_to_zero = r->invalid_to_zero,
            .unavailable = json_string_value(json_object_get(object, "unavailable")),
        };
        if (!*metric.name)
            return jp_draft_fail(r->draft, line, "the metric has no 'name'");
        if (!*metric.formula)
            metric.fault = "it has no 'calc'";
        if (jp_draft_metric(r->draft, jp_json_line(r->lines, object, "calc"), &metric) < 0)
            return -1;
    }
    return 0;
}

static int read_set(struct reader *r, json_t *set, int line)
{
    if (!json_is_object(set))
        return jp_draft_fail(r->draft, line, "an event set must be an object");
    if (check_keys(r, set, set_keys) < 0 || jp_draft_set(r->draft, line) < 0)
        return -1;
    json_t *events = json_object_get(set, "events"), *name;
    if (!json_object_size(events))
        return jp_draft_fail(r->draft, line, "the event set has no 'events'");
    const char *counter;
    json_object_foreach (events, counter, name) {
        int at = jp_json_line(r->lines, events, counter);
        if (!json_is_string(name))
            return jp_draft_fail(r->draft, at, "the event of '%.200s' must be a string", counter);
        if (jp_draft_event(r->draft, at, counter, json_string_value(name)) < 0)
            return -1;
    }
    return read_metrics(r, json_object_get(set, "metrics"), false);
}

static int read_section(struct reader *r, json_t *root)
{
    static const char *const modes[] = {"", "direct", "accessdaemon", "perf_event", NULL};
    json_t *section = json_object_get(root, "likwid"), *set;
    if (check_kind(r, root, &(struct key){"likwid", OBJECT}) < 0 ||
        check_keys(r, section, section_keys) < 0)
        return -1;
    const char *mode = jp_json_get_text(section, "access_mode");
    if (!g_strv_contains(modes, mode))
        jp_draft_note(r->draft, jp_json_line(r->lines, section, "access_mode"),
                      "access_mode '%.200s' is neither direct nor accessdaemon; it is ignored",
                      mode);
    r->invalid_to_zero = json_is_true(json_object_get(section, "invalid_to_zero"));
    r->draft->description = g_strdup(json_string_value(json_object_get(section, "description")));

    json_t *sets = json_object_get(section, "eventsets");
    size_t i;
    json_array_foreach (sets, i, set)
        if (read_set(r, set, jp_json_element_line(r->lines, sets, i)) < 0)
            return -1;
    return read_metrics(r, json_object_get(section, "globalmetrics"), true);
}

const char *jp_config_start(const char *text, int *line)
{
    for (*line = 1;; text++, ++*line) {
        text += strspn(text, " \t");
        if (*text == '{')
            return text;
        if (!(text = strchr(text, '\n')))
            return NULL;
    }
}

/* Explains the two mistakes that other dialects of JSON allow. */
static const char *hint(const char *text, size_t after)
{
    if (!after)
        return "";
    const char *at = text + after - 1, *before = at;
    if (*at == '/' || *at == '#')
        return "; JSON has no comments";
    while (before > text && g_ascii_isspace(*--before))
        continue;
    return *before == ',' && (*at == '}' || *at == ']') ? "; remove the comma before it" : "";
}

static json_t *parse(struct jp_draft *draft, const char *text, int line)
{
    /* A copy from a web page may end with the close of a code fence or of a table. */
    size_t length = strlen(text);
    while (strchr(" \t\n`|", text[length - 1]))
        length--;
    json_error_t problem;
    json_t *root = json_loadb(text, length, JSON_REJECT_DUPLICATES, &problem);
    if (!root)
        jp_draft_fail(draft, line + MAX(problem.line, 1) - 1, "not valid JSON: %s%s", problem.text,
                      hint(text, (size_t)problem.position));
    return root;
}

json_t *jp_config_read(struct jp_draft *draft, const char *text)
{
    int line;
    const char *start = jp_config_start(text, &line);
    if (!start) {
        jp_draft_fail(draft, 1, "no line opens with '{', so this is not a collectors.json");
        return NULL;
    }
    g_autoptr(json_t) root = parse(draft, start, line);
    if (!root)
        return NULL;
    g_autoptr(GHashTable) lines = jp_json_lines(root, start, line);
    struct reader r = {draft, lines, false};
    return read_section(&r, root) < 0 ? NULL : g_steal_pointer(&root);
}
