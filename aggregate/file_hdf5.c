#include "aggregate/file_hdf5.h"

#include <stdlib.h>

static struct jp_error first_cause;

static herr_t take_cause(unsigned depth, const H5E_error2_t *error, void *unused)
{
    (void)unused;
    const char *text = error->desc ? error->desc : "";
    /* After a failed system call HDF5 lists its arguments, among them the only useful part. */
    const char *system = strstr(text, "error message = '");
    if (system)
        text = strchr(system, '\'') + 1;
    if (depth == 0)
        jp_fail(&first_cause, "%.*s", (int)strcspn(text, system ? "'" : "\n"), text);
    return 0;
}

/* Every call clears HDF5's record of errors, so the cause is taken as it happens. */
static herr_t on_error(hid_t stack, void *unused)
{
    return first_cause.text[0] ? 0 : H5Ewalk2(stack, H5E_WALK_UPWARD, take_cause, unused);
}

void jp_hdf5_start(void)
{
    static bool started;
    first_cause.text[0] = '\0';
    if (started)
        return;
    started = true;
    /* Parallel file systems often refuse locks, and a report has one writer and then only readers.
     */
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);
    unsetenv("HDF5_VOL_CONNECTOR"); /* these are meant for the application's own files */
    unsetenv("HDF5_DRIVER");
    H5dont_atexit(); /* it would crash over a file that could not be closed */
    H5Eset_auto2(H5E_DEFAULT, on_error, NULL);
    H5PLset_loading_state(0);
    H5Lunregister(H5L_TYPE_EXTERNAL);
}

int jp_hdf5_fail(struct jp_error *err)
{
    jp_fail(err, "%s", first_cause.text[0] ? first_cause.text : "HDF5 failed");
    first_cause.text[0] = '\0';
    return -1;
}

hid_t jp_hdf5_type(const struct jp_column *column, size_t text_size)
{
    hid_t type;
    switch (column->type) {
    case JP_COLUMN_TEXT:
        type = H5Tcopy(H5T_C_S1);
        H5Tset_size(type, text_size);
        H5Tset_cset(type, H5T_CSET_UTF8);
        return type;
    case JP_COLUMN_CHOICE:
        type = H5Tenum_create(H5T_STD_U8LE);
        for (int i = 0; i < column->choices; i++)
            H5Tenum_insert(type, column->names[i], &(uint8_t){(uint8_t)i});
        return type;
    case JP_COLUMN_POINTS:
        return H5Tarray_create2(H5T_IEEE_F32LE, 1, &(hsize_t){JP_POINTS});
    case JP_COLUMN_COUNT:
        return H5Tcopy(H5T_STD_U64LE);
    case JP_COLUMN_REAL:
        return H5Tcopy(H5T_IEEE_F64LE);
    case JP_COLUMN_FLAG:
        return H5Tcopy(H5T_STD_U8LE);
    default:
        return H5Tcopy(H5T_STD_I32LE);
    }
}

herr_t jp_hdf5_move(hid_t dataset, hid_t type, hsize_t first, hsize_t count, void *rows, bool write)
{
    hid_t in_memory = H5Screate_simple(1, &count, NULL), in_file = H5Dget_space(dataset);
    herr_t result = H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &first, NULL, &count, NULL);
    if (result >= 0)
        result = write ? H5Dwrite(dataset, type, in_memory, in_file, H5P_DEFAULT, rows)
                       : H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, rows);
    H5Sclose(in_file);
    H5Sclose(in_memory);
    return result;
}

int jp_file_close(struct jp_report *report, struct jp_error *err)
{
    if (!report->file)
        return 0;
    for (int table = 0; table < JP_TABLES; table++)
        if (report->file->growing[table] > 0)
            H5Dclose(report->file->growing[table]);
    herr_t result = H5Fclose(report->file->id);
    g_clear_pointer(&report->file, g_free);
    return result < 0 ? jp_hdf5_fail(err) : 0;
}
