/* An update replaces a call's whole content. So live output is sent as its last lines, and only a
 * few times a second. */
#include "base/text.h"
#include "cli/acp/internal.h"

#define OUTPUT_BYTES (16 * KIB)
#define OUTPUT_INTERVAL_S 0.05

struct shown_call *calls_find(const struct thread *thread, const char *id)
{
    for (size_t i = 0; i < thread->call_count; i++)
        if (streq(thread->calls[i].id, id))
            return &thread->calls[i];
    return NULL;
}

static void remove_call(struct thread *thread, struct shown_call *call)
{
    free(call->id);
    free(call->tool);
    cJSON_Delete(call->arguments);
    buf_release(&call->output);
    thread->call_count--;
    memmove(call, call + 1, (size_t)(thread->calls + thread->call_count - call) * sizeof *call);
}

void calls_add(struct thread *thread, const cJSON *part)
{
    const cJSON *as_run = json_get(part, "normalized") ? json_get(part, "normalized") : part;
    struct shown_call *call = PUSH(thread->calls, thread->call_count);
    call->id = xstrdup(json_string(part, "id", ""));
    call->tool = xstrdup(json_string(as_run, "name", ""));
    call->arguments = json_parse_text(json_string(as_run, "arguments", "{}"));
    cJSON *update = update_new_call("tool_call", call->id, "pending");
    describe_call(thread, update, call->tool, call->arguments);
    update_send(thread, update);
}

void calls_start(struct thread *thread, const char *id)
{
    struct shown_call *call = calls_find(thread, id);
    if (!call || call->is_running)
        return;
    call->is_running = true;
    update_send(thread, update_new_call("tool_call_update", id, "in_progress"));
}

/* The check is shown like a call, from its first output on. */
static struct shown_call *current_check(struct thread *thread)
{
    for (size_t i = 0; i < thread->call_count; i++)
        if (!thread->calls[i].tool)
            return &thread->calls[i];
    struct shown_call *call = PUSH(thread->calls, thread->call_count);
    *call = (struct shown_call){.id = xformat("check-%lld", (long long)thread->seq),
                                .is_running = true};
    cJSON *update = update_new_call("tool_call", call->id, "in_progress");
    json_set_string(update, "title", "Run the check on a clean copy");
    json_set_string(update, "kind", "execute");
    update_send(thread, update);
    return call;
}

static void send_output(struct thread *thread, struct shown_call *call)
{
    struct buf text = {0};
    cJSON *update = update_new_call("tool_call_update", call->id, "in_progress");
    text_fold(&text, buf_text(&call->output), call->output.size);
    if (text.size)
        content_add_code(update, text.data);
    update_send(thread, update);
    call->is_running = true;
    call->has_unsent_output = false;
    buf_release(&text);
}

static void on_output_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)events;
    struct thread *thread = timer->data;
    bool is_quiet = true;
    for (size_t i = 0; i < thread->call_count; i++) {
        if (!thread->calls[i].has_unsent_output)
            continue;
        is_quiet = false;
        if (!stdio_rpc_is_behind(thread->acp->rpc))
            send_output(thread, &thread->calls[i]);
    }
    if (is_quiet)
        ev_timer_stop(loop, timer);
}

static void keep_last_lines(struct buf *output)
{
    if (output->size <= OUTPUT_BYTES)
        return;
    size_t start = utf8_floor(output->data, output->size - OUTPUT_BYTES);
    const char *newline = memchr(output->data + start, '\n', OUTPUT_BYTES / 2);
    buf_drop_front(output, newline ? (size_t)(newline + 1 - output->data) : start);
}

void calls_add_output(struct thread *thread, const cJSON *data)
{
    struct shown_call *call = json_bool(data, "check", false)
                                  ? current_check(thread)
                                  : calls_find(thread, json_string(data, "call", ""));
    if (!call)
        return;
    struct buf *output = &call->output;
    int64_t offset = json_count(data, "offset", 0);
    if (call->is_in_setup != json_bool(data, "setup", false)) {
        call->is_in_setup = !call->is_in_setup;
        call->output_offset = 0;
        buf_end_line(output);
        buf_puts(output, call->is_in_setup ? "[running setup first]\n" : "[setup has ended]\n");
    }
    if (offset != call->output_offset) {
        buf_end_line(output);
        buf_puts(output, offset ? "[...]\n" : "");
    }
    size_t size = output->size;
    json_bytes(output, json_string(data, "text", ""));
    call->output_offset = offset + (int64_t)(output->size - size);
    keep_last_lines(output);
    call->has_unsent_output = true;
    if (ev_is_active(&thread->output_timer))
        return;
    ev_timer_set(&thread->output_timer, 0, OUTPUT_INTERVAL_S);
    ev_timer_start(runtime_loop(), &thread->output_timer);
}

static const char *plan_status(const char *status)
{
    if (streq(status, "done") || streq(status, "completed"))
        return "completed";
    return streq(status, "in_progress") ? status : "pending";
}

static void send_plan(struct thread *thread, const cJSON *items)
{
    const cJSON *item;
    cJSON *update = update_new("plan"), *entries = json_set(update, "entries", cJSON_CreateArray());
    cJSON_ArrayForEach(item, items) {
        cJSON *entry = json_push(entries);
        json_set_string(entry, "content", json_string(item, "text", ""));
        json_set_string(entry, "priority", "medium");
        json_set_string(entry, "status", plan_status(json_string(item, "status", "")));
    }
    update_send(thread, update);
}

void calls_finish(struct thread *thread, const cJSON *result)
{
    struct shown_call *call = calls_find(thread, json_string(result, "call", ""));
    if (!call)
        return;
    bool has_failed = json_bool(result, "error", false) || json_number(result, "status", 0) != 0;
    cJSON *update =
        update_new_call("tool_call_update", call->id, has_failed ? "failed" : "completed");
    if (!has_failed)
        describe_content(thread, update, call->tool, call->arguments);
    /* The result of a write says whether it replaced a file, which its diff cannot. */
    if (!json_get(update, "content") || !streq(call->tool, "edit"))
        content_add_code(update, json_string(result, "text", ""));
    update_send(thread, update);
    if (json_get(result, "plan"))
        send_plan(thread, json_get(call->arguments, "items"));
    remove_call(thread, call);
}

void calls_finish_check(struct thread *thread, const cJSON *check)
{
    struct shown_call *call = current_check(thread);
    cJSON *update = update_new_call("tool_call_update", call->id,
                                    json_bool(check, "passed", false) ? "completed" : "failed");
    content_add_code(update, json_string(check, "text", ""));
    update_send(thread, update);
    remove_call(thread, call);
}

void calls_fail_all(struct thread *thread)
{
    while (thread->call_count) {
        update_send(thread, update_new_call("tool_call_update", thread->calls->id, "failed"));
        remove_call(thread, thread->calls);
    }
}

void calls_init(struct thread *thread)
{
    ev_init(&thread->output_timer, on_output_timer);
    thread->output_timer.data = thread;
}

void calls_release(struct thread *thread)
{
    ev_timer_stop(runtime_loop(), &thread->output_timer);
    while (thread->call_count)
        remove_call(thread, thread->calls);
    free(thread->calls);
}
