/* export.c - `jobprof export`: its options, and the choice of a format. */
#include "common/text.h"
#include "tools/command.h"
#include "tools/export/formats.h"
#include "tools/export/output.h"

static int export_file(struct jp_report *report, const char *path, struct jp_error *err)
{
    struct jp_output output;
    bool written = jp_output_open(&output, path, err) == 0 &&
                   jp_export_json(report, output.stream, err) == 0 &&
                   jp_output_finish(&output, err) == 0 && jp_output_publish(&output, err) == 0;
    jp_output_close(&output);
    return written ? 0 : -1;
}

int jp_command_export(int argc, char **argv)
{
    g_autofree char *format = NULL, *path = NULL;
    const GOptionEntry options[] = {
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &format, "json", "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "Write to PATH", "PATH"},
        {0}};
    const struct jp_usage_text usage = {"REPORT", "Write a report in another format.", 1, 1};
    char **operands = jp_command_parse(argc, argv, &usage, options);
    if (format && strcmp(format, "json") != 0) {
        jp_complain("unknown format '%s'", format);
        return JP_EXIT_USAGE;
    }
    struct jp_error err;
    struct jp_report *report = jp_report_open(operands[0], &err);
    int result = report ? export_file(report, path, &err) : -1;
    jp_report_close(report);
    if (result < 0)
        jp_complain("%s", err.text);
    return result < 0 ? JP_EXIT_BAD_FILE : 0;
}
