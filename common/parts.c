#include "common/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *jp_output_path(const char *output, const char *program, const char *run)
{
    g_autofree char *cwd = g_get_current_dir();
    if (!output || !*output)
        output = cwd;
    g_autofree char *at_home =
        g_str_has_prefix(output, "~/") ? g_strconcat(g_get_home_dir(), output + 1, NULL) : NULL;
    output = at_home ? at_home : output; /* no shell expands it in --output=~/x */
    /* Not canonicalised: ".." after a link must mean what it means to the kernel. */
    g_autofree char *path =
        g_path_is_absolute(output) ? g_strdup(output) : g_build_filename(cwd, output, NULL);
    if (!g_str_has_suffix(path, "/") && !g_file_test(path, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&path);
    g_autofree char *name = g_strdup_printf("jobprof-%.100s-%s.h5", program, run);
    g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.", '_');
    return g_build_filename(path, name, NULL);
}

char *jp_report_variant(const char *report, const char *suffix)
{
    int stem = (int)strlen(report) - (g_str_has_suffix(report, ".h5") ? 3 : 0);
    return g_strdup_printf("%.*s%s%s", stem, report, suffix, report + stem);
}

char *jp_report_place(const char *report, int place, struct jp_error *err)
{
    if (place == 0) {
        g_autofree char *folder = g_path_get_dirname(report);
        if (g_mkdir_with_parents(folder, 0777) == 0)
            return g_strdup(report);
        jp_fail(err, "create '%s': %s", folder, strerror(errno));
        return NULL;
    }
    g_autofree char *folder = jp_refuge(place);
    int fd = jp_private_folder(folder, err);
    if (fd < 0)
        return NULL;
    close(fd);
    g_autofree char *name = g_path_get_basename(report);
    return g_strdup_printf("%s/%.200s", folder, name);
}

char *jp_refuge(int place)
{
    if (place == 1)
        return g_build_filename(g_get_home_dir(), "jobprof-reports", NULL);
    return g_strdup_printf("%s/jobprof-reports-%u", place == 2 ? "/var/tmp" : g_get_tmp_dir(),
                           geteuid());
}

int jp_private_folder(const char *path, struct jp_error *err)
{
    bool created = mkdir(path, 0700) == 0;
    if (!created && errno != EEXIST)
        return jp_fail(err, "create '%s': %s", path, strerror(errno));
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return jp_fail(err, "open '%s': %s", path, strerror(errno));
    /* Some file systems show other owners or modes than they were given. */
    struct stat info;
    if (created || (fstat(fd, &info) == 0 && info.st_uid == geteuid() && !(info.st_mode & 022)))
        return fd;
    close(fd);
    return jp_fail(err, "'%s' belongs to another user, or others can write to it", path);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *jp_parts_list(const char *folder, const char *run)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *prefix = run ? g_strconcat(run, "+", NULL) : g_strdup("");
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));)
        if (g_str_has_prefix(name, prefix))
            g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, by_name);
    return names;
}

double jp_journal_period(double age)
{
    /* A job that is killed outright loses at most its last second, or its last 2 %. */
    return fmax(0.8, 0.018 * age);
}

bool jp_journal_is_stale(double silent_s, double age)
{
    return silent_s > fmin(2 * jp_journal_period(age) + 4, 4 * JP_JOURNAL_TOUCH_S);
}

char *jp_parts_of(const char *path)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return g_strdup(path);
    g_autofree char *parts = g_strconcat(path, JP_PARTS, NULL);
    bool instead = !g_file_test(path, G_FILE_TEST_EXISTS) && g_file_test(parts, G_FILE_TEST_IS_DIR);
    return instead ? g_steal_pointer(&parts) : NULL;
}

bool jp_part_is_journal(const char *name)
{
    return strchr(name, '+') &&
           (g_str_has_suffix(name, JP_PART_RUNNING) || g_str_has_suffix(name, JP_PART_FINAL));
}

char *jp_parts_latest_run(const char *folder)
{
    g_autoptr(GPtrArray) names = jp_parts_list(folder, NULL);
    const char *latest = NULL;
    double latest_time = 0;
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        struct stat info = {0};
        stat(path, &info);
        double time = (double)info.st_mtim.tv_sec + 1e-9 * (double)info.st_mtim.tv_nsec;
        if (jp_part_is_journal(names->pdata[i]) && (!latest || time > latest_time)) {
            latest = names->pdata[i];
            latest_time = time;
        }
    }
    return latest ? g_strndup(latest, strcspn(latest, "+")) : NULL;
}
