#include "aggregate/units.h"

#include <glib.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

struct jp_phrase jp_phrase(const char *format, ...)
{
    struct jp_phrase phrase;
    va_list args;
    va_start(args, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, args);
    va_end(args);
    const char *end;
    g_utf8_validate(phrase.text, -1, &end);
    phrase.text[end - phrase.text] = '\0';
    return phrase;
}

static const struct {
    const char *shown;
    const char *spellings[7];
} dimensions[] = {
    [JP_DIM_NONE] = {"", {""}},
    [JP_DIM_PERCENT] = {"%", {"%", "percent"}},
    [JP_DIM_SECONDS] = {"s", {"s", "sec", "seconds"}},
    [JP_DIM_BYTES] = {"B", {"B", "byte", "bytes"}},
    [JP_DIM_BYTE_RATE] = {"B/s", {"B/s", "byte/s", "bytes/s", "byte/sec", "bytes/sec"}},
    [JP_DIM_FLOP_RATE] = {"FLOP/s", {"F/s", "flop/s", "flops/s", "flops", "flop/sec"}},
    [JP_DIM_HERTZ] = {"Hz", {"Hz"}},
    [JP_DIM_WATTS] = {"W", {"W", "watt", "watts"}},
    [JP_DIM_JOULES] = {"J", {"J", "joule", "joules"}},
};

static enum jp_dimension dimension_of(const char *base)
{
    for (size_t d = 0; d < G_N_ELEMENTS(dimensions); d++)
        for (const char *const *word = dimensions[d].spellings; *word; word++)
            /* "b" would be bits. */
            if (**word == 'B' ? strcmp(base, *word) == 0 : g_ascii_strcasecmp(base, *word) == 0)
                return (enum jp_dimension)d;
    return JP_DIM_OTHER;
}

struct jp_unit jp_unit_parse(const char *unit)
{
    /* cc-metric-collector's memstat and nvidia mean powers of two by these. */
    if (strcmp(unit, "kB") == 0)
        return (struct jp_unit){JP_DIM_BYTES, 0x1p10};
    if (strcmp(unit, "MByte") == 0)
        return (struct jp_unit){JP_DIM_BYTES, 0x1p20};

    static const struct {
        const char *text;
        double factor;
    } prefixes[] = {{"", 1},        {"k", 1e3},  {"K", 1e3},     {"M", 1e6},     {"G", 1e9},
                    {"T", 1e12},    {"P", 1e15}, {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30},
                    {"Ti", 0x1p40}, {"m", 1e-3}, {"u", 1e-6},    {"n", 1e-9}};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (!g_str_has_prefix(unit, prefixes[i].text))
            continue;
        enum jp_dimension dimension = dimension_of(unit + strlen(prefixes[i].text));
        bool divisible = dimension == JP_DIM_SECONDS || dimension >= JP_DIM_WATTS;
        if (i == 0 ? dimension != JP_DIM_OTHER
                   : dimension >= JP_DIM_SECONDS && (prefixes[i].factor > 1 || divisible))
            return (struct jp_unit){dimension, prefixes[i].factor};
    }
    return (struct jp_unit){JP_DIM_OTHER, 1};
}

static struct jp_phrase with_commas(double whole)
{
    struct jp_phrase digits = jp_phrase("%.0f", fabs(whole)), out = {{0}};
    size_t count = strlen(digits.text), at = 0;
    if (whole < 0)
        out.text[at++] = '-';
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && (count - i) % 3 == 0)
            out.text[at++] = ',';
        out.text[at++] = digits.text[i];
    }
    return out;
}

struct jp_phrase jp_number(double value)
{
    double size = fabs(value);
    if (isnan(value))
        return jp_phrase("-");
    if (size == 0)
        return jp_phrase("0");
    if (size < 1e-3 || size >= 1e7)
        return jp_phrase("%.2e", value);
    if (size >= 99.95)
        return with_commas(value);
    /* The margin makes 9.996 "10.0" and not "10.00". */
    return jp_phrase("%.*f", 2 - (int)floor(log10(size * 1.0005)), value);
}

/* How many times `size` is divided by `base` before it has at most three digits. */
static int steps_of(double size, double base)
{
    int steps = 0;
    while (steps < 6 && size / pow(base, steps) >= 999.5)
        steps++;
    return steps;
}

static const char *const decimal_prefixes[] = {"", "k", "M", "G", "T", "P", "E"};

struct jp_phrase jp_count(double count)
{
    if (!isfinite(count) || fabs(count) >= 1e21)
        return jp_number(count);
    if (fabs(count) < 999999.5)
        return with_commas(round(count));
    int steps = steps_of(fabs(count), 1000);
    return jp_phrase("%s %s", jp_number(count / pow(1000, steps)).text, decimal_prefixes[steps]);
}

