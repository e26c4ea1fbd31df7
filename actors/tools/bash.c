/* bash runs a command on a VM. process acts on a command that bash started in the background. */
#include "actors/tools/bash.h"

#include <ctype.h>

#include "actors/tools/background.h"
#include "actors/tools/files/workspace.h"
#include "base/path.h"
#include "base/text.h"

#define MAX_COMMAND (3 * MIB)
#define BYTES_PER_TOKEN 4
/* The most output that max_output_tokens can ask for, unless the config sets max_bytes. */
#define MAX_ASKED_BYTES 50000

static bool is_shell_with_script(const struct list *words)
{
    if (words->count != 3)
        return false;
    const char *name = path_name(words->items[0]), *flags = words->items[1];
    return (streq(name, "bash") || streq(name, "sh")) &&
           (streq(flags, "-c") || streq(flags, "-lc"));
}

/* Quotes a word only if it needs it, so that a policy rule for "git push" matches
 * ["git", "push"]. */
static void add_word(struct buf *command, const char *word)
{
    bool is_plain = *word;
    for (const char *at = word; *at; at++)
        is_plain &= isalnum((uint8_t)*at) || strchr(command->size ? "_-./+@:,%=" : "_-./+", *at);
    buf_puts(command, command->size ? " " : "");
    if (is_plain)
        buf_puts(command, word);
    else
        buf_shell_word(command, word);
}

static void join_argv(cJSON *arguments)
{
    const cJSON *argv = json_get(arguments, "command");
    struct list words = {0};
    struct buf command = {0};
    if (!cJSON_IsArray(argv))
        return;
    json_strings(argv, &words);
    for (size_t i = 0; i < words.count; i++)
        add_word(&command, words.items[i]);
    if (words.count && words.count == (size_t)cJSON_GetArraySize(argv))
        json_set_string(arguments, "command",
                        is_shell_with_script(&words) ? words.items[2] : command.data);
    list_release(&words);
    buf_release(&command);
}

static int normalize_bash(cJSON *arguments, const cJSON *settings, struct error *err)
{
    (void)settings;
    join_argv(arguments);
    /* Such a command may continue in the background, so rules about "background" must match it. */
    if (json_get(arguments, "yield_time_ms"))
        return tool_imply_argument(arguments, "background", cJSON_CreateTrue(), "yield_time_ms",
                                   err);
    return 0;
}

static double timeout_of(const struct tool_call *call, const cJSON *settings, double fallback_s)
{
    double asked_s = json_number(call->arguments, "timeout_ms", 0) / 1000;
    return asked_s > 0 ? MAX(MIN(asked_s, tool_max_timeout_s(settings)), 0.001) : fallback_s;
}

/* Changes the folder for this command only. The guest's shell sets __workspace, and if __back is
 * set, starts the next command there. */
static void add_workdir(struct buf *script, const struct tool_call *call, const char *workdir)
{
    const char *below = *workdir == '/' ? view_below_root(&call->roots, workdir) : NULL;
    bool is_in_home = path_inside(workdir, "~");
    buf_puts(script, "__back=$PWD; builtin cd -- ");
    if (is_in_home) {
        buf_puts(script, "~/");
        buf_shell_word(script, path_inside(workdir, "~"));
    } else if (*workdir == '/' && !below) {
        buf_shell_word(script, workdir);
    } else {
        char *path = below ? xstrdup(below) : workspace_join_start(call, workdir);
        buf_puts(script, "\"${__workspace:?}\"/");
        buf_shell_word(script, path);
        free(path);
    }
    buf_puts(script, " || builtin exit; ");
}

static void limit_output(struct tool_call *call)
{
    size_t tokens = (size_t)json_count(call->arguments, "max_output_tokens", 0);
    size_t max = json_get(call->settings, "max_bytes") ? call->max_bytes : MAX_ASKED_BYTES;
    if (tokens)
        call->max_bytes = MIN(tokens * BYTES_PER_TOKEN, max);
}

static int prepare_bash(struct tool_call *call, const cJSON *settings, struct vm_call *on_vm,
                        struct error *err)
{
    const char *command = json_string(call->arguments, "command", "");
    const char *workdir = json_string(call->arguments, "workdir", "");
    bool background = json_bool(call->arguments, "background", false);
    if (json_has_nul(command) || json_has_nul(workdir))
        return error_set(err, ERR_USAGE, "Write it as \\0 for printf.",
                         "a command cannot contain a NUL");
    if (strlen(command) > MAX_COMMAND || strlen(workdir) > LIMIT_PATH)
        return error_set(err, ERR_USAGE, "Put long text in a file first.",
                         "the command is longer than 3 MiB, or its workdir than 4,000 bytes");
    struct buf script = {0};
    if (*workdir)
        add_workdir(&script, call, workdir);
    buf_puts(&script, command);
    limit_output(call);
    on_vm->kind = background ? CALL_START : CALL_RUN;
    on_vm->script = buf_detach(&script);
    on_vm->timeout_s = timeout_of(call, settings, background ? 0 : tool_timeout_s(settings));
    if (json_get(call->arguments, "yield_time_ms")) {
        double max_ms = MIN(tool_max_timeout_s(settings) * 1000, UINT32_MAX);
        on_vm->kind = CALL_RUN;
        on_vm->yield_ms =
            (uint32_t)MAX(MIN(json_number(call->arguments, "yield_time_ms", 0), max_ms), 1);
    }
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
        buf_printf(out, "[The whole output, up to %zu MiB, is in ", MAX_OUTPUT_LOG / MIB);
        add_log_path(out, on_vm);
        buf_puts(out, " ; read or search that file.]");
    }
}

