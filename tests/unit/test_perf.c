/* The perf source on real processes, with events whose counts are known exactly: breakpoints and
 * page faults. The test plays the agent, and takes the place of its sample store. */
#include "common/clock.h"
#include "groups/load.h"
#include "preload/sources/perf/counters.h"

#include <glib/gstdio.h>
#include <grp.h>
#include <linux/hw_breakpoint.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { SETS = 3, EVENTS = 4, RANKS = 2, WORDS = 6, ROUNDS = 10, PAGES = 500, MAX_THREADS = 300 };

struct tally {
    double count[RANKS], seconds[RANKS]; /* by rank or by socket */
    char refusal[1024];
};

struct jp_sample {
    struct tally of[SETS][EVENTS];
};

void jp_sample_count(struct jp_sample *sample, struct jp_event_id event, enum jp_scope scope,
                     int id, double count, double seconds)
{
    assert_true(scope == JP_SCOPE_RANK || scope == JP_SCOPE_SOCKET);
    assert_in_range(id, 0, RANKS - 1);
    sample->of[event.set][event.event].count[id] += count;
    sample->of[event.set][event.event].seconds[id] += seconds;
}

void jp_sample_refuse(struct jp_sample *sample, struct jp_event_id event, const char *format, ...)
{
    struct tally *tally = &sample->of[event.set][event.event];
    va_list args;
    va_start(args, format);
    g_vsnprintf(tally->refusal, sizeof tally->refusal, format, args);
    va_end(args);
}

void jp_sample_absent(struct jp_sample *sample, struct jp_event_id event)
{
    jp_sample_refuse(sample, event, "absent");
}

void jp_sample_note(struct jp_sample *sample, const char *format, ...)
{
    (void)sample;
    (void)format;
}

/* A rank is a forked child that takes orders. */

enum order { START_THREADS, START_THREADS_SLOWLY, WORK, TOUCH_PAGES, CALL_KERNEL };

static volatile long words[WORDS];
static sem_t go;

/* Word k is written (k + 1) * ROUNDS times. */
static void *work(void *waits)
{
    if (waits)
        sem_wait(&go);
    for (int word = 0; word < WORDS; word++)
        for (int i = 0; i < (word + 1) * ROUNDS; i++)
            words[word] = i;
    return NULL;
}

static void touch_pages(void)
{
    static volatile char *pages;
    size_t page = (size_t)getpagesize();
    if (!pages)
        pages =
            mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)pages, PAGES * page, MADV_NOHUGEPAGE);
    madvise((void *)pages, PAGES * page, MADV_DONTNEED);
    for (size_t i = 0; i < PAGES; i++)
        pages[i * page] = 1;
}

static void call_kernel(void)
{
    static char zeros[1 << 20];
    FILE *source = fopen("/dev/zero", "re");
    double end = jp_clock_seconds(CLOCK_PROCESS_CPUTIME_ID) + 0.2;
    while (jp_clock_seconds(CLOCK_PROCESS_CPUTIME_ID) < end)
        for (int i = 0; i < 20; i++)
            if (syscall(SYS_read, fileno(source), zeros, sizeof zeros) < 0) /* past ASan */
                _exit(1);
}

static void serve(int line)
{
    pthread_t threads[MAX_THREADS];
    int started = 0, order[2];
    sem_init(&go, 0, 0);
    while (read(line, order, sizeof order) == sizeof order) {
        for (int i = 0; order[0] <= START_THREADS_SLOWLY && i < order[1]; i++) {
            pthread_create(&threads[started++], NULL, work, &go);
            jp_sleep(order[0] == START_THREADS ? 0 : 1e-5);
        }
        if (order[0] == WORK) {
            work(NULL);
            for (int i = 0; i < started; i++)
                sem_post(&go);
            while (started > 0)
                pthread_join(threads[--started], NULL);
        }
        if (order[0] == TOUCH_PAGES)
            touch_pages();
        if (order[0] == CALL_KERNEL)
            call_kernel();
        if (write(line, "", 1) != 1)
            break;
    }
    _exit(0);
}

static struct job {
    struct jp_plan *plan;
    struct jp_cpu cpu;
    struct jp_hwthread_record hwthreads[2];
    struct jp_topology topology;
    struct jp_placement *placement;
    struct jp_context context;
    struct jp_sample sample;
    void *source;
    int lines[RANKS];
    char *sysroot;
    struct rlimit limit;
} job;

