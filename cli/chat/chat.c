#include "cli/chat/chat.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "cli/chat/internal.h"
#include "cli/chat/mentions.h"
#include "cli/job_flags.h"
#include "cli/ui/job_report.h"
#include "overlay/git/worktree.h"
#include "store/job/conversation.h"

#define TICK_S 0.25
#define QUIT_WINDOW_S 3
#define HISTORY_FILE "chat-history"

void chat_print_error(struct chat *chat, const struct error *err)
{
    screen_print(&chat->screen, ANSI_RED, "%s", err->cause);
    if (*err->remedy)
        screen_print(&chat->screen, NULL, "%s", err->remedy);
}

void chat_on_call_done(void *chat, const cJSON *reply, const struct error *err)
{
    (void)reply;
    if (err)
        chat_print_error(chat, err);
}

bool chat_needs_job(struct chat *chat)
{
    if (!session_job(chat->session))
        screen_print(&chat->screen, ANSI_RED,
                     "There is no job yet. Your first message starts one.");
    return session_job(chat->session) != NULL;
}

void chat_keep_job(struct chat *chat, const cJSON *job)
{
    cJSON_Delete(chat->job);
    chat->job = cJSON_Duplicate(job, true);
    const char *project = json_string(job, "folder", NULL);
    if (project && !flag_text(chat->arguments, "-C") && !path_inside(chat->folder, project))
        string_set(&chat->folder, project);
}

static void take_line(struct chat *chat, const char *typed, const char *text);

void chat_cancel_move(struct chat *chat)
{
    chat->is_moving = false;
    if (chat->held_texts.count)
        screen_print(&chat->screen, NULL, "What you entered after that was not sent.");
    for (size_t i = 0; chat->editor && i < chat->held_texts.count; i++)
        editor_offer(chat->editor, chat->held_texts.items[i]);
    list_release(&chat->held_typed);
    list_release(&chat->held_texts);
}

/* A line may begin another move, and the rest then wait again. */
static void finish_move(struct chat *chat)
{
    struct list typed = chat->held_typed, texts = chat->held_texts;
    chat->held_typed = (struct list){0};
    chat->held_texts = (struct list){0};
    chat->is_moving = false;
    for (size_t i = 0; i < typed.count; i++)
        take_line(chat, typed.items[i], texts.items[i]);
    list_release(&typed);
    list_release(&texts);
}

static void on_event(void *context, const struct event *event, const cJSON *data)
{
    struct chat *chat = context;
    bool is_quiet = event->seq && event->seq <= chat->quiet_until;
    chat->unread_since = 0;
    if (event->type == EVENT_TRIED || event->type == EVENT_REPLY)
        chat->has_unshown_answer = event->type == EVENT_TRIED && !is_quiet;
    if (event->type == EVENT_ANSWER)
        answers_forget(chat);
    if (event->type == EVENT_WARNING)
        list_add_once(&chat->warnings_shown, json_string(data, "text", ""));
    if (event->type == EVENT_BASE)
        json_strings(json_get(data, "warnings"), &chat->warnings_shown);
    rewind_points_add_parsed(&chat->points, event, data);
    messages_take_event(chat, event, data);
    if (!is_quiet)
        progress_event(&chat->progress, event, data);
}

static void on_notice(void *context, const char *line)
{
    screen_print(&((struct chat *)context)->screen, ANSI_YELLOW, "%s", line);
}

static void on_stopped(void *context, const cJSON *job, const struct error *err)
{
    struct chat *chat = context;
    if (err)
        progress_event(&chat->progress, &(struct event){.type = EVENT_END}, NULL);
    console_end_line(&chat->console);
    if (!err) {
        chat_keep_job(chat, job);
        report_stop(chat, job);
        answers_ask(chat, json_get(job, "approval"));
    } else {
        chat_print_error(chat, err);
    }
    if (err && session_job(chat->session))
        screen_print(&chat->screen, ANSI_DIM, "/resume tries again.");
    if (session_job(chat->session) || (err && err->kind == ERR_CONFLICT))
        string_set(&chat->first_id, NULL);
    if (!session_job(chat->session) && chat->task)
        editor_offer(chat->editor, chat->task);
    string_set(&chat->task, NULL);
    list_release(&chat->echoed);
    chat->is_interrupting = false;
    chat->has_nothing_to_report = false;
    chat->unread_since = 0;
    if (job)
        finish_move(chat);
    else
        chat_cancel_move(chat);
}

