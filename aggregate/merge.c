#include "aggregate/merge.h"

#include "aggregate/build.h"
#include "aggregate/file.h"
#include "aggregate/journal_reader.h"
#include "common/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A folder of our own beside the report, so that nobody can plant the draft's name. The folder of
 * parts is the first choice: a draft that a killed writer leaves there goes with the run's files.
 */
static char *make_workshop(const char *output, struct jp_error *err)
{
    g_autofree char *folder = g_strconcat(output, JP_PARTS, NULL);
    int fd = jp_private_folder(folder, err);
    if (fd >= 0) {
        close(fd);
        return g_steal_pointer(&folder);
    }
    g_autofree char *beside = g_path_get_dirname(output);
    g_autofree char *unique = g_build_filename(beside, ".jobprof-XXXXXX", NULL);
    if (g_mkdtemp(unique))
        return g_steal_pointer(&unique);
    jp_fail(err, "%s", strerror(errno));
    return NULL;
}

static int write_draft(const char *parts, const char *run, const char *draft, bool *whole,
                       struct jp_error *err)
{
    struct jp_report *report = jp_report_new();
    int result = jp_file_create(report, draft, err);
    if (result == 0)
        result = jp_build(report, parts, run, whole, err);
    if (result == 0)
        result = jp_file_close(report, err);
    jp_report_close(report);
    /* The parts are about to go, and some file systems tell of a failed write only now. */
    int fd = result == 0 ? open(draft, O_RDONLY | O_CLOEXEC) : -1;
    if (fd >= 0 && fdatasync(fd) != 0 && errno != EINVAL)
        result = jp_fail(err, "%s", strerror(errno));
    if (fd >= 0)
        close(fd);
    return result;
}

static char *name_for(const char *output, const char *run, int attempt)
{
    if (attempt == 0)
        return g_strdup(output);
    g_autofree char *suffix =
        attempt > 1 ? g_strdup_printf("-%s-%d", run, attempt) : g_strconcat("-", run, NULL);
    return jp_report_variant(output, suffix);
}

/* Fails with EEXIST if there is a file already. NFS cannot do the first of the three ways, and
 * BeeGFS not the second either. */
static bool move_to_new_name(const char *draft, const char *path)
{
    if (renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) == 0 ||
        (errno != EEXIST && link(draft, path) == 0))
        return true;
    int reserved = errno == EEXIST ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (reserved < 0)
        return false;
    close(reserved);
    if (rename(draft, path) == 0)
        return true;
    int error = errno;
    unlink(path);
    errno = error;
    return false;
}

static char *publish(const char *draft, const char *output, const char *run, struct jp_error *err)
{
    for (int attempt = 0;; attempt++) {
        g_autofree char *path = name_for(output, run, attempt);
        if (move_to_new_name(draft, path))
            return g_steal_pointer(&path);
        if (errno != EEXIST) {
            jp_fail(err, "%s", strerror(errno));
            return NULL;
        }
    }
}

static void remove_parts(const char *parts, const char *run)
{
    /* In order of name, so the mark that a writer is at work goes last. */
    g_autoptr(GPtrArray) names = jp_parts_list(parts, run);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(parts, names->pdata[i], NULL);
        unlink(path);
    }
    rmdir(parts);
}

char *jp_merge(const char *parts, const char *run, const char *output, bool keep,
               struct jp_error *err)
{
    g_autofree char *workshop = make_workshop(output, err);
    char *path = NULL;
    bool whole = false;
    if (workshop) {
        g_autofree char *draft =
            g_strdup_printf("%s/%s+report-%08x.draft", workshop, run, g_random_int());
        if (write_draft(parts, run, draft, &whole, err) == 0)
            path = publish(draft, output, run, err);
        unlink(draft);
        rmdir(workshop);
    }
    if (!path)
        jp_fail_within(err, "write '%s'", output);
    else if (whole && !keep)
        remove_parts(parts, run);
    return path;
}

bool jp_parts_are_live(const char *parts, const char *run)
{
    g_autoptr(GPtrArray) names = jp_parts_list(parts, run);
    bool live = false;
    for (guint i = 0; i < names->len && !live; i++) {
        g_autofree char *path = g_build_filename(parts, names->pdata[i], NULL);
        struct stat info;
        struct jp_journal_head head;
        if (!g_str_has_suffix(path, JP_PART_RUNNING) || stat(path, &info) != 0 ||
            !jp_journal_peek(path, &head))
            continue;
        live = !jp_journal_is_stale((double)(time(NULL) - info.st_mtime), head.runtime_s);
        g_free(head.tag);
    }
    return live;
}
