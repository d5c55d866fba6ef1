/* command.h - the subcommands of `jobprof`. Each gets its own name as argv[0]. */
#ifndef JP_COMMAND_H
#define JP_COMMAND_H

#include "aggregate/report.h"

#include <stdio.h>

enum { JP_EXIT_BAD_FILE = 1, JP_EXIT_USAGE = 2 };

int jp_command_run(int argc, char **argv);
int jp_command_report(int argc, char **argv);
int jp_command_export(int argc, char **argv);
int jp_command_compare(int argc, char **argv);
int jp_command_list(int argc, char **argv);
int jp_command_check(int argc, char **argv);
int jp_command_merge(int argc, char **argv);

struct jp_usage_text {
    const char *operands; /* such as "REPORT" */
    const char *summary;
    int min_operands, max_operands; /* -1 for no maximum */
};

/* Parses the options, or exits: with 0 after --help, and with JP_EXIT_USAGE and a message on bad
 * usage. Returns the operands, which end with NULL. Declare text options as
 * G_OPTION_ARG_FILENAME, which leaves their bytes alone. */
char **jp_command_parse(int argc, char **argv, const struct jp_usage_text *usage,
                        const GOptionEntry *options);

/* The one-screen summary, as `jobprof report` prints it by default. */
int jp_summary_print(struct jp_report *report, FILE *out, struct jp_error *err);

/* The report of a short trial by the agent, or NULL. With a `config`, the trial is of its
 * collectors alone; without one, of the JOBPROF_ settings in force. */
struct jp_report *jp_check_probe(const char *config, struct jp_error *err);

/* The parts of `jobprof check` that concern groups and configurations. The first prints a verdict
 * on one file or named group and returns whether it has no fault; the second lists this
 * processor's groups. */
bool jp_check_file(const char *name);
void jp_check_list_groups(void);

#endif
