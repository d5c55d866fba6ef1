/* stream.h - JSON written as it is produced, for documents too large to hold as a tree.
 *
 * `key` is a member's name inside an object, and NULL anywhere else.
 */
#ifndef JP_STREAM_H
#define JP_STREAM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct jp_stream {
    FILE *out;
    int line_depth; /* objects and arrays nested at most this deep start a line */
    int depth;
    bool needs_comma;
};

/* `bracket` is one of "{[" to open, and of "}]" to close. */
void jp_stream_open(struct jp_stream *json, const char *key, char bracket);
void jp_stream_close(struct jp_stream *json, char bracket);

/* NULL gives null. */
void jp_stream_text(struct jp_stream *json, const char *key, const char *text);
void jp_stream_integer(struct jp_stream *json, const char *key, int64_t value);
void jp_stream_count(struct jp_stream *json, const char *key, uint64_t value);
void jp_stream_flag(struct jp_stream *json, const char *key, bool value);

/* What is not finite gives null. */
void jp_stream_number(struct jp_stream *json, const char *key, double value);

/* A number that has only a float's precision. */
void jp_stream_float(struct jp_stream *json, const char *key, double value);

/* Writes a finite number with all the digits that it takes to read it back. */
void jp_write_exactly(FILE *out, double value);

#endif
