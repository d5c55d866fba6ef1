/* drive_likwid CONFIG CPUS WANTED COMMAND
 *
 * Plays the agent for the likwid source, so that a test can ask for what the agent would ask only
 * on a machine with a PMU. CPUS is a list on the default simulated node, and WANTED is "core",
 * "socket" or "both". It runs COMMAND before each read, and prints what the source reports.
 */
#include "preload/sources/source.h"

#include <stdlib.h>
#include <unistd.h>

enum { NODE_CPUS = 8, SOCKET_CPUS = 4, READS = 4 };

struct jp_sample {
    const struct jp_plan *plan;
    FILE *out;
};

static const char *counter_of(const struct jp_sample *sample, struct jp_event_id id)
{
    return sample->plan->sets.row[id.set].events.row[id.event].counter;
}

void jp_sample_count(struct jp_sample *sample, struct jp_event_id event, enum jp_scope scope,
                     int id, double count, double seconds)
{
    fprintf(sample->out, "count %s %s %d %.17g %.17g\n", counter_of(sample, event),
            jp_scope_names[scope], id, count, seconds);
}

void jp_sample_refuse(struct jp_sample *sample, struct jp_event_id event, const char *format, ...)
{
    fprintf(sample->out, "refuse %s %s\n", counter_of(sample, event), format);
}

void jp_sample_absent(struct jp_sample *sample, struct jp_event_id event)
{
    fprintf(sample->out, "absent %s\n", counter_of(sample, event));
}

void jp_sample_note(struct jp_sample *sample, const char *format, ...)
{
    fprintf(sample->out, "note %s\n", format);
}

static int drive(struct jp_context *context, const char *command, struct jp_sample *sample,
                 struct jp_error *err)
{
    void *state;
    if (jp_source_likwid.open(&state, context, sample, err) < 0)
        return -1;
    int rc = jp_source_likwid.read(state, sample, err);
    for (int i = 1; rc == 0 && i <= READS; i++) {
        context->due = true;
        context->last = i == READS;
        rc = system(command) ? jp_fail(err, "the command failed")
                             : jp_source_likwid.read(state, sample, err);
    }
    jp_source_likwid.close(state);
    return rc;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    struct jp_hwthread_record cpus[NODE_CPUS];
    struct jp_topology topology = {.hwthreads = {cpus, NODE_CPUS, NODE_CPUS}};
    for (int c = 0; c < NODE_CPUS; c++) {
        cpus[c] = (struct jp_hwthread_record){c, c, c / SOCKET_CPUS, c / SOCKET_CPUS, true};
        jp_cpus_add(&topology.allowed, c);
    }
    struct jp_placement placement = {.wanted = (strcmp(argv[3], "socket") ? JP_WANT_CORE : 0u) |
                                               (strcmp(argv[3], "core") ? JP_WANT_SOCKET : 0u)};
    jp_cpus_parse(&placement.cpus, argv[2]);

    struct jp_cpu cpu;
    struct jp_error err;
    jp_cpu_identify(&cpu);
    struct jp_plan *plan = jp_plan_load(NULL, argv[1], &cpu, &err);
    /* The source takes over stdout, and LIKWID's children would repeat what is buffered. */
    struct jp_sample sample = {plan, fdopen(dup(STDOUT_FILENO), "w")};
    setlinebuf(sample.out);
    struct jp_context context = {.plan = plan,
                                 .cpu = &cpu,
                                 .topology = &topology,
                                 .options =
                                     plan ? json_object_get(plan->collectors, "likwid") : NULL,
                                 .placement = &placement};
    int rc = plan ? drive(&context, argv[4], &sample, &err) : -1;
    if (rc < 0)
        fprintf(sample.out, "failure %s\n", err.text);
    jp_plan_free(plan);
    return rc < 0;
}
