/* perf-encode DEVICES ARCHITECTURE COUNTER EVENT... - prints what the perf source would open.
 *
 * DEVICES stands for sysfs's folder of PMUs, on a node with CPUs 0-3 on socket 0 and 4-7 on
 * socket 1. The answer is a JSON array with an object for each event.
 */
#include "preload/sources/perf/encode.h"

#include "common/text.h"

static json_t *describe(const struct jp_perf_host *host, const struct jp_event *event)
{
    struct jp_perf_code code;
    struct jp_error err;
    int result = jp_perf_encode(host, event, &code, &err);
    if (result < 0) {
        g_free(code.parts.row);
        return json_pack("{so}", "refused", jp_json_text(err.text));
    }
    json_t *parts = json_array();
    JP_EACH (part, code.parts)
        json_array_append_new(parts,
                              json_pack("{sI sI sI sb si}", "type", (json_int_t)part->attr.type,
                                        "config", (json_int_t)part->attr.config, "config1",
                                        (json_int_t)part->attr.config1, "kernel",
                                        !part->attr.exclude_kernel, "cpu", part->cpu));
    g_free(code.parts.row);
    return json_pack("{sb sf so}", "absent", result == JP_PERF_ABSENT, "scale", code.scale, "parts",
                     parts);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    struct jp_hwthread_record hwthreads[8];
    for (int i = 0; i < 8; i++)
        hwthreads[i] = (struct jp_hwthread_record){.id = i, .core = i, .socket = i / 4};
    const struct jp_topology topology = {.hwthreads = {hwthreads, 8, 8}};
    struct jp_cpu cpu = {.likwid = argv[2]};
    if (g_str_has_prefix(cpu.likwid, "zen"))
        g_strlcpy(cpu.vendor, JP_VENDOR_AMD, sizeof cpu.vendor);
    const struct jp_perf_host host = {argv[1], &cpu, &topology};

    g_autoptr(json_t) answers = json_array();
    for (int i = 3; i + 1 < argc; i += 2)
        json_array_append_new(answers, describe(&host, &(struct jp_event){argv[i], argv[i + 1]}));
    return json_dumpf(answers, stdout, 0) < 0;
}
