#include "preload/mpi/agent_spawn.h"

#include "common/link.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_SIZE = 64 << 10 };

static char launch_folder[PATH_MAX];
static char *agent_path;

/* Relative paths in the settings, and in LD_PRELOAD, mean what they meant when the program
 * started. It may change its directory before MPI_Init. */
__attribute__((constructor)) static void remember_launch_folder(void)
{
    int saved = errno;
    if (!getcwd(launch_folder, sizeof launch_folder))
        launch_folder[0] = '\0';
    errno = saved;
}

int jp_agent_find(struct jp_error *err)
{
    Dl_info self;
    char *named = NULL;
    if (!dladdr(launch_folder, &self) ||
        asprintf(&named, "%s/%s", self.dli_fname[0] == '/' ? "" : launch_folder, self.dli_fname) <
            0)
        return jp_fail(err, "cannot tell where libjobprof.so is");
    char *library = realpath(named, NULL);
    free(named);
    int length = -1;
    if (library) {
        *strrchr(library, '/') = '\0';
        length = asprintf(&agent_path, "%s/../libexec/jobprof/jobprof-agent", library);
    }
    free(library);
    if (length < 0)
        return jp_fail(err, "find '%s': %s", self.dli_fname, strerror(errno));
    if (access(agent_path, X_OK) != 0)
        return jp_fail(err, "the agent '%s': %s", agent_path, strerror(errno));
    return 0;
}

/* LD_PRELOAD without this library. The other entries may be what makes the node work. */
static char *other_preloads(void)
{
    static const char name[] = "LD_PRELOAD=";
    const char *list = getenv("LD_PRELOAD");
    list = list ? list : "";
    char *entry = malloc(sizeof name + strlen(list) + 1);
    if (!entry)
        return NULL;
    char *end = stpcpy(entry, name);
    for (size_t length; *list; list += length + (list[length] != '\0')) {
        length = strcspn(list, ": ");
        if (length && !memmem(list, length, "libjobprof.so", strlen("libjobprof.so")))
            end = stpcpy(mempcpy(end, list, length), ":");
    }
    return entry;
}

/* The two processes between here and the exec share our memory, and we sleep meanwhile. */
struct birth {
    char **argv, **environment;
    char *stacks;
    int listener, error;
};

static int become_agent(void *data)
{
    struct birth *birth = data;
    setsid();
    /* Off the rank's core before anything is loaded. The kernel keeps it in the job's cpuset. */
    struct jp_cpus all;
    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, (cpu_set_t *)&all);
    if (dup2(birth->listener, JP_LISTENER_FD) >= 0 && fcntl(JP_LISTENER_FD, F_SETFD, 0) == 0) {
        jp_close_from(JP_LISTENER_FD + 1);
        for (int fd = 0; fd <= 2; fd++) {
            close(fd);
            open("/dev/null", O_RDWR);
        }
        if (chdir(launch_folder) != 0)
            errno = 0; /* then relative paths start where the program is now */
        execve(birth->argv[0], birth->argv, birth->environment);
    }
    birth->error = errno;
    return 127;
}

/* An exec makes a child signal its parent again, so the agent must be a grandchild. */
static int leave_orphan(void *data)
{
    struct birth *birth = data;
    if (clone(become_agent, birth->stacks + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, birth) <
        0)
        birth->error = errno;
    return 0;
}

static int give_birth(struct birth *birth)
{
    size_t size = 2 * (size_t)STACK_SIZE;
    birth->stacks = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (birth->stacks == MAP_FAILED)
        return errno;
    /* The application's handlers must not run in the children. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t child = clone(leave_orphan, birth->stacks + size, CLONE_VM | CLONE_VFORK, birth);
    if (child < 0)
        birth->error = errno;
    else
        waitpid(child, NULL, (int)__WCLONE);
    sigprocmask(SIG_SETMASK, &before, NULL);
    munmap(birth->stacks, size);
    return birth->error;
}

int jp_agent_spawn(const char *run, int listener, struct jp_error *err)
{
    int reaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &reaper);
    if (getpid() == 1 || reaper)
        return jp_fail(err,
                       "its first rank adopts orphans, as a container's first process does, and "
                       "would find the agent among its children");
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **environment = calloc(count + 1, sizeof *environment);
    char *preloads = other_preloads();
    int error = ENOMEM;
    if (environment && preloads) {
        for (size_t i = 0; i < count; i++)
            environment[i] = strncmp(environ[i], "LD_PRELOAD=", 11) == 0 ? preloads : environ[i];
        char *argv[] = {agent_path, (char *)run, NULL};
        error = give_birth(
            &(struct birth){.argv = argv, .environment = environment, .listener = listener});
    }
    free(preloads);
    free(environment);
    return error ? jp_fail(err, "start '%s': %s", agent_path, strerror(error)) : 0;
}