static void write_progress(void *context, const char *text)
{
    screen_write(&((struct chat *)context)->screen, text);
}

static void set_progress_status(void *context, const char *line)
{
    string_set(&((struct chat *)context)->progress_status, line);
}

static void open_session(struct chat *chat)
{
    chat->session = session_new(&(struct session_options){.arguments = chat->arguments,
                                                          .is_attended = true,
                                                          .on_event = on_event,
                                                          .on_notice = on_notice,
                                                          .on_stopped = on_stopped,
                                                          .context = chat});
    progress_open(&chat->progress, &chat->console);
    chat->progress.transcript.style.is_chat = true;
}

static void on_session_closed(void *context)
{
    ((struct chat *)context)->sessions_closing--;
}

static void close_session(struct chat *chat)
{
    chat->sessions_closing++;
    session_close(chat->session, on_session_closed, chat);
    progress_release(&chat->progress);
}

static void add_way_back(struct buf *out, const struct chat *chat)
{
    const char *job = session_job(chat->session);
    if (!job)
        return;
    buf_puts(out, session_is_working(chat->session) || chat->approval
                      ? "The job continues. To return to it: "
                      : "To continue: ");
    job_report_add_command(out, chat->arguments, "chat", job);
}

void chat_start_over(struct chat *chat)
{
    struct buf way_back = {0};
    bool is_in_plan_mode = session_is_in_plan_mode(chat->session);
    if (session_job(chat->session))
        string_set(&chat->first_id, NULL);
    add_way_back(&way_back, chat);
    buf_trim(&way_back);
    screen_print_exactly(&chat->screen, ANSI_DIM, buf_text(&way_back));
    buf_release(&way_back);
    close_session(chat);
    open_session(chat);
    if (is_in_plan_mode)
        session_set_plan_mode(chat->session, true);
    answers_forget(chat);
    cJSON_Delete(chat->job);
    chat->job = NULL;
    chat->quiet_until = 0;
    chat->is_interrupting = false;
    chat->unread_since = 0;
    rewind_points_release(&chat->points);
    string_set(&chat->progress_status, NULL);
    list_release(&chat->queued);
    list_release(&chat->echoed);
    buf_release(&chat->shell_log);
}

static void on_opened(void *context, const cJSON *job, const struct error *err)
{
    struct chat *chat = context;
    if (job) {
        chat_keep_job(chat, job);
        /* One that is not working stops as soon as its log has been read. */
        if (chat->editor && !job_status_is_final(job_status_get(job)))
            finish_move(chat);
    } else if (session_job(chat->session)) {
        chat_print_error(chat, err);
        chat_cancel_move(chat);
    } else {
        chat->failure = *err;
        chat_quit(chat);
    }
}

void chat_open(struct chat *chat, const char *name, int64_t quiet_until)
{
    chat->quiet_until = quiet_until;
    chat->is_moving = true;
    session_open(chat->session, name, 0, on_opened, chat);
}

void chat_quit(struct chat *chat)
{
    if (chat->editor)
        editor_stop(chat->editor);
}

static void on_cancel_sent(void *context, const cJSON *reply, const struct error *err)
{
    struct chat *chat = context;
    chat_on_call_done(chat, reply, err);
    chat->is_interrupting &= !err;
}

/* Returns false if there is nothing to interrupt. */
static bool interrupt(struct chat *chat)
{
    if (chat->held_texts.count) {
        chat_cancel_move(chat);
        chat->is_moving = true;
        return true;
    }
    if (session_cancel_command(chat->session))
        return true;
    if (!session_is_working(chat->session) && !chat->approval)
        return false;
    if (!chat->is_interrupting)
        session_call(chat->session, OP_CANCEL, NULL, on_cancel_sent, chat);
    answers_forget(chat);
    chat->is_interrupting = true;
    return true;
}

