/* The table of chat's commands. Help, completion and dispatch all read it. */
#include <ctype.h>

#include "base/text.h"
#include "cli/chat/internal.h"
#include "store/job/spec.h"

#define MAX_USD 1e9

enum slash_needs { NEEDS_NO_JOB, NEEDS_A_JOB, NEEDS_IDLE_JOB };

struct slash_command {
    const char *name, *words, *summary;
    enum slash_needs needs;
    void (*run)(struct chat *chat, const char *words);
};

static void run_diff(struct chat *chat, const char *words)
{
    subcommand_run(chat, "diff", words);
}

static void run_apply(struct chat *chat, const char *words)
{
    subcommand_run(chat, "apply", words);
}

static void on_forked(void *context, const cJSON *fork, const struct error *err)
{
    struct chat *chat = context;
    if (err) {
        chat_print_error(chat, err);
        chat_cancel_move(chat);
        return;
    }
    screen_print(&chat->screen, NULL, "This is now the job %s. The job %s stays as it was.",
                 json_string(fork, "name", ""), session_job(chat->session));
    chat->has_nothing_to_report = true;
    chat_open(chat, json_string(fork, "name", ""), json_count(fork, "seq", 0));
}

static void run_fork(struct chat *chat, const char *words)
{
    cJSON *params = cJSON_CreateObject();
    char *id = *words ? xstrdup(words) : spec_new_id();
    json_set_string(params, "id", id);
    chat->is_moving = true;
    session_call(chat->session, OP_FORK, params, on_forked, chat);
    free(id);
}

static void on_cost(void *context, const cJSON *job, const struct error *err)
{
    struct chat *chat = context;
    struct buf tally = {0};
    if (err) {
        chat_print_error(chat, err);
        return;
    }
    struct usage usage = usage_from_json(json_get(job, "usage"));
    transcript_tally(&tally, (size_t)json_count(job, "turns", 0), &usage);
    screen_print(&chat->screen, NULL, "%s", tally.data);
    buf_release(&tally);
}

static void run_cost(struct chat *chat, const char *words)
{
    char *end;
    double usd = strtod(words + (*words == '$'), &end);
    if (!*words && session_job(chat->session)) {
        session_call(chat->session, OP_GET_JOB, NULL, on_cost, chat);
    } else if (!*words) {
        screen_print(&chat->screen, NULL, "Nothing has been spent yet.");
    } else if (*end || !(usd > 0 && usd <= MAX_USD)) {
        screen_print(&chat->screen, ANSI_RED, "Give the limit in dollars, such as /cost 5.");
    } else {
        json_set_number(chat->next_params, "usd", usd);
        screen_print(&chat->screen, NULL,
                     "From your next message on, the job may cost $%.2f in total.", usd);
    }
}

static void run_compact(struct chat *chat, const char *words)
{
    cJSON *params = cJSON_CreateObject();
    if (*words)
        json_set_string(params, "text", words);
    chat->has_nothing_to_report |= !session_is_working(chat->session);
    session_call(chat->session, OP_COMPACT, params, chat_on_call_done, chat);
}

void slash_toggle_plan_mode(struct chat *chat)
{
    session_set_plan_mode(chat->session, !session_is_in_plan_mode(chat->session));
}

static void run_plan(struct chat *chat, const char *words)
{
    session_set_plan_mode(chat->session, *words || !session_is_in_plan_mode(chat->session));
    screen_print(&chat->screen, NULL, "%s",
                 session_is_in_plan_mode(chat->session)
                     ? "Plan mode is on. The agent changes nothing until you accept its plan."
                     : "Plan mode is off.");
    if (*words)
        messages_send(chat, words, words);
}

/* Attaching again wakes a parked job. OP_RESUME would leave it unattended. */
static void run_resume(struct chat *chat, const char *words)
{
    (void)words;
    session_call(chat->session, OP_CHANGE_SETTINGS, NULL, chat_on_call_done, chat);
}

static void run_new(struct chat *chat, const char *words)
{
    (void)words;
    chat_start_over(chat);
}

static void run_quit(struct chat *chat, const char *words)
{
    (void)words;
    chat_quit(chat);
}

static void run_help(struct chat *chat, const char *words);