static void tell(int rank, enum order order, int amount)
{
    const int message[2] = {(int)order, amount};
    assert_int_equal(write(job.lines[rank], message, sizeof message), sizeof message);
}

static void await(int rank)
{
    char done;
    assert_int_equal(read(job.lines[rank], &done, 1), 1);
}

static void make(int rank, enum order order, int amount)
{
    tell(rank, order, amount);
    await(rank);
}

static int start_job(void **state)
{
    (void)state;
    job = (struct job){.hwthreads = {{.id = 0, .socket = 0}, {.id = 1, .socket = 1}}};
    getrlimit(RLIMIT_NOFILE, &job.limit);
    job.plan = g_new0(struct jp_plan, 1);
    job.topology = (struct jp_topology){.hwthreads = {job.hwthreads, 2, 2}};
    job.placement = g_malloc0(sizeof *job.placement + RANKS * sizeof job.placement->ranks[0]);
    job.placement->count = RANKS;
    job.context = (struct jp_context){.plan = job.plan,
                                      .cpu = &job.cpu,
                                      .topology = &job.topology,
                                      .sysroot = "/",
                                      .placement = job.placement};
    for (int rank = 0; rank < RANKS; rank++) {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
            return -1;
        pid_t pid = fork();
        if (pid == 0) {
            close(ends[0]);
            serve(ends[1]);
        }
        close(ends[1]);
        job.lines[rank] = ends[0];
        job.placement->ranks[rank] =
            (struct jp_placed_rank){.rank = rank, .pid = pid, .running = true};
    }
    return 0;
}

static void end_rank(int rank)
{
    struct jp_placed_rank *placed = &job.placement->ranks[rank];
    if (!placed->running)
        return;
    kill(placed->pid, SIGKILL);
    waitpid(placed->pid, NULL, 0);
    close(job.lines[rank]);
    placed->running = false;
}

static int end_job(void **state)
{
    (void)state;
    setrlimit(RLIMIT_NOFILE, &job.limit);
    if (job.source)
        jp_source_perf.close(job.source);
    for (int rank = 0; rank < RANKS; rank++)
        end_rank(rank);
    if (job.sysroot)
        g_spawn_sync(NULL, (char *[]){"rm", "-r", job.sysroot, NULL}, NULL, G_SPAWN_SEARCH_PATH,
                     NULL, NULL, NULL, NULL, NULL, NULL);
    g_free(job.sysroot);
    g_free(job.placement);
    jp_plan_free(job.plan);
    return 0;
}

static void need_event(struct perf_event_attr attr, int cpu)
{
    struct jp_error err;
    attr.exclude_kernel = cpu < 0;
    int fd = jp_pmu_open(&attr, cpu < 0 ? 0 : -1, cpu);
    if (fd < 0) {
        jp_pmu_explain(errno, &attr, cpu, &err);
        print_message("%s\n", err.text);
        skip();
    }
    close(fd);
}

static void add_set(const char *events)
{
    struct jp_error err = {""};
    g_autofree char *path = g_strdup_printf("set%zu.txt", job.plan->sets.count);
    g_autofree char *text = g_strdup_printf("EVENTSET\n%s\nMETRICS\nruntime time\n", events);
    jp_plan_add_bytes(job.plan, path, text, strlen(text), JP_FILE_GROUP, &job.cpu, &err);
    assert_string_equal(err.text, "");
}

static void add_breakpoints(int first_word, int count)
{
    need_event((struct perf_event_attr){.type = PERF_TYPE_BREAKPOINT,
                                        .bp_type = HW_BREAKPOINT_W,
                                        .bp_addr = (uintptr_t)words,
                                        .bp_len = 1},
               -1);
    g_autoptr(GString) events = g_string_new(NULL);
    for (int i = 0; i < count; i++)
        g_string_append_printf(events, "BP%d WRITES_AT_%p\n", i, (void *)&words[first_word + i]);
    add_set(events->str);
}

/* Leaves only this read's results in the sample. */
static void take_sample(bool due)
{
    struct jp_error err;
    if (!job.source)
        assert_int_equal(jp_source_perf.open(&job.source, &job.context, &job.sample, &err), 0);
    job.sample = (struct jp_sample){0};
    job.context.due = due;
    assert_int_equal(jp_source_perf.read(job.source, &job.sample, &err), 0);
}

static void assert_count(size_t set, size_t event, int id, int expected)
{
    assert_true(job.sample.of[set][event].seconds[id] > 0);
    assert_int_equal((long)job.sample.of[set][event].count[id], expected);
}

