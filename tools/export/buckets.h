/* buckets.h - a large table regrouped by some key, in little memory.
 *
 * Reports store rows node by node, and exports want them by metric or by rank. Each bucket keeps
 * one block of rows in memory and the rest in a nameless file in $TMPDIR.
 */
#ifndef JP_BUCKETS_H
#define JP_BUCKETS_H

#include "common/error.h"

#include <glib.h>

typedef struct jp_buckets jp_buckets_t;

struct jp_buckets *jp_buckets_new(size_t row_size);

/* A failure to store the row is reported by the next jp_buckets_take. */
void jp_buckets_add(struct jp_buckets *buckets, size_t key, const void *row);

/* Empties a bucket into a new array, in the order of adding. Returns NULL on failure. */
GArray *jp_buckets_take(struct jp_buckets *buckets, size_t key, struct jp_error *err);

void jp_buckets_free(struct jp_buckets *buckets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(jp_buckets_t, jp_buckets_free)

#endif
