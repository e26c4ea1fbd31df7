/* The user's messages: sending them, and showing each once, whichever client it came from. */
#include "base/clock.h"
#include "cli/chat/internal.h"
#include "cli/chat/mentions.h"
#include "store/job/conversation.h"
#include "store/job/spec.h"

#define MAX_LINES_ECHOED 12

struct sending {
    struct chat *chat;
    char *written; /* by the user */
    char *sent;    /* with what was attached */
};

void messages_echo(struct chat *chat, const char *text)
{
    console_end_line(&chat->console);
    screen_add_empty_line(&chat->screen);
    size_t lines = 0;
    for (const char *at = text; *at; lines++) {
        size_t size = strcspn(at, "\n");
        if (lines < MAX_LINES_ECHOED)
            screen_print(&chat->screen, ANSI_BOLD, "%s %.*s", lines ? " " : ">", (int)size, at);
        at += size + (at[size] == '\n');
    }
    if (lines > MAX_LINES_ECHOED)
        screen_print(&chat->screen, ANSI_DIM, "  and %zu more lines", lines - MAX_LINES_ECHOED);
}

static bool remove_text(struct list *texts, const char *text)
{
    struct list rest = {0};
    bool is_removed = false;
    for (size_t i = 0; i < texts->count; i++) {
        if (!is_removed && streq(texts->items[i], text))
            is_removed = true;
        else
            list_add(&rest, texts->items[i]);
    }
    list_release(texts);
    *texts = rest;
    return is_removed;
}

/* The log may have a message in another form than it was sent in, such as with a secret redacted.
 */
static void take_message(struct chat *chat, int64_t seq, const char *text)
{
    if (seq <= chat->quiet_until || remove_text(&chat->echoed, text))
        return;
    if (!remove_text(&chat->queued, text) && chat->queued.count)
        remove_text(&chat->queued, chat->queued.items[0]);
    messages_echo(chat, text);
    screen_add_empty_line(&chat->screen);
}

void messages_take_event(struct chat *chat, const struct event *event, const cJSON *data)
{
    if (event->type == EVENT_START && json_get(data, "task"))
        take_message(chat, event->seq, json_string(data, "task", ""));
    else if (event->type == EVENT_MESSAGE && entry_is_from_person(data))
        take_message(chat, event->seq, json_string(data, "text", ""));
    else if (event->type == EVENT_REWIND)
        list_release(&chat->queued);
}

static void on_sent(void *context, const cJSON *reply, const struct error *err)
{
    (void)reply;
    struct sending *sending = context;
    struct chat *chat = sending->chat;
    if (err) {
        chat_print_error(chat, err);
        screen_print(&chat->screen, NULL, "The message was not sent.");
        remove_text(&chat->queued, sending->sent);
        chat->has_nothing_to_report = remove_text(&chat->echoed, sending->sent);
    }
    if (!err && list_has(&chat->echoed, sending->sent))
        chat->unread_since = clock_steady();
    if (err && chat->editor)
        editor_offer(chat->editor, sending->written);
    free(sending->written);
    free(sending->sent);
    free(sending);
}

static void start_job(struct chat *chat, cJSON *params, const char *written, const char *sent)
{
    char *id = chat->first_id ? xstrdup(chat->first_id) : spec_new_id();
    json_set_string(params, "id", id);
    json_set_string(params, "task", sent);
    string_set(&chat->task, written);
    session_start(chat->session, params);
    free(id);
}

static void continue_job(struct chat *chat, cJSON *params, const char *written, const char *sent)
{
    struct sending *sending = NEW(struct sending);
    *sending = (struct sending){chat, xstrdup(written), xstrdup(sent)};
    json_set_string(params, "text", sent);
    session_call(chat->session, OP_SEND, params, on_sent, sending);
}

static void show_sent(struct chat *chat, const char *typed, const char *sent,
                      const struct list *attached)
{
    bool must_wait = session_is_working(chat->session) || chat->approval || chat->queued.count;
    list_add(must_wait ? &chat->queued : &chat->echoed, sent);
    if (!must_wait)
        messages_echo(chat, typed);
    for (size_t i = 0; i < attached->count; i++)
        screen_print(&chat->screen, ANSI_DIM, "  attached %s", attached->items[i]);
    if (!must_wait)
        screen_add_empty_line(&chat->screen);
}

void messages_send(struct chat *chat, const char *typed, const char *text)
{
    cJSON *params = cJSON_Duplicate(chat->next_params, true);
    struct attachments attachments = {.params = params};
    struct error err;
    const char *project = json_string(chat->job, "folder", chat->project);
    if (mentions_attach(chat->folder, project, typed, &attachments, &err) < 0) {
        chat_print_error(chat, &err);
        editor_offer(chat->editor, text);
        attachments_release(&attachments);
        cJSON_Delete(params);
        return;
    }
    char *sent = xformat("%s%s%s", text, buf_text(&attachments.text), buf_text(&chat->shell_log));
    buf_release(&chat->shell_log);
    show_sent(chat, typed, sent, &attachments.names);
    chat->has_nothing_to_report = false;
    chat->is_interrupting = false;
    if (session_job(chat->session) || session_is_working(chat->session))
        continue_job(chat, params, text, sent);
    else
        start_job(chat, params, text, sent);
    attachments_release(&attachments);
    free(sent);
}
