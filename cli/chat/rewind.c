/* /undo and /rewind. */
#include "base/text.h"
#include "cli/chat/internal.h"

#define FILES_NAMED 10

static void list_messages(struct chat *chat)
{
    for (size_t i = 0; i < chat->points.count; i++) {
        struct buf line = {0};
        text_one_line(&line, chat->points.items[i].text, (size_t)MAX(screen_width() - 9, 9));
        screen_print(&chat->screen, NULL, "%3zu. %s", i + 1, buf_text(&line));
        buf_release(&line);
    }
    screen_print(&chat->screen, ANSI_DIM,
                 "/rewind N takes the files and the conversation back to before message N.");
}

static void print_paths(struct chat *chat, const char *style, const char *before,
                        const cJSON *array, const char *after)
{
    struct list paths = {0};
    struct buf names = {0};
    json_strings(array, &paths);
    list_join(&names, &paths, FILES_NAMED);
    if (paths.count)
        screen_print(&chat->screen, style, "%s %s. %s", before, names.data, after);
    list_release(&paths);
    buf_release(&names);
}

static void on_rewound(void *context, const cJSON *job, const struct error *err)
{
    struct chat *chat = context;
    const cJSON *rewound = json_get(job, "rewound");
    if (err) {
        chat_print_error(chat, err);
        chat_cancel_move(chat);
        return;
    }
    buf_release(&chat->shell_log);
    print_paths(chat, NULL, "Put back", json_get(rewound, "files"),
                "If you had applied that work, /apply undoes it in your folder.");
    print_paths(chat, ANSI_YELLOW, "Left as you edited them:", json_get(rewound, "conflicts"),
                "They may still have some of the undone work.");
    if (chat->editor)
        editor_offer(chat->editor, json_string(rewound, "text", ""));
}

/* The number 0 means the job's last message, which may be from another client and not shown yet. */
static void rewind_to(struct chat *chat, size_t number)
{
    cJSON *params = cJSON_CreateObject();
    if (number)
        json_set_number(params, "before", (double)chat->points.items[number - 1].seq);
    chat->is_moving = true;
    chat->has_nothing_to_report = true;
    session_call(chat->session, OP_REWIND, params, on_rewound, chat);
}

static bool has_messages(struct chat *chat)
{
    if (!chat->points.count)
        screen_print(&chat->screen, NULL, "There is nothing to undo. /new starts another job.");
    return chat->points.count > 0;
}

void rewind_choose(struct chat *chat, const char *words)
{
    char *end;
    unsigned long number = strtoul(words, &end, 10);
    if (!has_messages(chat))
        return;
    if (*end || number < 1 || number > chat->points.count)
        list_messages(chat);
    else
        rewind_to(chat, number);
}

void rewind_undo(struct chat *chat, const char *words)
{
    if (*words)
        screen_print(&chat->screen, ANSI_RED,
                     "/undo takes back one message. For more, use /rewind.");
    else if (has_messages(chat))
        rewind_to(chat, 0);
}
