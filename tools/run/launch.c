#include "tools/run/launch.h"

#include <glib.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

enum launcher { OTHER, OPEN_MPI, HYDRA, SRUN };

static enum launcher identify(const char *command)
{
    g_autofree char *name = g_path_get_basename(command);
    if (g_str_equal(name, "srun"))
        return SRUN;
    if (!g_str_has_prefix(name, "mpirun") && !g_str_has_prefix(name, "mpiexec") &&
        !g_str_equal(name, "orterun") && !g_str_equal(name, "prterun"))
        return OTHER;
    g_autofree char *found = g_find_program_in_path(command);
    g_autofree char *path = found ? realpath(found, NULL) : NULL;
    if (!path)
        return OTHER;
    g_autofree char *folder = g_path_get_dirname(path), *real_name = g_path_get_basename(path);
    g_autofree char *ompi_info = g_build_filename(folder, "ompi_info", NULL);
    g_autofree char *hydra = g_build_filename(folder, "mpiexec.hydra", NULL);
    if (strstr(real_name, "hydra"))
        return HYDRA;
    if (g_str_has_suffix(real_name, "rterun") || g_str_equal(real_name, "prte") ||
        g_file_test(ompi_info, G_FILE_TEST_EXISTS))
        return OPEN_MPI;
    return g_file_test(hydra, G_FILE_TEST_EXISTS) ? HYDRA : OTHER;
}

bool jp_launch_is_inside(const char *command)
{
    /* A batch script has no step, and an interactive shell one whose number is not a step's. */
    const char *step = getenv("SLURM_STEP_ID");
    bool task = getenv("OMPI_COMM_WORLD_RANK") || getenv("PMIX_RANK") || getenv("PMI_RANK") ||
                (step && g_ascii_strtoull(step, NULL, 10) <= G_MAXINT && !getenv("SLURM_PTY_PORT"));
    return task && identify(command) == OTHER;
}

bool jp_launch_is_first(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                        "SLURM_LOCALID"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (getenv(names[i]))
            return g_strcmp0(getenv(names[i]), "0") == 0;
    return true;
}

static char *with_library(const char *list, const char *library)
{
    if (!list || !*list)
        return g_strdup(library);
    return strstr(list, "libjobprof.so") ? g_strdup(list) : g_strconcat(library, ":", list, NULL);
}

void jp_launch_preload(const char *library)
{
    g_autofree char *list = with_library(getenv("LD_PRELOAD"), library);
    setenv("LD_PRELOAD", list, 1);
}

static GPtrArray *our_variables(void)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) all = g_listenv();
    for (char **name = all; *name; name++)
        if (g_str_equal(*name, "LD_PRELOAD") || g_str_has_prefix(*name, "JOBPROF_"))
            g_ptr_array_add(names, g_strdup(*name));
    return names;
}

/* `list` with the variables added. An LD_PRELOAD=VALUE in it gets the library instead. */
static char *extended(const char *list, const char *separator, const GPtrArray *names,
                      const char *library)
{
    g_auto(GStrv) entries = g_strsplit(list, separator, 0);
    GString *all = g_string_new(NULL);
    bool has_preload = false;
    for (char **entry = entries; *entry; entry++) {
        bool preload = g_str_has_prefix(*entry, "LD_PRELOAD=");
        g_autofree char *value = preload ? with_library(strchr(*entry, '=') + 1, library) : NULL;
        g_string_append_printf(all, "%s%s%s", all->len ? separator : "",
                               preload ? "LD_PRELOAD=" : *entry, preload ? value : "");
        has_preload |= preload;
    }
    for (guint i = 0; names && i < names->len; i++)
        if (!has_preload || !g_str_equal(names->pdata[i], "LD_PRELOAD"))
            g_string_append_printf(all, "%s%s", all->len ? separator : "", (char *)names->pdata[i]);
    return g_string_free(all, FALSE);
}

static void extend_variable(const char *variable, const char *separator, const GPtrArray *names,
                            const char *library)
{
    g_autofree char *list = extended(getenv(variable), separator, names, library);
    setenv(variable, list, 1);
}

