/* files.c - reads and splits the kernel's text files. */
#include "preload/sources/collectors/files.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    MOST_KEPT = 32,       /* descriptors of one collector; the counters need many more */
    MOST_BYTES = 4 << 20, /* /proc/cpuinfo of 1024 hardware threads takes half of it */
    LEAST_ROOM = 4096,    /* the kernel hands out a page at a time */
};

struct jp_files {
    char *root;       /* ends with a slash */
    GHashTable *kept; /* path -> descriptor */
    char *text;
    size_t capacity;
};

static void close_kept(void *fd)
{
    close(GPOINTER_TO_INT(fd));
}

struct jp_files *jp_files_new(const char *root)
{
    struct jp_files *files = g_new0(struct jp_files, 1);
    files->root = g_strconcat(root, g_str_has_suffix(root, "/") ? "" : "/", NULL);
    files->kept = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_kept);
    return files;
}

void jp_files_free(struct jp_files *files)
{
    g_hash_table_unref(files->kept);
    g_free(files->text);
    g_free(files->root);
    g_free(files);
}

char *jp_files_path(const struct jp_files *files, const char *path)
{
    return g_strconcat(files->root, path + strspn(path, "/"), NULL);
}

/* Returns the length, or -1 with errno. */
static ssize_t read_whole(struct jp_files *files, int fd)
{
    size_t length = 0;
    while (length < MOST_BYTES) {
        if (files->capacity - length <= LEAST_ROOM) {
            files->capacity = 2 * (length + LEAST_ROOM);
            files->text = g_realloc(files->text, files->capacity);
        }
        ssize_t got = pread(fd, files->text + length, files->capacity - length - 1, (off_t)length);
        if (got == 0)
            return (ssize_t)length;
        if (got < 0 && errno != EINTR)
            return -1;
        length += (size_t)MAX(got, 0);
    }
    errno = EFBIG;
    return -1;
}

/* The kernel writes its files afresh for each read from the start. A file elsewhere may be
 * replaced under its name, and has to be opened again. */
static bool is_generated(int fd)
{
    struct statfs info;
    return fstatfs(fd, &info) == 0 &&
           (info.f_type == PROC_SUPER_MAGIC || info.f_type == SYSFS_MAGIC);
}

static ssize_t read_path(struct jp_files *files, const char *path)
{
    void *kept;
    if (g_hash_table_lookup_extended(files->kept, path, NULL, &kept)) {
        ssize_t length = read_whole(files, GPOINTER_TO_INT(kept));
        if (length >= 0)
            return length;
        g_hash_table_remove(files->kept, path); /* its device may be gone, or back */
    }
    g_autofree char *full = jp_files_path(files, path);
    int fd = open(full, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    ssize_t length = read_whole(files, fd);
    int cause = errno;
    if (length >= 0 && g_hash_table_size(files->kept) < MOST_KEPT && is_generated(fd))
        g_hash_table_insert(files->kept, g_strdup(path), GINT_TO_POINTER(fd));
    else
        close(fd);
    errno = cause;
    return length;
}

static char *read_text(struct jp_files *files, const char *path, bool whole_lines,
                       struct jp_error *err)
{
    ssize_t length = read_path(files, path);
    if (length > 0 && (!whole_lines || files->text[length - 1] == '\n')) {
        files->text[length] = '\0';
        return files->text;
    }
    const char *cause = length < 0 ? g_strerror(errno) : length ? "cut short" : "empty";
    if (err)
        jp_fail(err, "%s%s: %s", files->root, path, cause);
    return NULL;
}

char *jp_files_text(struct jp_files *files, const char *path, struct jp_error *err)
{
    return read_text(files, path, true, err);
}

int jp_files_number(struct jp_files *files, const char *path, long double *value,
                    struct jp_error *err)
{
    char *text = read_text(files, path, false, err);
    if (!text)
        return -1;
    bool negative = *text == '-';
    text += negative;
    uint64_t number;
    if (jp_next_numbers(&text, &number, 1) != 1)
        return jp_fail(err, "%s%s: not a number", files->root, path);
    *value = negative ? -(long double)number : (long double)number;
    return 0;
}

char *jp_files_line(struct jp_files *files, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = read_text(files, path, false, NULL);
    g_hash_table_remove(files->kept, path); /* names and limits are read only once */
    return g_strdup(jp_next_line(&text));
}

char **jp_files_glob(const struct jp_files *files, const char *format, ...)
{
    g_autoptr(GString) pattern = g_string_new(NULL);
    for (const char *c = files->root; *c; c++) {
        if (strchr("*?[\\", *c))
            g_string_append_c(pattern, '\\');
        g_string_append_c(pattern, *c);
    }
    va_list args;
    va_start(args, format);
    g_string_append_vprintf(pattern, format, args);
    va_end(args);

    glob_t found = {0};
    size_t count = glob(pattern->str, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    char **paths = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++)
        paths[i] = g_strdup(found.gl_pathv[i] + strlen(files->root));
    globfree(&found);
    return paths;
}

bool jp_files_exist(const struct jp_files *files, const char *folder, const char *pattern)
{
    g_auto(GStrv) paths = jp_files_glob(files, "%s/%s", folder, pattern);
    return paths[0] != NULL;
}

char *jp_next_line(char **text)
{
    return *text && **text ? strsep(text, "\n") : NULL;
}

static char *skip_blanks(char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

char *jp_next_word(char **text)
{
    char *word = skip_blanks(*text);
    char *end = word + strcspn(word, " \t");
    *text = *end ? end + 1 : end;
    *end = '\0';
    return *word ? word : NULL;
}

size_t jp_next_numbers(char **text, uint64_t *numbers, size_t most)
{
    size_t count = 0;
    for (; count < most; count++) {
        char *start = skip_blanks(*text), *end = start;
        uint64_t number = 0;
        for (; *end >= '0' && *end <= '9'; end++)
            if (__builtin_mul_overflow(number, 10, &number) ||
                __builtin_add_overflow(number, *end - '0', &number))
                return count;
        if (end == start || (*end && !g_ascii_isspace(*end)))
            break;
        numbers[count] = number;
        *text = end;
    }
    return count;
}

int jp_numbered(const char *name, const char *prefix)
{
    size_t length = strlen(prefix);
    if (!name || strncmp(name, prefix, length) != 0)
        return -1;
    char *rest = (char *)name + length;
    uint64_t number;
    return jp_next_numbers(&rest, &number, 1) == 1 && !*rest && number <= G_MAXINT ? (int)number
                                                                                   : -1;
}
