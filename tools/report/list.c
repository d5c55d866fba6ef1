/* list.c - `jobprof list`: one line for each report, in columns that sort(1) and awk can read. */
#include "common/parts.h"
#include "common/text.h"
#include "tools/command.h"
#include "tools/format.h"
#include "tools/report/screen.h"

#include <math.h>
#include <unistd.h>

enum column {
    START,
    USER,
    PROGRAM,
    STATUS,
    RANKS,
    NODES,
    SECONDS,
    CPU_HOURS,
    EFFICIENCY,
    WASTE,
    FINDINGS,
    PATH,
    COLUMNS
};

static const char *const column_names[COLUMNS] = {"start",      "user",  "program",  "status",
                                                  "ranks",      "nodes", "runtime",  "cpu_hours",
                                                  "efficiency", "waste", "findings", "path"};
static const char layout[COLUMNS + 1] = "llllrrrrrrll";

struct entry {
    char *text[COLUMNS];
    double number[COLUMNS]; /* of the right-aligned columns, and of START */
};

struct listing {
    JP_ROWS(struct entry) entries;
    int status;
};

static struct {
    char *sort;
    gboolean reverse, header;
} asked;

static const GOptionEntry options[] = {
    {"sort", 's', 0, G_OPTION_ARG_FILENAME, &asked.sort,
     "Sort by a column, such as waste, efficiency or runtime (default: start)", "COLUMN"},
    {"reverse", 'r', 0, G_OPTION_ARG_NONE, &asked.reverse, "Largest first", NULL},
    {"header", 'H', 0, G_OPTION_ARG_NONE, &asked.header,
     "Name the columns even if the output is not a terminal", NULL},
    {0}};

static const struct jp_usage_text usage = {
    "[FOLDER|REPORT...]",
    "Prints one line for each report in the folders and below them. In a folder, only names\n"
    "that end in .h5 or .parts are looked at; give any other report by its name.\n"
    "The columns are start, user, program, status, ranks, nodes, runtime [s], cpu_hours,\n"
    "efficiency [%], waste (the CPU hours at stake in the first finding), findings and path.",
    0, -1};

/* A field is never empty and has no blank, so that the columns can be counted. */
static char *as_word(const char *text)
{
    return g_strdelimit(g_strdup(*text ? text : "-"), " ", '_');
}

static void set_number(struct entry *entry, enum column column, double value, int decimals)
{
    entry->number[column] = value;
    entry->text[column] = isnan(value) ? g_strdup("-") : g_strdup_printf("%.*f", decimals, value);
}

static void add_entry(struct listing *listing, const struct jp_report *report, const char *path)
{
    const struct jp_job_row *job = report->job;
    struct entry *entry = JP_ADD(listing->entries);
    double cpu_hours = job->hwthreads * job->runtime_s / 3600;
    g_autoptr(GString) findings = g_string_new(NULL);
    JP_EACH (finding, report->findings)
        g_string_append_printf(findings, "%s%s", findings->len ? "," : "", finding->id);

    entry->number[START] = job->start_time;
    entry->text[START] = g_strdelimit(g_strdup(jp_date(job->start_time).text), " ", 'T');
    entry->text[USER] = as_word(job->user);
    entry->text[PROGRAM] = as_word(job->program);
    entry->text[STATUS] = as_word(job->status);
    set_number(entry, RANKS, job->ranks, 0);
    set_number(entry, NODES, job->nodes, 0);
    set_number(entry, SECONDS, job->runtime_s, 1);
    set_number(entry, CPU_HOURS, cpu_hours, 2);
    set_number(entry, EFFICIENCY, 100 * job->parallel_efficiency, 0);
    set_number(entry, WASTE, report->findings.count ? report->findings.row[0].stake * cpu_hours : 0,
               2);
    entry->text[FINDINGS] = as_word(findings->str);
    entry->text[PATH] = g_strdup(path);
}

/* A folder may hold the programs' own HDF5 files too, so those are errors only if `named`. */
static void add_report(struct listing *listing, const char *path, bool named)
{
    struct jp_error err;
    struct jp_report *report = jp_report_peek(path, &err);
    if (report) {
        add_entry(listing, report, path);
    } else if (named || !g_str_has_suffix(err.text, JP_FOREIGN_FILE)) {
        jp_complain("%s", err.text);
        listing->status = JP_EXIT_BAD_FILE;
    }
    jp_report_close(report);
}

static bool is_parts(const char *path)
{
    return g_str_has_suffix(path, JP_PARTS) || g_str_has_suffix(path, JP_PARTS "/");
}

static void add_folder(struct listing *listing, const char *folder)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GDir) dir = g_dir_open(folder, 0, &error);
    if (!dir) {
        jp_complain("%s", error->message);
        listing->status = JP_EXIT_BAD_FILE;
        return;
    }
    for (const char *name; (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
        if (is_folder ? is_parts(name)
                      : g_str_has_suffix(name, ".h5") && g_file_test(path, G_FILE_TEST_IS_REGULAR))
            add_report(listing, path, false);
        else if (is_folder && name[0] != '.' && !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            add_folder(listing, path);
    }
}

static int by_column(const void *a, const void *b, void *data)
{
    const struct entry *x = a, *y = b;
    enum column column = *(enum column *)data;
    int order;
    if (column == START || layout[column] == 'r') {
        double p = x->number[column], q = y->number[column];
        if (!isnan(p) != !isnan(q))
            return isnan(p) ? 1 : -1;
        order = (p > q) - (p < q);
    } else {
        order = strcmp(x->text[column], y->text[column]);
    }
    return order ? (asked.reverse ? -order : order) : strcmp(x->text[PATH], y->text[PATH]);
}

static void print_listing(struct listing *listing)
{
    struct jp_grid grid = {.layout = layout, .headless = !asked.header && !isatty(STDOUT_FILENO)};
    for (size_t c = 0; c < COLUMNS && !grid.headless; c++)
        jp_grid_add(&grid, "%s", column_names[c]);
    JP_EACH (entry, listing->entries)
        for (size_t c = 0; c < COLUMNS; c++)
            jp_grid_add(&grid, "%s", entry->text[c]);
    struct jp_screen screen = jp_screen_for(stdout, false);
    jp_screen_grid(&screen, &grid);
    jp_screen_flush(&screen, stdout);
}

int jp_command_list(int argc, char **argv)
{
    char **paths = jp_command_parse(argc, argv, &usage, options);
    enum column column = START;
    while (asked.sort && column < COLUMNS &&
           g_ascii_strcasecmp(asked.sort, column_names[column]) != 0)
        column++;
    if (column == COLUMNS) {
        jp_complain("--sort '%s' is not a column; see 'jobprof list --help'", asked.sort);
        return JP_EXIT_USAGE;
    }

    struct listing listing = {0};
    if (!*paths)
        add_folder(&listing, ".");
    for (; *paths; paths++) {
        if (g_file_test(*paths, G_FILE_TEST_IS_DIR) && !is_parts(*paths))
            add_folder(&listing, *paths);
        else
            add_report(&listing, *paths, true);
    }
    if (listing.entries.count > 0) {
        qsort_r(listing.entries.row, listing.entries.count, sizeof(struct entry), by_column,
                &column);
        print_listing(&listing);
    } else if (listing.status == 0) {
        jp_complain("no reports found");
    }
    JP_EACH (entry, listing.entries)
        for (size_t c = 0; c < COLUMNS; c++)
            g_free(entry->text[c]);
    g_free(listing.entries.row);
    return listing.status;
}
