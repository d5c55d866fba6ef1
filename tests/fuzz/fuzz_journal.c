/* Journals into a report. The checksums are mended first, so that mutations get past them. */
#include "aggregate/build.h"
#include "aggregate/file.h"
#include "common/journal.h"

#include <stdlib.h>

static GByteArray *with_checksums(const uint8_t *data, size_t size)
{
    GByteArray *journal = g_byte_array_new();
    struct jp_chunk_header header;
    while (size >= sizeof header) {
        memcpy(&header, data, sizeof header);
        size_t whole = sizeof header + (size_t)header.json_size + header.data_size;
        if (whole > size)
            break;
        g_autofree char *json = g_strndup((const char *)data + sizeof header, header.json_size);
        jp_chunk_append(journal, header.type, json, data + whole - header.data_size,
                        header.data_size);
        data += whole;
        size -= whole;
    }
    return g_byte_array_append(journal, data, (guint)size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GByteArray) journal = with_checksums(data, size);
    FILE *stream = journal->len ? fmemopen(journal->data, journal->len, "r") : NULL;
    if (!stream)
        return 0;
    struct jp_error err;
    struct jp_report *built = jp_report_new(), *read = jp_report_new();
    if (jp_file_create(built, NULL, &err) < 0)
        abort();
    if (jp_build_from_stream(built, stream, &err) == 0) {
        /* Whatever the writer accepts, the reader must. */
        read->file = g_steal_pointer(&built->file);
        read->path = "fuzz";
        for (enum jp_table table = 0; table < JP_TABLES; table++) {
            if (jp_report_load(read, table, &err) < 0) {
                fprintf(stderr, "%s\n", err.text);
                abort();
            }
            read->job = read->jobs.row;
        }
        jp_report_derive(read, "ratio", "FIXC0/FIXC1", &err);
    }
    jp_report_close(read);
    jp_report_close(built);
    fclose(stream);
    return 0;
}