static void assert_idle(size_t set, size_t event, int id)
{
    assert_true(job.sample.of[set][event].seconds[id] == 0);
}

static void assert_refused(size_t set, size_t event, const char *words_of_reason)
{
    if (!strstr(job.sample.of[set][event].refusal, words_of_reason))
        fail_msg("'%s' is not in '%s'", words_of_reason, job.sample.of[set][event].refusal);
}

static int open_fds(void)
{
    int count = 0;
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    while (g_dir_read_name(folder))
        count++;
    return count;
}

static void counts_threads_from_before_and_after_the_start(void **state)
{
    (void)state;
    add_breakpoints(0, 2);
    make(0, START_THREADS, 3);
    make(1, WORK, 0); /* before the start, so it does not count */
    take_sample(true);
    make(0, START_THREADS, 4);
    make(0, WORK, 0);
    make(1, WORK, 0);
    take_sample(true);
    assert_count(0, 0, 0, 8 * ROUNDS);
    assert_count(0, 1, 0, 8 * 2 * ROUNDS);
    assert_count(0, 0, 1, ROUNDS);
}

static void counts_threads_that_start_during_the_set_up_once(void **state)
{
    (void)state;
    add_breakpoints(0, 2);
    take_sample(false); /* the first set-up is slow to begin */
    for (int round = 0; round < 10; round++) {
        jp_source_perf.close(g_steal_pointer(&job.source));
        tell(0, START_THREADS_SLOWLY, 20);
        take_sample(false);
        await(0);
        make(0, WORK, 0);
        take_sample(false);
        assert_count(0, 0, 0, 21 * ROUNDS);
        assert_count(0, 1, 0, 21 * 2 * ROUNDS);
    }
}

static void keeps_the_counts_of_a_killed_rank(void **state)
{
    (void)state;
    add_breakpoints(0, 1);
    take_sample(true);
    int before = open_fds();
    make(0, WORK, 0);
    end_rank(0);
    take_sample(false);
    assert_count(0, 0, 0, ROUNDS);
    assert_int_equal(open_fds(), before - 2); /* its line and its counter */
    take_sample(true);
    assert_idle(0, 0, 0);
}

static void gives_wall_time_for_a_rank_that_sleeps(void **state)
{
    (void)state;
    need_event((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE}, -1);
    add_set("SW0 PAGE_FAULTS\n");
    make(0, TOUCH_PAGES, 0);
    make(0, TOUCH_PAGES, 0); /* all else that it touches is now in place */
    double earliest = jp_now();
    take_sample(true);
    double latest = jp_now();
    make(0, TOUCH_PAGES, 0);
    jp_sleep(0.05);
    double least = jp_now() - latest;
    take_sample(true);
    assert_count(0, 0, 0, PAGES);
    for (int rank = 0; rank < RANKS; rank++) {
        assert_true(job.sample.of[0][0].seconds[rank] >= least);
        assert_true(job.sample.of[0][0].seconds[rank] <= jp_now() - earliest);
    }
}

static void the_user_clock_leaves_out_the_kernel(void **state)
{
    (void)state;
    need_event((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE}, -1);
    add_set("SW0 TASK_CLOCK\nSW1 USER_CLOCK\n");
    take_sample(true);
    make(0, CALL_KERNEL, 0);
    take_sample(true);
    assert_true(job.sample.of[0][0].count[0] > 0.19e9);
    assert_true(job.sample.of[0][1].count[0] < 0.3 * job.sample.of[0][0].count[0]);
}

/* The source would refuse the event for want of a PMU, so this takes a meter of its own. */
static void amds_reference_clock_runs_with_the_tsc(void **state)
{
    (void)state;
#if defined(__x86_64__)
    need_event((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE}, -1);
    const struct jp_perf_host host = {"/sys/bus/event_source/devices", &job.cpu, &job.topology};
    struct jp_perf_code code;
    struct jp_meter meter;
    struct jp_error err;
    assert_int_equal(
        jp_perf_encode(&host, &(struct jp_event){"FIXC2", "MAX_CPU_CLOCK"}, &code, &err), 0);
    g_autoptr(GArray) threads = jp_list_threads(getpid());
    assert_int_equal(jp_meter_open_threads(&meter, &code, getpid(), threads, &err), 0);

    /* A gap between two readings is time in which the test was not running. */
    double busy = 0, count, seconds;
    for (uint64_t last = __builtin_ia32_rdtsc(), now; busy < 5e8; last = now) {
        now = __builtin_ia32_rdtsc();
        busy += now - last < 100000 ? (double)(now - last) : 0;
    }
    assert_true(jp_meter_read(&meter, &code, &count, &seconds));
    jp_meter_close(&meter);
    g_free(code.parts.row);
    assert_in_range((long)(100 * count / busy), 85, 125);
#else
    skip();
#endif
}

