#include "preload/agent/conclude.h"

#include "common/clock.h"
#include "common/install.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

struct conclusion {
    const struct jp_node *node;
    struct jp_shelf *shelf;
    GString *message;
    void (*tick)(void *);
    void *data;
    double deadline;
};

JP_PRINTF(2, 3) static void tell(struct conclusion *conclusion, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *line = jp_printable(text);
    g_string_append_printf(conclusion->message, "jobprof: %s\n", line);
}

static int spawn_writer(char **argv, int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    int error = posix_spawn(pid, argv[0], &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* The writer prints the report's path, or one line that says why there is none. */
static char *run_writer(struct conclusion *conclusion, char *report, bool keep,
                        struct jp_error *err)
{
    g_autofree char *program = jp_install_path("bin/jobprof");
    char *argv[] = {program,
                    "merge",
                    "--run",
                    (char *)conclusion->node->run,
                    "--output",
                    report,
                    conclusion->shelf->folder,
                    keep ? "--keep" : NULL,
                    NULL};
    int ends[2];
    pid_t pid = 0;
    int error = pipe2(ends, O_CLOEXEC) != 0 ? errno : 0;
    if (!error) {
        error = spawn_writer(argv, ends[1], &pid);
        close(ends[1]);
        if (error)
            close(ends[0]);
    }
    if (error) {
        jp_fail(err, "start '%s': %s", program, strerror(error));
        return NULL;
    }
    g_autoptr(GString) said = g_string_new(NULL);
    for (ssize_t size = 1; size > 0 && jp_now() < conclusion->deadline;) {
        char bytes[4096];
        conclusion->tick(conclusion->data);
        if (poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, 200) > 0 &&
            (size = read(ends[0], bytes, sizeof bytes)) > 0)
            g_string_append_len(said, bytes, size);
    }
    close(ends[0]);
    if (jp_now() >= conclusion->deadline) {
        kill(pid, SIGKILL);
        jp_fail(err, "writing it took too long");
        return NULL;
    }
    int status = 0;
    waitpid(pid, &status, 0);
    g_strchomp(said->str);
    if (status == 0)
        return g_strdup(strrchr(said->str, '\n') ? strrchr(said->str, '\n') + 1 : said->str);
    if (WIFSIGNALED(status)) {
        jp_fail(err, "the writer was killed (%s)", strsignal(WTERMSIG(status)));
        conclusion->deadline = 0; /* another place would not help */
    } else {
        jp_fail(err, "%s", said->str + (g_str_has_prefix(said->str, "jobprof: ") ? 9 : 0));
    }
    return NULL;
}

static void write_report(struct conclusion *conclusion, bool keep)
{
    struct jp_error first = {"there was no time to write it"}, err;
    for (int place = 0; place < JP_PLACES && jp_now() < conclusion->deadline; place++) {
        g_autofree char *wanted = jp_report_place(conclusion->shelf->report, place, &err);
        g_autofree char *path = wanted ? run_writer(conclusion, wanted, keep, &err) : NULL;
        if (place == 0)
            first = err;
        if (path && place > 0)
            tell(conclusion, "%s; so the report is in %s", first.text, path);
        else if (path && !conclusion->node->settings.quiet)
            tell(conclusion, "report in %s", path);
        if (path)
            return;
    }
    tell(conclusion, "no report: %s; 'jobprof report' reads what was measured from %s", first.text,
         conclusion->shelf->folder);
}

static void await_other_writer(struct conclusion *conclusion)
{
    while (jp_shelf_has(conclusion->shelf, JP_PART_WRITING) && jp_now() < conclusion->deadline) {
        conclusion->tick(conclusion->data);
        jp_sleep(0.05);
    }
}

void jp_conclude(const struct jp_node *node, struct jp_shelf *shelf, bool delivered,
                 GString *message, void (*tick)(void *), void *data)
{
    struct conclusion conclusion = {.node = node,
                                    .shelf = shelf,
                                    .message = message,
                                    .tick = tick,
                                    .data = data,
                                    .deadline = jp_now() + 20 + 1e-3 * node->world_size};
    bool has_rank_0 = jp_node_rank(node, 0)->rank == 0;
    bool alone = (int)node->ranks->len == node->world_size;
    if (delivered && !has_rank_0) {
        jp_shelf_clear(shelf);
        return;
    }
    if (!shelf->folder || (alone && !jp_shelf_has_own(shelf))) {
        tell(&conclusion, "no report, as no other place could be written either: %s",
             shelf->trouble.text);
        return;
    }
    if (alone) {
        write_report(&conclusion, false);
        return;
    }
    /* In a job that ends at once, another node's first journal may still be on its way. */
    if (!delivered)
        jp_sleep(node->started + 0.5 - jp_now());
    bool others_run = !delivered && jp_shelf_others_run(shelf, jp_now() - node->started);
    if (!others_run && jp_shelf_mark(shelf, JP_PART_WRITING)) {
        /* Without rank 0's journal, this may be a node out of reach, which keeps its own. */
        if (jp_shelf_has_own(shelf)) {
            write_report(&conclusion,
                         !jp_shelf_has_rank_0(shelf) && !jp_shelf_has(shelf, JP_PART_UNEVEN));
            jp_shelf_unmark(shelf, JP_PART_WRITING);
            return;
        }
        jp_shelf_unmark(shelf, JP_PART_WRITING);
    }
    if (!others_run)
        await_other_writer(&conclusion);
    if (has_rank_0 && !node->settings.quiet)
        tell(&conclusion, "report in %s, written by the last node to finish", shelf->report);
}
