/* encode.c - takes a counter's name apart, and encodes the events that need no PMU. */
#include "preload/sources/perf/encode.h"

#include <linux/hw_breakpoint.h>

static const struct {
    const char *name;
    uint64_t config;
    bool in_kernel; /* happens there, so user mode alone would count 0 */
    enum jp_perf_reading reading;
} software_events[] = {
    {"TASK_CLOCK", PERF_COUNT_SW_TASK_CLOCK, false, JP_PERF_AS_COUNTED},
    {"USER_CLOCK", PERF_COUNT_SW_TASK_CLOCK, false, JP_PERF_USER_NANOSECONDS},
    {"PAGE_FAULTS", PERF_COUNT_SW_PAGE_FAULTS, false, JP_PERF_AS_COUNTED},
    {"MINOR_FAULTS", PERF_COUNT_SW_PAGE_FAULTS_MIN, false, JP_PERF_AS_COUNTED},
    {"MAJOR_FAULTS", PERF_COUNT_SW_PAGE_FAULTS_MAJ, false, JP_PERF_AS_COUNTED},
    {"CONTEXT_SWITCHES", PERF_COUNT_SW_CONTEXT_SWITCHES, true, JP_PERF_AS_COUNTED},
    {"CPU_MIGRATIONS", PERF_COUNT_SW_CPU_MIGRATIONS, true, JP_PERF_AS_COUNTED},
};

static bool is_unit(const char *counter, const char *unit)
{
    return g_str_has_prefix(counter, unit) && g_ascii_isdigit(counter[strlen(unit)]);
}

enum jp_perf_kind jp_perf_kind_of(const struct jp_event *event)
{
    static const char *const of_cores[] = {"PMC", "FIXC", "TMA", "TMP", "VTG"};
    if (is_unit(event->counter, "SW"))
        return JP_PERF_SOFTWARE;
    if (is_unit(event->counter, "BP"))
        return JP_PERF_BREAKPOINT;
    for (size_t i = 0; i < G_N_ELEMENTS(of_cores); i++)
        if (is_unit(event->counter, of_cores[i]))
            return JP_PERF_CORE;
    return JP_PERF_SOCKET;
}

static bool parse_hex(const char *text, uint64_t *value)
{
    guint64 parsed = 0;
    bool prefixed = g_ascii_strncasecmp(text, "0x", 2) == 0;
    bool valid =
        g_ascii_string_to_unsigned(text + (prefixed ? 2 : 0), 16, 0, G_MAXUINT64, &parsed, NULL);
    *value = parsed;
    return valid;
}

static int parse_option(char *text, struct jp_perf_option *option, struct jp_error *err)
{
    char *value = strchr(text, '=');
    option->value = 1;
    if (value && !parse_hex(value + 1, &option->value))
        return jp_fail(err, "the value in option '%s' is not a hexadecimal number", text);
    g_autofree char *name = g_ascii_strup(text, value ? value - text : -1);
    g_strlcpy(option->name, name, sizeof option->name);
    return 0;
}

static int parse_request(const struct jp_event *event, struct jp_perf_request *request,
                         struct jp_error *err)
{
    g_auto(GStrv) words = g_strsplit(event->counter, ":", 0);
    const char *counter = words[0] ? words[0] : "";
    size_t letters = strcspn(counter, "0123456789");
    char *rest;
    guint64 box = g_ascii_strtoull(counter + letters, &rest, 10);
    /* What else may follow, as in MBOX0FIX, is another register with events of its own. */
    bool plain = rest > counter + letters && (!*rest || is_unit(rest, "C"));
    if (!plain || letters >= sizeof request->unit || box > 4096)
        return jp_fail(err, "perf_event has no counterpart of counter '%s'", counter);