static void sets_count_together_and_then_take_turns(void **state)
{
    (void)state;
    add_breakpoints(0, 2);
    add_breakpoints(1, 2); /* word 1 is in both */
    take_sample(true);
    make(0, WORK, 0);
    take_sample(true);
    assert_count(0, 0, 0, ROUNDS);
    assert_count(1, 1, 0, 3 * ROUNDS);
    for (size_t turn = 0; turn < 4; turn++) {
        size_t set = turn % 2;
        for (int due = 0; due < 2; due++) {
            make(0, START_THREADS, 1);
            make(0, WORK, 0);
            take_sample(due);
            assert_count(set, 0, 0, 2 * ((int)set + 1) * ROUNDS);
            assert_count(set, 1, 0, 2 * ((int)set + 2) * ROUNDS);
            assert_idle(!set, 0, 0);
            assert_idle(!set, 1, 0);
        }
    }
}

static void a_set_that_is_part_of_the_others_counts_throughout(void **state)
{
    (void)state;
    add_breakpoints(1, 1);
    add_breakpoints(0, 2);
    add_breakpoints(1, 2);
    take_sample(true);
    take_sample(true);
    for (size_t turn = 0; turn < 4; turn++) {
        make(0, WORK, 0);
        take_sample(true);
        assert_count(0, 0, 0, 2 * ROUNDS);
        assert_count(1 + turn % 2, 0, 0, (int)(1 + turn % 2) * ROUNDS);
    }
}

static void sets_that_do_not_fit_together_make_room_for_each_other(void **state)
{
    (void)state;
    add_breakpoints(0, 3);
    add_breakpoints(3, 3); /* processors have four registers */
    take_sample(true);
    take_sample(true);
    for (size_t turn = 0; turn < 4; turn++) {
        make(0, WORK, 0);
        take_sample(true);
        for (size_t event = 0; event < 3; event++)
            assert_count(turn % 2, event, 0, (int)(turn % 2 * 3 + event + 1) * ROUNDS);
    }
}

static void later_threads_take_no_descriptors(void **state)
{
    (void)state;
    add_breakpoints(0, 1);
    take_sample(true);
    int before = open_fds();
    make(0, START_THREADS, 255);
    take_sample(true);
    assert_int_equal(open_fds(), before);
    make(0, WORK, 0);
    take_sample(true);
    assert_count(0, 0, 0, 256 * ROUNDS);
}

static void a_low_limit_costs_whole_events_and_leaves_room(void **state)
{
    (void)state;
    enum { LIMIT = 700 };
    add_breakpoints(0, 3);
    make(0, START_THREADS, 254);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, job.limit.rlim_max}), 0);
    take_sample(true);
    assert_refused(0, 2, "ulimit -Hn");
    assert_true(open_fds() <= LIMIT - JP_PERF_SPARE_FDS);
    make(0, WORK, 0);
    take_sample(true);
    assert_count(0, 0, 0, 255 * ROUNDS);
    assert_count(0, 1, 0, 255 * 2 * ROUNDS);
    assert_idle(0, 2, 0);
    assert_idle(0, 2, 1);
}

static void refuses_what_is_wanted_with_the_reason(void **state)
{
    (void)state;
    add_set("SW0 PAGE_FALTS\nPMC0 NO_SUCH_EVENT\nQBOX0C0 TXL_FLITS_G0_DATA\n");
    take_sample(true);
    assert_refused(0, 0, "PAGE_FAULTS");
    assert_string_equal(job.sample.of[0][1].refusal, "");
    job.placement->wanted = JP_WANT_CORE | JP_WANT_SOCKET;
    take_sample(false);
    assert_true(*job.sample.of[0][1].refusal);
    assert_refused(0, 2, "LIKWID");
}