static const struct slash_command commands[] = {
    {"/diff", "[PATH...]", "show the changes; --stat lists the files", NEEDS_A_JOB, run_diff},
    {"/apply", "[PATH...]", "write the changes to your folder", NEEDS_IDLE_JOB, run_apply},
    {"/undo", "", "take back your last message and its work", NEEDS_IDLE_JOB, rewind_undo},
    {"/rewind", "[N]", "go back to before an earlier message", NEEDS_IDLE_JOB, rewind_choose},
    {"/fork", "[ID]", "continue in a copy of this job", NEEDS_IDLE_JOB, run_fork},
    {"/plan", "[TASK]", "turn plan mode on or off", NEEDS_NO_JOB, run_plan},
    {"/model", "[NAME]", "list the models, or switch to one", NEEDS_NO_JOB, models_choose},
    {"/cost", "[USD]", "show the cost, or set the spending limit", NEEDS_NO_JOB, run_cost},
    {"/compact", "[FOCUS]", "shorten the conversation", NEEDS_A_JOB, run_compact},
    {"/resume", "", "continue a parked job, or reconnect", NEEDS_A_JOB, run_resume},
    {"/new", "", "start a new job", NEEDS_NO_JOB, run_new},
    {"/detach", "", "leave; a working job continues", NEEDS_NO_JOB, run_quit},
    {"/help", "", "show this", NEEDS_NO_JOB, run_help},
    /* What people type out of habit. */
    {"/quit", "", NULL, NEEDS_NO_JOB, run_quit},
    {"/exit", "", NULL, NEEDS_NO_JOB, run_quit},
    {"/clear", "", NULL, NEEDS_NO_JOB, run_new},
};

static void print_help_row(struct chat *chat, const char *name, const char *summary)
{
    if (screen_width() >= 64)
        screen_print(&chat->screen, NULL, "%-18s %s", name, summary);
    else
        screen_print(&chat->screen, NULL, "%s\n  %s", name, summary);
}

static void run_help(struct chat *chat, const char *words)
{
    static const char *const keys[][2] = {
        {"!COMMAND", "run it in the job's sandbox"},
        {"@PATH", "name a file or attach an image; Tab completes"},
        {"Ctrl-C, Esc", "interrupt the agent"},
        {"Ctrl-J, Alt-Enter", "start a new line"},
        {"Shift-Tab", "turn plan mode on or off"},
        {"Up, Ctrl-R", "earlier messages"},
    };
    (void)words;
    for (size_t i = 0; i < COUNT(commands) && commands[i].summary; i++) {
        char *usage = xformat("%s %s", commands[i].name, commands[i].words);
        print_help_row(chat, usage, commands[i].summary);
        free(usage);
    }
    for (size_t i = 0; i < COUNT(keys); i++)
        print_help_row(chat, keys[i][0], keys[i][1]);
}

/* A message may start with a path, such as /etc/hosts, or with a pasted comment. */
bool slash_is_command(const char *line)
{
    if (*line != '/')
        return false;
    const char *end = line + 1;
    while (isalpha((unsigned char)*end) || *end == '-')
        end++;
    return !*end || *end == ' ' || *end == '\n';
}

void slash_complete(const char *start, struct list *choices)
{
    for (size_t i = 0; *start && i < COUNT(commands) && commands[i].summary; i++)
        if (starts_with(commands[i].name, start))
            list_take(choices, xformat("%s ", commands[i].name));
}

static const struct slash_command *find(struct chat *chat, const char *name)
{
    struct list names = {0};
    for (size_t i = 0; i < COUNT(commands); i++)
        if (strcasecmp(commands[i].name, name) == 0)
            return &commands[i];
    for (size_t i = 0; i < COUNT(commands); i++)
        list_add(&names, commands[i].name);
    screen_print(&chat->screen, ANSI_RED,
                 "There is no command %s. Did you mean %s? To send it as a message, put a space "
                 "before it.",
                 name, text_nearest(name, &names));
    list_release(&names);
    return NULL;
}

static bool can_run(struct chat *chat, const struct slash_command *command)
{
    if (command->needs != NEEDS_NO_JOB && !chat_needs_job(chat))
        return false;
    if (command->needs == NEEDS_IDLE_JOB && (session_is_working(chat->session) || chat->approval)) {
        screen_print(&chat->screen, ANSI_RED,
                     "The agent is not finished. Wait for it, or interrupt it with Ctrl-C.");
        return false;
    }
    return true;
}

void slash_run(struct chat *chat, const char *line)
{
    struct buf words = {0};
    size_t size = strcspn(line, " \n");
    char *name = xmemdup(line, size);
    buf_puts(&words, line + size + strspn(line + size, " \n"));
    buf_trim(&words);
    console_end_line(&chat->console);
    screen_add_empty_line(&chat->screen);
    screen_print(&chat->screen, ANSI_BOLD, "%s", line);
    const struct slash_command *command = find(chat, name);
    if (command && can_run(chat, command))
        command->run(chat, buf_text(&words));
    buf_release(&words);
    free(name);
}
