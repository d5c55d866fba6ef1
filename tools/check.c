/* check.c - `jobprof check`: what this machine can measure, found by measuring. */
#include "common/text.h"
#include "tools/command.h"

/* Prints `text` after a label, in lines that fit a terminal. */
static void print_item(const char *label, const char *text)
{
    enum { INDENT = 14, WIDTH = 80 };
    g_autofree char *name = jp_printable(label), *safe = jp_printable(text);
    g_auto(GStrv) words = g_strsplit(safe, " ", 0);
    long column = printf("  %-*s", INDENT - 3, name);
    for (char **word = words; *word; word++) {
        long width = 1 + g_utf8_strlen(*word, -1);
        if (column + width > WIDTH && word != words)
            column = printf("\n%*s", INDENT - 1, "") - 1;
        printf(" %s", *word);
        column += width;
    }
    putchar('\n');
}

/* Lists the metrics that have the group and the reason of `first`, unless that has been done. */
static void print_alike(const struct jp_report *report, const struct jp_metric_row *first)
{
    enum { MOST = 12 };
    g_autoptr(GString) names = g_string_new(NULL);
    int count = 0;
    JP_EACH (metric, report->metrics) {
        if (!g_str_equal(metric->group, first->group) ||
            !g_str_equal(metric->unavailable, first->unavailable))
            continue;
        if (metric < first)
            return;
        if (count++ < MOST)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", metric->name);
    }
    if (count > MOST)
        g_string_append_printf(names, " and %d more", count - MOST);
    print_item(first->group, names->str);
    if (*first->unavailable)
        print_item("  because", first->unavailable);
}

static void print_machine(const struct jp_report *report)
{
    const struct jp_node_row *node = report->nodes.row;
    g_autofree char *host = jp_printable(node->host), *cpu = jp_printable(node->cpu);
    printf("%s: %s\n  sockets: %d, NUMA domains: %d, cores: %d, hardware threads: %d\n", host, cpu,
           node->sockets, node->numa_domains, node->cores, node->hwthreads);
    printf("  hardware counters: %s\n", *report->job->counters ? report->job->counters : "none");

    puts("\nCan measure");
    print_item("MPI", "calls, bytes, time and efficiencies");
    JP_EACH (metric, report->metrics)
        if (!*metric->unavailable)
            print_alike(report, metric);
    puts("\nCannot measure");
    JP_EACH (metric, report->metrics)
        if (*metric->unavailable)
            print_alike(report, metric);
    JP_EACH (note, report->notes) {
        bool told = false;
        JP_EACH (metric, report->metrics)
            told |= strstr(metric->unavailable, note->text) != NULL;
        if (note->failure && !told)
            print_item(note->topic, note->text);
    }
    bool any = false;
    JP_EACH (note, report->notes) {
        if (note->failure)
            continue;
        if (!any)
            puts("\nNotes");
        any = true;
        print_item(note->topic, note->text);
    }
    putchar('\n');
}

int jp_command_check(int argc, char **argv)
{
    const struct jp_usage_text usage = {
        "[FILE|GROUP...]",
        "Says what this machine can measure with the JOBPROF_ "
        "settings in force, what would unlock\n"
        "the rest, and which groups there are. With files or names of groups,\n"
        "checks those groups and configurations instead.",
        0, -1};
    char **files = jp_command_parse(argc, argv, &usage, NULL);
    if (*files) {
        bool usable = true;
        for (char **file = files; *file; file++)
            usable &= jp_check_file(*file);
        return usable ? 0 : JP_EXIT_BAD_FILE;
    }
    struct jp_error err;
    struct jp_report *report = jp_check_probe(NULL, &err);
    if (!report) {
        jp_complain("%s", err.text);
        return JP_EXIT_BAD_FILE;
    }
    print_machine(report);
    jp_report_close(report);
    jp_check_list_groups();
    return 0;
}
