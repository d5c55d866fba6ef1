#include "common/journal.h"

#include <stddef.h>
#include <string.h>
#include <zlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are written as they lie");

static const char magic[4] = {'J', 'P', 'R', 'F'};

static uint32_t checksum(const struct jp_chunk_header *header, const void *json, const void *data)
{
    uLong crc = crc32(0, (const Bytef *)header, offsetof(struct jp_chunk_header, crc));
    if (header->json_size)
        crc = crc32(crc, json, header->json_size);
    if (header->data_size)
        crc = crc32(crc, data, header->data_size);
    return (uint32_t)crc;
}

void jp_chunk_append(GByteArray *journal, enum jp_chunk_type type, const char *json,
                     const void *data, size_t size)
{
    struct jp_chunk_header header = {.version = JP_JOURNAL_VERSION,
                                     .type = (uint16_t)type,
                                     .json_size = json ? (uint32_t)strlen(json) : 0,
                                     .data_size = (uint32_t)size};
    memcpy(header.magic, magic, sizeof magic);
    header.crc = checksum(&header, json, data);
    g_byte_array_append(journal, (const guint8 *)&header, sizeof header);
    if (json)
        g_byte_array_append(journal, (const guint8 *)json, header.json_size);
    if (size)
        g_byte_array_append(journal, data, header.data_size);
}

int jp_chunk_read(FILE *file, struct jp_chunk *chunk, struct jp_error *err)
{
    *chunk = (struct jp_chunk){0};
    struct jp_chunk_header header;
    size_t got = fread(&header, 1, sizeof header, file);
    if (got == 0)
        return 0;
    if (got < sizeof header)
        return jp_fail(err, "it is cut short");
    if (memcmp(header.magic, magic, sizeof magic) != 0 || header.json_size > JP_MAX_CHUNK ||
        header.data_size > JP_MAX_CHUNK)
        return jp_fail(err, "it is damaged, or is no journal");
    if (header.version != JP_JOURNAL_VERSION)
        return jp_fail(err, "it has format version %u, and this jobprof reads version %d",
                       header.version, JP_JOURNAL_VERSION);

    g_autofree char *json = g_malloc(header.json_size + 1);
    g_autofree char *data = g_malloc(header.data_size + 1);
    if (fread(json, 1, header.json_size, file) != header.json_size ||
        fread(data, 1, header.data_size, file) != header.data_size)
        return jp_fail(err, "it is cut short");
    if (checksum(&header, json, data) != header.crc)
        return jp_fail(err, "a checksum does not match");
    if (header.json_size && !(chunk->json = json_loadb(json, header.json_size, 0, NULL)))
        return jp_fail(err, "it holds invalid JSON");
    chunk->type = header.type;
    chunk->size = header.data_size;
    chunk->data = g_steal_pointer(&data);
    return 1;
}

void jp_chunk_clear(struct jp_chunk *chunk)
{
    json_decref(chunk->json);
    g_free(chunk->data);
    *chunk = (struct jp_chunk){0};
}
