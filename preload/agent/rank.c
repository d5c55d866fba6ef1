#include "preload/agent/rank.h"

#include "common/clock.h"
#include "common/text.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void read_command(struct jp_rank *rank)
{
    char text[16384];
    size_t size = jp_proc_read(rank->pid, "cmdline", text, sizeof text);
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (char *word = text; word < text + size; word += strlen(word) + 1)
        g_ptr_array_add(words, word);
    if (size == sizeof text - 1)
        g_ptr_array_add(words, "...");
    g_ptr_array_add(words, NULL);
    rank->command = jp_command_line((char **)words->pdata);
    rank->program = g_path_get_basename(*text ? text : "job");
}

/* Keeps a descriptor that is a luxury only while less than that share of them is in use. */
static int keep_if_spare(int fd, double share)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    if (fd < 0 || fd <= share * (double)files.rlim_cur)
        return fd;
    close(fd);
    return -1;
}

static void open_descriptors(struct jp_rank *rank)
{
    /* Without it a death is noticed a moment later, and its signal is not known. */
    enum { PIDFD_OPEN = 434 }; /* Linux 5.3; the same number on every architecture */
    rank->pidfd = keep_if_spare((int)syscall(PIDFD_OPEN, rank->pid, 0), 0.25);
    struct jp_usage_files files = jp_usage_open(rank->pid);
    rank->files =
        (struct jp_usage_files){keep_if_spare(files.stat, 0.1), keep_if_spare(files.io, 0.1)};
}

struct jp_rank *jp_rank_join(pid_t pid, int memory)
{
    struct stat info;
    if (fstat(memory, &info) != 0 || info.st_size != sizeof(struct jp_link))
        return NULL;
    void *link = mmap(NULL, sizeof(struct jp_link), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (link == MAP_FAILED)
        return NULL;
    struct jp_rank *rank = g_new0(struct jp_rank, 1);
    rank->link = link;
    rank->pid = pid;
    open_descriptors(rank);
    rank->cpu_clock = jp_usage_clock(pid);
    rank->calls = jp_calls_new(&rank->link->tally);
    rank->peak_rss_bytes = NAN;
    rank->gone = !jp_usage_read(pid, rank->files, &rank->usage);
    read_command(rank);
    return rank;
}

void jp_rank_free(struct jp_rank *rank)
{
    const int fds[] = {rank->pidfd, rank->files.stat, rank->files.io};
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    jp_calls_free(rank->calls);
    munmap(rank->link, sizeof *rank->link);
    g_clear_pointer(&rank->workers, g_hash_table_unref);
    g_free(rank->program);
    g_free(rank->command);
    g_free(rank);
}

static void take_usage(struct jp_rank *rank, const struct jp_usage *usage)
{
    for (int i = 0; i < JP_USAGE_ITEMS; i++)
        if (!isnan(usage->item[i]) || i >= JP_USAGE_SWITCHES)
            rank->usage.item[i] = usage->item[i];
    rank->peak_rss_bytes = fmax(rank->peak_rss_bytes, usage->item[JP_USAGE_RSS_BYTES]);
}

static void bury(struct jp_rank *rank, int wait_status)
{
    rank->gone = true;
    if (rank->state == JP_RANK_RUNNING && rank->link->state == JP_RANK_RUNNING) {
        rank->state = WIFEXITED(wait_status) && wait_status ? JP_RANK_EXITED : JP_RANK_KILLED;
        rank->code = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
    }
}

bool jp_rank_look(struct jp_rank *rank, double now)
{
    const struct jp_link *link = rank->link;
    bool died = !rank->gone && rank->pidfd < 0 && kill(rank->pid, 0) != 0 && errno == ESRCH;
    uint32_t said = link->state;
    bool changed = said != rank->state && said > JP_RANK_STARTING && said < JP_RANK_KILLED &&
                   (said != JP_RANK_RUNNING || rank->state == JP_RANK_STARTING);
    if (changed) {
        if (rank->state == JP_RANK_STARTING) {
            rank->rank = link->rank;
            rank->started = rank->ended = link->started;
            take_usage(rank, &link->at_start);
        }
        rank->state = said;
        if (said != JP_RANK_RUNNING) {
            rank->code = link->code;
            rank->ended = link->ended;
            rank->peak_rss_bytes = fmax(rank->peak_rss_bytes, link->peak_rss_bytes);
            take_usage(rank, &link->at_end);
        }
    }
    if (died || (rank->gone && changed))
        bury(rank, 0);
    else if (rank->state == JP_RANK_RUNNING)
        rank->ended = fmax(now, rank->started);
    return changed || died;
}

void jp_rank_read_usage(struct jp_rank *rank)
{
    struct jp_usage usage;
    if (rank->gone)
        return;
    if (!jp_usage_read(rank->pid, rank->files, &usage))
        return; /* jp_rank_look tells whether that means death */
    if (usage.birth != rank->usage.birth) {
        bury(rank, 0);
        return;
    }
    if (rank->state == JP_RANK_RUNNING) {
        /* That file is dear, and without a page fault there is no new peak. */
        if (usage.item[JP_USAGE_FAULTS] != rank->usage.item[JP_USAGE_FAULTS])
            rank->peak_rss_bytes = fmax(rank->peak_rss_bytes, jp_usage_peak_rss(rank->pid));
        take_usage(rank, &usage);
    }
    if (usage.dead)
        bury(rank, usage.wait_status);
}

void jp_rank_hear_death(struct jp_rank *rank)
{
    /* struct pidfd_info of Linux 6.15, which outlasts the launcher's wait(). */
    enum { HAS_EXIT = 8 };
    struct {
        uint64_t mask, cgroup;
        uint32_t ids[11];
        int32_t wait_status;
    } info = {.mask = HAS_EXIT};
    if (rank->state == JP_RANK_RUNNING)
        rank->ended = jp_now();
    jp_rank_read_usage(rank); /* a zombie tells by itself */
    if (!rank->gone) {
        bool told = ioctl(rank->pidfd, _IOWR(0xFF, 11, info), &info) == 0 && info.mask & HAS_EXIT;
        bury(rank, told ? info.wait_status : 0);
    }
    close(rank->pidfd);
    rank->pidfd = -1;
}

bool jp_rank_has_ended(const struct jp_rank *rank)
{
    return rank->gone || rank->state == JP_RANK_FINALIZED;
}

static double cpu_seconds(const struct jp_usage *usage)
{
    return usage->item[JP_USAGE_USER_S] + usage->item[JP_USAGE_SYSTEM_S];
}

void jp_rank_record(struct jp_rank *rank, struct jp_rank_record *record,
                    struct jp_call_records *records)
{
    if (rank->state == JP_RANK_RUNNING)
        rank->cpu_s = fmax(rank->cpu_s, jp_usage_cpu(rank->cpu_clock));
    bool told = rank->link->state != JP_RANK_RUNNING;
    double cpu_s = told ? cpu_seconds(&rank->usage) : fmax(cpu_seconds(&rank->usage), rank->cpu_s);
    *record = (struct jp_rank_record){
        .rank = rank->rank,
        .pid = rank->pid,
        .state = (int32_t)rank->state,
        .code = rank->code,
        .threads = MAX(rank->threads, 1),
        .runtime_s = rank->ended - rank->started,
        .cpu_s = MAX(cpu_s - cpu_seconds(&rank->link->at_start), 0),
        .max_rss_bytes = rank->peak_rss_bytes,
    };
    jp_calls_read(rank->calls, rank->ended, record, records);
}
