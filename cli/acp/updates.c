#include "base/visible.h"
#include "cli/acp/internal.h"

cJSON *update_new(const char *kind)
{
    cJSON *update = cJSON_CreateObject();
    json_set_string(update, "sessionUpdate", kind);
    return update;
}

cJSON *update_new_call(const char *kind, const char *id, const char *status)
{
    cJSON *call = kind ? update_new(kind) : cJSON_CreateObject();
    json_set_string(call, "toolCallId", id);
    json_set_string(call, "status", status);
    return call;
}

/* A resumed session reads the log too, but the editor has it already. */
void update_send(struct thread *thread, cJSON *update)
{
    if (thread->is_closing || (thread->open_request && thread->opening != OPEN_LOAD)) {
        cJSON_Delete(update);
        return;
    }
    cJSON *params = cJSON_CreateObject();
    json_set_string(params, "sessionId", thread->id);
    json_set(params, "update", update);
    stdio_rpc_notify(thread->acp->rpc, "session/update", params);
}

static cJSON *text_block(const char *text)
{
    cJSON *block = cJSON_CreateObject();
    json_set_string(block, "type", "text");
    json_set_string(block, "text", text);
    return block;
}

void update_block(struct thread *thread, const char *kind, cJSON *block)
{
    struct chunks *chunks = &thread->chunks;
    chunks->number += !streq(chunks->kind, kind);
    chunks->kind = kind;
    char *id = xformat("%s-%zu", chunks->prefix, chunks->number);
    cJSON *update = update_new(kind);
    json_set_string(update, "messageId", id);
    json_set(update, "content", block);
    update_send(thread, update);
    free(id);
}

void update_chunk(struct thread *thread, const char *kind, const char *text)
{
    if (*text)
        update_block(thread, kind, text_block(text));
}

/* Some editors join all chunks of the agent, so the blank lines keep it apart. */
void update_notice(struct thread *thread, const char *format, ...)
{
    struct buf text = {0}, shown = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    buf_trim(&text);
    buf_puts(&shown, "\n\n");
    visible_text(&shown, buf_text(&text));
    buf_puts(&shown, "\n\n");
    thread->chunks.kind = NULL;
    update_chunk(thread, "agent_message_chunk", shown.data);
    thread->chunks.kind = NULL;
    buf_release(&text);
    buf_release(&shown);
}

static cJSON *push_to(cJSON *call, const char *key)
{
    cJSON *array = json_get(call, key);
    return json_push(array ? array : json_set(call, key, cJSON_CreateArray()));
}

void content_add_markdown(cJSON *call, const char *text)
{
    cJSON *item = push_to(call, "content");
    json_set_string(item, "type", "content");
    json_set(item, "content", text_block(text));
}

/* The fence is longer than any in the text, so that nothing in it is taken for Markdown. */
void content_fence(struct buf *out, const char *text)
{
    struct buf fence = {0};
    buf_puts(&fence, "```");
    for (const char *at = text; (at = strchr(at, '`'));) {
        size_t run = strspn(at, "`");
        while (fence.size <= run)
            buf_putc(&fence, '`');
        at += run;
    }
    buf_printf(out, "%s\n%s", fence.data, text);
    buf_end_line(out);
    buf_puts(out, fence.data);
    buf_release(&fence);
}

void content_add_code(cJSON *call, const char *text)
{
    struct buf shown = {0}, block = {0};
    visible_text(&shown, text);
    content_fence(&block, buf_text(&shown));
    content_add_markdown(call, block.data);
    buf_release(&shown);
    buf_release(&block);
}

void content_add_diff(cJSON *call, const char *path, const char *old, const char *new)
{
    cJSON *item = push_to(call, "content");
    json_set_string(item, "type", "diff");
    json_set_string(item, "path", path);
    json_set_string(item, "oldText", old);
    json_set_string(item, "newText", new);
}

void content_add_location(cJSON *call, const char *path, int64_t line)
{
    cJSON *location = push_to(call, "locations");
    json_set_string(location, "path", path);
    if (line > 0 && line <= UINT32_MAX)
        json_set_number(location, "line", (double)line);
}
