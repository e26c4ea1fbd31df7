/* bash, and process for the commands that it starts in the background. */
#include "actors/tools/tool.h"
#include "base/text.h"

#define COMMAND_MOST (3 * MIB)
#define OUTPUT_BYTES 30000

static double timeout_of(const struct tool_call *call, const cJSON *settings, double fallback_s)
{
    double asked_s = json_number(call->arguments, "timeout_ms", 0) / 1000;
    return asked_s > 0 ? MAX(MIN(asked_s, tool_max_timeout_s(settings)), 0.001) : fallback_s;
}

static int prepare_bash(struct tool_call *call, const cJSON *settings, struct vm_call *on_vm,
                        struct error *err)
{
    const char *command = json_string(call->arguments, "command", "");
    bool background = json_bool(call->arguments, "background", false);
    if (json_has_nul(command))
        return error_set(err, ERR_USAGE, "Write it as \\0 for printf.",
                         "a command cannot hold a NUL");
    if (strlen(command) > COMMAND_MOST)
        return error_set(err, ERR_USAGE, "Put long text in a file first.",
                         "the command is longer than 3 MiB");
    on_vm->kind = background ? CALL_START : CALL_RUN;
    on_vm->script = xstrdup(command);
    on_vm->timeout_s = timeout_of(call, settings, background ? 0 : tool_timeout_s(settings));
    return 0;
}

static void add_log_path(struct buf *out, const struct vm_call *on_vm)
{
    text_escape(out, on_vm->log, strlen(on_vm->log));
}

static void add_output(struct tool_call *call, const struct vm_call *on_vm)
{
    struct buf *out = &call->text;
    bool cut = vm_call_text(out, on_vm, call->max_bytes);
    if (cut && *on_vm->log) {
        buf_end_line(out);
        buf_printf(out, "[The whole output, up to %zu MiB, is in ", OUTPUT_LOG_MOST / MIB);
        add_log_path(out, on_vm);
        buf_puts(out, " ; read or search it with bash.]");
    }
}

static void add_ending(struct tool_call *call, const struct vm_call *on_vm, bool even_success)
{
    struct buf *out = &call->text;
    json_set_number(call->extra, "status", on_vm->status);
    if (!on_vm->status && !even_success && !(on_vm->ending & (DONE_TIMED_OUT | DONE_KILLED)))
        return;
    buf_end_line(out);
    if (on_vm->ending & DONE_TIMED_OUT && on_vm->kind == CALL_RUN)
        buf_printf(out, "[timed out after %g s, and was killed]", on_vm->timeout_s);
    else if (on_vm->ending & (DONE_TIMED_OUT | DONE_KILLED))
        buf_puts(out, on_vm->ending & DONE_KILLED ? "[killed]" : "[timed out, and was killed]");
    else
        buf_printf(out, "[exit status %d]", on_vm->status);
    if (on_vm->ending & DONE_TIMED_OUT)
        json_set_bool(call->extra, "error", true);
}

static void conclude_bash(struct tool_call *call, const struct vm_call *on_vm)
{
    if (on_vm->kind == CALL_RUN) {
        add_output(call, on_vm);
        add_ending(call, on_vm, false);
        return;
    }
    buf_printf(&call->text, "Started in the background with id %u", call->id);
    if (*on_vm->log) {
        buf_puts(&call->text, "; its output goes to ");
        add_log_path(&call->text, on_vm);
    }
    json_set_number(call->extra, "process", call->id);
}

static int prepare_process(struct tool_call *call, const cJSON *settings, struct vm_call *on_vm,
                           struct error *err)
{
    (void)err;
    const char *action = json_string(call->arguments, "action", "");
    on_vm->kind = same(action, "kill") ? CALL_STOP : CALL_WAIT;
    on_vm->process = (uint32_t)json_count(call->arguments, "id", 0);
    on_vm->timeout_s =
        same(action, "wait") ? timeout_of(call, settings, tool_max_timeout_s(settings)) : 0;
    return 0;
}

static void conclude_process(struct tool_call *call, const struct vm_call *on_vm)
{
    if (on_vm->ending & DONE_NO_PROCESS) {
        buf_printf(&call->text, "This machine has no background process with id %u.",
                   on_vm->process);
        json_set_bool(call->extra, "error", true);
        return;
    }
    add_output(call, on_vm);
    if (!(on_vm->ending & DONE_RUNNING)) {
        add_ending(call, on_vm, true);
        return;
    }
    buf_end_line(&call->text);
    buf_puts(&call->text, "[still running]");
    json_set_bool(call->extra, "waited", on_vm->timeout_s > 0);
}

const struct tool_kind bash_tool = {.name = "bash",
                                    .subject = "command",
                                    .max_bytes = OUTPUT_BYTES,
                                    .prepare = prepare_bash,
                                    .conclude = conclude_bash};
const struct tool_kind process_tool = {.name = "process",
                                       .max_bytes = OUTPUT_BYTES,
                                       .prepare = prepare_process,
                                       .conclude = conclude_process};
