#include "cli/ui/progress.h"

#include "actors/model/request.h"

void progress_open(struct progress *progress, struct console *console)
{
    *progress = (struct progress){.console = console,
                                  .transcript = {.colour = console->is_terminal, .live = true}};
}

void progress_introduce(struct console *console, const char *heading)
{
    struct buf text = {0};
    transcript_styled(&text, console->is_terminal, "1", heading);
    buf_putc(&text, '\n');
    console_write(console, &text);
}

void progress_add(struct progress *progress, enum event_type type, const cJSON *data)
{
    struct console *console = progress->console;
    struct transcript *transcript = &progress->transcript;
    struct buf text = {0}, tally = {0};
    transcript_add(transcript, &text, type, data);
    if (type == EVENT_TEXT)
        buf_puts(&progress->streamed, json_string(data, "text", ""));
    if (type == EVENT_REPLY || type == EVENT_TROUBLE)
        buf_release(&progress->streamed);
    if (type == EVENT_REPLY) {
        transcript_tally(&tally, transcript->turns, &transcript->usage);
        console_end_line(console);
        console_status(console, tally.data);
        if (!console->is_terminal)
            buf_printf(&text, "[%s]\n", tally.data);
    }
    bool is_thinking = type == EVENT_THINKING;
    if (text.size &&
        (is_thinking != progress->was_thinking || !(is_thinking || type == EVENT_TEXT)))
        console_end_line(console);
    if (text.size)
        progress->was_thinking = is_thinking;
    console_write(console, &text);
    buf_release(&tally);
}

void progress_add_relayed(struct progress *progress, enum event_type type, const cJSON *data)
{
    size_t offset = (size_t)json_count(data, "offset", 0);
    if (!offset && progress->streamed.size) {
        console_end_line(progress->console);
        buf_release(&progress->streamed);
    }
    if (type != EVENT_TEXT || offset == progress->streamed.size)
        progress_add(progress, type, data);
}

/* If what streamed was of a reply that got lost, the whole text is shown afresh. */
static void add_missed_text(struct progress *progress, const cJSON *reply)
{
    struct buf text = {0};
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(reply, "parts"))
        buf_puts(&text, part_is(part, "text") ? json_string(part, "text", "") : "");
    bool goes_on = starts_with(buf_text(&text), buf_text(&progress->streamed));
    if (!goes_on)
        console_end_line(progress->console);
    cJSON *news = cJSON_CreateObject();
    json_set_string(news, "text", buf_text(&text) + (goes_on ? progress->streamed.size : 0));
    progress_add(progress, EVENT_TEXT, news);
    cJSON_Delete(news);
    buf_release(&text);
}

void progress_add_logged(struct progress *progress, enum event_type type, const cJSON *data)
{
    const cJSON *part;
    if (type == EVENT_REPLY)
        add_missed_text(progress, data);
    progress_add(progress, type, data);
    cJSON_ArrayForEach(part, json_get(data, "parts"))
        if (type == EVENT_REPLY && part_is(part, "call"))
            progress_add(progress, EVENT_CALL, part);
}

void progress_release(struct progress *progress)
{
    buf_release(&progress->streamed);
}