static void add_exit_status(struct tool_call *call, const struct vm_call *on_vm, bool even_success)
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

void bash_finish(struct tool_call *call, const struct vm_call *on_vm)
{
    if (on_vm->kind == CALL_RUN)
        add_output(call, on_vm);
    if (on_vm->kind == CALL_RUN && !(on_vm->ending & DONE_RUNNING)) {
        add_exit_status(call, on_vm, false);
        return;
    }
    buf_end_line(&call->text);
    buf_printf(&call->text, "%s in the background with id " BACKGROUND_PREFIX "%u",
               on_vm->kind == CALL_RUN ? "It continues" : "Started", call->id);
    if (*on_vm->log) {
        buf_puts(&call->text, "; its output goes to ");
        add_log_path(&call->text, on_vm);
    }
    json_set_number(call->extra, "process", call->id);
}

/* Returns the call number in the "id" argument, or 0. */
static uint32_t process_number(const cJSON *arguments)
{
    const char *id = json_string(arguments, "id", "");
    const char *digits = id + (starts_with(id, BACKGROUND_PREFIX) ? strlen(BACKGROUND_PREFIX) : 0);
    if (cJSON_IsNumber(json_get(arguments, "id")))
        return (uint32_t)MIN(json_count(arguments, "id", 0), INT32_MAX);
    bool is_number = strlen(digits) <= 9 && !digits[strspn(digits, "0123456789")];
    return is_number ? (uint32_t)strtoul(digits, NULL, 10) : 0;
}

static int normalize_process(cJSON *arguments, const cJSON *settings, struct error *err)
{
    (void)settings;
    if (process_number(arguments)) {
        char *id = xformat(BACKGROUND_PREFIX "%u", process_number(arguments));
        json_set_string(arguments, "id", id);
        free(id);
    }
    if (json_get(arguments, "action") && !json_get(arguments, "block"))
        return 0;
    const char *action = json_bool(arguments, "block", true) ? "wait" : "output";
    return tool_imply_argument(arguments, "action", cJSON_CreateString(action), "block", err);
}

static int prepare_process(struct tool_call *call, const cJSON *settings, struct vm_call *on_vm,
                           struct error *err)
{
    (void)err;
    const char *action = json_string(call->arguments, "action", "");
    limit_output(call);
    on_vm->kind = streq(action, "kill") ? CALL_STOP : CALL_WAIT;
    on_vm->process = process_number(call->arguments);
    on_vm->timeout_s =
        streq(action, "wait") ? timeout_of(call, settings, tool_max_timeout_s(settings)) : 0;
    return 0;
}

static void finish_process(struct tool_call *call, const struct vm_call *on_vm)
{
    if (on_vm->ending & DONE_NO_PROCESS) {
        buf_printf(&call->text, "This machine has no background process with id %.100s.",
                   json_string(call->arguments, "id", ""));
        json_set_bool(call->extra, "error", true);
        return;
    }
    add_output(call, on_vm);
    if (!(on_vm->ending & DONE_RUNNING)) {
        add_exit_status(call, on_vm, true);
        background_mark_reported(call->extra, on_vm->process);
        return;
    }
    buf_end_line(&call->text);
    buf_puts(&call->text, "[still running]");
    json_set_bool(call->extra, "waited", on_vm->timeout_s > 0);
}

static const char bash_definition[] =
    "{\"description\":\"Run a command with bash on the job's machine, starting in the workspace. "
    "The working folder and exported variables carry over to the next call; shell options and "
    "other variables do not. There is no terminal and no input. The call ends when bash exits, "
    "and is killed after {timeout_s} s unless timeout_ms says otherwise. Long output keeps its "
    "start and end.\","
    "\"parameters\":{\"type\":\"object\",\"required\":[\"command\"],\"properties\":{"
    "\"command\":{\"type\":\"string\"},"
    "\"timeout_ms\":{\"type\":\"number\",\"minimum\":0,\"description\":\"At most "
    "{max_timeout_ms}.\"},"
    "\"background\":{\"type\":\"boolean\",\"description\":\"Return at once with an id and a log "
    "file, and set no default timeout. A later result says when it has exited.\"}}}}";

const struct tool_kind bash_tool = {.name = "bash",
                                    .definition = bash_definition,
                                    .subject = "command",
                                    .is_shell = true,
                                    .max_bytes = COMMAND_OUTPUT_BYTES,
                                    .normalize = normalize_bash,
                                    .prepare = prepare_bash,
                                    .finish = bash_finish};

static const char process_definition[] =
    "{\"description\":\"Act on a command that bash started in the background. wait returns as "
    "soon as it ends, so do not poll; output returns at once; kill ends it. Each returns the new "
    "output.\","
    "\"parameters\":{\"type\":\"object\",\"required\":[\"id\",\"action\"],\"properties\":{"
    "\"id\":{\"type\":\"string\"},"
    "\"action\":{\"type\":\"string\",\"enum\":[\"wait\",\"output\",\"kill\"]},"
    "\"timeout_ms\":{\"type\":\"number\",\"minimum\":0,\"description\":\"For wait; by default "
    "{max_timeout_ms}.\"}}}}";

const struct tool_kind process_tool = {.name = "process",
                                       .definition = process_definition,
                                       .max_bytes = COMMAND_OUTPUT_BYTES,
                                       .normalize = normalize_process,
                                       .background_command = process_number,
                                       .prepare = prepare_process,
                                       .finish = finish_process};
