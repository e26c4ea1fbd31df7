/* Reports of what jobs have cost, as JSON and as CSV. */
#include "actors/service/internal.h"
#include "base/clock.h"
#include "base/csv.h"
#include "store/spending.h"

#define DEFAULT_DAYS 30

static int read_dimension(const struct service_call *call, enum dimension *by, struct error *err)
{
    const char *name = param_text(call, "by");
    for (*by = 0; *by < BY_NOTHING; ++*by)
        if (streq(dimension_names[*by], name))
            return 0;
    if (!name)
        return 0;
    return error_set(err, ERR_USAGE, "Give user, group, project, model or agent.",
                     "costs cannot be shown by \"%.100s\"", name);
}

/* Leaves *day as it is if the parameter is absent. */
static int read_day(const struct service_call *call, const char *name, int64_t *day,
                    struct error *err)
{
    const char *date = param_text(call, name);
    if (!date)
        return 0;
    double time = -1;
    char *midnight = xformat("%sT00:00:00Z", date);
    bool is_valid = timestamp_parse(midnight, &time) && time >= 0;
    free(midnight);
    *day = (int64_t)time / SPENDING_DAY_S;
    if (is_valid && streq(spending_date(*day).text, date))
        return 0;
    return error_set(err, ERR_USAGE, "Give a day in UTC, such as 2026-01-31.",
                     "%s: \"%.40s\" is not a date", name, date);
}

static int read_range(const struct service_call *call, struct spending_query *query,
                      struct error *err)
{
    int64_t days = DEFAULT_DAYS;
    if (json_get(call->params, "days") && json_get(call->params, "from"))
        return error_set(err, ERR_USAGE, "Leave one out.",
                         "both \"days\" and \"from\" say where the range begins");
    query->last = (int64_t)clock_wall() / SPENDING_DAY_S;
    if (param_count(call, "days", 1, MAX_REPORT_DAYS, &days, err) < 0 ||
        read_day(call, "to", &query->last, err) < 0)
        return -1;
    query->first = MAX(query->last - days + 1, 0);
    if (read_day(call, "from", &query->first, err) < 0)
        return -1;
    if (query->first > query->last || query->last - query->first >= MAX_REPORT_DAYS)
        return error_set(err, ERR_USAGE, NULL, "the range from %s to %s must have 1 to %d days",
                         spending_date(query->first).text, spending_date(query->last).text,
                         MAX_REPORT_DAYS);
    return 0;
}

static int read_owner(const struct service_call *call, struct spending_query *query,
                      struct error *err)
{
    const char *named = param_text(call, "user"), *own = or_empty(call->caller.user);
    bool sees_all = call_is_operator(call) || call->caller.admin, all = query->by != BY_NOTHING;
    if (param_flag(call, "all", &all, err) < 0)
        return -1;
    if (named && !sees_all && !streq(named, own))
        return error_set(err, ERR_DENIED, NULL, "only an admin may see what others have spent");
    query->owner = all && sees_all ? NULL : own;
    if (named)
        query->owner = streq(named, SPENDING_OPERATOR) ? "" : named;
    return 0;
}

/* A misspelt name must not look like a user who has spent nothing. A removed user's has a colon. */
static int check_named_user(const struct service_call *call, struct error *err)
{
    const char *named = param_text(call, "user");
    if (!named || strpbrk(named, ":(") || cJSON_GetArraySize(json_get(call->reply, "days")))
        return 0;
    struct caller user = {0};
    int result = users_get_any(call->store, named, &user, err);
    caller_release(&user);
    return result;
}

static bool has_row(const cJSON *report, const char *key)
{
    const cJSON *row;
    cJSON_ArrayForEach(row, json_get(report, "rows"))
        if (streq(json_string(row, "key", ""), key))
            return true;
    return false;
}

static double jobs_of_rows(const cJSON *report)
{
    const cJSON *row;
    double jobs = 0;
    cJSON_ArrayForEach(row, json_get(report, "rows"))
        jobs += json_number(row, "jobs", 0);
    return jobs;
}

/* Says whatever could make a reader take a figure for wrong. */
static void add_notes(cJSON *report, enum dimension by, bool overlaps)
{
    struct list notes = {0};
    const cJSON *total = json_get(report, "total");
    if (overlaps)
        list_add(&notes, "What a person in several groups spends counts for each of them, so the "
                         "rows add up to more than the total.");
    else if (jobs_of_rows(report) > json_number(total, "jobs", 0))
        list_take(&notes, xformat("A job with more than one %s counts in the jobs of each, and "
                                  "once in the total.",
                                  dimension_names[by]));
    if (has_row(report, SPENDING_UNKNOWN))
        list_add(&notes, SPENDING_UNKNOWN " is spending that an earlier version of reins stored "
                                          "without this detail.");
    if (json_count(total, "unpriced", 0))
        list_take(&notes, xformat("The cost leaves out %lld tokens of models that had no price.",
                                  (long long)json_count(total, "unpriced", 0)));
    json_set_strings(report, "notes", &notes);
    list_release(&notes);
}

int op_get_usage(struct service_call *call, struct error *err)
{
    struct spending_query query = {0};
    bool overlaps;
    if (read_dimension(call, &query.by, err) < 0 || read_range(call, &query, err) < 0 ||
        read_owner(call, &query, err) < 0)
        return -1;
    json_set_string(call->reply, "from", spending_date(query.first).text);
    json_set_string(call->reply, "to", spending_date(query.last).text);
    json_set_string(call->reply, "user", streq(query.owner, "") ? SPENDING_OPERATOR : query.owner);
    if (query.by != BY_NOTHING)
        json_set_string(call->reply, "by", dimension_names[query.by]);
    if (spending_report(call->store, &query, call->reply, &overlaps, err) < 0)
        return -1;
    add_notes(call->reply, query.by, overlaps);
    return check_named_user(call, err);
}

static void add_line(struct csv *csv, const cJSON *line)
{
    const cJSON *cell;
    cJSON_ArrayForEach(cell, line) {
        if (streq(cell->string, "key"))
            csv_add_text(csv, cell->valuestring);
        else if (streq(cell->string, "day"))
            csv_add_value(csv, "%s", cell->valuestring);
        else
            csv_add_value(csv, "%.*f", streq(cell->string, "usd") ? 6 : 0, cell->valuedouble);
    }
    csv_end_row(csv);
}

int op_export_usage(struct service_call *call, struct error *err)
{
    if (op_get_usage(call, err) < 0)
        return -1;
    const char *by = param_text(call, "by");
    const cJSON *line;
    struct csv csv = {0};
    csv_add_value(&csv, by ? "key,usd,input,output,jobs" : "day,usd,input,output");
    csv_end_row(&csv);
    cJSON_ArrayForEach(line, json_get(call->reply, by ? "rows" : "days"))
        add_line(&csv, line);
    csv_finish(&csv, &call->bytes);
    return 0;
}
