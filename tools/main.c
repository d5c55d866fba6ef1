/* main.c - the `jobprof` command. */
#include "common/text.h"
#include "tools/command.h"

#include <errno.h>
#include <locale.h>

static const struct {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"run", "profile a job, from around its launcher or inside it", jp_command_run},
    {"report", "show a report", jp_command_report},
    {"export", "write a report as JSON, CSV, HTML or for ClusterCockpit", jp_command_export},
    {"compare", "show what changed between two runs", jp_command_compare},
    {"list", "print one line for each report in a folder", jp_command_list},
    {"check", "say what this machine can measure, or check group files", jp_command_check},
    {"merge", "turn the parts that a killed job left into a report", jp_command_merge},
};

static int usage(FILE *out, int status)
{
    fputs("Usage: jobprof COMMAND [OPTION...]\n\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\n'jobprof COMMAND --help' lists a command's options; --version prints the version.\n",
          out);
    return status;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2)
        return usage(stderr, JP_EXIT_USAGE);
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
        return usage(stdout, 0);
    if (strcmp(argv[1], "--version") == 0) {
        puts("jobprof " JP_VERSION);
        return 0;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    jp_complain("unknown command '%s'; see 'jobprof --help'", argv[1]);
    return JP_EXIT_USAGE;
}

int main(int argc, char **argv)
{
    /* Only the character set follows the user's locale. Numbers always have a decimal point. */
    setlocale(LC_CTYPE, "");
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        jp_complain("write to standard output: %s", strerror(errno));
        return status ? status : JP_EXIT_BAD_FILE;
    }
    return status;
}