static void on_ctrl_c(struct chat *chat)
{
    if (interrupt(chat))
        return;
    if (!editor_is_empty(chat->editor))
        editor_clear(chat->editor);
    else if (clock_steady() < chat->quits_until)
        chat_quit(chat);
    else
        chat->quits_until = clock_steady() + QUIT_WINDOW_S;
}

static void on_key(void *context, enum editor_key key)
{
    struct chat *chat = context;
    switch (key) {
    case KEY_INTERRUPT:
        on_ctrl_c(chat);
        break;
    case KEY_ESCAPE:
        interrupt(chat);
        break;
    case KEY_END:
        chat_quit(chat);
        break;
    case KEY_BACK_TAB:
        slash_toggle_plan_mode(chat);
        break;
    }
}

static void take_line(struct chat *chat, const char *typed, const char *text)
{
    if (chat->is_moving) {
        list_add(&chat->held_typed, typed);
        list_add(&chat->held_texts, text);
    } else if (slash_is_command(typed)) {
        slash_run(chat, text);
    } else if (*typed == '!') {
        subcommand_run_in_sandbox(chat, text + 1);
    } else {
        messages_send(chat, typed, text);
    }
}

static void on_line(void *context, const char *typed, const char *text)
{
    struct chat *chat = context;
    bool is_answer = chat->approval && !chat->is_line_older;
    chat->is_line_older = false;
    chat->quits_until = 0;
    if (text_is_blank(text))
        return;
    if (is_answer && !slash_is_command(typed) && *typed != '!')
        answers_give(chat, text);
    else
        take_line(chat, typed, text);
}

static size_t complete(void *context, const char *before, struct list *choices)
{
    const struct chat *chat = context;
    const char *mention = mentions_unfinished(before);
    if (mention) {
        mentions_complete(chat->folder, mention, choices);
        return strlen(mention);
    }
    slash_complete(before, choices);
    return strlen(before);
}

static char *replace_paste(void *context, const char *paste)
{
    (void)context;
    return mentions_from_drop(paste);
}

static void before_draw(void *context)
{
    struct chat *chat = context;
    chat->is_line_older &= !editor_is_empty(chat->editor);
    report_update_status(chat);
    bool has_clock = chat->work_start || clock_steady() < chat->quits_until;
    if (has_clock && !ev_is_active(&chat->tick))
        ev_timer_again(runtime_loop(), &chat->tick);
    else if (!has_clock)
        ev_timer_stop(runtime_loop(), &chat->tick);
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)events;
    progress_tick(&((struct chat *)timer->data)->progress);
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)loop;
    (void)events;
    struct chat *chat = watcher->data;
    chat->signal = watcher->signum;
    chat_quit(chat);
}

static void start_watchers(struct chat *chat)
{
    static const int numbers[COUNT(chat->signals)] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    ev_timer_init(&chat->tick, on_tick, 0, TICK_S);
    chat->tick.data = chat;
    for (size_t i = 0; i < COUNT(numbers); i++) {
        ev_signal_init(&chat->signals[i], on_signal, numbers[i]);
        chat->signals[i].data = chat;
        ev_signal_start(runtime_loop(), &chat->signals[i]);
    }
}

static void stop_watchers(struct chat *chat)
{
    ev_timer_stop(runtime_loop(), &chat->tick);
    for (size_t i = 0; i < COUNT(chat->signals); i++)
        ev_signal_stop(runtime_loop(), &chat->signals[i]);
}

static void greet(struct chat *chat)
{
    const struct arguments *arguments = chat->arguments;
    const char *project = flag_text(arguments, "--project");
    if (!project)
        project = flag_text(arguments, "--repo");
    screen_print(&chat->screen, ANSI_BOLD, "reins in %s", project ? project : chat->project);
    screen_print(&chat->screen, ANSI_DIM,
                 "The agent works on a copy. Your files change when you /apply.");
}

