#include "cli/ui/progress.h"

#include "base/clock.h"
#include "base/text.h"
#include "store/job/conversation.h"

/* A call gets a clock once it has run for this long. */
#define CLOCK_AFTER_S 1
/* Without a status line, the clock is written as a line of its own: this often for a command that
 * has output which was not shown, and for a silent one. */
#define REPORT_EVERY_S 5
#define REPORT_SILENCE_EVERY_S 30

void progress_open(struct progress *progress, struct console *console)
{
    *progress = (struct progress){
        .console = console,
        .transcript.style = {.colour = console->is_terminal,
                             .is_brief = true,
                             .has_status = console->is_terminal || console->sink}};
}

void progress_introduce(struct console *console, const char *heading)
{
    struct buf text = {0};
    transcript_styled(&text, console->is_terminal, ANSI_BOLD, heading);
    buf_putc(&text, '\n');
    console_write(console, &text);
}

/* Releases the text. */
static void write_as(struct progress *progress, enum event_type type, struct buf *text)
{
    if (text->size && type != progress->last_written) {
        console_end_line(progress->console);
        progress->last_written = type;
    }
    console_write(progress->console, text);
}

/* For whole lines that are not about the running call. */
static void write_lines(struct progress *progress, struct buf *text)
{
    if (text->size)
        output_view_interrupt(&progress->calls.output);
    write_as(progress, EVENT_UNKNOWN, text);
}

static void add_clock(struct buf *out, const struct call_view *calls)
{
    const char *latest = output_view_latest(&calls->output);
    buf_puts(out, streq(calls->current, "") ? "[check " : "[");
    buf_puts(out, calls->is_in_setup ? "setup " : "");
    call_view_duration(out, calls->since ? clock_wall() - calls->since : 0);
    buf_puts(out, "] ");
    size_t start = out->size;
    text_one_line(out, latest ? latest + strspn(latest, " \t") : "", BRIEF_LINE_BYTES);
    for (size_t i = start; i < out->size; i++)
        if (out->data[i] == '\t')
            out->data[i] = ' ';
}

static void update_status(struct progress *progress)
{
    const struct call_view *calls = &progress->calls;
    const struct transcript *transcript = &progress->transcript;
    struct buf line = {0};
    if (!transcript->style.has_status)
        return;
    bool has_latest = calls->is_running && output_view_latest(&calls->output);
    bool is_long = calls->is_running && clock_wall() - calls->since >= CLOCK_AFTER_S;
    if (has_latest || is_long)
        add_clock(&line, calls);
    if (!has_latest && transcript->turns)
        transcript_tally(&line, transcript->turns, &transcript->usage);
    buf_trim(&line);
    if (line.size || progress->has_status_line)
        console_status(progress->console, line.size ? line.data : NULL);
    progress->has_status_line = line.size;
    buf_release(&line);
}

static void begin_turn(struct progress *progress)
{
    struct buf heading = {0};
    if (!progress->has_heading)
        transcript_begin_turn(&progress->transcript, &heading);
    progress->has_heading = true;
    write_lines(progress, &heading);
}

static void write_text(struct progress *progress, const char *text)
{
    struct buf escaped = {0};
    buf_puts(&progress->streamed, text);
    text_escape(&escaped, text, strlen(text));
    write_as(progress, EVENT_TEXT, &escaped);
}

static void write_thinking(struct progress *progress, const char *text)
{
    const struct style *style = &progress->transcript.style;
    struct buf styled = {0};
    if (!style->is_brief && progress->last_written != EVENT_THINKING)
        transcript_styled(&styled, style->colour, ANSI_DIM, "thinking: ");
    transcript_styled(&styled, style->colour, ANSI_DIM, text);
    write_as(progress, EVENT_THINKING, &styled);
}

static void forget_reply(struct progress *progress)
{
    console_end_line(progress->console);
    progress->last_written = EVENT_UNKNOWN;
    buf_release(&progress->streamed);
    progress->thinking_bytes = 0;
}

/* Live text may have gaps, so it is shown only where it continues what has been shown. */
static void add_text(struct progress *progress, const cJSON *piece)
{
    size_t offset = (size_t)json_count(piece, "offset", 0);
    if (!offset && progress->streamed.size)
        forget_reply(progress);
    begin_turn(progress);
    if (offset == progress->streamed.size)
        write_text(progress, json_string(piece, "text", ""));
}

static void add_thinking(struct progress *progress, const cJSON *piece)
{
    const char *text = json_string(piece, "text", "");
    bool continues = (size_t)json_count(piece, "offset", 0) == progress->thinking_bytes;
    progress->thinking_bytes = continues ? progress->thinking_bytes + strlen(text) : 0;
    begin_turn(progress);
    if (continues || progress->transcript.style.is_brief)
        write_thinking(progress, text);
}

static void add_missed_thinking(struct progress *progress, const cJSON *reply)
{
    const cJSON *part;
    if (progress->transcript.style.is_brief || progress->thinking_bytes)
        return;
    cJSON_ArrayForEach(part, json_get(reply, "parts")) {
        struct buf line = {0};
        const char *text = json_string(part, "text", "");
        if (part_is(part, "reasoning") && !text_is_blank(text))
            style_line(&progress->transcript.style, &line, ANSI_DIM, "thinking: ", text);
        write_lines(progress, &line);
    }
}

