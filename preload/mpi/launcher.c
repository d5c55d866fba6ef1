#include "preload/mpi/launcher.h"

#include "common/usage.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

uint64_t jp_hash(uint64_t hash, const char *text)
{
    const char *at = text ? text : "";
    do
        hash = (hash ^ (unsigned char)*at ^ 0xcbf29ce484222325) * 0x100000001b3;
    while (*at++);
    return hash;
}

static int number_of(const char *variable)
{
    const char *text = getenv(variable);
    long value = text && *text ? strtol(text, NULL, 10) : -1;
    return value >= 0 && value <= INT_MAX ? (int)value : -1;
}

static void name_by_hash(struct jp_launch *launch, uint64_t hash)
{
    snprintf(launch->run, sizeof launch->run, "%010" PRIx64, (hash ^ hash >> 40) & 0xffffffffff);
}

/* Hydra tells only its proxy how to reach mpiexec. Wrapper scripts may stand between us. */
static uint64_t hydra_identity(void)
{
    char text[2048];
    pid_t pid = getppid();
    for (int depth = 0; depth < 8 && pid > 1; depth++) {
        size_t size = jp_proc_read(pid, "cmdline", text, sizeof text);
        uint64_t hash = 0;
        const char *before = "";
        for (const char *word = text; word < text + size; word += strlen(word) + 1) {
            if (!strcmp(before, "--control-port") || (hash && !strcmp(before, "--pgid")))
                hash = jp_hash(hash, word);
            before = word;
        }
        if (hash)
            return hash;
        pid = jp_proc_read(pid, "stat", text, sizeof text) ? (pid_t)jp_proc_stat_field(text, 4) : 0;
    }
    return 0;
}

/* Entry `node` of a list such as "4(x2),3". */
static int slurm_tasks_on(int node, const char *list)
{
    while (list && node >= 0 && *list >= '0' && *list <= '9') {
        char *end;
        long tasks = strtol(list, &end, 10);
        long repeats = strncmp(end, "(x", 2) == 0 ? strtol(end + 2, &end, 10) : 1;
        if (node < repeats)
            return (int)tasks;
        node -= (int)repeats;
        list = strchr(end, ',');
        list = list ? list + 1 : NULL;
    }
    return -1;
}

static void read_slurm(struct jp_launch *launch)
{
    int length = snprintf(launch->run, sizeof launch->run, "%d.%d", number_of("SLURM_JOB_ID"),
                          number_of("SLURM_STEP_ID"));
    if (number_of("SLURM_RESTART_COUNT") > 0)
        snprintf(launch->run + length, sizeof launch->run - (size_t)length, "r%d",
                 number_of("SLURM_RESTART_COUNT"));
    launch->rank = number_of("SLURM_PROCID");
    launch->local_rank = number_of("SLURM_LOCALID");
    launch->local_size =
        slurm_tasks_on(number_of("SLURM_NODEID"), getenv("SLURM_STEP_TASKS_PER_NODE"));
}

/* For a launcher that we do not know, and for a program that was started without one. */
static uint64_t other_identity(bool launched)
{
    static const char *const names[] = {"PMIX_NAMESPACE", "I_MPI_HYDRA_UUID", "PALS_APID",
                                        "FLUX_JOB_ID", "PMI_JOBID"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (getenv(names[i]))
            return jp_hash(0, getenv(names[i]));
    char host[HOST_NAME_MAX + 1] = "", text[64];
    gethostname(host, sizeof host - 1);
    snprintf(text, sizeof text, "%d %ld", launched ? getppid() : getpid(),
             launched ? 0 : (long)time(NULL));
    return jp_hash(jp_hash(0, host), text);
}

void jp_launch_read(struct jp_launch *launch)
{
    *launch = (struct jp_launch){.local_rank = -1, .local_size = -1};
    /* Under mpirun in a batch job, Slurm's variables describe mpirun's daemons: ask Slurm last. */
    if ((launch->rank = number_of("OMPI_COMM_WORLD_RANK")) >= 0) {
        launch->local_rank = number_of("OMPI_COMM_WORLD_LOCAL_RANK");
        launch->local_size = number_of("OMPI_COMM_WORLD_LOCAL_SIZE");
        /* Open MPI 4's namespace has only 16 bits that differ between runs. */
        name_by_hash(
            launch, jp_hash(other_identity(true), getenv("OMPI_MCA_orte_precondition_transports")));
    } else if ((launch->local_rank = number_of("MPI_LOCALRANKID")) >= 0) {
        launch->rank = number_of("PMI_RANK");
        launch->local_size = number_of("MPI_LOCALNRANKS");
        uint64_t hash = hydra_identity();
        /* Sites with a fixed range of ports give each run the same one. */
        hash = jp_hash(hash ? hash : other_identity(true), getenv("JOBPROF_TAG"));
        name_by_hash(launch, jp_hash(jp_hash(hash, getenv("SLURM_JOB_ID")), getenv("PBS_JOBID")));
    } else if (number_of("SLURM_STEP_ID") >= 0 && number_of("SLURM_JOB_ID") >= 0) {
        read_slurm(launch);
    } else {
        launch->rank = getenv("PMIX_RANK") ? number_of("PMIX_RANK") : number_of("PMI_RANK");
        name_by_hash(launch, other_identity(launch->rank >= 0));
    }
}
