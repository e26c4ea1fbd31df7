#include "store/job/checks.h"

#include "config/secret_cache.h"

/* The commands are not joined with &&, under which a command's own `set -e` has no effect. */
char *checks_script(const struct agent_config *agent)
{
    const cJSON *commands = agent->checks, *command;
    struct buf script = {0};
    if (cJSON_GetArraySize(commands) == 1)
        return xstrdup(commands->child->valuestring);
    cJSON_ArrayForEach(command, commands) {
        buf_puts(&script, "(eval ");
        buf_shell_word(&script, command->valuestring);
        buf_puts(&script, ")\nreins_status=$?; [ $reins_status = 0 ] || exit $reins_status\n");
    }
    return buf_detach(&script);
}

void checks_name_in(cJSON *event, const struct agent_config *agent)
{
    struct list commands = {0};
    json_strings(agent->checks, &commands);
    for (size_t i = 0; i < commands.count; i++)
        secrets_redact(commands.items[i], strlen(commands.items[i]));
    json_set_strings(event, "commands", &commands);
    list_release(&commands);
}

cJSON *checks_result(const struct job_state *state)
{
    if (state->check_status == CHECK_NOT_RUN)
        return NULL;
    cJSON *check = cJSON_CreateObject();
    json_set_strings(check, "commands", &state->check_commands);
    json_set_bool(check, "passed", state->check_status == CHECK_PASSING);
    return check;
}

const char *checks_outcome(const cJSON *result)
{
    const cJSON *check = json_get(result, "check");
    if (!check)
        return "none";
    if (json_bool(check, "passed", false))
        return "passed";
    return job_status_get(result) == JOB_CHECK_FAILED ? "failed" : "not passed";
}
