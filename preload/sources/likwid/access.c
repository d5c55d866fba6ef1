#include "preload/sources/likwid/access.h"

#include "common/text.h"
#include "groups/catalog.h"
#include "preload/sources/likwid/daemon.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define MSR_DEVICE "/dev/cpu/0/msr"

int jp_likwid_check_lock(const json_t *options, struct jp_error *err)
{
    const char *paths[] = {jp_json_get_text(options, "lockfile_path"), "/var/run/likwid.lock"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        struct stat file;
        if (stat(paths[i], &file) == 0 && file.st_uid != getuid())
            return jp_fail(err,
                           "%s reserves the counters for user %u; many sites hand it to a job that "
                           "asks for them, with a batch option such as --constraint=hwperf",
                           paths[i], file.st_uid);
    }
    return 0;
}

static bool can_open_msrs(void)
{
    return access(MSR_DEVICE, R_OK | W_OK) == 0 || access(MSR_DEVICE "_safe", R_OK | W_OK) == 0;
}

static bool is_privileged(const char *daemon)
{
    struct stat file;
    return geteuid() == 0 || can_open_msrs() ||
           (stat(daemon, &file) == 0 && file.st_mode & (S_ISUID | S_ISGID)) ||
           getxattr(daemon, "security.capability", NULL, 0) > 0;
}

static int explain_no_access(const char *daemon, struct jp_error *err)
{
    if (daemon && !is_privileged(daemon))
        return jp_fail(err,
                       "%s has no access to the counters because it is not setuid root; an "
                       "administrator can run 'chmod u+s' on it, and 'modprobe msr'",
                       daemon);
    if (access(MSR_DEVICE, F_OK) != 0)
        return jp_fail(err, MSR_DEVICE " does not exist; an administrator can run 'modprobe msr'");
    return jp_fail(err, "LIKWID cannot open " MSR_DEVICE "; a nosuid mount, a container or kernel "
                        "lockdown would have that effect");
}

static bool has_groups_for(const struct jp_cpu *cpu)
{
    struct jp_catalog catalog = {0};
    jp_catalog_add_all(&catalog, cpu, "");
    bool found = false;
    JP_EACH (entry, catalog.entries)
        found |= entry->origin == JP_ORIGIN_LIKWID;
    jp_catalog_clear(&catalog);
    return found;
}

int jp_likwid_foresee(const struct jp_context *context, struct jp_error *err)
{
    if (access(jp_json_get_text(context->options, "liblikwid_path"), F_OK) == 0)
        return 0;
    g_autofree char *tool = g_find_program_in_path("likwid-perfctr");
    if (tool && access(MSR_DEVICE, F_OK) != 0 && access(MSR_DEVICE "_safe", F_OK) != 0 &&
        !has_groups_for(context->cpu))
        return jp_fail(
            err,
            "the installed LIKWID does not know this processor (%s, family %d, model %d), "
            "and there is no " MSR_DEVICE,
            context->cpu->name, context->cpu->family, context->cpu->model);
    return 0;
}

static int explain_no_daemon(struct jp_error *err)
{
    return jp_fail(err, "there is no likwid-accessD that this user may run; put its folder in "
                        "PATH, or in accessdaemon_path in the configuration");
}

static int start_daemon(const struct jp_likwid *lib, int cpu, struct jp_error *err)
{
    const char *daemon = lib->get_configuration()->daemon;
    if (!daemon || access(daemon, X_OK) != 0)
        return explain_no_daemon(err);
    if (access(MSR_DEVICE, F_OK) == 0 && !is_privileged(daemon))
        return explain_no_access(daemon, err);

    lib->HPMmode(JP_LIKWID_DAEMON);
    if (lib->HPMinit() != 0 || lib->HPMaddThread(cpu) != 0)
        return jp_likwid_fail(lib, "start its access daemon", err);
    struct jp_access check = {.where = (uint32_t)cpu, .operation = JP_DEVICE_CHECK};
    if (jp_daemon_exchange(jp_daemon_connection(), &check, 1) < 0)
        return jp_fail(err, "%s does not answer; the system log may say why", daemon);
    return check.error ? explain_no_access(daemon, err) : 0;
}

static int open_directly(const struct jp_likwid *lib, int cpu, struct jp_sample *sample,
                         struct jp_error *err)
{
    lib->HPMmode(JP_LIKWID_DIRECT);
    if (!can_open_msrs() || lib->HPMinit() != 0 || lib->HPMaddThread(cpu) != 0)
        return explain_no_access(NULL, err);
    jp_sample_note(sample, "with direct access, other tools' use of the counters is seen only in "
                           "part; access_mode accessdaemon watches every counter");
    return 0;
}

int jp_likwid_connect(const struct jp_likwid *lib, const struct jp_context *context,
                      struct jp_sample *sample, struct jp_error *err)
{
    const struct jp_likwid_configuration *built = lib->get_configuration();
    if (!built) /* as when it found no daemon */
        return explain_no_daemon(err);
    /* Such a build does not scale counts when the kernel multiplexes them. */
    if (built->mode == JP_LIKWID_PERF_EVENT)
        return jp_fail(err, "%s is built on perf_event, which jobprof uses directly", lib->path);
    if (jp_likwid_check_lock(context->options, err) < 0)
        return -1;

    const char *mode = jp_json_get_text(context->options, "access_mode");
    bool direct = built->mode == JP_LIKWID_DIRECT && strcmp(mode, "accessdaemon") != 0;
    if (strcmp(mode, "direct") == 0) {
        if (can_open_msrs())
            direct = true;
        else if (!direct)
            jp_sample_note(sample, "access_mode direct needs " MSR_DEVICE "; trying the daemon");
    }
    int cpu = jp_cpus_next(&context->topology->allowed, -1);
    return direct ? open_directly(lib, cpu, sample, err) : start_daemon(lib, cpu, err);
}
