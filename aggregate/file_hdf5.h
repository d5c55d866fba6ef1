/* file_hdf5.h - what the writing and the reading of the HDF5 file share. */
#ifndef JP_FILE_HDF5_H
#define JP_FILE_HDF5_H

#include "aggregate/file.h"

#include <hdf5.h>

enum { JP_MAX_COLUMNS = 40, JP_CHUNK_BYTES = 256 << 10 };

struct jp_report_file {
    hid_t id;
    hid_t growing[JP_TABLES]; /* the datasets that have been spilled to, or 0 */
};

/* A table's rows as the file has them: packed, and with the text in place. */
struct jp_packing {
    size_t row_size;
    size_t offset[JP_MAX_COLUMNS], size[JP_MAX_COLUMNS];
};

/* Worth spelling out: a large report has a hundred million fields, nearly all of these sizes. */
static inline void jp_copy_field(char *to, const char *from, size_t size)
{
    if (size == 8)
        memcpy(to, from, 8);
    else if (size == 4)
        memcpy(to, from, 4);
    else
        memcpy(to, from, size);
}

/* Sets the library up for files that are shared and that we do not trust. */
void jp_hdf5_start(void);

/* A new HDF5 type for a column. `text_size` matters only for text. */
hid_t jp_hdf5_type(const struct jp_column *column, size_t text_size);

/* Reads or writes `count` packed rows from row `first` on. */
herr_t jp_hdf5_move(hid_t dataset, hid_t type, hsize_t first, hsize_t count, void *rows,
                    bool write);

/* Fails with the innermost cause that HDF5 has on record. */
int jp_hdf5_fail(struct jp_error *err);

#endif
