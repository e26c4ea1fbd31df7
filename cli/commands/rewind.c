#include "base/path.h"
#include "base/text.h"
#include "cli/changes/job_changes.h"
#include "cli/ui/job_report.h"
#include "cli/ui/table.h"
#include "store/job/rewind_points.h"

#define SHOWN_BYTES 100

static bool add_point(void *points, const struct event *event)
{
    rewind_points_add(points, event);
    return true;
}

static void print_points_as_json(const struct rewind_points *points)
{
    cJSON *root = cJSON_CreateObject(), *messages = json_set(root, "messages", cJSON_CreateArray());
    for (size_t i = 0; i < points->count; i++) {
        cJSON *message = json_push(messages);
        json_set_number(message, "seq", (double)points->items[i].seq);
        json_set_number(message, "time", points->items[i].time);
        json_set_string(message, "text", points->items[i].text);
    }
    print_json(root);
    cJSON_Delete(root);
}

static void print_points(const struct rewind_points *points)
{
    struct table table = {0};
    table_row(&table, "N", "SENT", "MESSAGE", NULL);
    for (size_t i = 0; i < points->count; i++) {
        const struct rewind_point *point = &points->items[i];
        struct buf line = {0};
        text_one_line(&line, point->text, SHOWN_BYTES);
        char *number = xformat("%lld", (long long)point->seq);
        table_row(&table, number, table_time(point->time).text, buf_text(&line), NULL);
        buf_release(&line);
        free(number);
    }
    table_print(&table, "The job has no message to undo.");
}

static int list_points(struct client_job *job, struct error *err)
{
    struct rewind_points points = {0};
    struct event_reader reader = {.on_event = add_point, .context = &points};
    int result = client_job_read_events(job, &reader, err);
    if (result == 0 && wants_json(job->client->arguments))
        print_points_as_json(&points);
    else if (result == 0)
        print_points(&points);
    rewind_points_release(&points);
    return result < 0 ? -1 : EXIT_DONE;
}

static void add_paths(struct buf *out, const char *heading, const cJSON *paths)
{
    const cJSON *path;
    if (cJSON_GetArraySize(paths))
        buf_printf(out, "%s:\n", heading);
    cJSON_ArrayForEach(path, paths) {
        buf_puts(out, "  ");
        path_quote(out, "", or_empty(cJSON_GetStringValue(path)));
        buf_putc(out, '\n');
    }
}

static void print_summary(const struct client_job *job, const cJSON *rewound)
{
    struct buf out = {0};
    int64_t later = json_count(rewound, "messages", 1) - 1;
    buf_printf(&out, "The job %s is back to before \"", job->name);
    text_one_line(&out, json_string(rewound, "text", ""), SHOWN_BYTES);
    buf_putc(&out, '"');
    if (later > 0)
        buf_printf(&out, " and %lld later message%s", (long long)later, later == 1 ? "" : "s");
    buf_puts(&out, ".\n");
    add_paths(&out, "Put back", json_get(rewound, "files"));
    add_paths(&out, "Left as you edited them, perhaps with some of the undone work",
              json_get(rewound, "conflicts"));
    if (cJSON_GetArraySize(json_get(rewound, "files"))) {
        buf_puts(&out, "If you had applied that work, undo it in your folder with:\n  ");
        job_report_add_command(&out, job->client->arguments, "apply", job->name);
    }
    print_text(stdout, "%s", out.data);
    buf_release(&out);
}

static int rewind_to(struct client_job *job, struct error *err)
{
    const struct arguments *arguments = job->client->arguments;
    double before = 0;
    if (flag_number(arguments, "--to", true, 1e15, &before, err) < 0)
        return -1;
    cJSON *params = cJSON_CreateObject();
    if (before)
        json_set_number(params, "before", before);
    if (client_job_call(job, OP_REWIND, params, err) < 0)
        return -1;
    cJSON *reply = cJSON_Duplicate(job->state, true);
    client_job_refresh_files(job);
    if (wants_json(arguments))
        print_json(reply);
    else
        print_summary(job, json_get(reply, "rewound"));
    cJSON_Delete(reply);
    return EXIT_DONE;
}

static int run(const struct arguments *arguments, struct error *err)
{
    bool lists = flag_text(arguments, "--list");
    if (lists && flag_text(arguments, "--to"))
        return error_set(err, ERR_USAGE, "Give one of them.", "--list cannot be used with --to");
    return job_changes_with_job(arguments->client, lists ? list_points : rewind_to, err);
}

static const struct flag flags[] = {
    {"--to", "N", "go back to before the message with this number (default: the last one)"},
    {"--list", NULL, "only list the messages and their numbers"},
    {0}};

const struct command rewind_command = {
    "rewind", "[JOB]",     "Undo a message, with all that the job has said and changed since",
    0,        1,           flags,
    run,      USES_SERVICE};