/* If the streamed text belonged to a reply that was lost, the whole text is shown again. */
static void add_missed_text(struct progress *progress, const cJSON *reply)
{
    struct buf text = {0};
    const cJSON *part;
    cJSON_ArrayForEach(part, json_get(reply, "parts"))
        buf_puts(&text, part_is(part, "text") ? json_string(part, "text", "") : "");
    if (!starts_with(buf_text(&text), buf_text(&progress->streamed)))
        forget_reply(progress);
    write_text(progress, buf_text(&text) + progress->streamed.size);
    buf_release(&text);
}

static void finish_reply(struct progress *progress, const cJSON *reply)
{
    begin_turn(progress);
    add_missed_thinking(progress, reply);
    add_missed_text(progress, reply);
    forget_reply(progress);
    progress->has_heading = false;
}

static void add_notice(struct progress *progress, enum event_type type, const cJSON *data)
{
    struct transcript *transcript = &progress->transcript;
    struct buf text = {0};
    if (type == EVENT_MESSAGE && transcript->style.is_chat)
        return;
    transcript_add(transcript, &text, type, data);
    if (type == EVENT_REPLY && transcript->style.is_brief && !transcript->style.has_status) {
        buf_putc(&text, '[');
        transcript_tally(&text, transcript->turns, &transcript->usage);
        buf_puts(&text, "]\n");
    }
    write_lines(progress, &text);
}

static void add_to_calls(struct progress *progress, const struct event *event, const cJSON *data)
{
    struct event timed = *event;
    struct buf text = {0};
    if (!event->seq)
        timed.time = clock_wall();
    call_view_add(&progress->calls, &progress->transcript.style, &text, &timed, data);
    write_as(progress, EVENT_OUTPUT, &text);
}

void progress_event(struct progress *progress, const struct event *event, const cJSON *data)
{
    if (event->type == EVENT_TEXT)
        add_text(progress, data);
    else if (event->type == EVENT_THINKING)
        add_thinking(progress, data);
    else if (event->type == EVENT_REPLY)
        finish_reply(progress, data);
    else if (event->type == EVENT_TROUBLE)
        forget_reply(progress);
    /* The call that a job has parked at comes before the end. */
    if (event->type == EVENT_END)
        add_to_calls(progress, event, data);
    add_notice(progress, event->type, data);
    if (event->type != EVENT_END)
        add_to_calls(progress, event, data);
    if (progress->is_ticking)
        update_status(progress);
}

static void report_clock(struct progress *progress)
{
    struct call_view *calls = &progress->calls;
    struct buf clock = {0}, line = {0};
    const char *latest = output_view_latest(&calls->output);
    bool has_news = latest && !streq(latest, progress->reported_line);
    double now = clock_wall();
    bool has_reported = progress->reported_at > calls->since;
    double wait_s = has_reported ? REPORT_EVERY_S : CLOCK_AFTER_S;
    if (now <
        MAX(progress->reported_at, calls->since) + (has_news ? wait_s : REPORT_SILENCE_EVERY_S))
        return;
    progress->reported_at = now;
    string_set(&progress->reported_line, latest);
    add_clock(&clock, calls);
    style_line(&progress->transcript.style, &line, ANSI_DIM, "  ... ", clock.data);
    write_lines(progress, &line);
    buf_release(&clock);
}

void progress_finish(struct progress *progress)
{
    struct buf text = {0};
    call_view_show_next(&progress->calls, &progress->transcript.style, &text);
    write_as(progress, EVENT_OUTPUT, &text);
}

void progress_tick(struct progress *progress)
{
    const struct call_view *calls = &progress->calls;
    if (calls->is_running && clock_wall() - calls->since >= CLOCK_AFTER_S)
        progress_finish(progress);
    if (calls->is_running && !progress->transcript.style.has_status)
        report_clock(progress);
    progress->is_ticking = true;
    update_status(progress);
}

void progress_release(struct progress *progress)
{
    buf_release(&progress->streamed);
    call_view_release(&progress->calls);
    string_set(&progress->reported_line, NULL);
}

static bool show_event(void *context, const struct event *event)
{
    struct progress *progress = context;
    cJSON *data = json_parse_text(event->data);
    progress_event(progress, event, data);
    cJSON_Delete(data);
    return !progress->console->is_closed;
}

static void tick(void *progress)
{
    progress_tick(progress);
}

struct event_reader progress_reader(struct progress *progress, bool follows)
{
    return (struct event_reader){.follows = follows,
                                 .wants_live = follows,
                                 .on_event = show_event,
                                 .on_tick = follows ? tick : NULL,
                                 .context = progress};
}

int progress_watch(struct client_job *job, const char *heading, struct error *err)
{
    if (job->viewer)
        return client_job_read_events(job, job->viewer, err);
    struct console console;
    struct progress progress;
    console_open(&console, NULL);
    progress_open(&progress, &console);
    struct event_reader reader = progress_reader(&progress, true);
    reader.seq = job->seen;
    if (heading)
        progress_introduce(&console, heading);
    if (client_job_status(job) == JOB_QUEUED)
        console_status(&console, job_status_name(JOB_QUEUED));
    int result = client_job_read_events(job, &reader, err);
    progress_release(&progress);
    console_close(&console);
    return result;
}
