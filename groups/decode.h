/* decode.h - a text file, however an editor or a browser saved it. */
#ifndef JP_DECODE_H
#define JP_DECODE_H

#include "common/error.h"

#include <glib.h>

/* Clean text: UTF-8 without a byte order mark, with "\n" for line ends and plain spaces for
 * non-breaking ones. Returns NULL if the bytes are not text. */
char *jp_decode(const char *bytes, size_t size, struct jp_error *err);

/* The bytes of a regular file of at most `limit` bytes, or NULL. It never waits for a pipe. */
GBytes *jp_read_small_file(const char *path, size_t limit, struct jp_error *err);

#endif
