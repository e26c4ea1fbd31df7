#include <stdio.h>

#include "base/text.h"
#include "cli/context.h"
#include "cli/remote/job.h"
#include "cli/ui/table.h"
#include "store/job/summary.h"

static void add_row(struct table *table, const cJSON *job)
{
    char turns[24], usd[32] = "-";
    struct buf task = {0};
    const cJSON *cost = json_get(json_get(job, "usage"), "usd");
    snprintf(turns, sizeof turns, "%d", (int)json_count(job, "turns", 0));
    if (cost)
        snprintf(usd, sizeof usd, "%.2f", cost->valuedouble);
    text_one_line(&task, json_string(job, "task", ""), 60);
    table_row(table, json_string(job, "key", ""), json_string(job, "status", ""),
              table_time(json_number(job, "created", 0)).text, turns, usd, buf_text(&task), NULL);
    buf_release(&task);
}

static void print_table(const cJSON *jobs)
{
    struct table table = {0};
    const cJSON *job;
    table_row(&table, "ID", "STATUS", "STARTED", "TURNS", "USD", "TASK", NULL);
    cJSON_ArrayForEach(job, jobs)
        add_row(&table, job);
    table_print(&table, "There are no jobs yet.");
}

static int run(const struct arguments *arguments, struct error *err)
{
    struct session session = {.arguments = arguments};
    cJSON *root = cJSON_CreateObject(), *jobs = json_set(root, "jobs", cJSON_CreateArray()), *job;
    int code = session_open_store(&session, err) < 0
                   ? -1
                   : store_list(session.services.store, "", jobs, err);
    json_set(root, "next", NULL);
    cJSON_ArrayForEach(job, jobs)
        result_correct_status(job, session.services.store, json_string(job, "key", ""));
    if (code == 0)
        (wants_json(arguments) ? print_json(root) : print_table(jobs));
    cJSON_Delete(root);
    session_close(&session);
    return code;
}

/* What other commands take for its name. */
static void set_key(cJSON *job, const char *user)
{
    const char *owner = json_string(job, "owner", user), *id = json_string(job, "id", "");
    char *key = streq(owner, user) ? xstrdup(id) : xformat("%s/%s", owner, id);
    json_set_string(job, "key", key);
    free(key);
}

static int remote(struct client *client, const struct arguments *arguments, struct error *err)
{
    cJSON *root = cJSON_CreateObject(), *jobs = json_set(root, "jobs", cJSON_CreateArray()), *job;
    cJSON *me = client_json(client, "GET", "/v1/me", NULL, err);
    int code = me ? remote_list_jobs(client, NULL, NULL, jobs, err) : -1;
    json_set(root, "next", NULL);
    cJSON_ArrayForEach(job, jobs)
        set_key(job, json_string(me, "user", ""));
    if (code == 0)
        (wants_json(arguments) ? print_json(root) : print_table(jobs));
    cJSON_Delete(root);
    cJSON_Delete(me);
    return code;
}

const struct command ls_command = {
    "ls", "", "List the jobs, newest first", 0, 0, NULL, .run = run, .remote = remote};
