#include <time.h>

#include "actors/job/result.h"
#include "base/text.h"
#include "cli/session.h"

static void add_row(struct buf *out, const cJSON *job, int width)
{
    char stamp[32];
    struct tm parts;
    time_t created = (time_t)json_number(job, "created", 0);
    const cJSON *usd = json_get(json_get(job, "usage"), "usd");
    strftime(stamp, sizeof stamp, "%Y-%m-%d %H:%M", localtime_r(&created, &parts));
    buf_printf(out, "%-*s  %-12s  %s  %5d  ", width, json_string(job, "key", ""),
               json_string(job, "status", ""), stamp, (int)json_count(job, "turns", 0));
    if (usd)
        buf_printf(out, "%7.2f  ", usd->valuedouble);
    else
        buf_printf(out, "%7s  ", "-");
    text_one_line(out, json_string(job, "task", ""), 60);
    buf_putc(out, '\n');
}

static void print_table(const cJSON *jobs)
{
    struct buf out = {0};
    const cJSON *job;
    int width = 2;
    cJSON_ArrayForEach(job, jobs)
        width = MAX(width, (int)strlen(json_string(job, "key", "")));
    if (jobs->child)
        buf_printf(&out, "%-*s  %-12s  %-16s  TURNS      USD  TASK\n", width, "ID", "STATUS",
                   "STARTED");
    else
        buf_puts(&out, "There are no jobs yet.\n");
    cJSON_ArrayForEach(job, jobs)
        add_row(&out, job, width);
    print_buf(&out);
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

const struct command ls_command = {"ls", "", "List the jobs, newest first", 0, 0, NULL, run};
