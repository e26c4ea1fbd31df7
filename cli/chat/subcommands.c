/* Runs other commands of reins on the chat's job, and shows their output. */
#include <histedit.h>

#include "base/text.h"
#include "cli/chat/internal.h"

#define MAX_LINE (64 * KIB)
#define MAX_FOR_MODEL (8 * KIB)

struct subcommand {
    struct chat *chat;
    const struct session *session; /* which is not the chat's any more after /new */
    bool is_diff, is_in_header;
    struct buf line; /* that has not ended yet */
    /* For a command in the sandbox, which the model is told about. */
    char *script;
    struct buf head, tail;
    uint64_t omitted;
};

static const char *diff_style(struct subcommand *command, const char *line)
{
    command->is_in_header |= starts_with(line, "diff --git ");
    if (starts_with(line, "@@")) {
        command->is_in_header = false;
        return ANSI_CYAN;
    }
    if (command->is_in_header)
        return ANSI_BOLD;
    if (*line == '+')
        return ANSI_GREEN;
    return *line == '-' ? ANSI_RED : NULL;
}

static void keep_for_model(struct subcommand *command, const struct buf *line)
{
    struct buf *to = command->head.size < MAX_FOR_MODEL ? &command->head : &command->tail;
    buf_printf(to, "%s\n", buf_text(line));
    if (command->tail.size > 2 * MAX_FOR_MODEL) {
        size_t size = utf8_floor(command->tail.data, command->tail.size - MAX_FOR_MODEL);
        command->omitted += size;
        buf_drop_front(&command->tail, size);
    }
}

/* A diff is escaped and not folded, since folding could hide a change. */
static void show_line(struct subcommand *command)
{
    struct buf text = {0};
    if (command->script) {
        text_fold(&text, buf_text(&command->line), command->line.size);
        keep_for_model(command, &text);
    } else {
        text_escape(&text, buf_text(&command->line), command->line.size);
    }
    const char *style = command->is_diff ? diff_style(command, buf_text(&text)) : NULL;
    if (command->script || command->is_diff)
        screen_print_exactly(&command->chat->screen, style, buf_text(&text));
    else
        screen_print(&command->chat->screen, NULL, "%s", buf_text(&text));
    buf_release(&text);
    buf_resize(&command->line, 0);
}

static void on_output(void *context, const char *bytes, size_t size)
{
    struct subcommand *command = context;
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] != '\n')
            buf_putc(&command->line, bytes[i]);
        if (bytes[i] == '\n' || (command->script && command->line.size >= MAX_LINE))
            show_line(command);
    }
}

static void tell_model(const struct subcommand *command, const char *outcome)
{
    struct buf *log = &command->chat->shell_log;
    buf_printf(log, "\n\nBefore this message I ran in your workspace:\n$ %s\n", command->script);
    if (command->tail.size)
        text_cap_parts(log, &command->head, command->omitted, &command->tail, MAX_FOR_MODEL);
    else
        buf_puts(log, buf_text(&command->head));
    buf_puts(log, outcome);
    buf_trim(log);
}

static void on_done(void *context, const cJSON *reply, const struct error *err)
{
    struct subcommand *command = context;
    struct chat *chat = command->chat;
    int code = (int)json_count(reply, "code", 0);
    char *outcome = err ? xformat("(%s)", err->cause) : xformat("(exit status %d)", code);
    if (command->line.size)
        show_line(command);
    if (err || (code && command->script))
        screen_print(&chat->screen, ANSI_YELLOW, "%s", outcome);
    else if (code == EXIT_CONFLICT)
        screen_print(&chat->screen, ANSI_DIM,
                     "Here that is /apply --markers, or a message that asks for a merge.");
    else if (command->is_diff && !command->line.data)
        screen_print(&chat->screen, NULL, "No files changed.");
    if (command->script && command->session == chat->session)
        tell_model(command, err || code ? outcome : "");
    chat->commands_running--;
    buf_release(&command->line);
    buf_release(&command->head);
    buf_release(&command->tail);
    free(command->script);
    free(command);
    free(outcome);
}

static void start(struct chat *chat, const struct list *words, const char *script)
{
    struct subcommand *command = NEW(struct subcommand);
    *command = (struct subcommand){.chat = chat,
                                   .session = chat->session,
                                   .is_diff = streq(words->items[0], "diff"),
                                   .script = xstrdup(script)};
    chat->commands_running++;
    session_run_command(
        chat->session, words,
        &(struct request_handlers){.on_output = on_output, .on_done = on_done, .context = command});
}

/* A path may be typed as a mention, since that is what Tab completes. */
static bool add_words(struct list *words, const char *text)
{
    const char **found = NULL;
    int count = 0;
    Tokenizer *tokenizer = tok_init(NULL);
    bool is_complete = tok_str(tokenizer, text, &count, &found) == 0;
    for (int i = 0; is_complete && i < count; i++)
        list_add(words, found[i] + (*found[i] == '@'));
    tok_end(tokenizer);
    return is_complete;
}

void subcommand_run(struct chat *chat, const char *verb, const char *text)
{
    struct list words = {0};
    const char *flag = streq(verb, "export") ? "--out" : "-C";
    list_add_all(&words, verb, session_job(chat->session), NULL);
    if (flag_text(chat->arguments, flag))
        list_add_all(&words, flag, flag_text(chat->arguments, flag), NULL);
    if (add_words(&words, text))
        start(chat, &words, NULL);
    else
        screen_print(&chat->screen, ANSI_RED, "A quote is not closed.");
    list_release(&words);
}

void subcommand_run_in_sandbox(struct chat *chat, const char *script)
{
    struct list words = {0};
    screen_add_empty_line(&chat->screen);
    screen_print(&chat->screen, ANSI_BOLD, "!%s", script);
    if (!script[strspn(script, " \t\n")]) {
        screen_print(&chat->screen, ANSI_RED, "Put a command after the !.");
    } else if (chat_needs_job(chat)) {
        list_add_all(&words, "ssh", session_job(chat->session), "--", script, NULL);
        start(chat, &words, script);
    }
    list_release(&words);
}
