/* units.h - numbers as people read them, and the units that groups and collectors spell out.
 *
 * Results are returned by value, so printf("%s", jp_bytes(n).text) needs no cleanup. NaN gives "-".
 */
#ifndef JP_UNITS_H
#define JP_UNITS_H

struct jp_phrase {
    char text[160];
};

enum jp_dimension {
    JP_DIM_OTHER, /* not recognised: shown as it was written */
    JP_DIM_NONE,
    JP_DIM_PERCENT,
    JP_DIM_SECONDS,
    JP_DIM_BYTES,
    JP_DIM_BYTE_RATE,
    JP_DIM_FLOP_RATE,
    JP_DIM_HERTZ,
    JP_DIM_WATTS,
    JP_DIM_JOULES,
};

struct jp_unit {
    enum jp_dimension dimension;
    double factor; /* to the unit without a prefix: 1e6 for "MBytes/s" */
};

struct jp_unit jp_unit_parse(const char *unit);

struct jp_phrase jp_number(double value);     /* "0.0123", "45.6", "131,072", "1.23e+12" */
struct jp_phrase jp_count(double count);      /* "7", "131,072", "12.3 M" */
struct jp_phrase jp_percent(double share);    /* "71%" for 0.71; "0.4%" */
struct jp_phrase jp_bytes(double bytes);      /* "512 B", "1.50 GiB" */
struct jp_phrase jp_duration(double seconds); /* "3.01 ms", "42.0 s", "3 min 12 s", "2 h 05 min" */

/* A value in any unit, with the prefix that suits it: 155200 "MBytes/s" gives "155 GB/s". A unit
 * that is not recognised is the user's text, and is kept. */
struct jp_phrase jp_amount(double value, const char *unit);

/* Two values with one prefix: "51.7-103 GB/s". */
struct jp_phrase jp_range(double low, double high, const char *unit);

/* The prefix that jp_amount would choose for `value`, for an axis: multiply by `factor` to get
 * numbers in `name`. */
struct jp_scale {
    double factor;
    struct jp_phrase name;
};

struct jp_scale jp_scale_for(double value, const char *unit);

/* "1 rank", "131,072 ranks". */
struct jp_phrase jp_plural(double count, const char *noun);

/* Like snprintf, but never cuts a UTF-8 character in two. */
struct jp_phrase jp_phrase(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
