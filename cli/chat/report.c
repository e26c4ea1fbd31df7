/* Says how a turn ended, and keeps the status line and the prompt up to date. */
#include "base/clock.h"
#include "base/text.h"
#include "cli/chat/internal.h"

#define FILES_NAMED 5
#define EXPLAIN_WAIT_S 3

static void report_warnings(struct chat *chat, const cJSON *job)
{
    struct list warnings = {0};
    json_strings(json_get(job, "warnings"), &warnings);
    for (size_t i = 0; i < warnings.count; i++) {
        if (!list_has(&chat->warnings_shown, warnings.items[i]))
            screen_print(&chat->screen, ANSI_YELLOW, "warning: %s", warnings.items[i]);
        list_add_once(&chat->warnings_shown, warnings.items[i]);
    }
    list_release(&warnings);
}

static void report_status(struct chat *chat, const cJSON *job)
{
    enum job_status status = job_status_get(job);
    if (status == JOB_CANCELLED)
        screen_print(&chat->screen, ANSI_YELLOW, "Interrupted. Say what to do next.");
    else if (status != JOB_DONE)
        screen_print(&chat->screen, ANSI_RED, "%s: %s", job_status_name(status),
                     json_string(job, "reason", "the job is not running"));
    if (chat->queued.count)
        screen_print(&chat->screen, ANSI_DIM, "What is queued goes with your next message.");
    if (status == JOB_PARKED || status == JOB_QUEUED)
        screen_print(&chat->screen, ANSI_DIM, "/resume continues it.");
    if (status == JOB_LIMIT)
        screen_print(&chat->screen, ANSI_DIM,
                     "A message continues it, and /cost USD raises its spending limit.");
}

static void report_changes(struct chat *chat, const cJSON *job)
{
    struct list changed = {0};
    struct buf names = {0};
    json_strings(json_get(job, "changed"), &changed);
    list_join(&names, &changed, FILES_NAMED);
    /* A plan ends as done without a check, whatever earlier turns have left. */
    bool is_ready = job_status_get(job) == JOB_DONE && !streq(json_string(job, "mode", ""), "plan");
    if (changed.count && is_ready && flag_text(chat->arguments, "--apply"))
        subcommand_run(chat, "apply", "");
    else if (changed.count)
        screen_print(&chat->screen, ANSI_DIM, "Changed %s. Review with /diff, then /apply.",
                     buf_text(&names));
    list_release(&changed);
    buf_release(&names);
}

void report_stop(struct chat *chat, const cJSON *job)
{
    if (json_get(job, "approval") || chat->has_nothing_to_report)
        return;
    screen_add_empty_line(&chat->screen);
    if (chat->has_unshown_answer && json_string(job, "answer", NULL))
        screen_print(&chat->screen, NULL, "%s", json_string(job, "answer", ""));
    chat->has_unshown_answer = false;
    report_warnings(chat, job);
    report_status(chat, job);
    report_changes(chat, job);
    /* Without a server, the process that runs the job writes its files. */
    if (flag_text(chat->arguments, "--out") && chat->arguments->client->server)
        subcommand_run(chat, "export", "");
}

static void add_part(struct buf *line, const char *part)
{
    if (part && *part)
        buf_printf(line, "%s%s", line->size ? " | " : "", part);
}

static void add_activity(struct buf *line, const struct chat *chat)
{
    int seconds = (int)(clock_steady() - chat->work_start);
    if (chat->is_interrupting)
        buf_puts(line, "interrupting");
    else if (seconds < 60)
        buf_printf(line, "working %ds", seconds);
    else
        buf_printf(line, "working %dm%02ds", seconds / 60, seconds % 60);
}

static void add_queued(struct buf *line, const struct list *queued)
{
    if (!queued->count)
        return;
    add_part(line, "queued: ");
    text_one_line(line, queued->items[0], 30);
    if (queued->count > 1)
        buf_printf(line, " and %zu more", queued->count - 1);
}

static void explain_wait(struct chat *chat)
{
    if (!chat->unread_since || clock_steady() < chat->unread_since + EXPLAIN_WAIT_S)
        return;
    chat->unread_since = 0;
    screen_print(&chat->screen, ANSI_YELLOW,
                 "The job has not begun yet. It waits until no terminal (`reins ssh`) is open in "
                 "it%s.",
                 chat->arguments->client->server ? ", and for its turn on the server" : "");
}

void report_update_status(struct chat *chat)
{
    struct buf line = {0};
    explain_wait(chat);
    bool is_working = session_is_working(chat->session) || chat->commands_running;
    if (!is_working)
        chat->work_start = 0;
    else if (!chat->work_start)
        chat->work_start = clock_steady();
    if (chat->approval)
        buf_puts(&line, answers_hint(chat));
    else if (is_working)
        add_activity(&line, chat);
    else if (clock_steady() < chat->quits_until)
        buf_puts(&line, "Ctrl-C again quits");
    add_queued(&line, chat->held_typed.count ? &chat->held_typed : &chat->queued);
    add_part(&line, session_is_in_plan_mode(chat->session) ? "plan mode" : NULL);
    if (!chat->approval) {
        add_part(&line, chat->progress_status);
        add_part(&line, is_working ? "Ctrl-C interrupts" : "/help");
    }
    screen_set_status(&chat->screen, buf_text(&line));
    editor_set_prompt(chat->editor,
                      chat->approval && !chat->is_line_older ? answers_prompt(chat) : "> ");
    buf_release(&line);
}
