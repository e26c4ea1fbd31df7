/* "settings" events. One is a change (see settings.h); or has "listed", the names of the
 * client's tools that the model is offered from now on; or has "reloaded", after which the job
 * makes a prompt for its new definition. */
#include "store/job/fold.h"
#include "store/job/settings.h"

static void remove_named(cJSON *tools, const struct list *names)
{
    for (cJSON *tool = tools ? tools->child : NULL, *next; tool; tool = next) {
        next = tool->next;
        if (list_has(names, json_string(tool, "name", "")))
            cJSON_Delete(cJSON_DetachItemViaPointer(tools, tool));
    }
}

/* A running job frees the prompt's tools once it has sent them, and reloads them after a rewrite.
 */
static void list_tools(struct job_state *state, const cJSON *listed)
{
    struct list old = {0}, new = {0};
    cJSON *offered = json_get(state->prompt, "tools");
    const cJSON *tool;
    json_strings(json_get(state->prompt, "client_tools"), &old);
    json_strings(listed, &new);
    remove_named(offered, &old);
    cJSON_ArrayForEach(tool, settings_tools(&state->spec))
        if (offered && list_has(&new, json_string(tool, "name", "")))
            cJSON_AddItemToArray(offered, cJSON_Duplicate(tool, true));
    json_set_strings(state->prompt, "client_tools", &new);
    state->has_unlisted_tools = false;
    state->rewrites++;
    list_release(&old);
    list_release(&new);
}

static void drop_prompt(struct job_state *state)
{
    replace_json(&state->prompt, NULL);
    state->has_new_definition = false;
    state->rewrites++;
}

/* Other "files" need neither a new prompt nor new tools. */
static bool differs_beyond_files(const cJSON *old, const cJSON *new)
{
    const cJSON *sides[] = {old, new}, *member;
    for (size_t side = 0; side < COUNT(sides); side++)
        cJSON_ArrayForEach(member, sides[side])
            if (!streq(member->string, "files") &&
                !json_equal(member, cJSON_GetObjectItemCaseSensitive(sides[!side], member->string)))
                return true;
    return false;
}

bool fold_settings(struct job_state *state, cJSON *data)
{
    const cJSON *definition = json_get(data, "definition");
    state->has_new_definition |=
        definition && differs_beyond_files(state->spec.definition, definition);
    if (json_get(data, "reloaded"))
        drop_prompt(state);
    else if (!json_get(data, "listed"))
        state->has_unlisted_tools |= settings_apply(&state->spec, data);
    else if (state->prompt)
        list_tools(state, json_get(data, "listed"));
    return false;
}