struct jp_phrase jp_percent(double share)
{
    double percent = 100 * share, size = fabs(percent);
    if (isnan(share))
        return jp_number(share);
    if (percent > 0 && percent < 0.05)
        return jp_phrase("<0.1%%");
    if (size >= 0.05 && size < 9.95)
        return jp_phrase("%.1f%%", percent);
    return jp_phrase("%s%%", jp_count(percent).text);
}

struct jp_scale jp_scale_for(double value, const char *unit)
{
    static const char *const binary_prefixes[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
    struct jp_unit parsed = jp_unit_parse(unit);
    double size = isfinite(value) ? fabs(value) * parsed.factor : 0;
    const char *shown = dimensions[parsed.dimension].shown;
    switch (parsed.dimension) {
    case JP_DIM_OTHER:
        return (struct jp_scale){1, jp_phrase("%s", unit)};
    case JP_DIM_NONE:
    case JP_DIM_PERCENT:
        return (struct jp_scale){1, jp_phrase("%s", shown)};
    case JP_DIM_SECONDS:
        if (size == 0 || size >= 0.9995)
            return (struct jp_scale){parsed.factor, {"s"}};
        if (size >= 0.9995e-3)
            return (struct jp_scale){parsed.factor * 1e3, {"ms"}};
        if (size >= 0.9995e-6)
            return (struct jp_scale){parsed.factor * 1e6, {"us"}};
        return (struct jp_scale){parsed.factor * 1e9, {"ns"}};
    default: {
        bool binary = parsed.dimension == JP_DIM_BYTES;
        double base = binary ? 1024 : 1000;
        int steps = steps_of(size, base);
        return (struct jp_scale){
            parsed.factor / pow(base, steps),
            jp_phrase("%s%s", (binary ? binary_prefixes : decimal_prefixes)[steps], shown)};
    }
    }
}

static struct jp_phrase scaled_number(double value, const struct jp_scale *scale)
{
    const char *name = scale->name.text;
    value *= scale->factor;
    if (strcmp(name, "%") == 0 && isfinite(value)) {
        struct jp_phrase percent = jp_percent(value / 100);
        percent.text[strlen(percent.text) - 1] = '\0';
        return percent;
    }
    bool countable = strcmp(name, "B") == 0 || jp_unit_parse(name).dimension <= JP_DIM_NONE;
    bool whole = countable && value == round(value) && (!*name || fabs(value) < 1e6);
    return whole || (!*name && fabs(value) >= 1e6) ? jp_count(value) : jp_number(value);
}

static const char *gap_before(const struct jp_scale *scale)
{
    return *scale->name.text && strcmp(scale->name.text, "%") != 0 ? " " : "";
}

static struct jp_phrase with_prefix(double value, const char *unit)
{
    if (isnan(value))
        return jp_number(value);
    struct jp_scale scale = jp_scale_for(value, unit);
    return jp_phrase("%s%s%s", scaled_number(value, &scale).text, gap_before(&scale),
                     scale.name.text);
}

struct jp_phrase jp_bytes(double bytes)
{
    return with_prefix(bytes, "B");
}

struct jp_phrase jp_duration(double seconds)
{
    if (!(seconds >= 99.95 && seconds < 1e12))
        return with_prefix(seconds, "s");
    long long whole = llround(seconds), minutes = llround(seconds / 60);
    if (whole < 3600)
        return jp_phrase("%lld min %02lld s", whole / 60, whole % 60);
    if (minutes < 6000)
        return jp_phrase("%lld h %02lld min", minutes / 60, minutes % 60);
    return jp_phrase("%s h", jp_count(seconds / 3600).text);
}

struct jp_phrase jp_amount(double value, const char *unit)
{
    struct jp_unit parsed = jp_unit_parse(unit);
    return parsed.dimension == JP_DIM_SECONDS ? jp_duration(value * parsed.factor)
                                              : with_prefix(value, unit);
}

struct jp_phrase jp_range(double low, double high, const char *unit)
{
    if (isnan(low) || isnan(high))
        return jp_number(NAN);
    struct jp_scale scale = jp_scale_for(fmax(fabs(low), fabs(high)), unit);
    struct jp_phrase from = scaled_number(low, &scale), to = scaled_number(high, &scale);
    if (strcmp(from.text, to.text) == 0)
        return with_prefix(high, unit);
    if (from.text[0] == '<')
        from = jp_number(0);
    else if (low > 0 && low * scale.factor < 0.01 && jp_scale_for(low, unit).factor != scale.factor)
        from = with_prefix(low, unit);
    return jp_phrase("%s%s%s%s%s", from.text, low < 0 ? " to " : "-", to.text, gap_before(&scale),
                     scale.name.text);
}

struct jp_phrase jp_plural(double count, const char *noun)
{
    return jp_phrase("%s %s%s", jp_count(count).text, noun, count == 1 ? "" : "s");
}
