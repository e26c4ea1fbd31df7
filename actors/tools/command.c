/* command: a fixed script on a VM. The arguments become variables, and never part of the script. */
#include "actors/tools/bash.h"
#include "actors/tools/tool.h"

/* Linux starts no program that has a variable of 128 KiB. */
#define MAX_ARGUMENT (120 * KIB)

static int add_variable(struct buf *script, const char *name, const cJSON *value, struct error *err)
{
    /* The VM's own settings must not stand in for an argument that was left out. */
    buf_printf(script, "unset -v %s; ", name);
    if (!value)
        return 0;
    char *text = tool_argument_text(value);
    bool fits = !json_has_nul(text) && strlen(text) <= MAX_ARGUMENT;
    buf_printf(script, "export %s=", name);
    buf_shell_word(script, text);
    buf_puts(script, "; ");
    free(text);
    return fits ? 0
                : error_set(err, ERR_USAGE, NULL,
                            "wrong arguments: %s: it has a NUL, or more than 120 KiB", name);
}

static int prepare(struct tool_call *call, const cJSON *settings, struct vm_call *on_vm,
                   struct error *err)
{
    struct buf script = {0};
    const cJSON *parameter;
    int result = 0;
    cJSON_ArrayForEach(parameter, json_get(settings, "parameters"))
        if (result == 0)
            result = add_variable(&script, parameter->string,
                                  json_get(call->arguments, parameter->string), err);
    buf_puts(&script, json_string(settings, "run", ""));
    on_vm->kind = CALL_RUN;
    on_vm->flags = CALL_CLEAN_SHELL;
    on_vm->script = buf_detach(&script);
    on_vm->timeout_s = tool_timeout_s(settings);
    return result;
}

static void conclude(struct tool_call *call, const struct vm_call *on_vm)
{
    bash_tool.conclude(call, on_vm);
}

const struct tool_kind command_tool = {.name = "command",
                                       .max_bytes = COMMAND_OUTPUT_BYTES,
                                       .define = tool_define_from_entry,
                                       .prepare = prepare,
                                       .conclude = conclude};
