#include <stdio.h>

#include "base/text.h"
#include "cli/client/job.h"
#include "cli/ui/table.h"

static void add_row(struct table *table, const cJSON *job)
{
    char turns[24], usd[32] = "-";
    struct buf task = {0};
    const cJSON *cost = json_get(json_get(job, "usage"), "usd");
    snprintf(turns, sizeof turns, "%d", (int)json_count(job, "turns", 0));
    if (cost)
        snprintf(usd, sizeof usd, "%.2f", cost->valuedouble);
    struct buf label = {0};
    if (json_get(job, "needs"))
        buf_printf(&label, "[needs %s: %s] ", json_get(job, "needs_you") ? "you" : "someone",
                   json_string(job, "needs", ""));
    text_one_line(&task, json_string(job, "task", ""), 60);
    if (!task.size)
        buf_puts(&task, "(no message yet)");
    buf_puts(&label, buf_text(&task));
    table_row(table, json_string(job, "key", ""), json_string(job, "status", ""),
              table_time(json_number(job, "created", 0)).text, turns, usd, buf_text(&label), NULL);
    buf_release(&label);
    buf_release(&task);
}

static void print_table(const cJSON *reply, bool only_needing, const char *when_empty)
{
    struct table table = {0};
    const cJSON *job;
    int64_t needing = json_count(reply, "needs_you", 0);
    table_row(&table, "ID", "STATUS", "STARTED", "TURNS", "USD", "TASK", NULL);
    cJSON_ArrayForEach(job, json_get(reply, "jobs"))
        add_row(&table, job);
    table_print(&table, only_needing ? "No job needs you." : when_empty);
    fflush(stdout);
    if (needing && !only_needing)
        print_text(stderr, "%lld %s you: see `reins ls --needs-you`.\n", (long long)needing,
                   needing == 1 ? "job needs" : "jobs need");
}

static bool keep(void *reply, const cJSON *job)
{
    cJSON_AddItemToArray(json_get(reply, "jobs"), cJSON_Duplicate(job, true));
    if (json_get(job, "needs_you"))
        json_set_number(reply, "needs_you", json_number(reply, "needs_you", 0) + 1);
    return true;
}

static int run(const struct arguments *arguments, struct error *err)
{
    bool only_needing = flag_text(arguments, "--needs-you") != NULL;
    const char *status = flag_text(arguments, "--status");
    if (status && job_status_parse(status) == JOB_UNKNOWN)
        return error_set(err, ERR_USAGE,
                         "Give queued, running, parked, done, failed, limit, check_failed or "
                         "cancelled.",
                         "\"%.50s\" is not a status", status);
    cJSON *reply = cJSON_CreateObject(), *filter = cJSON_CreateObject();
    flag_to_param(arguments, "--status", filter);
    flag_to_param(arguments, "--owner", filter);
    const char *when_empty = filter->child ? "There are no such jobs." : "There are no jobs yet.";
    json_set(reply, "jobs", cJSON_CreateArray());
    json_set(reply, "next", NULL);
    json_set_number(reply, "needs_you", 0);
    if (only_needing)
        json_set_bool(filter, "needs_you", true);
    int result = client_list_jobs(arguments->client, filter, keep, reply, err);
    if (result == 0 && wants_json(arguments))
        print_json(reply);
    else if (result == 0)
        print_table(reply, only_needing, when_empty);
    cJSON_Delete(reply);
    return result < 0 ? -1 : EXIT_DONE;
}

static const struct flag flags[] = {
    {"--needs-you", NULL, "only the jobs that wait for your approval or your answer"},
    {"--status", "STATUS", "only the jobs with this status, such as running"},
    {"--owner", "NAME", "only this user's jobs"},
    {0}};

const struct command ls_command = {"ls", "",          "List the jobs, newest first", 0, 0, flags,
                                   run,  USES_SERVICE};
