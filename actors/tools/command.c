/* command: runs a script from the config on a VM. The arguments are passed as environment
 * variables, so they cannot inject code. */
#include "actors/tools/bash.h"

/* Linux refuses to start a program if one environment variable has 128 KiB or more. */
#define MAX_ARGUMENT (120 * KIB)

static int add_variable(struct buf *script, const char *name, const cJSON *value, struct error *err)
{
    /* If the argument was omitted, the script must not see a variable of that name from the VM. */
    buf_printf(script, "unset -v %s; ", name);
    if (!value)
        return 0;
    char *text = tool_argument_text(value);
    bool fits = !json_has_nul(text) && strlen(text) <= MAX_ARGUMENT;
    buf_printf(script, "export %s=", name);
    buf_shell_word(script, text);
    buf_puts(script, "; ");
    free(text);
    if (fits)
        return 0;
    return error_set(err, ERR_USAGE, NULL,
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

const struct tool_kind command_tool = {.name = "command",
                                       .max_bytes = COMMAND_OUTPUT_BYTES,
                                       .define = tool_define_from_entry,
                                       .prepare = prepare,
                                       .finish = bash_finish};
