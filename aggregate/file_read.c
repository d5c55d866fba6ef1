#include "aggregate/file_hdf5.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_ROW_BYTES = 16 << 20 };

static int check_version(hid_t file, struct jp_error *err)
{
    int32_t version = 0;
    hid_t attribute = H5Aopen(file, "format_version", H5P_DEFAULT);
    hid_t space = attribute < 0 ? -1 : H5Aget_space(attribute);
    bool read = space >= 0 && H5Sget_simple_extent_npoints(space) == 1 &&
                H5Aread(attribute, H5T_NATIVE_INT32, &version) >= 0 &&
                H5Aexists(file, "format") > 0;
    if (space >= 0)
        H5Sclose(space);
    if (attribute >= 0)
        H5Aclose(attribute);
    if (!read)
        return jp_fail(err, JP_FOREIGN_FILE);
    if (version != JP_REPORT_VERSION)
        return jp_fail(err, "it has format version %d, and this jobprof reads version %d", version,
                       JP_REPORT_VERSION);
    return 0;
}

int jp_file_open(struct jp_report *report, const char *path, struct jp_error *err)
{
    struct stat info;
    if (stat(path, &info) != 0 || access(path, R_OK) != 0)
        return jp_fail(err, "%s", strerror(errno));
    if (!S_ISREG(info.st_mode))
        return jp_fail(err, "it is no regular file");
    jp_hdf5_start();
    hid_t id = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (id < 0) {
        jp_hdf5_fail(err);
        return jp_fail_within(err, "it is no jobprof report, or is damaged");
    }
    report->file = g_new0(struct jp_report_file, 1);
    report->file->id = id;
    return check_version(id, err);
}

static bool find_column(hid_t compound, const struct jp_column *column, size_t *offset,
                        size_t *size)
{
    int member = H5Tget_member_index(compound, column->name);
    hid_t found = member < 0 ? -1 : H5Tget_member_type(compound, (unsigned)member);
    if (found < 0)
        return false;
    *offset = H5Tget_member_offset(compound, (unsigned)member);
    *size = H5Tget_size(found);
    bool fits = H5Tget_class(found) == H5T_ENUM && *size == 1; /* its names may have grown */
    if (column->type != JP_COLUMN_CHOICE) {
        hid_t expected = jp_hdf5_type(column, *size);
        fits = H5Tequal(found, expected) > 0;
        H5Tclose(expected);
    }
    H5Tclose(found);
    return fits && *offset + *size <= H5Tget_size(compound);
}

static int find_columns(const struct jp_table_form *form, hid_t type, struct jp_packing *packing,
                        struct jp_error *err)
{
    packing->row_size = H5Tget_size(type);
    if (H5Tget_class(type) != H5T_COMPOUND || packing->row_size > MAX_ROW_BYTES)
        return jp_fail(err, "it is no table");
    for (size_t i = 0; form->columns[i].name; i++)
        if (!find_column(type, &form->columns[i], &packing->offset[i], &packing->size[i]))
            return jp_fail(err, "column '%s' is missing or of the wrong type",
                           form->columns[i].name);
    return 0;
}

static bool unpack_field(struct jp_report *report, const struct jp_column *column, const char *from,
                         size_t size, char *to)
{
    if (column->type == JP_COLUMN_TEXT) {
        if (from[size - 1] || !g_utf8_validate(from, -1, NULL))
            return false;
        *(const char **)to = g_string_chunk_insert_const(report->strings, from);
        return true;
    }
    jp_copy_field(to, from, size);
    if (column->type == JP_COLUMN_CHOICE)
        return *(uint8_t *)to < column->choices;
    if (column->type != JP_COLUMN_INDEX)
        return true;
    int32_t index = *(int32_t *)to;
    return (size_t)index < jp_table_rows(report, column->refers)->count ||
           (column->optional && index == -1);
}

static int unpack(struct jp_report *report, const struct jp_table_form *form,
                  const struct jp_packing *packing, const char *packed, size_t count, char *rows,
                  struct jp_error *err)
{
    for (size_t i = 0; form->columns[i].name; i++) {
        const struct jp_column *column = &form->columns[i];
        for (size_t row = 0; row < count; row++)
            if (!unpack_field(report, column, packed + row * packing->row_size + packing->offset[i],
                              packing->size[i], rows + row * form->row_size + column->offset))
                return jp_fail(err, "column '%s' holds an impossible value", column->name);
    }
    return 0;
}

/* The number of rows, or -1 if the file cannot hold as many as it claims. */
static hssize_t count_rows(hid_t dataset, size_t row_size)
{
    enum { BEST_DEFLATE_RATIO = 1100 };
    hid_t space = H5Dget_space(dataset), layout = H5Dget_create_plist(dataset);
    hssize_t rows =
        H5Sget_simple_extent_ndims(space) == 1 ? H5Sget_simple_extent_npoints(space) : -1;
    bool stored = H5Pget_layout(layout) == H5D_CHUNKED &&
                  (hsize_t)rows <= H5Dget_storage_size(dataset) * BEST_DEFLATE_RATIO / row_size;
    H5Pclose(layout);
    H5Sclose(space);
    return rows == 0 || stored ? rows : -1;
}

static int scan_dataset(struct jp_report *report, const struct jp_table_form *form, hid_t dataset,
                        hid_t type, void (*visit)(const void *, size_t, void *), void *data,
                        struct jp_error *err)
{
    struct jp_packing packing = {0};
    if (find_columns(form, type, &packing, err) < 0)
        return -1;
    hssize_t total = count_rows(dataset, packing.row_size);
    if (total < 0)
        return jp_fail(err, "its rows are not there");
    size_t batch = MIN(MAX(JP_CHUNK_BYTES / packing.row_size, 1), (size_t)total);
    g_autofree char *packed = g_malloc0(batch * packing.row_size);
    g_autofree char *rows = g_malloc0(batch * form->row_size);
    for (size_t done = 0; done < (size_t)total; done += batch) {
        size_t count = MIN(batch, (size_t)total - done);
        if (jp_hdf5_move(dataset, type, done, count, packed, false) < 0)
            return jp_hdf5_fail(err);
        if (unpack(report, form, &packing, packed, count, rows, err) < 0)
            return -1;
        visit(rows, count, data);
    }
    return 0;
}

int jp_file_scan(struct jp_report *report, enum jp_table table,
                 void (*visit)(const void *rows, size_t count, void *data), void *data,
                 struct jp_error *err)
{
    const struct jp_table_form *form = &jp_tables[table];
    jp_hdf5_start();
    hid_t dataset = H5Dopen2(report->file->id, form->path, H5P_DEFAULT);
    hid_t type = dataset < 0 ? -1 : H5Dget_type(dataset);
    int result =
        type < 0 ? jp_hdf5_fail(err) : scan_dataset(report, form, dataset, type, visit, data, err);
    if (type >= 0)
        H5Tclose(type);
    if (dataset >= 0)
        H5Dclose(dataset);
    return result < 0 ? jp_fail_within(err, "table /%s", form->path) : 0;
}
