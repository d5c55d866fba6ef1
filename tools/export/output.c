#include "tools/export/output.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int fail_to_write(const struct jp_output *output, struct jp_error *err)
{
    return jp_fail(err, "write '%s': %s", output->path, strerror(errno));
}

static bool is_hdf5(const char *path)
{
    static const char signature[] = "\211HDF\r\n\032\n";
    char start[sizeof signature] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool whole = fread(start, sizeof start - 1, 1, file) == 1;
    fclose(file);
    return whole && strcmp(start, signature) == 0;
}

static int open_draft(struct jp_output *output, const struct stat *replaced)
{
    g_autofree char *folder = g_path_get_dirname(output->path);
    output->draft = g_build_filename(folder, ".jobprof-XXXXXX", NULL);
    int mode = replaced ? (int)(replaced->st_mode & 0777) : 0666;
    int fd = g_mkstemp_full(output->draft, O_WRONLY | O_CLOEXEC, mode);
    if (fd < 0)
        g_clear_pointer(&output->draft, g_free);
    return fd;
}

int jp_output_open(struct jp_output *output, const char *path, struct jp_error *err)
{
    *output = (struct jp_output){0};
    if (!path) {
        output->stream = stdout;
        return 0;
    }
    struct stat old;
    bool exists = stat(path, &old) == 0;
    /* /dev/stdout and /dev/fd/N may lead to a plain file that the shell has open. */
    bool in_place = exists && (!S_ISREG(old.st_mode) || strcmp(path, "/dev/stdout") == 0 ||
                               g_str_has_prefix(path, "/dev/fd/"));
    bool replacing = exists && !in_place;
    if (replacing && is_hdf5(path))
        return jp_fail(err, "'%s' is an HDF5 file, which an export never replaces", path);
    output->path = replacing ? realpath(path, NULL) : NULL;
    if (!output->path)
        output->path = g_strdup(path);
    if (replacing && access(path, W_OK) != 0)
        return fail_to_write(output, err);

    int fd = in_place ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC)
                      : open_draft(output, exists ? &old : NULL);
    output->stream = fd < 0 ? NULL : fdopen(fd, "w");
    return output->stream ? 0 : fail_to_write(output, err);
}

int jp_output_finish(struct jp_output *output, struct jp_error *err)
{
    FILE *stream = g_steal_pointer(&output->stream);
    if (stream == stdout) /* main() checks it for every command */
        return 0;
    bool lost = ferror(stream);
    return fclose(stream) != 0 || lost ? fail_to_write(output, err) : 0;
}

int jp_output_publish(struct jp_output *output, struct jp_error *err)
{
    if (output->draft && rename(output->draft, output->path) != 0)
        return fail_to_write(output, err);
    g_clear_pointer(&output->draft, g_free);
    return 0;
}

void jp_output_close(struct jp_output *output)
{
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->draft)
        unlink(output->draft);
    g_free(output->draft);
    g_free(output->path);
}
