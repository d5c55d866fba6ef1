/* tables.h - the columns of the report's tables, from which writing, reading and checking follow.
 */
#ifndef JP_TABLES_H
#define JP_TABLES_H

#include "aggregate/report.h"

enum jp_column_type {
    JP_COLUMN_TEXT,
    JP_COLUMN_INT,    /* int32_t */
    JP_COLUMN_COUNT,  /* uint64_t */
    JP_COLUMN_REAL,   /* double */
    JP_COLUMN_FLAG,   /* uint8_t */
    JP_COLUMN_CHOICE, /* uint8_t, one of `names` */
    JP_COLUMN_INDEX,  /* int32_t, a row of `refers` */
    JP_COLUMN_POINTS, /* float[JP_POINTS] */
};

struct jp_column {
    const char *name; /* NULL ends a list */
    size_t offset;
    enum jp_column_type type;
    int choices;
    const char *const *names;
    enum jp_table refers;
    bool optional; /* an index that may be -1 */
};

struct jp_table_form {
    const char *path; /* NULL if there is no such table */
    size_t member;    /* where its rows are in struct jp_report */
    size_t row_size;
    const struct jp_column *columns;
    bool streamed; /* leaves memory while the report is written; has no text */
};

extern const struct jp_table_form jp_tables[JP_TABLES];

/* Any JP_ROWS. */
struct __attribute__((may_alias)) jp_any_rows {
    char *row;
    size_t count, capacity;
};

static inline struct jp_any_rows *jp_table_rows(struct jp_report *report, enum jp_table table)
{
    return (struct jp_any_rows *)((char *)report + jp_tables[table].member);
}

/* An empty report with no file. */
struct jp_report *jp_report_new(void);

#endif
