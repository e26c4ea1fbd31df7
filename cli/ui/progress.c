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
    if (type == EVENT_MESSAGE && progress->hides_person &&
        streq(json_string(data, "from", ""), "person"))
        return;
    transcript_add(transcript, &text, type, data);
    if (type == EVENT_TEXT)
        buf_puts(&progress->streamed, json_string(data, "text", ""));
    if (type == EVENT_REPLY || type == EVENT_TROUBLE)
        buf_release(&progress->streamed);
    if (type == EVENT_REPLY) {
        transcript_tally(&tally, transcript->turns, &transcript->usage);
        console_end_line(console);
        console_status(console, tally.data);
        if (!console->is_terminal && !console->sink)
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

/* Live text may have gaps, so it is shown only where it continues what has been shown. */
static void add_live(struct progress *progress, enum event_type type, const cJSON *data)
{
    size_t offset = (size_t)json_count(data, "offset", 0);
    if (type != EVENT_THINKING && !offset && progress->streamed.size) {
        console_end_line(progress->console);
        buf_release(&progress->streamed);
    }
    if (type != EVENT_TEXT || offset == progress->streamed.size)
        progress_add(progress, type, data);
}

/* If the streamed text belonged to a reply that was lost, the whole text is shown again. */
static void add_missed_text(struct progress *progress, const cJSON *reply)
{
    struct buf text = {0};
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(reply, "parts"))
        buf_puts(&text, part_is(part, "text") ? json_string(part, "text", "") : "");
    bool continues = starts_with(buf_text(&text), buf_text(&progress->streamed));
    if (!continues)
        console_end_line(progress->console);
    cJSON *missed = cJSON_CreateObject();
    json_set_string(missed, "text", buf_text(&text) + (continues ? progress->streamed.size : 0));
    progress_add(progress, EVENT_TEXT, missed);
    cJSON_Delete(missed);
    buf_release(&text);
}

/* A reply also shows its calls, and whatever of its text has not come live. */
static void add_logged(struct progress *progress, enum event_type type, const cJSON *data)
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

void progress_event(struct progress *progress, const struct event *event, const cJSON *data)
{
    if (event->seq)
        add_logged(progress, event->type, data);
    else if (event->type != EVENT_CALL)
        add_live(progress, event->type, data);
}

void progress_tick(struct progress *progress)
{
    struct buf tally = {0};
    if (!progress->transcript.turns)
        return;
    transcript_tally(&tally, progress->transcript.turns, &progress->transcript.usage);
    console_status(progress->console, tally.data);
    buf_release(&tally);
}

static bool show_event(void *progress, const struct event *event)
{
    cJSON *data = json_parse_text(event->data);
    progress_event(progress, event, data);
    cJSON_Delete(data);
    return true;
}

int progress_watch(struct client_job *job, const char *heading, struct error *err)
{
    if (job->viewer)
        return client_job_read_events(job, job->viewer, err);
    struct console console;
    struct progress progress;
    struct event_reader reader = {.seq = job->seen,
                                  .follows = true,
                                  .wants_live = true,
                                  .on_event = show_event,
                                  .context = &progress};
    console_open(&console, NULL);
    progress_open(&progress, &console);
    if (heading)
        progress_introduce(&console, heading);
    if (client_job_status(job) == JOB_QUEUED)
        console_status(&console, job_status_name(JOB_QUEUED));
    int result = client_job_read_events(job, &reader, err);
    progress_release(&progress);
    console_close(&console);
    return result;
}