/* An energy PMU whose event is the kernel's CPU clock: 1e9 counts a second, which makes 50 W. */
static void add_energy(void)
{
    static const char *const files[][2] = {
        {"type", "1"},
        {"cpumask", "0-1"},
        {"format/event", "config:0-7"},
        {"events/energy-pkg", "event=0x00"},
        {"events/energy-pkg.scale", "5e-8"},
    };
    job.context.sysroot = job.sysroot = g_dir_make_tmp("jobprof-XXXXXX", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path =
            g_build_filename(job.sysroot, "sys/bus/event_source/devices/power", files[i][0], NULL);
        g_autofree char *folder = g_path_get_dirname(path);
        g_mkdir_with_parents(folder, 0700);
        assert_true(g_file_set_contents(path, files[i][1], -1, NULL));
    }
    add_set("PWR0 PWR_PKG_ENERGY\n");
    jp_cpus_add(&job.placement->cpus, 0);
}

static void assert_energy(int socket, double at_least_s, double not_before)
{
    const struct tally *energy = &job.sample.of[0][0];
    const double seconds[] = {energy->seconds[socket], energy->count[socket] / 50};
    for (size_t i = 0; i < G_N_ELEMENTS(seconds); i++)
        assert_true(seconds[i] > 0.999 * at_least_s &&
                    seconds[i] < 1.001 * (jp_now() - not_before));
}

static void counts_the_sockets_of_the_job_while_they_are_wanted(void **state)
{
    (void)state;
    need_event((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE}, 1);
    add_energy();
    take_sample(true);
    int before = open_fds();
    double start = jp_now();
    job.placement->wanted = JP_WANT_SOCKET;
    take_sample(false);
    assert_idle(0, 0, 0);
    jp_sleep(0.1);
    double moved = jp_now();
    jp_cpus_add(&job.placement->cpus, 1);
    take_sample(false);
    assert_energy(0, 0.1, start);
    assert_idle(0, 0, 1);
    jp_sleep(0.01);
    job.placement->wanted = 0;
    take_sample(false);
    assert_energy(1, 0.01, moved);
    assert_int_equal(open_fds(), before);
}

static void tells_a_user_what_unlocks_the_rest(void **state)
{
    (void)state;
    g_autofree char *paranoid = NULL;
    g_file_get_contents("/proc/sys/kernel/perf_event_paranoid", &paranoid, NULL, NULL);
    if (g_strcmp0(paranoid, "2\n") != 0) {
        print_message("kernel.perf_event_paranoid is not 2\n");
        skip();
    }
    add_energy();
    add_set("SW0 CONTEXT_SWITCHES\n");
    job.placement->wanted = JP_WANT_SOCKET;
    need_event((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE}, -1);
    take_sample(true);
    assert_refused(0, 0, "is 2, and counting a socket's events needs 0");
    assert_refused(1, 0, "is 2, and counting events in kernel mode needs 1");
}

static int become_a_user(void **state)
{
    (void)state;
    enum { NOBODY = 65534 };
    if (getuid() == 0 && (setgroups(0, NULL) < 0 || setgid(NOBODY) < 0 || setuid(NOBODY) < 0))
        return -1;
    return prctl(PR_SET_DUMPABLE, 1);
}

#define JOB_TEST(name) cmocka_unit_test_setup_teardown(name, start_job, end_job)

int main(void)
{
    const struct CMUnitTest privileged[] = {
        JOB_TEST(counts_the_sockets_of_the_job_while_they_are_wanted),
    };
    const struct CMUnitTest ordinary[] = {
        JOB_TEST(counts_threads_from_before_and_after_the_start),
        JOB_TEST(counts_threads_that_start_during_the_set_up_once),
        JOB_TEST(keeps_the_counts_of_a_killed_rank),
        JOB_TEST(gives_wall_time_for_a_rank_that_sleeps),
        JOB_TEST(the_user_clock_leaves_out_the_kernel),
        JOB_TEST(amds_reference_clock_runs_with_the_tsc),
        JOB_TEST(sets_count_together_and_then_take_turns),
        JOB_TEST(a_set_that_is_part_of_the_others_counts_throughout),
        JOB_TEST(sets_that_do_not_fit_together_make_room_for_each_other),
        JOB_TEST(later_threads_take_no_descriptors),
        JOB_TEST(a_low_limit_costs_whole_events_and_leaves_room),
        JOB_TEST(refuses_what_is_wanted_with_the_reason),
        JOB_TEST(tells_a_user_what_unlocks_the_rest),
    };
    int failed = cmocka_run_group_tests(privileged, NULL, NULL);
    return failed + cmocka_run_group_tests(ordinary, become_a_user, NULL);
}
