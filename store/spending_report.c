#include <math.h>

#include "store/spending.h"

/* $1 and $2 are the first and last day, and $3 is the owner or null. */
#define IN_RANGE "day >= $1 AND day <= $2 AND "
#define FOR_ALL_OR_ONE(before, after)                                                              \
    {                                                                                              \
        before IN_RANGE "CAST($3 AS TEXT) IS NULL" after, before IN_RANGE "owner = $3" after       \
    }
#define SELECT_SUMS(name)                                                                          \
    FOR_ALL_OR_ONE("SELECT day, " name ", sum(usd), sum(input), sum(output), sum(unpriced)"        \
                   " FROM daily_spending WHERE ",                                                  \
                   " GROUP BY 1, 2 ORDER BY 1")
#define SELECT_JOBS(name)                                                                          \
    FOR_ALL_OR_ONE("SELECT " name ", sum(jobs) FROM job_counts"                                    \
                   " WHERE dimension = $4 AND earlier < $1 AND ",                                  \
                   " GROUP BY 1")

struct sum {
    const char *key; /* of a row; it belongs to the map of rows */
    int64_t day;
    int64_t nano_usd; /* whole numbers add up to the same in any order */
    int64_t input, output, unpriced, jobs;
};

struct report {
    enum dimension by;
    struct sum total, *days;
    size_t day_count;
    struct map rows;
    bool overlaps;
};

static void add(struct sum *sum, const struct value *row)
{
    sum->nano_usd += llround(row[2].real * 1e9);
    sum->input += row[3].integer;
    sum->output += row[4].integer;
    sum->unpriced += row[5].integer;
}

static const char *key_of(const struct report *report, const char *name)
{
    if (*name)
        return name;
    return report->by == BY_USER ? SPENDING_OPERATOR : SPENDING_NONE;
}

static struct sum *row_of(struct report *report, const char *key)
{
    struct sum *row = map_get(&report->rows, key);
    if (!row) {
        row = NEW(struct sum);
        map_put(&report->rows, key, row);
        row->key = map_key(&report->rows, key);
    }
    return row;
}

static void add_to_groups(struct report *report, const char *names, const struct value *row)
{
    struct list groups = {0};
    spending_split_groups(&groups, names);
    for (size_t i = 0; i < groups.count; i++)
        add(row_of(report, groups.items[i]), row);
    report->overlaps |= groups.count > 1;
    list_release(&groups);
}

/* The days, the rows and the total all come from one statement, so they agree while jobs run. */
static void read_sums(void *context, const struct value *row)
{
    struct report *report = context;
    if (!report->day_count || report->days[report->day_count - 1].day != row[0].integer)
        *PUSH(report->days, report->day_count) = (struct sum){.day = row[0].integer};
    add(&report->days[report->day_count - 1], row);
    add(&report->total, row);
    if (report->by == BY_GROUP)
        add_to_groups(report, key_of(report, row[1].bytes), row);
    else if (report->by != BY_NOTHING)
        add(row_of(report, key_of(report, row[1].bytes)), row);
}

static void read_jobs_of_row(void *context, const struct value *row)
{
    struct report *report = context;
    struct sum *sum = map_get(&report->rows, key_of(report, row[0].bytes));
    if (sum)
        sum->jobs = row[1].integer;
}

static void read_jobs_of_user(void *context, const struct value *row)
{
    struct report *report = context;
    report->total.jobs += row[1].integer;
    if (report->by == BY_USER)
        read_jobs_of_row(report, row);
}

static int read_report(struct store *store, const struct spending_query *query,
                       struct report *report, struct error *err)
{
    static const char *const sums[][2] = {
        [BY_USER] = SELECT_SUMS("owner"),      [BY_GROUP] = SELECT_SUMS("grps"),
        [BY_PROJECT] = SELECT_SUMS("project"), [BY_MODEL] = SELECT_SUMS("model"),
        [BY_AGENT] = SELECT_SUMS("agent"),     [BY_NOTHING] = SELECT_SUMS("0")};
    static const char *const jobs_of_users[] = SELECT_JOBS("owner");
    static const char *const jobs_of_names[] = SELECT_JOBS("name");
    struct value first = INTEGER(query->first), last = INTEGER(query->last);
    struct value owner = TEXT(query->owner);
    size_t whose = query->owner != NULL;
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, sums[query->by][whose], VALUES(first, last, owner), read_sums, report);
    database_run(reading, jobs_of_users[whose],
                 VALUES(first, last, owner, TEXT(dimension_names[BY_USER])), read_jobs_of_user,
                 report);
    if (query->by != BY_USER && query->by != BY_NOTHING)
        database_run(reading, jobs_of_names[whose],
                     VALUES(first, last, owner, TEXT(dimension_names[query->by])), read_jobs_of_row,
                     report);
    return database_end(reading);
}

static cJSON *describe(cJSON *object, const struct sum *sum)
{
    json_set_number(object, "usd", (double)sum->nano_usd / 1e9);
    json_set_number(object, "input", (double)sum->input);
    json_set_number(object, "output", (double)sum->output);
    return object;
}

static void describe_days(const struct report *report, cJSON *days)
{
    for (size_t i = 0; i < report->day_count; i++) {
        cJSON *day = json_push(days);
        json_set_string(day, "day", spending_date(report->days[i].day).text);
        describe(day, &report->days[i]);
    }
}

static int compare_rows(const void *a, const void *b)
{
    const struct sum *one = a, *other = b;
    int64_t more_tokens = one->input + one->output - other->input - other->output;
    if (one->nano_usd != other->nano_usd)
        return one->nano_usd > other->nano_usd ? -1 : 1;
    if (more_tokens)
        return more_tokens > 0 ? -1 : 1;
    return strcmp(one->key, other->key);
}

static void describe_rows(const struct report *report, cJSON *rows)
{
    struct sum *sorted = xcalloc(report->rows.count + 1, sizeof *sorted);
    size_t count = 0;
    MAP_EACH(item, &report->rows)
        sorted[count++] = *(struct sum *)item->value;
    qsort(sorted, count, sizeof *sorted, compare_rows);
    for (size_t i = 0; i < count; i++) {
        cJSON *row = json_push(rows);
        json_set_string(row, "key", sorted[i].key);
        json_set_number(describe(row, &sorted[i]), "jobs", (double)sorted[i].jobs);
    }
    free(sorted);
}

struct timestamp spending_date(int64_t day)
{
    struct timestamp date = timestamp_format((double)(day * SPENDING_DAY_S));
    date.text[strcspn(date.text, "T")] = '\0';
    return date;
}

int spending_report(struct store *store, const struct spending_query *query, cJSON *out,
                    bool *overlaps, struct error *err)
{
    struct report report = {.by = query->by};
    int result = read_report(store, query, &report, err);
    describe_days(&report, json_set(out, "days", cJSON_CreateArray()));
    if (query->by != BY_NOTHING)
        describe_rows(&report, json_set(out, "rows", cJSON_CreateArray()));
    cJSON *total = describe(json_set(out, "total", cJSON_CreateObject()), &report.total);
    json_set_number(total, "jobs", (double)report.total.jobs);
    json_set_number(total, "unpriced", (double)report.total.unpriced);
    *overlaps = report.overlaps;
    map_release(&report.rows, free);
    free(report.days);
    return result;
}
