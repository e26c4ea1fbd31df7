#include "actors/job/prompt.h"

#include "actors/broker/rules.h"
#include "actors/tools/tool.h"
#include "base/embed.h"
#include "base/text.h"
#include "config/config.h"
#include "vm/driver.h"

EMBED(embedded_system_prompt, "actors/job/system_prompt.md");
EMBED(embedded_tools_prompt, "actors/job/tools_prompt.md");

static void add_network(struct buf *system, const cJSON *vm)
{
    struct buf allowed = {0};
    const cJSON *secret;
    if (rules_describe(vm, "network", &allowed))
        buf_printf(system,
                   "\nThrough the proxy in $https_proxy, the machine can reach %s. If a host is "
                   "refused, say which rule is missing; do not look for another way.\n",
                   allowed.data);
    else if (driver_network(vm) != NETWORK_OPENED)
        buf_puts(system, "\nThe machine has no network.\n");
    cJSON_ArrayForEach(secret, json_get(vm, "granted")) {
        buf_printf(system, "$%s works as a credential, in a header or as a password, for ",
                   config_secret_variable(secret));
        rules_describe(secret, "hosts", system);
        buf_puts(system, ". It is a placeholder that the proxy replaces; write it into no file.\n");
    }
    buf_release(&allowed);
}

static void add_rules(struct buf *system, const cJSON *preset)
{
    const cJSON *vm = json_get(json_get(preset, "vms"), json_string(preset, "vm", ""));
    struct list protected = {0};
    json_strings(json_get(preset, "protect"), &protected);
    add_network(system, vm);
    if (same(json_string(vm, "driver", "local"), "local"))
        buf_puts(system, "Its system folders are read-only.\n");
    if (*json_string(preset, "check", ""))
        buf_printf(system,
                   "\nWhen you finish, this must pass on a clean copy with your changes: %s\n",
                   json_string(preset, "check", ""));
    if (protected.count) {
        buf_puts(system, "\nChanges to these paths are refused: ");
        list_join(system, &protected, 100);
        buf_putc(system, '\n');
    }
    list_release(&protected);
}

static void add_workspace(struct buf *system, const struct job_state *state)
{
    const cJSON *warning;
    const char *start = state_start_folder(state);
    if (start)
        buf_printf(system,
                   "\nYou start in the folder %s of the workspace. Relative paths, searches and "
                   "the check begin there; the rest of the repository is above it.\n",
                   start);
    else
        buf_puts(system, "\nRelative paths begin at the top of the workspace.\n");
    if (cJSON_GetArraySize(json_get(state->base, "warnings")))
        buf_puts(system, "\nThe workspace has less than the user's checkout. They were warned:\n");
    cJSON_ArrayForEach(warning, json_get(state->base, "warnings")) {
        buf_puts(system, "- ");
        text_one_line(system, cJSON_IsString(warning) ? warning->valuestring : "", 1000);
        buf_putc(system, '\n');
    }
}

cJSON *prompt_make(const cJSON *preset, const struct job_state *state, const char *key,
                   const char *instructions, const char *briefing)
{
    struct buf system = {0};
    const cJSON *tool;
    bool has_workspace = json_bool(preset, "workspace", true);
    buf_puts(&system, has_workspace ? embedded_system_prompt : embedded_tools_prompt);
    if (has_workspace) {
        add_rules(&system, preset);
        add_workspace(&system, state);
    } else {
        briefing = ""; /* it tells of files, which no tool of this agent could read */
    }
    if (*json_string(preset, "prompt", ""))
        buf_printf(&system, "\n%s\n", json_string(preset, "prompt", ""));
    if (instructions && *instructions)
        buf_printf(
            &system,
            "\nThe project's own instructions follow. The task wins where they differ.\n\n%s",
            instructions);
    /* It differs most often between jobs, so it comes last, where it costs a cache the least. */
    if (*briefing)
        buf_end_line(&system);
    buf_puts(&system, briefing);
    cJSON *prompt = cJSON_CreateObject(), *tools = json_set(prompt, "tools", cJSON_CreateArray());
    cJSON_ArrayForEach(tool, json_get(preset, "tools"))
        cJSON_AddItemToArray(tools, tool_definition(tool));
    json_set_string(prompt, "system", system.data);
    struct hash hash = hash_of(key, strlen(key));
    struct hash_text hex = hash_hex(&hash);
    hex.text[32] = '\0';
    json_set_string(prompt, "cache_key", hex.text);
    buf_release(&system);
    return prompt;
}
