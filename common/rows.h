/* rows.h - a typed array that grows. Zeroed memory is an empty one; g_free(x.row) releases it. */
#ifndef JP_ROWS_H
#define JP_ROWS_H

#include <glib.h>
#include <string.h>

#define JP_ROWS(type)                                                                              \
    struct {                                                                                       \
        __typeof__(type) *row;                                                                     \
        size_t count, capacity;                                                                    \
    }

static inline void *jp_rows_grow(void *rows, size_t count, size_t *capacity, size_t size)
{
    if (count >= *capacity) {
        *capacity = count < 8 ? 16 : 2 * count;
        rows = g_realloc_n(rows, *capacity, size);
    }
    memset((char *)rows + count * size, 0, size);
    return rows;
}

/* Appends a zeroed row and yields a pointer to it, valid until the next one is added. */
#define JP_ADD(rows)                                                                               \
    ((rows).row = jp_rows_grow((rows).row, (rows).count, &(rows).capacity,                         \
                               sizeof(__typeof__(*(rows).row))),                                   \
     &(rows).row[(rows).count++])

/* Loops with `each` pointing at every row in turn. */
#define JP_EACH(each, rows)                                                                        \
    for (__typeof__(*(rows).row) *(each) = (rows).row;                                             \
         (each) && (each) < (rows).row + (rows).count; (each)++)

#endif
