/* collector.c - the life cycle and the options of every node collector. */
#include "preload/sources/collectors/collector.h"

#include "common/clock.h"
#include "common/settings.h"

#include <math.h>

static bool is_list_of_strings(const json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!json_is_string(json_array_get(value, i)))
            return false;
    return json_is_array(value);
}

/* What the option should have been, or NULL if it is that. */
static const char *mismatch(const struct jp_option *option, const json_t *value)
{
    switch (option->type) {
    case JP_OPTION_FLAG:
        return json_is_boolean(value) ? NULL : "true or false";
    case JP_OPTION_TEXT:
        return json_is_string(value) ? NULL : "a string";
    case JP_OPTION_LIST:
        return is_list_of_strings(value) ? NULL : "a list of strings";
    default:
        return json_is_object(value) ? NULL : "an object";
    }
}

static const struct jp_option *find_option(const struct jp_collector_type *type, const char *name)
{
    static const struct jp_option everywhere = {"exclude_metrics", JP_OPTION_LIST};
    for (const struct jp_option *option = type->options; option && option->name; option++)
        if (strcmp(option->name, name) == 0)
            return option;
    return strcmp(name, everywhere.name) == 0 ? &everywhere : NULL;
}

static int check_options(const struct jp_collector *self, struct jp_error *err)
{
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)self->context->options, name, value) {
        const struct jp_option *option = find_option(self->type, name);
        if (!option)
            jp_sample_note(self->sample, "unknown option '%s' is ignored", name);
        else if (!json_is_null(value) && mismatch(option, value))
            return jp_fail(err, "option '%s' must be %s", name, mismatch(option, value));
    }
    return 0;
}

int jp_collector_open(const struct jp_collector_type *type, void **state,
                      const struct jp_context *context, struct jp_sample *sample,
                      struct jp_error *err)
{
    struct jp_collector *self = g_malloc0(MAX(type->size, sizeof *self));
    *self = (struct jp_collector){.type = type,
                                  .context = context,
                                  .sample = sample,
                                  .files = jp_files_new(context->sysroot),
                                  .configured = context->options != NULL};
    self->excluded = jp_option(self, "exclude_metrics");
    self->totals = jp_option_flag(self, "send_abs_values", true);
    self->rates = jp_option_flag(self, "send_derived_values", false);
    struct jp_settings settings;
    jp_settings_read(&settings, err); /* the agent reports a bad one */
    self->paced = !self->configured && settings.interval_s == 0;
    self->last_rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (check_options(self, err) < 0 ||
        (type->needs && !jp_files_text(self->files, type->needs, err)) ||
        (type->start && type->start(self, err) < 0)) {
        jp_collector_close(self);
        return -1;
    }
    *state = self;
    return 0;
}

static bool rests(const struct jp_collector *self, double now)
{
    return self->paced && !self->context->last && self->context->due &&
           now - self->last_read < jp_pause_for(now - self->first_read, self->least_cost_s, 2e-4);
}

int jp_collector_read(void *state, struct jp_sample *sample, struct jp_error *err)
{
    struct jp_collector *self = state;
    double now = jp_now();
    if (rests(self, now))
        return 0;
    double before = jp_clock_seconds(CLOCK_THREAD_CPUTIME_ID);
    self->sample = sample;
    int status = self->type->read(self, err);
    if (status == JP_COLLECTOR_GIVES_UP)
        return -1;
    if (status < 0)
        jp_sample_note(sample, "%s: %s",
                       self->context->last ? "the last reading failed" : "a reading failed",
                       err->text);
    double cost = jp_clock_seconds(CLOCK_THREAD_CPUTIME_ID) - before;
    if (self->last_read == 0)
        self->first_read = now;
    if (self->last_read == 0 || cost < self->least_cost_s)
        self->least_cost_s = cost;
    self->last_read = now;
    return 0;
}

void jp_collector_close(void *state)
{
    struct jp_collector *self = state;
    if (self->type->stop)
        self->type->stop(self);
    g_hash_table_unref(self->last_rows);
    jp_files_free(self->files);
    g_free(self);
}

const json_t *jp_option(const struct jp_collector *self, const char *name)
{
    const json_t *value = json_object_get(self->context->options, name);
    return json_is_null(value) ? NULL : value;
}

bool jp_option_flag(const struct jp_collector *self, const char *name, bool otherwise)
{
    const json_t *value = jp_option(self, name);
    return value ? json_is_true(value) : otherwise;
}

bool jp_option_lists(const struct jp_collector *self, const char *name, const char *word)
{
    return jp_json_lists(jp_option(self, name), word);
}

bool jp_json_lists(const json_t *array, const char *word)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (g_strcmp0(json_string_value(json_array_get(array, i)), word) == 0)
            return true;
    return false;
}

bool jp_collector_wants(const struct jp_collector *self, const struct jp_offer *offer)
{
    return self->configured ? !jp_json_lists(self->excluded, offer->measure.name) : offer->main;
}

void jp_collector_put(struct jp_collector *self, const struct jp_offer *offer,
                      struct jp_where where, long double value)
{
    if (jp_collector_wants(self, offer))
        jp_sample_put(self->sample, &offer->measure, where, value);
}

void jp_collector_missing(struct jp_collector *self, const struct jp_offer *offer,
                          const char *reason)
{
    if (jp_collector_wants(self, offer))
        jp_sample_missing(self->sample, &offer->measure, "%s", reason);
}

bool jp_collector_wants_flow(const struct jp_collector *self, const struct jp_flow *flow)
{
    return (self->totals && jp_collector_wants(self, &flow->total)) ||
           (self->rates && jp_collector_wants(self, &flow->rate));
}

void jp_collector_put_flow(struct jp_collector *self, const struct jp_flow *flow,
                           struct jp_where where, long double value)
{
    if (self->totals)
        jp_collector_put(self, &flow->total, where, value);
    if (self->rates)
        jp_collector_put(self, &flow->rate, where, value);
}

bool jp_collector_wraps(struct jp_collector *self, const char *device, const uint64_t *row,
                        size_t count, long double *wraps)
{
    uint64_t *last = g_hash_table_lookup(self->last_rows, device);
    if (!last) {
        last = g_new0(uint64_t, count);
        g_hash_table_insert(self->last_rows, g_strdup(device), last);
    }
    bool reset = false;
    for (size_t i = 0; i < count; i++) {
        wraps[i] = row[i] >= last[i] ? 0 : last[i] <= UINT32_MAX ? 0x1p32L : 0x1p64L;
        reset |= (long double)last[i] < wraps[i] / 2;
        last[i] = row[i];
    }
    return reset;
}

char *jp_collector_next_cpu(const struct jp_collector *self, char **text, int *cpu)
{
    for (char *line; (line = jp_next_line(text));) {
        *cpu = jp_numbered(jp_next_word(&line), "cpu");
        if (jp_cpus_has(&self->context->placement->cpus, *cpu))
            return line;
    }
    return NULL;
}