    *request = (struct jp_perf_request){.name = event->name, .box = (unsigned)box};
    memcpy(request->unit, counter, letters);
    for (char **word = words + 1; *word; word++) {
        if (request->option_count == G_N_ELEMENTS(request->options))
            return jp_fail(err, "a counter takes at most %zu options", request->option_count);
        if (parse_option(*word, &request->options[request->option_count++], err) < 0)
            return -1;
    }
    return 0;
}

struct perf_event_attr *jp_perf_add_part(struct jp_perf_code *code, uint32_t type, uint64_t config)
{
    struct jp_perf_part *part = JP_ADD(code->parts);
    part->cpu = part->socket = -1;
    part->attr.type = type;
    part->attr.config = config;
    part->attr.exclude_kernel = part->attr.exclude_hv = 1;
    return &part->attr;
}

static int refuse_option(const struct jp_perf_option *option, struct jp_error *err)
{
    return jp_fail(err, "option '%s' of this event cannot be passed to perf_event", option->name);
}

int jp_perf_apply_option(const struct jp_perf_option *option, struct perf_event_attr *attr,
                         struct jp_error *err)
{
    const uint64_t edge = 1U << 18, invert = 1U << 23, threshold = 0xffU << 24, one = 1U << 24;
    /* An edge is that of a comparison with the threshold, so LIKWID supplies one too. */
    if (g_str_equal(option->name, "EDGEDETECT"))
        attr->config |= edge | (attr->config & threshold ? 0 : one);
    else if (g_str_equal(option->name, "INVERT"))
        attr->config |= invert;
    else if (g_str_equal(option->name, "THRESHOLD") && option->value <= 0xff)
        attr->config = (attr->config & ~threshold) | option->value * one;
    else
        return refuse_option(option, err);
    return 0;
}

static int encode_software(const char *name, struct jp_perf_code *code, struct jp_error *err)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(software_events); i++) {
        g_string_append_printf(known, "%s%s", i ? ", " : "", software_events[i].name);
        if (!g_str_equal(name, software_events[i].name))
            continue;
        jp_perf_add_part(code, PERF_TYPE_SOFTWARE, software_events[i].config)->exclude_kernel =
            !software_events[i].in_kernel;
        code->reading = software_events[i].reading;
        return 0;
    }
    return jp_fail(err, "'%s' is not a software event; those are %s", name, known->str);
}

static int encode_breakpoint(const char *name, struct jp_perf_code *code, struct jp_error *err)
{
    bool writes = g_str_has_prefix(name, "WRITES_AT_");
    uint64_t address;
    if (!(writes || g_str_has_prefix(name, "CALLS_AT_")) ||
        !parse_hex(strrchr(name, '_') + 1, &address))
        return jp_fail(err, "'%s' is neither WRITES_AT_ nor CALLS_AT_ and a hexadecimal address",
                       name);
    struct perf_event_attr *attr = jp_perf_add_part(code, PERF_TYPE_BREAKPOINT, 0);
    attr->bp_type = writes ? HW_BREAKPOINT_W : HW_BREAKPOINT_X;
    attr->bp_addr = address;
    attr->bp_len = writes ? HW_BREAKPOINT_LEN_1 : sizeof(long);
    return 0;
}

int jp_perf_encode(const struct jp_perf_host *host, const struct jp_event *event,
                   struct jp_perf_code *code, struct jp_error *err)
{
    *code = (struct jp_perf_code){.kind = jp_perf_kind_of(event), .scale = 1};
    struct jp_perf_request request = {0};
    if (parse_request(event, &request, err) < 0)
        return -1;
    if (code->kind == JP_PERF_CORE)
        return jp_perf_encode_core(host, &request, code, err);
    if (code->kind == JP_PERF_SOCKET)
        return jp_perf_encode_socket(host, &request, code, err);
    if (request.option_count > 0)
        return refuse_option(&request.options[0], err);
    return code->kind == JP_PERF_SOFTWARE ? encode_software(event->name, code, err)
                                          : encode_breakpoint(event->name, code, err);
}
