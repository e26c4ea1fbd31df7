/* Asks in place for what a parked job waits for: an approval, an answer, or a word on its plan. */
#include <strings.h>

#include "cli/chat/internal.h"
#include "cli/ui/approval_prompt.h"

enum question_kind { ASKS_APPROVAL, ASKS_QUESTION, ASKS_PLAN };

static const struct {
    const char *prompt, *hint;
} kinds[] = {
    [ASKS_APPROVAL] = {"Run it? ", "y, n, or what to do instead"},
    [ASKS_QUESTION] = {"Answer: ", "a number, or your own answer"},
    [ASKS_PLAN] = {"Go ahead? ", "y, n, or what to change"},
};

static enum question_kind kind_of(const cJSON *approval)
{
    const char *kind = json_string(approval, "kind", "");
    if (streq(kind, "question"))
        return ASKS_QUESTION;
    return streq(kind, "plan") ? ASKS_PLAN : ASKS_APPROVAL;
}

const char *answers_prompt(const struct chat *chat)
{
    return kinds[kind_of(chat->approval)].prompt;
}

const char *answers_hint(const struct chat *chat)
{
    if (chat->is_line_older)
        return "the agent waits for you; send or erase this line first";
    bool has_options = strstr(json_string(chat->approval, "arguments", ""), "\"options\"");
    if (kind_of(chat->approval) == ASKS_QUESTION && !has_options)
        return "the agent waits for your answer";
    return kinds[kind_of(chat->approval)].hint;
}

void answers_forget(struct chat *chat)
{
    cJSON_Delete(chat->approval);
    chat->approval = NULL;
}

void answers_ask(struct chat *chat, const cJSON *approval)
{
    struct buf text = {0};
    if (approval && streq(json_string(chat->approval, "id", NULL), json_string(approval, "id", "")))
        return;
    answers_forget(chat);
    if (!approval)
        return;
    if (streq(json_string(approval, "kind", ""), "client_tool")) {
        screen_print(&chat->screen, ANSI_YELLOW,
                     "Another client has attached to the job, and runs its tool %s.",
                     json_string(approval, "tool", ""));
        return;
    }
    chat->approval = cJSON_Duplicate(approval, true);
    chat->is_line_older = !editor_is_empty(chat->editor);
    approval_show(&text, approval);
    screen_add_empty_line(&chat->screen);
    screen_print(&chat->screen, NULL, "%s", buf_text(&text));
    buf_release(&text);
}

struct answering {
    struct chat *chat;
    char *reason;
};

/* Somebody else may have answered first. */
static void on_answered(void *context, const cJSON *reply, const struct error *err)
{
    struct answering *answering = context;
    chat_on_call_done(answering->chat, reply, err);
    if (err && *answering->reason && answering->chat->editor)
        editor_offer(answering->chat->editor, answering->reason);
    free(answering->reason);
    free(answering);
}

static void send_answer(struct chat *chat, enum operation operation, const char *reason)
{
    struct answering *answering = NEW(struct answering);
    cJSON *params = cJSON_CreateObject();
    *answering = (struct answering){chat, xstrdup(reason)};
    json_set_string(params, "id", json_string(chat->approval, "id", ""));
    if (*reason)
        json_set_string(params, "reason", reason);
    session_call(chat->session, operation, params, on_answered, answering);
    answers_forget(chat);
}

static void answer_question(struct chat *chat, const char *text)
{
    cJSON *arguments = json_parse_text(json_string(chat->approval, "arguments", "{}"));
    const cJSON *options = json_get(arguments, "options"), *option;
    const char *chosen = NULL;
    char *end;
    long number = strtol(text, &end, 10);
    if (!*end && number >= 1 && number <= cJSON_GetArraySize(options))
        chosen = cJSON_GetStringValue(cJSON_GetArrayItem(options, (int)number - 1));
    /* If the options are numbers themselves, "2" means the option "2". */
    cJSON_ArrayForEach(option, options)
        if (streq(cJSON_GetStringValue(option), text))
            chosen = text;
    send_answer(chat, OP_APPROVE, chosen ? chosen : text);
    cJSON_Delete(arguments);
}

/* Returns what follows the word, or its first letter, at the start of the text; or NULL. */
static const char *after_word(const char *text, const char *word)
{
    size_t size = strcspn(text, " ,.!\n");
    if ((size != 1 && size != strlen(word)) || strncasecmp(text, word, size) != 0)
        return NULL;
    return text + size + strspn(text + size, " ,.!\n");
}

static void answer_yes_or_no(struct chat *chat, const char *text)
{
    const char *after_yes = after_word(text, "yes"), *after_no = after_word(text, "no");
    if (after_yes && *after_yes && kind_of(chat->approval) == ASKS_APPROVAL)
        screen_print(&chat->screen, ANSI_YELLOW,
                     "The call can only run as it is. Answer y alone, or say what to do instead.");
    else if (after_yes)
        send_answer(chat, OP_APPROVE, after_yes);
    else
        send_answer(chat, OP_DENY, after_no && !*after_no ? "" : text);
}

void answers_give(struct chat *chat, const char *text)
{
    struct buf trimmed = {0};
    buf_puts(&trimmed, text + strspn(text, " \t\n"));
    buf_trim(&trimmed);
    if (kind_of(chat->approval) == ASKS_QUESTION)
        answer_question(chat, buf_text(&trimmed));
    else
        answer_yes_or_no(chat, buf_text(&trimmed));
    buf_release(&trimmed);
}
