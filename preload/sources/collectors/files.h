/* files.h - reads and splits the kernel's text files. Paths are relative to a root: "proc/stat". */
#ifndef JP_FILES_H
#define JP_FILES_H

#include "common/error.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct jp_files;

struct jp_files *jp_files_new(const char *root);
void jp_files_free(struct jp_files *files);

/* The path with the root in front. The caller frees it. */
char *jp_files_path(const struct jp_files *files, const char *path);

/* The file's text, which the caller may change, valid until the next file is read. Fails with NULL
 * if it is empty or stops within a line, and so perhaps within a number. `err` may be NULL. */
char *jp_files_text(struct jp_files *files, const char *path, struct jp_error *err);

/* The number in a file that holds only that. */
int jp_files_number(struct jp_files *files, const char *path, long double *value,
                    struct jp_error *err);

/* A copy of the first line of `folder`/`name`, or NULL. */
char *jp_files_line(struct jp_files *files, const char *folder, const char *name);

/* The sorted paths that match a shell pattern; never NULL. Free them with g_strfreev. */
char **jp_files_glob(const struct jp_files *files, const char *format, ...) JP_PRINTF(2, 3);

bool jp_files_exist(const struct jp_files *files, const char *folder, const char *pattern);

/* Cut the next line or word off `*text`. NULL when there is none. */
char *jp_next_line(char **text);
char *jp_next_word(char **text);

/* Takes up to `most` unsigned decimal numbers off `*text`, and says how many there were. */
size_t jp_next_numbers(char **text, uint64_t *numbers, size_t most);

/* What follows the last slash. */
static inline const char *jp_last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The N of a `name` that is "<prefix>N", else -1. */
int jp_numbered(const char *name, const char *prefix);

#endif
