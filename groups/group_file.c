/* LIKWID's group files. docs/groups.md gives the grammar. */
#include "groups/draft.h"

enum { MAX_NAME_WORDS = 16 };

enum section { PREAMBLE, HEADER, EVENTS, METRICS, PROSE };

struct line {
    int number;
    char *text;
};

struct reader {
    struct jp_draft *draft;
    enum section section;
    int events_line, metrics_line, no_smt_line; /* of the keywords; 0 until they are seen */
    JP_ROWS(struct line) metrics;               /* compiled last, since EVENTSET may follow */
};

static struct jp_set *the_set(const struct reader *r)
{
    return &r->draft->plan->sets.row[r->draft->first_set];
}

/* Leaves single spaces between the words. */
static void squeeze(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++)
        if (!g_ascii_isspace(*from))
            *to++ = *from;
        else if (to > text && to[-1] != ' ')
            *to++ = ' ';
    *to = '\0';
    g_strchomp(text);
}

static bool is_formula(const struct reader *r, const char *text)
{
    struct jp_error ignored;
    struct jp_formula *formula = jp_set_formula(the_set(r), text, JP_DIALECT_GROUP, &ignored);
    bool parsed = formula != NULL;
    jp_formula_free(formula);
    return parsed;
}

/* The text after a keyword that opens the line, or NULL. */
static const char *after_keyword(const struct reader *r, const char *text, const char *keyword)
{
    size_t length = strlen(keyword);
    if (strncmp(text, keyword, length) != 0 || (text[length] && text[length] != ' '))
        return NULL;
    if (!text[length])
        return "";
    /* "LONG latency loads PMC0" is a metric. */
    if (r->section == METRICS && is_formula(r, strrchr(text, ' ') + 1))
        return NULL;
    return text + length + 1;
}

static bool is_keyword(const char *text, const char *keyword)
{
    if (!g_str_has_prefix(text, keyword))
        return false;
    text += strlen(keyword);
    return !*text || g_str_equal(text, ":") || g_str_has_prefix(text, " #");
}

static int open_section(struct reader *r, const struct line *line, enum section section, int *seen)
{
    if (*seen)
        return jp_draft_fail(r->draft, line->number,
                             "a second %s, after the one in line %d: a file holds one group",
                             section == EVENTS ? "EVENTSET" : "METRICS", *seen);
    *seen = line->number;
    r->section = section;
    return 0;
}

static int read_event(struct reader *r, const struct line *line)
{
    g_auto(GStrv) words = g_strsplit(line->text, " ", 3);
    if (!words[1] || (words[2] && words[2][0] != '#'))
        return jp_draft_fail(r->draft, line->number,
                             "expected a counter and an event, or METRICS, but found '%.200s'",
                             line->text);
    return jp_draft_event(r->draft, line->number, words[0], words[1]);
}

static int read_line(struct reader *r, const struct line *line)
{
    const char *text = line->text, *rest;
    if (is_keyword(text, "EVENTSET"))
        return open_section(r, line, EVENTS, &r->events_line);
    if (is_keyword(text, "METRICS"))
        return open_section(r, line, METRICS, &r->metrics_line);
    if (is_keyword(text, "REQUIRE_NOHT")) {
        r->no_smt_line = line->number;
    } else if (!r->draft->description && (rest = after_keyword(r, text, "SHORT"))) {
        r->draft->description = g_strdup(rest);
        r->section = HEADER;
    } else if (after_keyword(r, text, "LONG") || is_keyword(text, "LUA")) {
        r->section = PROSE;
    } else if (r->section == EVENTS) {
        return read_event(r, line);
    } else if (r->section == METRICS) {
        *JP_ADD(r->metrics) = *line;
        if (r->metrics.count > JP_MAX_METRICS)
            return jp_draft_fail(r->draft, line->number, "more than %d metrics in one file",
                                 JP_MAX_METRICS);
    } else if (r->section == HEADER) {
        jp_draft_note(r->draft, line->number, "'%.200s' is in no section and is ignored", text);
    }
    return 0;
}

/* Where the formula begins. That is the last word, as in LIKWID, unless the words before it are
 * plainly part of it too: LIKWID would then report a fragment's value without complaint. */
