/* /undo and /rewind. */
#include "base/text.h"
#include "cli/chat/internal.h"

void rewind_list(struct chat *chat)
{
    const cJSON *message;
    int number = 0;
    cJSON_ArrayForEach(message, chat->messages) {
        struct buf line = {0};
        text_one_line(&line, json_string(message, "text", ""), (size_t)MAX(screen_width() - 9, 9));
        screen_print(&chat->screen, NULL, "%3d. %s", ++number, buf_text(&line));
        buf_release(&line);
    }
    screen_print(&chat->screen, STYLE_DIM,
                 "/rewind N takes the files and the conversation back to before message N.");
}

void rewind_to(struct chat *chat, int number)
{
    (void)chat;
    (void)number;
}