/* The first group of `pattern` in the first file that matches `wildcard` and has it; or NULL. */
static char *find_in_files(const char *wildcard, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    char *found = NULL;
    glob_t files = {0};
    glob(wildcard, 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc && !found; i++) {
        g_autofree char *text = NULL;
        g_autoptr(GMatchInfo) match = NULL;
        if (g_file_test(files.gl_pathv[i], G_FILE_TEST_IS_REGULAR) &&
            g_file_get_contents(files.gl_pathv[i], &text, NULL, NULL) &&
            g_regex_match(regex, text, 0, &match))
            found = g_match_info_fetch(match, 1);
    }
    globfree(&files);
    return found;
}

static const char *value_of_option(char **command, const char *option)
{
    for (char **word = command; *word; word++)
        if (g_str_equal(*word + g_str_has_prefix(*word, "--"), option))
            return word[1];
    return NULL;
}

/* The list of variables that a parameter file has Open MPI forward, or NULL. ompi_info would know,
 * but takes as long as a whole launch. */
static char *list_from_files(char **command)
{
    g_autofree char *launcher = g_find_program_in_path(*command);
    g_autofree char *folder = g_path_get_dirname(launcher);
    g_autofree char *own = g_build_filename(g_get_home_dir(), ".openmpi/mca-params.conf", NULL);
    g_autofree char *site = g_build_filename(folder, "../etc/openmpi-mca-params.conf", NULL);
    bool packaged = g_str_has_prefix(folder, "/usr/") || g_str_equal(folder, "/bin");
    const char *lists[] = {value_of_option(command, "-tune"),
                           value_of_option(command, "-am"),
                           getenv("OMPI_MCA_mca_base_param_files"),
                           own,
                           site,
                           packaged ? "/etc/openmpi*/openmpi-mca-params.conf" : NULL};
    char *found = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(lists) && !found; i++) {
        g_auto(GStrv) files = g_strsplit_set(lists[i] ? lists[i] : "", ",:", 0);
        for (char **file = files; *file && !found; file++)
            found = find_in_files(*file, "^[^#\\n]*\\bmca_base_env_list\\b[ \\t=\"]*([^\"\\n]*)");
    }
    return found ? g_strchomp(found) : NULL;
}

/* Where the list has to be used, puts it into the environment. */
static void choose_list(char **command)
{
    if (getenv("OMPI_MCA_mca_base_env_list") || value_of_option(command, "-x"))
        return;
    g_autofree char *list = list_from_files(command);
    const char *programs = value_of_option(command, "-app"); /* a file of them, beyond -x's reach */
    g_autofree char *own_x = programs ? find_in_files(programs, "(?:^|\\s)(-x)\\s") : NULL;
    if (list || (programs && !own_x))
        setenv("OMPI_MCA_mca_base_env_list", list ? list : "", 1);
}

/* Open MPI gives the environment to its own node only. -x holds for one program of an MPMD line,
 * and is refused beside the list of variables, which holds for all. */
static void forward_open_mpi(char **command, GPtrArray *out, const GPtrArray *names,
                             const char *library)
{
    static const char list[] = "mca_base_env_list";
    choose_list(command);
    bool listed =
        g_strv_contains((const char *const *)command, list) || getenv("OMPI_MCA_mca_base_env_list");
    if (getenv("OMPI_MCA_mca_base_env_list"))
        extend_variable("OMPI_MCA_mca_base_env_list", ";", names, library);
    for (char **word = command; *word; word++) {
        const char *before = word > command ? word[-1] : "";
        if (g_str_equal(before, list))
            g_ptr_array_add(out, extended(*word, ";", names, library));
        else if (g_str_equal(before, "-x") && g_str_has_prefix(*word, "LD_PRELOAD="))
            g_ptr_array_add(out, extended(*word, "\n", NULL, library));
        else
            g_ptr_array_add(out, g_strdup(*word));
        for (guint i = 0; !listed && (word == command || g_str_equal(*word, ":")) && i < names->len;
             i++) {
            g_ptr_array_add(out, g_strdup("-x"));
            g_ptr_array_add(out, g_strdup(names->pdata[i]));
        }
    }
}

