#include "preload/sources/store.h"

#include "common/text.h"
#include "preload/sources/series.h"

#include <math.h>

/* Bounds on what a source can pile up, say on a node whose devices keep changing their names. */
enum { MAX_MEASURES = 8192, MAX_SERIES = 1 << 18, MAX_DEVICES = 4096 };

struct measure {
    json_t *json; /* borrowed from the store's */
    enum jp_kind kind;
    enum jp_combine combine;
    GHashTable *series; /* by scope and id */
    /* This round: what the readings add to the node's figure. An event uses only `puts`. */
    size_t puts, parts;
    double sum, max;
    /* Of an event: the timelines of the sockets and the node, by socket; the node's is at -1. */
    GHashTable *tracks;
};

struct jp_sample {
    json_t *json;
    char *json_text; /* NULL when out of date */
    JP_ROWS(struct measure) measures;
    GHashTable *measure_index, *device_index; /* by name; 1 more than the position */
    GPtrArray *series;
    /* Kept from one encoding to the next, for their room. */
    JP_ROWS(struct jp_series_record) records;
    JP_ROWS(struct jp_timeline_record) timelines;
    double age, previous_age; /* of this round and of the one before */
};

static void free_series(void *series)
{
    jp_series_clear(series);
    g_free(series);
}

struct jp_sample *jp_store_new(const char *source)
{
    struct jp_sample *sample = g_new0(struct jp_sample, 1);
    sample->json = json_pack("{ss s[] s[] s[]}", "name", source, "notes", "devices", "measures");
    sample->measure_index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    sample->device_index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    sample->series = g_ptr_array_new_with_free_func(free_series);
    return sample;
}

void jp_store_free(struct jp_sample *sample)
{
    JP_EACH (measure, sample->measures) {
        g_hash_table_unref(measure->series);
        g_clear_pointer(&measure->tracks, g_hash_table_unref);
    }
    g_free(sample->measures.row);
    g_free(sample->records.row);
    g_free(sample->timelines.row);
    g_hash_table_unref(sample->measure_index);
    g_hash_table_unref(sample->device_index);
    g_ptr_array_unref(sample->series);
    json_decref(sample->json);
    free(sample->json_text);
    g_free(sample);
}

static void set_json(struct jp_sample *sample, json_t *object, const char *key, json_t *value)
{
    if (!json_equal(json_object_get(object, key), value))
        g_clear_pointer(&sample->json_text, free);
    json_object_set_new(object, key, value);
}

static void add_json(struct jp_sample *sample, const char *list, json_t *value)
{
    g_clear_pointer(&sample->json_text, free);
    json_array_append_new(json_object_get(sample->json, list), value);
}

static struct measure *find_measure(struct jp_sample *sample, const struct jp_measure *wanted)
{
    size_t index = GPOINTER_TO_SIZE(g_hash_table_lookup(sample->measure_index, wanted->name));
    if (index)
        return &sample->measures.row[index - 1];
    if (sample->measures.count == MAX_MEASURES)
        return NULL;
    struct measure *measure = JP_ADD(sample->measures);
    g_hash_table_insert(sample->measure_index, g_strdup(wanted->name),
                        GSIZE_TO_POINTER(sample->measures.count));
    measure->kind = wanted->kind;
    measure->combine = wanted->combine;
    measure->series = g_hash_table_new(NULL, NULL);
    measure->json = json_pack("{so so si si}", "name", jp_json_text(wanted->name), "unit",
                              jp_json_text(wanted->unit ? wanted->unit : ""), "kind", wanted->kind,
                              "combine", wanted->combine);
    add_json(sample, "measures", measure->json);
    return measure;
}

static struct measure *find_event(struct jp_sample *sample, struct jp_event_id event)
{
    char name[48];
    snprintf(name, sizeof name, "%zu/%zu", event.set, event.event);
    struct measure *measure =
        find_measure(sample, &(struct jp_measure){.name = name, .kind = JP_KIND_EVENT});
    if (measure && !measure->tracks) {
        measure->tracks = g_hash_table_new_full(NULL, NULL, NULL, free_series);
        set_json(sample, measure->json, "set", json_integer((json_int_t)event.set));
        set_json(sample, measure->json, "event", json_integer((json_int_t)event.event));
    }
    return measure;
}

static struct jp_series *new_series(const struct jp_sample *sample, const struct measure *measure,
                                    enum jp_scope scope, int id, bool timeline)
{
    struct jp_series *series = g_new(struct jp_series, 1);
    jp_series_init(series, (size_t)(measure - sample->measures.row), scope, id, timeline);
    return series;
}

