#include <ctype.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/client/client.h"
#include "cli/ui/table.h"
#include "store/spending.h"

struct figure {
    char text[32];
};

static struct figure figure_of(const cJSON *line, const char *key, int decimals)
{
    struct figure figure = {""};
    if (json_get(line, key))
        snprintf(figure.text, sizeof figure.text, "%.*f", decimals, json_number(line, key, 0));
    return figure;
}

static void add_row(struct table *table, const char *label, const cJSON *line, bool has_jobs)
{
    struct buf name = {0};
    text_one_line(&name, label, 100);
    double usd = json_number(line, "usd", 0);
    /* A cost below a cent must not look like none. */
    int decimals = usd > 0 && usd < 0.01 ? 4 : 2;
    table_row(table, buf_text(&name), figure_of(line, "usd", decimals).text,
              figure_of(line, "input", 0).text, figure_of(line, "output", 0).text,
              has_jobs ? figure_of(line, "jobs", 0).text : NULL, NULL);
    buf_release(&name);
}

static void show(const cJSON *reply)
{
    const char *by = json_string(reply, "by", NULL);
    const cJSON *lines = json_get(reply, by ? "rows" : "days"), *line;
    struct table table = {0};
    char *heading = xstrdup(by ? by : "day");
    for (char *at = heading; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    print_text(stdout, "Spent by %s from %s to %s (UTC)\n", json_string(reply, "user", "everybody"),
               json_string(reply, "from", ""), json_string(reply, "to", ""));
    table_row(&table, heading, "USD", "INPUT", "OUTPUT", by ? "JOBS" : NULL, NULL);
    cJSON_ArrayForEach(line, lines)
        add_row(&table, json_string(line, by ? "key" : "day", ""), line, by);
    if (cJSON_GetArraySize(lines))
        add_row(&table, "(total)", json_get(reply, "total"), by);
    table_print(&table, "Nothing was spent.");
    cJSON_ArrayForEach(line, json_get(reply, "notes"))
        print_text(stdout, "%s\n", or_empty(cJSON_GetStringValue(line)));
    free(heading);
}

static int print_csv(struct client *client, cJSON *params, struct error *err)
{
    struct buf csv = {0};
    struct client_request request = {.operation = OP_EXPORT_USAGE, .params = params, .bytes = &csv};
    cJSON *reply = client_request(client, &request, err);
    int code = reply ? EXIT_DONE : -1;
    if (reply && isatty(STDOUT_FILENO)) {
        struct buf safe = {0};
        text_fold(&safe, buf_text(&csv), csv.size);
        print_buf(&safe);
    } else if (reply) {
        print_exactly(&csv);
    }
    cJSON_Delete(reply);
    buf_release(&csv);
    return code;
}

static int run(const struct arguments *arguments, struct error *err)
{
    static const char *const passed_on[] = {"--by", "--from", "--to", "--user"};
    bool is_csv = flag_text(arguments, "--csv");
    double days = 0;
    if (flag_number(arguments, "--days", true, MAX_REPORT_DAYS, &days, err) < 0)
        return -1;
    if (is_csv && wants_json(arguments))
        return error_set(err, ERR_USAGE, "Give one of them.", "--csv and --json are two formats");
    cJSON *params = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT(passed_on); i++)
        flag_to_param(arguments, passed_on[i], params);
    if (days > 0)
        json_set_number(params, "days", days);
    json_set_bool(params, "all", !flag_text(arguments, "--mine"));
    struct client *client = arguments->client;
    if (is_csv)
        return print_csv(client, params, err);
    return client_print(client, client_call(client, OP_GET_USAGE, params, err), show);
}

static const struct flag flags[] = {
    {"--by", "WHAT", "user, group, project, model or agent (default: by day)"},
    {"--days", "N", "the last N days, with today (default: 30)"},
    {"--from", "DATE", "the first day in UTC, such as 2026-01-01"},
    {"--to", "DATE", "the last day (default: today)"},
    {"--mine", NULL, "for an admin: only your own jobs"},
    {"--user", "NAME", "for an admin: only this user's jobs"},
    {"--csv", NULL, "print CSV, for a spreadsheet"},
    {0}};

const struct command usage_command = {.name = "usage",
                                      .summary = "Show what jobs have cost",
                                      .flags = flags,
                                      .run = run,
                                      .scope = USES_SERVICE};