static void attach(struct chat *chat, const char *job)
{
    struct error unused; /* the command has checked the flags */
    string_set(&chat->first_id, NULL);
    flag_to_param(chat->arguments, "--model", chat->next_params);
    job_flags_add_usd(chat->next_params, chat->arguments, &unused);
    chat_open(chat, job, 0);
}

/* The terminal is restored first, so that Ctrl-C ends the wait for a server that is gone. */
static void finish(struct chat *chat)
{
    struct buf way_back = {0};
    struct editor *editor = chat->editor;
    add_way_back(&way_back, chat);
    chat->editor = NULL;
    editor_free(editor);
    chat_cancel_move(chat);
    stop_watchers(chat);
    close_session(chat);
    while (chat->sessions_closing)
        ev_run(runtime_loop(), EVRUN_ONCE);
    screen_close(&chat->screen);
    print_buf(&way_back);
}

static void release(struct chat *chat)
{
    cJSON_Delete(chat->job);
    cJSON_Delete(chat->next_params);
    rewind_points_release(&chat->points);
    cJSON_Delete(chat->approval);
    list_release(&chat->echoed);
    list_release(&chat->queued);
    list_release(&chat->warnings_shown);
    list_release(&chat->held_typed);
    list_release(&chat->held_texts);
    buf_release(&chat->shell_log);
    free(chat->console.status);
    free(chat->progress_status);
    free(chat->folder);
    free(chat->project);
    free(chat->first_id);
    free(chat->task);
}

static int open_editor(struct chat *chat, struct error *err)
{
    char *state = context_state_folder(chat->arguments), *history = path_join(state, HISTORY_FILE);
    chat->editor = editor_new(&(struct editor_options){.screen = &chat->screen,
                                                       .history_file = history,
                                                       .on_line = on_line,
                                                       .on_key = on_key,
                                                       .complete = complete,
                                                       .replace_paste = replace_paste,
                                                       .before_draw = before_draw,
                                                       .context = chat},
                              err);
    free(state);
    free(history);
    return chat->editor ? 0 : -1;
}

static int converse(struct chat *chat, const char *job, struct error *err)
{
    chat->project = flag_text(chat->arguments, "-C") ? xstrdup(chat->folder)
                                                     : worktree_default_project(chat->folder);
    screen_open(&chat->screen);
    chat->sink = (struct console_sink){write_progress, set_progress_status, chat};
    chat->console = (struct console){.sink = &chat->sink, .is_terminal = chat->screen.has_colour};
    if (open_editor(chat, err) < 0)
        return -1;
    start_watchers(chat);
    open_session(chat);
    if (flag_text(chat->arguments, "--plan"))
        session_set_plan_mode(chat->session, true);
    if (job)
        attach(chat, job);
    else
        greet(chat);
    editor_run(chat->editor);
    finish(chat);
    if (!chat->failure.kind)
        return chat->signal ? 128 + chat->signal : EXIT_DONE;
    *err = chat->failure;
    return -1;
}

int chat_check_terminal(struct error *err)
{
    if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !streq(getenv("TERM"), "dumb"))
        return 0;
    return error_set(err, ERR_USAGE, "Without one, use `reins run` and `reins send`.",
                     "`reins chat` needs a terminal that can move its cursor");
}

int chat_run(const struct arguments *arguments, const char *job, struct error *err)
{
    static const struct actor_kind kind = {"main", sizeof(struct actor), NULL, NULL};
    const char *folder = flag_text(arguments, "-C") ? flag_text(arguments, "-C") : ".";
    struct chat chat = {.arguments = arguments,
                        .folder = realpath(folder, NULL),
                        .next_params = cJSON_CreateObject()};
    int code = -1;
    if (!chat.folder) {
        error_fill_errno(err, "cannot open the folder %s", folder);
        err->kind = ERR_USAGE;
    } else if ((chat.first_id = job_flags_id(arguments, err)) && runtime_start(err) == 0) {
        struct actor *self = actor_spawn(&kind, NULL);
        code = converse(&chat, job, err);
        runtime_finish(self);
    }
    release(&chat);
    return code;
}