static struct jp_series *find_series(struct jp_sample *sample, struct measure *measure,
                                     enum jp_scope scope, int id, bool timeline)
{
    void *key = GSIZE_TO_POINTER((size_t)(unsigned)id * JP_SCOPES + scope);
    struct jp_series *series = g_hash_table_lookup(measure->series, key);
    if (!series && sample->series->len < MAX_SERIES) {
        series = new_series(sample, measure, scope, id, timeline || scope == JP_SCOPE_NODE);
        g_hash_table_insert(measure->series, key, series);
        g_ptr_array_add(sample->series, series);
    }
    return series;
}

static int find_device(struct jp_sample *sample, const char *name)
{
    int index = GPOINTER_TO_INT(g_hash_table_lookup(sample->device_index, name));
    if (!index && g_hash_table_size(sample->device_index) < MAX_DEVICES) {
        index = (int)g_hash_table_size(sample->device_index) + 1;
        g_hash_table_insert(sample->device_index, g_strdup(name), GINT_TO_POINTER(index));
        add_json(sample, "devices", jp_json_text(name));
    }
    return index - 1;
}

static bool is_gauge(const struct measure *measure)
{
    return measure->kind == JP_KIND_GAUGE || measure->kind == JP_KIND_PEAK;
}

/* Its parts are averaged as rates, since one that was away for some rounds covers a longer time. */
static bool is_mean_rate(const struct measure *measure)
{
    return measure->kind == JP_KIND_RATE && measure->combine == JP_COMBINE_MEAN;
}

static void record(struct jp_sample *sample, const struct measure *measure,
                   struct jp_series *series, double value)
{
    if (is_gauge(measure))
        jp_series_reading(series, sample->age, value, measure->kind == JP_KIND_PEAK);
    else
        jp_series_change(series, sample->age, value);
}

void jp_sample_put(struct jp_sample *sample, const struct jp_measure *measure,
                   struct jp_where where, long double value)
{
    struct measure *own = find_measure(sample, measure);
    int id = where.scope == JP_SCOPE_DEVICE ? find_device(sample, where.device) : where.id;
    struct jp_series *series = own && id >= 0 && isfinite(value)
                                   ? find_series(sample, own, where.scope, id, measure->timeline)
                                   : NULL;
    if (!series)
        return;
    if (where.restarted && !is_gauge(own)) {
        if (!series->begun)
            jp_series_change(series, sample->previous_age, 0);
        series->last = 0;
    }
    bool counts = is_gauge(own) || series->begun;
    double seconds = fmax(sample->age - series->last_age, 1e-9);
    long double amount = value;
    if (!is_gauge(own)) {
        if (value >= series->last)
            amount = value - series->last;
        else if (where.wrap > series->last)
            amount = where.wrap - series->last + value;
        series->last = value;
    }
    double scaled = (double)amount * (measure->scale != 0 ? measure->scale : 1);
    record(sample, own, series, scaled);
    if (where.in_node && where.scope != JP_SCOPE_NODE) {
        own->puts++;
        if (counts) {
            own->sum += is_mean_rate(own) ? scaled / seconds : scaled;
            own->max = own->parts++ ? fmax(own->max, scaled) : scaled;
        }
    }
}

void jp_sample_count(struct jp_sample *sample, struct jp_event_id event, enum jp_scope scope,
                     int id, double count, double seconds)
{
    struct measure *measure = find_event(sample, event);
    struct jp_series *series = measure && seconds > 0 && isfinite(count)
                                   ? find_series(sample, measure, scope, id, false)
                                   : NULL;
    if (!series)
        return;
    series->record.amount += count;
    series->record.seconds += seconds;
    series->last = count / seconds;
    series->last_age = sample->age;
    measure->puts++;
}

static void set_reason(struct jp_sample *sample, struct measure *measure, const char *format,
                       va_list args)
{
    g_autofree char *reason = g_strdup_vprintf(format, args);
    if (measure)
        set_json(sample, measure->json, "unavailable", jp_json_text(reason));
}

void jp_sample_missing(struct jp_sample *sample, const struct jp_measure *measure,
                       const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_reason(sample, find_measure(sample, measure), format, args);
    va_end(args);
}

void jp_sample_refuse(struct jp_sample *sample, struct jp_event_id event, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_reason(sample, find_event(sample, event), format, args);
    va_end(args);
}

void jp_sample_absent(struct jp_sample *sample, struct jp_event_id event)
{
    struct measure *measure = find_event(sample, event);
    if (measure)
        set_json(sample, measure->json, "absent", json_true());
}

void jp_sample_note(struct jp_sample *sample, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (jp_json_add_note(json_object_get(sample->json, "notes"), format, args))
        g_clear_pointer(&sample->json_text, free);
    va_end(args);
}

