#include "base/cron.h"

#include <ctype.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/strlist.h"
#include "base/time_zone.h"

#define ZONE_FOLDER "/usr/share/zoneinfo"
#define MAX_ZONE_NAME 64
#define MAX_EXPRESSION 1000
#define MINUTE_S 60
#define HOUR_S 3600
#define DAY_S 86400
/* From 2096, the next 29 February is eight years away. */
#define HORIZON_S ((int64_t)9 * 366 * DAY_S)
#define SYNTAX                                                                                     \
    "Give a minute, an hour, a day of the month, a month and a day of the week, such as "          \
    "\"0 9 * * 1-5\". Each is *, a number, a range, a step or a list; L, W, #, ? and @daily are "  \
    "not supported."

enum field_id { MINUTE, HOUR, DAY, MONTH, WEEKDAY, FIELDS };

static const struct field {
    const char *name;
    int min, max;
    const char *names; /* three letters for each value from `min` */
} fields[FIELDS] = {
    [MINUTE] = {"minute", 0, 59, ""},
    [HOUR] = {"hour", 0, 23, ""},
    [DAY] = {"day of the month", 1, 31, ""},
    [MONTH] = {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    [WEEKDAY] = {"day of the week", 0, 7, "sunmontuewedthufrisat"},
};

struct cron {
    uint64_t values[FIELDS]; /* a bit for each value that matches */
    bool takes_either_day;   /* neither of the two fields for days is "*" */
    struct time_zone *zone;
};

/* These two move *at past what they read, and return -1 if it is not there. */
static int read_number(const char **at)
{
    size_t digits = strspn(*at, "0123456789");
    if (!digits || digits > 4)
        return -1;
    int number = (int)strtol(*at, NULL, 10);
    *at += digits;
    return number;
}

static int read_value(const struct field *field, const char **at)
{
    for (const char *name = field->names; *name; name += 3) {
        if (strncasecmp(*at, name, 3) == 0) {
            *at += 3;
            return field->min + (int)(name - field->names) / 3;
        }
    }
    return read_number(at);
}

static bool skip(const char **at, char character)
{
    bool is_there = **at == character;
    *at += is_there;
    return is_there;
}

/* Reads one member of a list. "5/15" stands for "5-59/15". */
static bool read_range(const struct field *field, const char **at, uint64_t *values)
{
    int first = field->min, last = field->max;
    if (!skip(at, '*')) {
        first = read_value(field, at);
        if (skip(at, '-'))
            last = read_value(field, at);
        else if (**at != '/')
            last = first;
    }
    /* So that a range can end on Sunday by its name. */
    if (field == &fields[WEEKDAY] && first > 0 && last == 0)
        last = 7;
    int step = skip(at, '/') ? read_number(at) : 1;
    if (first < field->min || last > field->max || first > last || step < 1)
        return false;
    for (int value = first; value <= last; value += step)
        *values |= (uint64_t)1 << value;
    return true;
}

static int parse_field(const struct field *field, const char *text, uint64_t *values,
                       struct error *err)
{
    const char *at = text;
    bool is_valid = read_range(field, &at, values);
    while (is_valid && skip(&at, ','))
        is_valid = read_range(field, &at, values);
    if (is_valid && !*at)
        return 0;
    return error_set(err, ERR_USAGE, SYNTAX,
                     "the cron expression's %s is \"%.100s\", which is not valid (%d to %d)",
                     field->name, text, field->min, field->max);
}

static void split_words(const char *text, struct list *words)
{
    for (text += strspn(text, " \t"); *text; text += strspn(text, " \t")) {
        size_t size = strcspn(text, " \t");
        list_take(words, xmemdup(text, size));
        text += size;
    }
}

static bool is_every_value(const char *field)
{
    return streq(field, "*") || streq(field, "*/1");
}

static int parse_words(struct cron *cron, const struct list *words, struct error *err)
{
    if (words->count != FIELDS)
        return error_set(err, ERR_USAGE, SYNTAX, "a cron expression needs 5 fields, not %zu",
                         words->count);
    for (size_t i = 0; i < FIELDS; i++)
        if (parse_field(&fields[i], words->items[i], &cron->values[i], err) < 0)
            return -1;
    cron->values[WEEKDAY] |= cron->values[WEEKDAY] >> 7; /* 7 is Sunday too */
    cron->takes_either_day =
        !is_every_value(words->items[DAY]) && !is_every_value(words->items[WEEKDAY]);
    return 0;
}

static int parse(struct cron *cron, const char *expression, struct error *err)
{
    struct list words = {0};
    if (strlen(expression) > MAX_EXPRESSION)
        return error_set(err, ERR_USAGE, "Use ranges and steps.",
                         "the cron expression is longer than %d bytes", MAX_EXPRESSION);
    split_words(expression, &words);
    int result = parse_words(cron, &words, err);
    list_release(&words);
    return result;
}

/* Each part of an IANA name begins with a capital. That leaves out the folder's other files, such
 * as "localtime" and the zones under "right/", and every path that leads out of it. */
static bool is_zone_name(const char *name)
{
    bool is_valid = isupper((unsigned char)*name) && strlen(name) <= MAX_ZONE_NAME;
    for (const char *at = name; is_valid && *at; at++) {
        if (*at == '/')
            is_valid = isupper((unsigned char)at[1]);
        else
            is_valid = isalnum((unsigned char)*at) || strchr("_+-", *at);
    }
    return is_valid;
}

static int open_zone(struct cron *cron, const char *name, struct error *err)
{
    struct stat status;
    if (streq(name, "UTC"))
        return 0;
    if (stat(ZONE_FOLDER "/Europe", &status) < 0)
        return error_set(err, ERR_USAGE, "Install the tzdata package, or use UTC.",
                         "there is no time zone database in " ZONE_FOLDER);
    char *path = path_join(ZONE_FOLDER, name);
    if (is_zone_name(name) && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        cron->zone = time_zone_open(path);
    free(path);
    if (cron->zone)
        return 0;
    return error_set(err, ERR_USAGE, "Give an IANA name, such as Europe/Berlin or UTC.",
                     "there is no time zone \"%.100s\"", name);
}

static bool has(const struct cron *cron, enum field_id field, int value)
{
    return cron->values[field] >> value & 1;
}

static bool matches_day(const struct cron *cron, const struct tm *wall)
{
    bool by_date = has(cron, DAY, wall->tm_mday), by_weekday = has(cron, WEEKDAY, wall->tm_wday);
    if (!has(cron, MONTH, wall->tm_mon + 1))
        return false;
    return cron->takes_either_day ? by_date || by_weekday : by_date && by_weekday;
}

/* Returns 0 if the wall clock matches. Otherwise no match is sooner than the returned seconds,
 * unless the clock is changed. */
static int64_t seconds_to_skip(const struct cron *cron, int64_t wall_clock)
{
    struct tm wall;
    gmtime_r(&(time_t){(time_t)wall_clock}, &wall);
    if (!matches_day(cron, &wall))
        return DAY_S - wall_clock % DAY_S;
    if (!has(cron, HOUR, wall.tm_hour))
        return HOUR_S - wall_clock % HOUR_S;
    return has(cron, MINUTE, wall.tm_min) ? 0 : MINUTE_S - wall_clock % MINUTE_S;
}

/* Walks real time, not the wall clock, which gives the rules for daylight saving. Returns 0 if
 * there is no match. */
static int64_t find_match(const struct cron *cron, int64_t after)
{
    int64_t at = after - after % MINUTE_S + MINUTE_S;
    while (at - after < HORIZON_S) {
        int offset = time_zone_offset(cron->zone, at);
        int64_t seconds = seconds_to_skip(cron, at + offset);
        if (!seconds)
            return at;
        bool clock_changes = time_zone_offset(cron->zone, at + seconds) != offset;
        at += clock_changes ? MINUTE_S : seconds;
    }
    return 0;
}

int cron_next(const char *expression, const char *zone, double after, double *times, size_t count,
              struct error *err)
{
    struct cron cron = {0};
    if (parse(&cron, expression, err) < 0 || open_zone(&cron, zone, err) < 0)
        return -1;
    int64_t at = (int64_t)MAX(after, DAY_S); /* so that no wall clock is negative */
    for (size_t i = 0; at && i < count; i++) {
        at = find_match(&cron, at);
        times[i] = (double)at;
    }
    time_zone_close(cron.zone);
    if (at)
        return 0;
    return error_set(err, ERR_USAGE, "Check its day and its month.",
                     "the cron expression \"%.100s\" never matches", expression);
}

int cron_check(const char *expression, const char *zone, struct error *err)
{
    double next;
    return cron_next(expression, zone, clock_wall(), &next, 1, err);
}
