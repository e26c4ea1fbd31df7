#include "base/clock.h"
#include "cli/client/client.h"
#include "cli/ui/table.h"

#define SHOWN_RUNS 20

static char *describe_next(const cJSON *schedule)
{
    double due = json_number(schedule, "due", 0);
    if (due)
        return xformat("%s%s", table_time(due).text, due + 60 < clock_wall() ? " (overdue)" : "");
    bool is_deployment = streq(json_string(schedule, "kind", ""), "deployment");
    return xstrdup(is_deployment ? "paused" : "no server has loaded it");
}

/* A run that started is described by its job's status, for as long as the job exists. */
static const char *result_of(const cJSON *run)
{
    const char *outcome = json_string(run, "outcome", "-");
    return json_string(run, "status", streq(outcome, "failed") ? "not started" : outcome);
}

static void print_list(const cJSON *reply)
{
    struct table table = {0};
    const cJSON *schedule;
    table_row(&table, "NAME", "USER", "CRON", "TIME ZONE", "NEXT", "LAST", "RESULT", NULL);
    cJSON_ArrayForEach(schedule, json_get(reply, "schedules")) {
        const cJSON *last = cJSON_GetArrayItem(json_get(schedule, "runs"), 0);
        struct table_time time = table_time(json_number(last, "time", 0));
        char *next = describe_next(schedule);
        table_row(&table, json_string(schedule, "name", ""), json_string(schedule, "user", ""),
                  json_string(schedule, "cron", ""), json_string(schedule, "timezone", ""), next,
                  last ? time.text : "-", result_of(last), NULL);
        free(next);
    }
    table_print(&table, "There are no schedules.");
}

static void print_runs(const cJSON *runs)
{
    struct table table = {0};
    const cJSON *run;
    table_row(&table, "DUE", "RESULT", "JOB OR REASON", NULL);
    cJSON_ArrayForEach(run, runs)
        table_row(&table, table_time(json_number(run, "due", 0)).text, result_of(run),
                  json_string(run, "job", json_string(run, "reason", "-")), NULL);
    table_print(&table, "It has not run yet.");
}

static void print_one(const cJSON *reply)
{
    const cJSON *schedule = cJSON_GetArrayItem(json_get(reply, "schedules"), 0), *time;
    char *next = describe_next(schedule);
    print_text(stdout, "%s runs as %s at \"%s\" in %s.\nNext: %s\nComing times:\n",
               json_string(schedule, "name", ""), json_string(schedule, "user", ""),
               json_string(schedule, "cron", ""), json_string(schedule, "timezone", ""), next);
    cJSON_ArrayForEach(time, json_get(schedule, "upcoming"))
        printf("  %s\n", table_time(time->valuedouble).text);
    putchar('\n');
    print_runs(json_get(schedule, "runs"));
    free(next);
}

static int list(const struct arguments *arguments, struct error *err)
{
    return client_print(arguments->client,
                        client_call(arguments->client, OP_LIST_SCHEDULES, NULL, err), print_list);
}

static int parse_date(const char *text, double *time, struct error *err)
{
    struct tm parts = {.tm_isdst = -1};
    const char *end = strptime(text, "%Y-%m-%d", &parts);
    if (!end || *end || parts.tm_year <= 70)
        return error_set(err, ERR_USAGE, "Give a date such as 2030-03-31.",
                         "--from \"%.100s\" is not a date after 1970", text);
    *time = (double)mktime(&parts);
    return 0;
}

static int show(const struct arguments *arguments, struct error *err)
{
    const char *date = flag_text(arguments, "--from");
    double from = 0;
    if (date && parse_date(date, &from, err) < 0)
        return -1;
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "name", arguments->words.items[0]);
    json_set_number(params, "runs", SHOWN_RUNS);
    if (date)
        json_set_number(params, "after", from - 1);
    return client_print(arguments->client,
                        client_call(arguments->client, OP_LIST_SCHEDULES, params, err), print_one);
}

static const struct flag show_flags[] = {
    {"--from", "DATE", "show its times from this day on, such as 2030-03-31"}, {0}};

const struct command schedule_ls_command = {.name = "schedule ls",
                                            .words = "",
                                            .summary =
                                                "List the schedules, with their next and last runs",
                                            .run = list,
                                            .scope = USES_SERVICE};
const struct command schedule_show_command = {
    .name = "schedule show",
    .words = "NAME",
    .summary = "Show a schedule's coming times and its latest runs",
    .min = 1,
    .max = 1,
    .flags = show_flags,
    .run = show,
    .scope = USES_SERVICE};
