#include "aggregate/file_hdf5.h"

static herr_t write_attribute(hid_t file, const char *name, enum jp_column_type kind,
                              const void *value, size_t size)
{
    hid_t type = jp_hdf5_type(&(struct jp_column){.type = kind}, size);
    hid_t space = H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate2(file, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    herr_t result = H5Awrite(attribute, type, value);
    H5Aclose(attribute);
    H5Sclose(space);
    H5Tclose(type);
    return result;
}

int jp_file_create(struct jp_report *report, const char *path, struct jp_error *err)
{
    jp_hdf5_start();
    static unsigned in_memory; /* HDF5 takes files of one name for the same file */
    g_autofree char *name = path ? g_strdup(path) : g_strdup_printf("/dev/null/%u", in_memory++);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    /* This format has checksums on its own structures. Later libraries must stay with it. */
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    if (!path)
        H5Pset_fapl_core(access, 1 << 20, false);
    hid_t id = H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    H5Pclose(access);
    if (id < 0)
        return jp_hdf5_fail(err);
    report->file = g_new0(struct jp_report_file, 1);
    report->file->id = id;
    if (write_attribute(id, "format", JP_COLUMN_TEXT, "jobprof", sizeof "jobprof") < 0 ||
        write_attribute(id, "format_version", JP_COLUMN_INT, &(int32_t){JP_REPORT_VERSION}, 0) < 0)
        return jp_hdf5_fail(err);
    return 0;
}

static const char *text_in(const char *row, const struct jp_column *column)
{
    const char *text = *(const char *const *)(row + column->offset);
    return text ? text : "";
}

/* Text columns are as wide as their longest entry. Unlike HDF5's variable-length strings, such
 * columns are compressed and covered by the checksum. */
static hid_t make_type(const struct jp_table_form *form, const struct jp_any_rows *rows,
                       struct jp_packing *packing)
{
    hid_t compound = H5Tcreate(H5T_COMPOUND, 1);
    packing->row_size = 0;
    for (size_t i = 0; form->columns[i].name; i++) {
        const struct jp_column *column = &form->columns[i];
        size_t longest = 0;
        for (size_t row = 0; column->type == JP_COLUMN_TEXT && row < rows->count; row++)
            longest = MAX(longest, strlen(text_in(rows->row + row * form->row_size, column)));
        hid_t type = jp_hdf5_type(column, longest + 1);
        packing->offset[i] = packing->row_size;
        packing->size[i] = H5Tget_size(type);
        packing->row_size += packing->size[i];
        H5Tset_size(compound, packing->row_size);
        H5Tinsert(compound, column->name, packing->offset[i], type);
        H5Tclose(type);
    }
    return compound;
}

static void pack(const struct jp_table_form *form, const struct jp_packing *packing,
                 const char *rows, size_t count, char *packed)
{
    for (size_t i = 0; form->columns[i].name; i++) {
        const struct jp_column *column = &form->columns[i];
        for (size_t row = 0; row < count; row++) {
            const char *from = rows + row * form->row_size;
            char *to = packed + row * packing->row_size + packing->offset[i];
            if (column->type == JP_COLUMN_TEXT)
                strncpy(to, text_in(from, column), packing->size[i]);
            else
                jp_copy_field(to, from + column->offset, packing->size[i]);
        }
    }
}

static hid_t create_dataset(hid_t file, const struct jp_table_form *form, hid_t type, hsize_t rows,
                            hsize_t chunk, bool grows)
{
    hid_t links = H5Pcreate(H5P_LINK_CREATE), layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    H5Pset_obj_track_times(layout, false);
    if (rows > 0) {
        H5Pset_chunk(layout, 1, &(hsize_t){MIN(chunk, rows)});
        H5Pset_fill_time(layout, H5D_FILL_TIME_NEVER);
        /* Shuffling suits columns of numbers, and would tear text apart. */
        bool has_text = false;
        for (const struct jp_column *column = form->columns; column->name; column++)
            has_text |= column->type == JP_COLUMN_TEXT;
        if (!has_text)
            H5Pset_shuffle(layout);
        H5Pset_deflate(layout, 1);
        H5Pset_fletcher32(layout);
    }
    hid_t space = H5Screate_simple(1, &rows, grows ? &(hsize_t){H5S_UNLIMITED} : NULL);
    hid_t dataset = H5Dcreate2(file, form->path, type, space, links, layout, H5P_DEFAULT);
    H5Sclose(space);
    H5Pclose(layout);
    H5Pclose(links);
    return dataset;
}

/* Returns the first of `count` new rows, or -1. */
static hssize_t make_room(struct jp_report_file *file, enum jp_table table, hid_t type,
                          size_t count, size_t chunk, bool last)
{
    if (file->growing[table] <= 0) {
        file->growing[table] =
            create_dataset(file->id, &jp_tables[table], type, count, chunk, !last);
        return file->growing[table] < 0 ? -1 : 0;
    }
    hid_t space = H5Dget_space(file->growing[table]);
    hssize_t first = H5Sget_simple_extent_npoints(space);
    H5Sclose(space);
    hsize_t rows = (hsize_t)first + count;
    return first < 0 || H5Dset_extent(file->growing[table], &rows) < 0 ? -1 : first;
}

/* Writes whole chunks only, unless these are the table's last rows. */
static int write_table(struct jp_report *report, enum jp_table table, bool last,
                       struct jp_error *err)
{
    const struct jp_table_form *form = &jp_tables[table];
    struct jp_any_rows *rows = jp_table_rows(report, table);
    struct jp_packing packing = {0};
    hid_t type = make_type(form, rows, &packing);
    size_t chunk = MAX(JP_CHUNK_BYTES / MAX(packing.row_size, 1), 1);
    size_t count = last ? rows->count : rows->count / chunk * chunk;
    hssize_t first = make_room(report->file, table, type, count, chunk, last);
    hid_t *dataset = &report->file->growing[table];
    g_autofree char *packed = g_malloc(MIN(chunk, count) * packing.row_size);
    herr_t result = first < 0 ? -1 : 0;
    for (size_t done = 0; result >= 0 && done < count; done += chunk) {
        size_t now = MIN(chunk, count - done);
        pack(form, &packing, rows->row + done * form->row_size, now, packed);
        result = jp_hdf5_move(*dataset, type, (hsize_t)first + done, now, packed, true);
    }
    H5Tclose(type);
    if (result >= 0 && last) {
        result = H5Dclose(*dataset);
        *dataset = 0;
    }
    if (result < 0)
        return jp_hdf5_fail(err);
    if (form->streamed && count) {
        rows->count -= count;
        memmove(rows->row, rows->row + count * form->row_size, rows->count * form->row_size);
    }
    return 0;
}

int jp_file_spill(struct jp_report *report, struct jp_error *err)
{
    for (enum jp_table table = 0; table < JP_TABLES; table++)
        if (jp_tables[table].streamed &&
            jp_table_rows(report, table)->count * jp_tables[table].row_size >
                (size_t)4 * JP_CHUNK_BYTES &&
            write_table(report, table, false, err) < 0)
            return -1;
    return 0;
}

int jp_file_finish(struct jp_report *report, struct jp_error *err)
{
    for (enum jp_table table = 0; table < JP_TABLES; table++)
        if (jp_tables[table].path && write_table(report, table, true, err) < 0)
            return -1;
    return 0;
}
