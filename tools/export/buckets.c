#include "tools/export/buckets.h"

#include "common/rows.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { BLOCK_ROWS = 512 };

struct bucket {
    GArray *rows;          /* the newest, less than a block */
    JP_ROWS(off_t) blocks; /* where the others are in the file */
};

struct jp_buckets {
    JP_ROWS(struct bucket) buckets;
    size_t row_size;
    FILE *file;
    int failure; /* the first errno */
};

struct jp_buckets *jp_buckets_new(size_t row_size)
{
    struct jp_buckets *buckets = g_new0(struct jp_buckets, 1);
    buckets->row_size = row_size;
    return buckets;
}

static struct bucket *find(struct jp_buckets *buckets, size_t key)
{
    while (buckets->buckets.count <= key)
        JP_ADD(buckets->buckets)->rows = g_array_new(FALSE, FALSE, (guint)buckets->row_size);
    return &buckets->buckets.row[key];
}

static FILE *open_nameless(void)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "jobprof-XXXXXX", NULL);
    int fd = g_mkstemp(path);
    if (fd < 0)
        return NULL;
    unlink(path);
    return fdopen(fd, "w+");
}

static int spill(struct jp_buckets *buckets, struct bucket *bucket)
{
    if (!buckets->file)
        buckets->file = open_nameless();
    if (!buckets->file || fseeko(buckets->file, 0, SEEK_END) != 0)
        return -1;
    off_t offset = ftello(buckets->file);
    *JP_ADD(bucket->blocks) = offset;
    size_t written = fwrite(bucket->rows->data, buckets->row_size, BLOCK_ROWS, buckets->file);
    g_array_set_size(bucket->rows, 0);
    return written == BLOCK_ROWS && fflush(buckets->file) == 0 ? 0 : -1;
}

void jp_buckets_add(struct jp_buckets *buckets, size_t key, const void *row)
{
    if (buckets->failure)
        return;
    struct bucket *bucket = find(buckets, key);
    g_array_append_vals(bucket->rows, row, 1);
    if (bucket->rows->len == BLOCK_ROWS && spill(buckets, bucket) < 0)
        buckets->failure = errno;
}

GArray *jp_buckets_take(struct jp_buckets *buckets, size_t key, struct jp_error *err)
{
    struct bucket *bucket = find(buckets, key);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, (guint)buckets->row_size);
    g_array_set_size(rows, (guint)bucket->blocks.count * BLOCK_ROWS);
    size_t size = BLOCK_ROWS * buckets->row_size;
    for (size_t i = 0; i < bucket->blocks.count && !buckets->failure; i++) {
        ssize_t got =
            pread(fileno(buckets->file), rows->data + i * size, size, bucket->blocks.row[i]);
        if (got != (ssize_t)size)
            buckets->failure = got < 0 ? errno : EIO;
    }
    if (buckets->failure) {
        jp_fail(err, "use a scratch file in '%s' (TMPDIR): %s", g_get_tmp_dir(),
                strerror(buckets->failure));
        return NULL;
    }
    g_array_append_vals(rows, bucket->rows->data, bucket->rows->len);
    g_array_set_size(bucket->rows, 0);
    bucket->blocks.count = 0;
    return g_steal_pointer(&rows);
}

void jp_buckets_free(struct jp_buckets *buckets)
{
    JP_EACH (bucket, buckets->buckets) {
        g_array_unref(bucket->rows);
        g_free(bucket->blocks.row);
    }
    g_free(buckets->buckets.row);
    if (buckets->file)
        fclose(buckets->file);
    g_free(buckets);
}
