#include "preload/agent/shelf.h"

#include "common/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

void jp_shelf_init(struct jp_shelf *shelf, const char *run, char *report, int first_rank,
                   bool uneven)
{
    g_autofree char *host = g_strdup(g_get_host_name());
    g_strcanon(host, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.", '_');
    *shelf = (struct jp_shelf){.run = run,
                               .report = report,
                               .first_rank = first_rank,
                               .uneven = uneven,
                               .stem = g_strdup_printf("%s+%08d+%s", run, first_rank, host),
                               .fd = -1};
}

/* A default name has the program in it, and in an MPMD job rank 0 may run another. So a node gives
 * rank 0's a moment to make its folder, and then joins any that the run has. */
static void follow_rank_0(struct jp_shelf *shelf)
{
    g_autofree char *ending = g_strdup_printf("-%s.h5", shelf->run);
    if (shelf->first_rank == 0 || !g_str_has_suffix(shelf->report, ending))
        return;
    g_autofree char *own = g_strconcat(shelf->report, JP_PARTS, NULL);
    for (double until = jp_now() + 0.2; jp_now() < until; jp_sleep(0.02))
        if (access(own, F_OK) == 0)
            return;
    g_autofree char *folder = g_path_get_dirname(shelf->report);
    g_autofree char *pattern = g_strconcat("jobprof-*", ending, JP_PARTS, NULL);
    g_autoptr(GPtrArray) names = jp_parts_list(folder, NULL);
    for (guint i = 0; i < names->len; i++) {
        char *name = names->pdata[i];
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat info;
        if (g_pattern_match_simple(pattern, name) && lstat(path, &info) == 0 &&
            info.st_uid == geteuid()) {
            g_free(shelf->report);
            shelf->report = g_strndup(path, strlen(path) - strlen(JP_PARTS));
            return;
        }
    }
}

static int open_folder(struct jp_shelf *shelf, struct jp_error *err)
{
    if (!shelf->folder && shelf->refuge == 0)
        follow_rank_0(shelf);
    g_autofree char *report = jp_report_place(shelf->report, shelf->refuge, err);
    if (!report)
        return -1;
    g_autofree char *folder = g_strconcat(report, JP_PARTS, NULL);
    int fd = jp_private_folder(folder, err);
    if (fd < 0)
        return -1;
    if (shelf->fd >= 0)
        close(shelf->fd);
    g_free(shelf->folder);
    shelf->folder = g_steal_pointer(&folder);
    shelf->fd = fd;
    if (shelf->uneven)
        jp_shelf_mark(shelf, JP_PART_UNEVEN);
    return 0;
}

static bool write_all(int fd, const guint8 *bytes, size_t size)
{
    for (ssize_t written; size > 0; bytes += written, size -= (size_t)written)
        if ((written = write(fd, bytes, size)) <= 0)
            return false;
    return true;
}

static int open_draft(const struct jp_shelf *shelf, char **name)
{
    *name = g_strconcat(shelf->stem, JP_PART_DRAFT, NULL);
    /* It is the journal before the last, which someone may still be reading. A lease is to be had
     * only on a file that nobody else has open. */
    int fd = shelf->recycling ? openat(shelf->fd, *name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (fd >= 0 && fcntl(fd, F_SETLEASE, F_WRLCK) == 0 && fcntl(fd, F_SETLEASE, F_UNLCK) == 0)
        return fd;
    if (fd >= 0) {
        close(fd);
        unlinkat(shelf->fd, *name, 0);
    }
    return openat(shelf->fd, *name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
}

/* Closes the draft, and gives it its name if it is `whole`. errno tells of a failure.
 *
 * Where the file system can swap names, the file that had the name becomes the next draft. Writing
 * over cached pages costs a fraction of making a file and removing one. */
static bool finish_draft(struct jp_shelf *shelf, int fd, const char *draft, const char *name,
                         bool whole)
{
    int error = whole ? 0 : errno;
    off_t size = error ? 0 : lseek(fd, 0, SEEK_CUR);
    if (!error && shelf->recycling && lseek(fd, 0, SEEK_END) > size && ftruncate(fd, size) != 0)
        error = errno;
    if (fd >= 0 && close(fd) != 0 && !error)
        error = errno;
    shelf->recycling = !error && renameat2(shelf->fd, draft, shelf->fd, name, RENAME_EXCHANGE) == 0;
    if (!error && !shelf->recycling && renameat(shelf->fd, draft, shelf->fd, name) != 0)
        error = errno;
    if (error)
        unlinkat(shelf->fd, draft, 0);
    errno = error;
    return !error;
}

static void remove_own(const struct jp_shelf *shelf, const char *ending)
{
    g_autofree char *name = g_strconcat(shelf->stem, ending, NULL);
    unlinkat(shelf->fd, name, 0);
}

static int write_journal(struct jp_shelf *shelf, const GByteArray *journal, bool final,
                         struct jp_error *err)
{
    g_autofree char *name = g_strconcat(shelf->stem, final ? JP_PART_FINAL : JP_PART_RUNNING, NULL);
    g_autofree char *draft = NULL;
    struct stat info = {0};
    int fd = open_draft(shelf, &draft);
    bool whole = fd >= 0 && write_all(fd, journal->data, journal->len) && fstat(fd, &info) == 0;
    if (!finish_draft(shelf, fd, draft, name, whole))
        return jp_fail(err, "write in '%s': %s", shelf->folder, strerror(errno));
    if (final)
        remove_own(shelf, JP_PART_RUNNING);
    shelf->saved_at = jp_now();
    shelf->file_time = (double)info.st_mtime;
    return 0;
}

void jp_shelf_touch(struct jp_shelf *shelf)
{
    g_autofree char *name = g_strconcat(shelf->stem, JP_PART_RUNNING, NULL);
    utimensat(shelf->fd, name, NULL, 0);
}

void jp_shelf_clear(struct jp_shelf *shelf)
{
    if (!shelf->folder)
        return;
    remove_own(shelf, JP_PART_RUNNING);
    remove_own(shelf, JP_PART_FINAL);
    remove_own(shelf, JP_PART_DRAFT);
    rmdir(shelf->folder);
}

bool jp_shelf_save(struct jp_shelf *shelf, const GByteArray *journal, bool final)
{
    struct jp_error err;
    if (shelf->folder && write_journal(shelf, journal, final, &err) == 0)
        return true;
    /* The same place gets more tries: another run may just have removed the empty folder. */
    for (int tries = 1; shelf->refuge < JP_PLACES && !shelf->delivered; tries++) {
        struct jp_shelf before = *shelf;
        g_autofree char *old_folder = g_strdup(shelf->folder);
        before.folder = old_folder;
        before.fd = shelf->fd < 0 ? -1 : dup(shelf->fd);
        bool saved =
            open_folder(shelf, &err) == 0 && write_journal(shelf, journal, final, &err) == 0;
        if (saved && old_folder && !g_str_equal(old_folder, shelf->folder))
            jp_shelf_clear(&before);
        if (before.fd >= 0)
            close(before.fd);
        if (saved)
            return true;
        if (tries % 3 == 0) {
            if (shelf->folder)
                rmdir(shelf->folder);
            if (shelf->refuge++ == 0)
                shelf->trouble = err;
        }
    }
    shelf->refuge = 0; /* there may be room again next time */
    return false;
}

bool jp_shelf_store(struct jp_shelf *shelf, int connection, void (*tick)(void *), void *data)
{
    g_autofree char *name = g_strconcat(shelf->run, JP_PART_GATHERED, NULL);
    g_autofree char *draft = NULL;
    int fd = open_draft(shelf, &draft);
    guint8 bytes[65536];
    ssize_t size = -1;
    while (fd >= 0 && (size = read(connection, bytes, sizeof bytes)) > 0 &&
           write_all(fd, bytes, (size_t)size))
        tick(data);
    return finish_draft(shelf, fd, draft, name,
                        size == 0 && (fdatasync(fd) == 0 || errno == EINVAL));
}

bool jp_shelf_mark(struct jp_shelf *shelf, const char *ending)
{
    g_autofree char *name = g_strconcat(shelf->run, ending, NULL);
    int fd = openat(shelf->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

void jp_shelf_unmark(struct jp_shelf *shelf, const char *ending)
{
    g_autofree char *name = g_strconcat(shelf->run, ending, NULL);
    unlinkat(shelf->fd, name, 0);
    rmdir(shelf->folder);
}

static bool has_file(const struct jp_shelf *shelf, const char *stem, const char *ending)
{
    g_autofree char *name = g_strconcat(stem, ending, NULL);
    return faccessat(shelf->fd, name, F_OK, 0) == 0;
}

bool jp_shelf_has(const struct jp_shelf *shelf, const char *ending)
{
    return has_file(shelf, shelf->run, ending);
}

bool jp_shelf_has_own(const struct jp_shelf *shelf)
{
    return has_file(shelf, shelf->stem, JP_PART_FINAL);
}

bool jp_shelf_has_rank_0(const struct jp_shelf *shelf)
{
    g_autofree char *stem = g_strdup_printf("%s+%08d", shelf->run, 0);
    g_autoptr(GPtrArray) names = jp_parts_list(shelf->folder, stem);
    return names->len > 0;
}

static bool is_running(const struct jp_shelf *shelf, const char *name, double age)
{
    /* Files are dated by their server's clock, which we know from our own last one. */
    double now = shelf->file_time + (jp_now() - shelf->saved_at);
    if (!g_str_has_suffix(name, JP_PART_RUNNING) || g_str_has_prefix(name, shelf->stem))
        return false;
    /* Only opening it makes NFS ask the server. */
    struct stat info;
    int fd = openat(shelf->fd, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool dated = fd >= 0 && fstat(fd, &info) == 0;
    if (fd >= 0)
        close(fd);
    return dated && !jp_journal_is_stale(now - (double)info.st_mtime, age);
}

bool jp_shelf_others_run(struct jp_shelf *shelf, double age)
{
    /* Thousands of nodes may be asking, so the folder is listed only when the answer has gone. */
    if (!shelf->folder)
        return false;
    if (shelf->running && is_running(shelf, shelf->running, age))
        return true;
    g_clear_pointer(&shelf->running, g_free);
    g_autoptr(GPtrArray) names = jp_parts_list(shelf->folder, shelf->run);
    for (guint i = 0; i < names->len && !shelf->running; i++)
        if (is_running(shelf, names->pdata[i], age))
            shelf->running = g_strdup(names->pdata[i]);
    return shelf->running != NULL;
}
