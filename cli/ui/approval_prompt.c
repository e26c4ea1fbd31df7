#include "cli/ui/approval_prompt.h"

#include <poll.h>
#include <strings.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/visible.h"
#include "cli/command.h"

#define POLL_MS 200

/* Every line has a bar before it, so that no text can pass for the end of the call. */
static void add_exactly(struct buf *out, const char *text)
{
    struct buf safe = {0};
    visible_text(&safe, text);
    buf_puts(out, "  | ");
    for (const char *at = buf_text(&safe); *at; at++) {
        buf_putc(out, *at);
        buf_puts(out, *at == '\n' ? "  | " : "");
    }
    buf_putc(out, '\n');
    buf_release(&safe);
}

static void show_question(struct buf *out, const cJSON *arguments)
{
    const cJSON *option;
    int number = 0;
    buf_puts(out, "The agent asks:\n");
    add_exactly(out, json_string(arguments, "question", ""));
    cJSON_ArrayForEach(option, json_get(arguments, "options")) {
        buf_printf(out, "  %d. ", ++number);
        text_one_line(out, or_empty(cJSON_GetStringValue(option)), 2000);
        buf_putc(out, '\n');
    }
}

static void show_call(struct buf *out, const cJSON *approval, const cJSON *arguments)
{
    const cJSON *argument;
    buf_puts(out, json_get(approval, "kind") ? "This call waits for its result from a program: "
                                             : "This call waits for approval: ");
    text_one_line(out, json_string(approval, "tool", ""), 200);
    buf_putc(out, '\n');
    cJSON_ArrayForEach(argument, arguments) {
        char *text =
            cJSON_IsString(argument) ? xstrdup(argument->valuestring) : json_text(argument);
        buf_puts(out, "  ");
        text_one_line(out, argument->string ? argument->string : "", 200);
        buf_puts(out, ":\n");
        add_exactly(out, text);
        free(text);
    }
    static const char *const notes[][2] = {{"reason", "Why it asks: "},
                                           {"approvers", "Who may answer: "}};
    for (size_t i = 0; i < COUNT(notes); i++) {
        if (!json_get(approval, notes[i][0]))
            continue;
        buf_puts(out, notes[i][1]);
        text_one_line(out, json_string(approval, notes[i][0], ""), 2000);
        buf_putc(out, '\n');
    }
}

void approval_show(struct buf *out, const cJSON *approval)
{
    cJSON *arguments = json_parse_text(json_string(approval, "arguments", "{}"));
    const char *kind = json_string(approval, "kind", "");
    if (streq(kind, "question")) {
        show_question(out, arguments);
    } else if (streq(kind, "plan")) {
        buf_puts(out, "The agent's plan:\n");
        add_exactly(out, json_string(arguments, "plan", ""));
    } else {
        show_call(out, approval, arguments);
    }
    cJSON_Delete(arguments);
}

bool approval_prompt_is_possible(void)
{
    pid_t in_front = tcgetpgrp(STDIN_FILENO);
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO) && (in_front < 0 || in_front == getpgrp());
}

static void print_question(struct buf *text)
{
    buf_puts(text, "Run it? y, n [REASON], or Enter to answer later: ");
    /* What was typed before the call was shown must not count as an answer. */
    tcflush(STDIN_FILENO, TCIFLUSH);
    print_text(stderr, "%s", text->data);
    buf_release(text);
}

/* Returns false if the line is not a valid answer. */
static bool take_line(struct approval_prompt *prompt, char *line)
{
    line[strcspn(line, "\r\n")] = '\0';
    size_t size = strcspn(line, " ");
    const char *rest = line + size + strspn(line + size, " ");
    if (size && !*rest && !strncasecmp(line, "yes", size))
        prompt->outcome = PROMPT_APPROVED;
    else if (size && !strncasecmp(line, "no", size))
        prompt->outcome = PROMPT_DENIED;
    string_set(&prompt->reason, prompt->outcome == PROMPT_DENIED && *rest ? rest : NULL);
    return prompt->outcome || !*line;
}

void approval_prompt_ask(void *body, const atomic_bool *cancelled)
{
    struct approval_prompt *prompt = body;
    struct buf text = {0};
    approval_show(&text, prompt->approval);
    print_question(&text);
    while (!cancelled || !*cancelled) {
        char line[4 * KIB + 1] = "";
        if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, POLL_MS) > 0) {
            if (read(STDIN_FILENO, line, sizeof line - 1) <= 0 || take_line(prompt, line))
                return;
            print_question(&text);
        } else if (prompt->is_answered(prompt)) {
            prompt->outcome = PROMPT_ANSWERED_ELSEWHERE;
            break;
        }
    }
    file_write_all(STDERR_FILENO, "\n", 1);
}
