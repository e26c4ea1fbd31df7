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
    text_one_line(&task, json_string(job, "task", ""), 60);
    if (!task.size)
        buf_puts(&task, "(no message yet)");
    table_row(table, json_string(job, "key", ""), json_string(job, "status", ""),
              table_time(json_number(job, "created", 0)).text, turns, usd, buf_text(&task), NULL);
    buf_release(&task);
}

static void print_table(const cJSON *reply)
{
    struct table table = {0};
    const cJSON *job;
    table_row(&table, "ID", "STATUS", "STARTED", "TURNS", "USD", "TASK", NULL);
    cJSON_ArrayForEach(job, json_get(reply, "jobs"))
        add_row(&table, job);
    table_print(&table, "There are no jobs yet.");
}

static bool keep(void *jobs, const cJSON *job)
{
    cJSON_AddItemToArray(jobs, cJSON_Duplicate(job, true));
    return true;
}

static int run(const struct arguments *arguments, struct error *err)
{
    cJSON *reply = cJSON_CreateObject(), *jobs = json_set(reply, "jobs", cJSON_CreateArray());
    json_set(reply, "next", NULL);
    if (client_list_jobs(arguments->client, NULL, keep, jobs, err) == 0)
        return client_print(arguments->client, reply, print_table);
    cJSON_Delete(reply);
    return -1;
}

const struct command ls_command = {"ls", "",          "List the jobs, newest first", 0, 0, NULL,
                                   run,  USES_SERVICE};
