#include "tools/command.h"

#include "common/text.h"

#include <stdlib.h>

char **jp_command_parse(int argc, char **argv, const struct jp_usage_text *usage,
                        const GOptionEntry *options)
{
    g_autofree char *name = g_strconcat("jobprof ", argv[0], NULL);
    g_set_prgname(name);
    static char **operands;
    static char *none[] = {NULL};
    const GOptionEntry rest[] = {
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &operands, NULL, usage->operands},
        {0}};
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, usage->summary);
    /* The options after the command that `run` starts are that command's. */
    g_option_context_set_strict_posix(context, strcmp(argv[0], "run") == 0);
    if (options)
        g_option_context_add_main_entries(context, options, NULL);
    g_option_context_add_main_entries(context, rest, NULL);

    g_autoptr(GError) error = NULL;
    bool parsed = g_option_context_parse(context, &argc, &argv, &error);
    int count = operands ? (int)g_strv_length(operands) : 0;
    if (!parsed)
        jp_complain("%s; see '%s --help'", error->message, name);
    else if (count < usage->min_operands)
        jp_complain("usage: %s [OPTION...] %s", name, usage->operands);
    else if (usage->max_operands >= 0 && count > usage->max_operands)
        jp_complain("unexpected argument '%s'; see '%s --help'", operands[usage->max_operands],
                    name);
    else
        return operands ? operands : none;
    exit(JP_EXIT_USAGE);
}