void jp_store_fail(struct jp_sample *sample, const char *reason)
{
    set_json(sample, sample->json, "failure", jp_json_text(reason));
}

void jp_store_begin(struct jp_sample *sample, double age)
{
    sample->previous_age = sample->age;
    sample->age = age;
}

static void extend_track(struct jp_sample *sample, struct measure *measure, int socket, double rate)
{
    struct jp_series *track = g_hash_table_lookup(measure->tracks, GINT_TO_POINTER(socket));
    if (!track) {
        track = new_series(sample, measure, socket < 0 ? JP_SCOPE_NODE : JP_SCOPE_SOCKET,
                           MAX(socket, 0), true);
        g_hash_table_insert(measure->tracks, GINT_TO_POINTER(socket), track);
    }
    jp_series_extend(track, sample->age, rate);
}

/* A set's rates stand for the whole time since it was last counted, as they do in the scaling. */
static void roll_up_event(struct jp_sample *sample, struct measure *measure,
                          const struct jp_context *context)
{
    enum { MAX_SOCKETS = 64 };
    double node = 0, rate[MAX_SOCKETS] = {0};
    uint64_t sockets = 0;
    bool straddles = false;
    enum jp_scope scope = JP_SCOPE_NODE;
    size_t pieces = 0;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, measure->series);
    for (void *value; g_hash_table_iter_next(&iter, NULL, &value);) {
        const struct jp_series *series = value;
        struct jp_unit_place place =
            jp_placement_find(context, series->record.scope, series->record.id);
        scope = series->record.scope;
        pieces += place.in_job;
        if (!place.in_job || (!place.running && series->last_age < sample->age))
            continue;
        node += (double)series->last;
        straddles |= place.socket < 0 || place.socket >= MAX_SOCKETS;
        if (!straddles) {
            rate[place.socket] += (double)series->last;
            sockets |= UINT64_C(1) << place.socket;
        }
    }
    if (pieces < jp_placement_count(context, scope))
        return; /* the sum would be too low; the next whole one covers this time too */
    extend_track(sample, measure, -1, node);
    for (int socket = 0; socket < MAX_SOCKETS && !straddles; socket++)
        if (sockets >> socket & 1)
            extend_track(sample, measure, socket, rate[socket]);
}

static void roll_up(struct jp_sample *sample, struct measure *measure)
{
    struct jp_series *series = find_series(sample, measure, JP_SCOPE_NODE, 0, true);
    double value = measure->combine == JP_COMBINE_MAX ? measure->max : measure->sum;
    if (measure->combine == JP_COMBINE_MEAN && measure->parts)
        value /= (double)measure->parts;
    if (!series)
        return;
    /* Parts that are all new say nothing about the time before, unless they began at 0. */
    if (!measure->parts)
        series->begun = false;
    else if (!series->begun && !is_gauge(measure))
        jp_series_change(series, sample->previous_age, 0);
    record(sample, measure, series,
           is_mean_rate(measure) ? value * (sample->age - series->last_age) : value);
}

void jp_store_end(struct jp_sample *sample, const struct jp_context *context)
{
    JP_EACH (measure, sample->measures) {
        if (measure->puts && measure->kind == JP_KIND_EVENT)
            roll_up_event(sample, measure, context);
        else if (measure->puts)
            roll_up(sample, measure);
        measure->puts = measure->parts = 0;
        measure->sum = measure->max = 0;
    }
}

void jp_store_encode(struct jp_sample *sample, GByteArray *journal)
{
    struct jp_timeline_record timeline;
    sample->records.count = sample->timelines.count = 0;
    for (guint i = 0; i < sample->series->len; i++) {
        const struct jp_series *series = sample->series->pdata[i];
        if (series->record.seconds > 0 || !isnan(series->record.min))
            *JP_ADD(sample->records) = series->record;
        if (jp_series_timeline(series, &timeline))
            *JP_ADD(sample->timelines) = timeline;
    }
    JP_EACH (measure, sample->measures) {
        if (!measure->tracks)
            continue;
        GHashTableIter iter;
        g_hash_table_iter_init(&iter, measure->tracks);
        for (void *track; g_hash_table_iter_next(&iter, NULL, &track);)
            if (jp_series_timeline(track, &timeline))
                *JP_ADD(sample->timelines) = timeline;
    }
    if (!sample->json_text)
        sample->json_text = json_dumps(sample->json, JSON_COMPACT);
    jp_chunk_append(journal, JP_CHUNK_SOURCE, sample->json_text, sample->records.row,
                    sample->records.count * sizeof *sample->records.row);
    if (sample->timelines.count)
        jp_chunk_append(journal, JP_CHUNK_TIMELINES, NULL, sample->timelines.row,
                        sample->timelines.count * sizeof *sample->timelines.row);
}
