/* export.c - `jobprof export`: its options, the choice of a format, and where the files go. */
#include "aggregate/units.h"
#include "common/text.h"
#include "tools/command.h"
#include "tools/export/formats.h"
#include "tools/export/output.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT_NAMES "json, csv, html or clustercockpit"

enum { MOST_FILES = 2 };

static const struct format {
    const char *name;
    jp_export_writer *write;
    const char *files[MOST_FILES]; /* of a format that fills a folder */
} formats[] = {
    {"json", jp_export_json, {NULL}},
    {"csv", jp_export_csv, {NULL}},
    {"html", jp_export_html, {NULL}},
    {"clustercockpit", jp_export_clustercockpit, {"meta.json", "data.json"}},
};

static const struct format *find_format(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(name, formats[i].name) == 0)
            return &formats[i];
    return g_ascii_strcasecmp(name, "htm") == 0 ? &formats[2] : NULL;
}

static const struct format *choose_format(const char *name, const char *path, struct jp_error *err)
{
    const char *ending = path ? strrchr(path, '.') : ".json";
    const struct format *format = find_format(name ? name : ending ? ending + 1 : "");
    if (!format && name)
        jp_fail(err, "unknown format '%s'; there is " FORMAT_NAMES, name);
    else if (!format)
        jp_fail(err, "the name '%s' implies no format; add --format with " FORMAT_NAMES, path);
    else if (format->files[0] && !path)
        jp_fail(err, "%s is two files; name a folder for them with -o", format->name);
    else
        return format;
    return NULL;
}

/* The unit is required: a bare 200 could mean bytes or gigabytes. */
static int parse_peak(const char *text, enum jp_dimension dimension, const char *example,
                      double *peak, struct jp_error *err)
{
    if (!text)
        return 0;
    char *end;
    double number = g_ascii_strtod(text, &end);
    struct jp_unit unit = jp_unit_parse(end + strspn(end, " "));
    *peak = number * unit.factor;
    if (unit.dimension != dimension || !(*peak >= 1 && *peak < 1e30))
        return jp_fail(err, "'%s' is not a positive number with a unit, such as %s", text, example);
    return 0;
}

/* No file takes its place before all have been written. */
static int write_files(const struct format *format, struct jp_report *report,
                       const struct jp_export_options *options, const char *path,
                       struct jp_error *err)
{
    struct jp_output outputs[MOST_FILES] = {0};
    FILE *streams[MOST_FILES] = {NULL};
    size_t count = format->files[0] ? MOST_FILES : 1;
    int result = 0;
    for (size_t i = 0; i < count && result == 0; i++) {
        g_autofree char *member =
            format->files[i] ? g_build_filename(path, format->files[i], NULL) : NULL;
        result = jp_output_open(&outputs[i], member ? member : path, err);
        streams[i] = outputs[i].stream;
    }
    if (result == 0)
        result = format->write(report, options, streams, err);
    for (size_t i = 0; i < count && result == 0; i++)
        result = jp_output_finish(&outputs[i], err);
    for (size_t i = 0; i < count && result == 0; i++)
        result = jp_output_publish(&outputs[i], err);
    for (size_t i = 0; i < count; i++)
        jp_output_close(&outputs[i]);
    return result;
}

static int export(const struct format *format, struct jp_report *report,
                  const struct jp_export_options *options, const char *path, struct jp_error *err)
{
    bool new_folder = path && format->files[0] && !g_file_test(path, G_FILE_TEST_IS_DIR);
    if (new_folder && g_mkdir_with_parents(path, 0777) != 0)
        return jp_fail(err, "create the folder '%s': %s", path, strerror(errno));
    int result = write_files(format, report, options, path, err);
    if (result < 0 && new_folder)
        rmdir(path);
    return result;
}

int jp_command_export(int argc, char **argv)
{
    static struct jp_export_options given;
    g_autofree char *name = NULL, *output = NULL, *flops = NULL, *bandwidth = NULL;
    const GOptionEntry options[] = {
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &name,
         FORMAT_NAMES " (default: by the ending of PATH, or json)", "FORMAT"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Write to this file, or for clustercockpit this folder", "PATH"},
        {"peak-flops", 0, 0, G_OPTION_ARG_FILENAME, &flops,
         "For the roofline: one node's peak, such as 3.2TFLOP/s", "RATE"},
        {"peak-bandwidth", 0, 0, G_OPTION_ARG_FILENAME, &bandwidth,
         "For the roofline: one node's peak, such as 200GB/s", "RATE"},
        {"cluster", 0, 0, G_OPTION_ARG_FILENAME, &given.cluster,
         "For ClusterCockpit (default: Slurm's cluster)", "NAME"},
        {"subcluster", 0, 0, G_OPTION_ARG_FILENAME, &given.subcluster,
         "For ClusterCockpit (default: Slurm's partition)", "NAME"},
        {"project", 0, 0, G_OPTION_ARG_FILENAME, &given.project,
         "For ClusterCockpit (default: Slurm's account)", "NAME"},
        {"job-id", 0, 0, G_OPTION_ARG_INT64, &given.job_id,
         "For ClusterCockpit (default: Slurm's job id)", "NUMBER"},
        {0}};
    const struct jp_usage_text usage = {
        "REPORT", "Write a report as JSON, CSV or HTML, or for ClusterCockpit's job archive.", 1,
        1};
    char **operands = jp_command_parse(argc, argv, &usage, options);
    const char *path = g_strcmp0(output, "-") == 0 ? NULL : output;

    struct jp_error err;
    const struct format *format = choose_format(name, path, &err);
    if (!format || parse_peak(flops, JP_DIM_FLOP_RATE, "3.2TFLOP/s", &given.peak_flops, &err) < 0 ||
        parse_peak(bandwidth, JP_DIM_BYTE_RATE, "200GB/s", &given.peak_bandwidth, &err) < 0) {
        jp_complain("%s", err.text);
        return JP_EXIT_USAGE;
    }

    /* A limit on file size then fails the write, and the draft can be removed. */
    signal(SIGXFSZ, SIG_IGN);
    struct jp_report *report = jp_report_open(operands[0], &err);
    int result = report ? export(format, report, &given, path, &err) : -1;
    jp_report_close(report);
    if (result < 0)
        jp_complain("%s", err.text);
    return result < 0 ? JP_EXIT_BAD_FILE : 0;
}
