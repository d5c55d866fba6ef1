#include "tools/export/stream.h"

#include "common/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void write_string(FILE *out, const char *text)
{
    const char *end = text;
    while (g_ascii_isprint(*end) && *end != '"' && *end != '\\')
        end++;
    if (*end) {
        g_autoptr(json_t) string = jp_json_text(text);
        json_dumpf(string, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        return;
    }
    putc_unlocked('"', out);
    fputs_unlocked(text, out);
    putc_unlocked('"', out);
}

static void start_value(struct jp_stream *json, const char *key, bool new_line)
{
    if (json->needs_comma)
        putc_unlocked(',', json->out);
    json->needs_comma = true;
    if (new_line)
        fprintf(json->out, "\n%*s", json->depth, "");
    if (key) {
        write_string(json->out, key);
        putc_unlocked(':', json->out);
    }
}

void jp_stream_open(struct jp_stream *json, const char *key, char bracket)
{
    start_value(json, key, json->depth > 0 && json->depth <= json->line_depth);
    putc_unlocked(bracket, json->out);
    json->depth++;
    json->needs_comma = false;
}

void jp_stream_close(struct jp_stream *json, char bracket)
{
    putc_unlocked(bracket, json->out);
    json->needs_comma = true;
    if (--json->depth == 0)
        putc_unlocked('\n', json->out);
}

void jp_stream_text(struct jp_stream *json, const char *key, const char *text)
{
    start_value(json, key, false);
    if (text)
        write_string(json->out, text);
    else
        fputs_unlocked("null", json->out);
}

void jp_stream_integer(struct jp_stream *json, const char *key, int64_t value)
{
    start_value(json, key, false);
    fprintf(json->out, "%" PRId64, value);
}

void jp_stream_count(struct jp_stream *json, const char *key, uint64_t value)
{
    start_value(json, key, false);
    fprintf(json->out, "%" PRIu64, value);
}

void jp_stream_flag(struct jp_stream *json, const char *key, bool value)
{
    start_value(json, key, false);
    fputs_unlocked(value ? "true" : "false", json->out);
}

void jp_write_exactly(FILE *out, double value)
{
    if (fabs(value) < 1e15 && value == trunc(value)) {
        fprintf(out, "%" PRId64, (int64_t)value);
        return;
    }
    char digits[G_ASCII_DTOSTR_BUF_SIZE], fewer[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_dtostr(digits, sizeof digits, value);
    /* 0.1 comes out as 0.10000000000000001. Only such runs are worth a second conversion. */
    bool shorter =
        (strstr(digits, "0000") || strstr(digits, "9999")) &&
        g_ascii_strtod(g_ascii_formatd(fewer, sizeof fewer, "%.15g", value), NULL) == value;
    fputs_unlocked(shorter ? fewer : digits, out);
}

void jp_stream_number(struct jp_stream *json, const char *key, double value)
{
    start_value(json, key, false);
    if (isfinite(value))
        jp_write_exactly(json->out, value);
    else
        fputs_unlocked("null", json->out);
}

void jp_stream_float(struct jp_stream *json, const char *key, double value)
{
    start_value(json, key, false);
    if (isfinite(value))
        fprintf(json->out, "%.7g", value);
    else
        fputs_unlocked("null", json->out);
}