/* Hydra forwards everything unless it is told otherwise. */
static void forward_hydra(char **command, GPtrArray *out, const GPtrArray *names,
                          const char *library)
{
    static const char *const limits[] = {"-genvnone", "-envnone", "-genvlist", "-envlist", NULL};
    bool limited = false, own_preload = false;
    for (char **word = command + 1; *word; word++) {
        limited |= g_strv_contains(limits, *word + g_str_has_prefix(*word, "--"));
        own_preload |= g_str_has_suffix(word[-1], "-genv") && g_str_has_prefix(*word, "LD_PRELOAD");
    }
    g_ptr_array_add(out, g_strdup(*command));
    for (guint i = 0; limited && i < names->len; i++) {
        if (own_preload && g_str_equal(names->pdata[i], "LD_PRELOAD"))
            continue;
        g_ptr_array_add(out, g_strdup("-genv"));
        g_ptr_array_add(out, g_strdup(names->pdata[i]));
        g_ptr_array_add(out, g_strdup(getenv(names->pdata[i])));
    }
    static const char *const setters[] = {"-genv", "-env", "--genv", "--env", NULL};
    for (char **word = command + 1; *word; word++) {
        if (word > command + 1 && g_strv_contains(setters, word[-2]) &&
            g_str_equal(word[-1], "LD_PRELOAD"))
            g_ptr_array_add(out, with_library(*word, library));
        else if (g_strv_contains(setters, word[-1]) && g_str_has_prefix(*word, "LD_PRELOAD="))
            g_ptr_array_add(out, extended(*word, "\n", NULL, library));
        else
            g_ptr_array_add(out, g_strdup(*word));
    }
}

static char *srun_export(const char *list, const GPtrArray *names, const char *library)
{
    if (g_ascii_strcasecmp(list, "ALL") == 0)
        return g_strdup(list);
    return extended(g_ascii_strcasecmp(list, "NONE") == 0 ? "" : list, ",", names, library);
}

/* So does srun, but `sbatch --export=NONE` tells it otherwise through the environment. */
static void forward_srun(char **command, GPtrArray *out, const GPtrArray *names,
                         const char *library)
{
    static const char *const variables[] = {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"};
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        g_autofree char *list =
            getenv(variables[i]) ? srun_export(getenv(variables[i]), names, library) : NULL;
        if (list)
            setenv(variables[i], list, 1);
    }
    /* The program's own arguments begin at the latest after two words in a row that are no options.
     */
    bool options = true;
    for (char **word = command; *word; word++) {
        const char *before = word > command ? word[-1] : "-";
        if (options && g_str_has_prefix(*word, "--export=")) {
            g_autofree char *list = srun_export(strchr(*word, '=') + 1, names, library);
            g_ptr_array_add(out, g_strconcat("--export=", list, NULL));
        } else {
            bool value = options && g_str_equal(before, "--export");
            g_ptr_array_add(out, value ? srun_export(*word, names, library) : g_strdup(*word));
        }
        bool may_be_value =
            before[0] == '-' && !strchr(before, '=') && (before[1] == '-' || strlen(before) <= 2);
        if (**word != '-' && word > command &&
            (!may_be_value || g_file_test(*word, G_FILE_TEST_IS_EXECUTABLE)))
            options =
                g_str_equal(*word, ":") || (options && g_file_test(*word, G_FILE_TEST_IS_DIR));
    }
}

char **jp_launch_forwarding(char **command, const char *library)
{
    enum launcher launcher = identify(*command);
    if (launcher == OTHER)
        return g_strdupv(command);
    g_autoptr(GPtrArray) names = our_variables();
    GPtrArray *out = g_ptr_array_new();
    (launcher == OPEN_MPI ? forward_open_mpi
     : launcher == HYDRA  ? forward_hydra
                          : forward_srun)(command, out, names, library);
    g_ptr_array_add(out, NULL);
    return (char **)g_ptr_array_free(out, FALSE);
}
