/* file.h - the report's tables as datasets of an HDF5 file. Only file*.c know HDF5. */
#ifndef JP_FILE_H
#define JP_FILE_H

#include "aggregate/tables.h"

/* Gives the report a new file to be written to: `path`, or memory if that is NULL. */
int jp_file_create(struct jp_report *report, const char *path, struct jp_error *err);

/* Moves the rows of streamed tables to the file, where enough have come together. */
int jp_file_spill(struct jp_report *report, struct jp_error *err);

/* Writes all that is left. Afterwards the file can be read. */
int jp_file_finish(struct jp_report *report, struct jp_error *err);

/* Gives the report an existing file, and checks that this jobprof can read it. */
int jp_file_open(struct jp_report *report, const char *path, struct jp_error *err);

/* Reads and checks a table. The tables that it refers to must be in memory. */
int jp_file_scan(struct jp_report *report, enum jp_table table,
                 void (*visit)(const void *rows, size_t count, void *data), void *data,
                 struct jp_error *err);

/* Fails if what was written did not reach the disk. Accepts a report with no file. */
int jp_file_close(struct jp_report *report, struct jp_error *err);

#endif