static const char *find_formula(const struct reader *r, const char *text)
{
    const char *last = strrchr(text, ' ') + 1;
    if (!strchr("+-*/^%(,", last[-2]) && !strchr("+-*/^%),", *last))
        return last;
    /* The name has at least the first word, and all up to its unit. */
    const char *unit = strrchr(text, ']');
    const char *earliest = strchr(unit && unit < last ? unit : text, ' ') + 1;
    const char *word = earliest;
    for (int n = 0; word < last && n < MAX_NAME_WORDS; n++, word = strchr(word, ' ') + 1)
        if (is_formula(r, word))
            return word;
    /* A name may well end in "%" or "C++", but not in these. */
    bool lone = earliest < last && last[-3] == ' ' && strchr("+*^", last[-2]);
    return lone || strchr("/(", last[-2]) || strchr("+*/^)", *last) ? earliest : last;
}

/* A name may have "#" in it, so that opens a comment only where the line makes no sense with it. */
static void cut_comment(const struct reader *r, char *text)
{
    char *hash = strstr(text, " #");
    if (!hash || is_formula(r, strrchr(text, ' ') + 1))
        return;
    *hash = '\0';
    const char *space = strrchr(text, ' ');
    if (!space || !is_formula(r, space + 1))
        *hash = ' ';
}

/* Takes the last "[unit]" out of `name`. */
static char *cut_unit(char *name)
{
    char *open = strrchr(name, '['), *close = open ? strchr(open, ']') : NULL;
    if (!close || (open == name && !close[1]))
        return g_strdup("");
    char *unit = g_strstrip(g_strndup(open + 1, (size_t)(close - open - 1)));
    memset(open, ' ', (size_t)(close - open + 1));
    squeeze(name);
    return unit;
}

static int read_metric(struct reader *r, const struct line *line)
{
    struct jp_metric_text metric = {line->text, "", "", JP_DIALECT_GROUP, .publish = true};
    cut_comment(r, line->text);
    if (!strchr(line->text, ' ')) {
        metric.fault = "the line needs a name and then a formula";
        return jp_draft_metric(r->draft, line->number, &metric);
    }
    metric.formula = find_formula(r, line->text);
    g_autofree char *name = g_strndup(line->text, (size_t)(metric.formula - 1 - line->text));
    if (g_str_has_suffix(name, " ="))
        name[strlen(name) - 2] = '\0';
    g_autofree char *unit = cut_unit(name);
    metric.name = name;
    metric.unit = unit;
    if (strchr(metric.formula, ' '))
        metric.fault = "the formula has a space in it, and only a line's last word is its formula";
    return jp_draft_metric(r->draft, line->number, &metric);
}

static void refuse_smt(struct reader *r)
{
    struct jp_set *set = the_set(r);
    JP_EACH (metric, set->metrics) {
        if (metric->broken)
            continue;
        g_clear_pointer(&metric->formula, jp_formula_free);
        metric->broken = g_strdup_printf(
            "%s:%d: the group needs SMT switched off (REQUIRE_NOHT), and this node has it on",
            r->draft->path, r->no_smt_line);
    }
    jp_set_drop_events(set);
    jp_draft_note(r->draft, r->no_smt_line, "not measured, since SMT is on (REQUIRE_NOHT)");
}

static bool says_nothing(const char *text)
{
    if (*text == '#')
        return true;
    for (; *text; text = g_utf8_next_char(text))
        if (g_unichar_isalnum(g_utf8_get_char(text)))
            return false;
    return true;
}

static int read_lines(struct reader *r, char *text, bool smt)
{
    if (jp_draft_set(r->draft, 1) < 0)
        return -1;
    int last = 1;
    for (struct line line = {1, NULL}; (line.text = strsep(&text, "\n")); line.number++) {
        squeeze(line.text);
        if (says_nothing(line.text))
            continue;
        last = line.number;
        if (read_line(r, &line) < 0)
            return -1;
    }
    if (!r->events_line)
        return jp_draft_fail(r->draft, last, "no line says EVENTSET, so this is not a group file");
    if (!the_set(r)->events.count)
        return jp_draft_fail(r->draft, r->events_line, "EVENTSET lists no event");
    if (!r->metrics_line)
        return jp_draft_fail(r->draft, last, "the file ends without a METRICS section");
    if (!r->metrics.count)
        return jp_draft_fail(r->draft, r->metrics_line, "METRICS lists no metric");
    JP_EACH (line, r->metrics)
        if (read_metric(r, line) < 0)
            return -1;
    if (smt && r->no_smt_line)
        refuse_smt(r);
    return 0;
}

int jp_group_file_read(struct jp_draft *draft, const char *text, bool smt)
{
    struct reader r = {.draft = draft};
    g_autofree char *copy = g_strdup(text);
    int rc = read_lines(&r, copy, smt);
    g_free(r.metrics.row);
    return rc;
}
