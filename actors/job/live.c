#include "actors/job/internal.h"
#include "base/clock.h"

#define MAX_BACKLOG LIVE_BURST

static cJSON *new_piece(const struct buf *text, uint64_t offset)
{
    cJSON *data = cJSON_CreateObject();
    json_set_string(data, "text", buf_text(text));
    json_set_number(data, "offset", (double)offset);
    return data;
}

static struct secret_stream *stream_of(struct job *job, enum event_type type)
{
    return type == EVENT_TEXT ? &job->live.text : &job->live.thinking;
}

/* Releases the text, which has just left the stream. */
static void announce_text(struct job *job, enum event_type type, struct buf *text)
{
    if (text->size)
        job_announce(job, type, new_piece(text, stream_of(job, type)->offset - text->size));
    buf_release(text);
}

static void finish_text(struct job *job, enum event_type type)
{
    struct buf rest = {0};
    secret_stream_end(stream_of(job, type), &rest);
    announce_text(job, type, &rest);
}

void live_add_text(struct job *job, enum event_type type, const char *text)
{
    struct secret_stream *stream = stream_of(job, type);
    struct buf ready = {0};
    if (!job_is_watched(job, type)) {
        secret_stream_skip(stream, strlen(text));
        return;
    }
    if (type == EVENT_TEXT && !stream->offset)
        finish_text(job, EVENT_THINKING);
    secret_stream_add(stream, &ready, text, strlen(text));
    announce_text(job, type, &ready);
}

void live_finish_reply(struct job *job)
{
    finish_text(job, EVENT_THINKING);
    finish_text(job, EVENT_TEXT);
}

void live_forget_reply(struct job_live *live)
{
    secret_stream_release(&live->text);
    secret_stream_release(&live->thinking);
}

void live_announce_trouble(struct job *job, const char *text)
{
    size_t offset = job->live.text.offset;
    live_forget_reply(&job->live);
    if (job_is_watched(job, EVENT_TROUBLE))
        job_announce(job, EVENT_TROUBLE,
                     new_piece(&(struct buf){.data = (char *)text, .size = strlen(text)}, offset));
}

static cJSON *new_output(const struct job *job, const struct buf *text, uint64_t offset)
{
    cJSON *data = new_piece(text, offset);
    if (job->live.command.call)
        json_set_string(data, "call", job->live.command.call);
    else
        json_set_bool(data, "check", true);
    if (job->live.command.is_in_setup)
        json_set_bool(data, "setup", true);
    return data;
}

/* Releases the text, which has just left the stream. */
static void announce_output(struct job *job, struct buf *text)
{
    struct live_command *command = &job->live.command;
    struct buf *backlog = &command->backlog;
    uint64_t offset = command->secrets.offset - text->size;
    if (text->size) {
        if (offset != command->backlog_offset + backlog->size)
            buf_resize(backlog, 0);
        buf_add(backlog, text->data, text->size);
        if (backlog->size > MAX_BACKLOG)
            buf_drop_front(backlog, utf8_floor(backlog->data, backlog->size - MAX_BACKLOG));
        command->backlog_offset = command->secrets.offset - backlog->size;
        job_announce(job, EVENT_OUTPUT, new_output(job, text, offset));
    }
    buf_release(text);
}

static void watch_command(struct job *job)
{
    struct live_command *command = &job->live.command;
    if (command->is_watched)
        return;
    uint32_t *number = NEW(uint32_t);
    *number = command->number;
    command->is_watched = actor_tell(&job->actor, command->vm, &vm_watch, number);
}

static void forget_command(struct job *job)
{
    struct live_command *command = &job->live.command;
    if (!command->vm)
        return;
    bus_remove_source(job->services->bus, actor_job(&job->actor), job->actor.id);
    free(command->call);
    text_stream_release(&command->plain);
    secret_stream_release(&command->secrets);
    buf_release(&command->backlog);
    *command = (struct live_command){0};
}

void live_begin_command(struct job *job, actor_id vm, uint32_t number, const char *call)
{
    forget_command(job);
    job->live.command = (struct live_command){.vm = vm, .number = number, .call = xstrdup(call)};
    bus_add_source(job->services->bus, job->request->key, job->actor.id);
    if (!job_is_watched(job, EVENT_OUTPUT))
        return;
    watch_command(job);
    /* No other event says that the check has begun. */
    if (!call)
        job_announce(job, EVENT_OUTPUT, new_output(job, &(struct buf){0}, 0));
}

/* Sends what has been held back of a script that has ended. */
static void finish_output(struct job *job)
{
    struct live_command *command = &job->live.command;
    struct buf plain = {0}, ready = {0};
    if (!command->received)
        return;
    text_stream_end(&command->plain, &plain);
    secret_stream_add(&command->secrets, &ready, buf_text(&plain), plain.size);
    secret_stream_end(&command->secrets, &ready);
    announce_output(job, &ready);
    buf_release(&plain);
}

void live_end_command(struct job *job, uint32_t number, bool is_complete)
{
    struct live_command *command = &job->live.command;
    if (!command->vm || command->number != number)
        return;
    if (is_complete)
        finish_output(job);
    forget_command(job);
}

/* Setup may run several times for the check, and viewers get those runs as one text. */
static void begin_script(struct job *job, bool is_setup)
{
    struct live_command *command = &job->live.command;
    if (!is_setup && !command->is_in_setup)
        return;
    finish_output(job);
    text_stream_release(&command->plain);
    command->received = 0;
    if (is_setup == command->is_in_setup)
        return;
    secret_stream_release(&command->secrets);
    buf_release(&command->backlog);
    command->backlog_offset = 0;
    command->is_in_setup = is_setup;
    job_announce(job, EVENT_OUTPUT, new_output(job, &(struct buf){0}, 0));
}

void live_on_output(void *self, struct message *note)
{
    struct job *job = self;
    struct live_command *command = &job->live.command;
    const struct vm_output *output = note->body;
    struct buf plain = {0}, ready = {0};
    if (note->from != command->vm || output->call != command->number)
        return;
    if (output->is_start)
        begin_script(job, output->is_setup);
    if (output->is_start || output->offset < command->received)
        return;
    if (output->offset > command->received) {
        text_stream_release(&command->plain);
        secret_stream_skip(&command->secrets, output->offset - command->received);
    }
    command->received = output->offset + output->bytes.size;
    text_stream_add(&command->plain, &plain, output->bytes.data, output->bytes.size);
    secret_stream_add(&command->secrets, &ready, buf_text(&plain), plain.size);
    announce_output(job, &ready);
    buf_release(&plain);
}

void live_on_backlog(void *self, struct message *request)
{
    struct job *job = self;
    struct live_command *command = &job->live.command;
    struct bus_note *note = request->body;
    if (command->vm) {
        cJSON *data = new_output(job, &command->backlog, command->backlog_offset);
        note->after = job->log.position.seq;
        json_set_number(data, "after", (double)note->after);
        struct event event = {.time = clock_wall(), .type = EVENT_OUTPUT, .data = json_text(data)};
        *PUSH(note->events, note->count) = event;
        cJSON_Delete(data);
        watch_command(job);
    }
    actor_reply(request, NULL);
}

void live_release(struct job *job)
{
    live_forget_reply(&job->live);
    forget_command(job);
}
