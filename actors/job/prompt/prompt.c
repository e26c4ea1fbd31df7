#include "actors/job/prompt/prompt.h"

#include "actors/job/prompt/environment.h"
#include "actors/job/prompt/memory_prompt.h"
#include "actors/tools/tool.h"
#include "base/embed.h"
#include "base/mnt.h"
#include "base/text.h"

EMBED(embedded_system_prompt, "actors/job/prompt/system_prompt.md");
EMBED(embedded_no_project_prompt, "actors/job/prompt/no_project_prompt.md");
EMBED(embedded_tools_prompt, "actors/job/prompt/tools_prompt.md");
EMBED(embedded_grader_prompt, "actors/job/prompt/grader_prompt.md");

int prompt_read_sources(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct prompt_sources *sources = body;
    struct store *store = sources->memory_context->store;
    if (!sources->vm_facts)
        return 0;
    environment_add_system(&sources->system, sources->vm_facts, store->folder);
    if (instructions_find(&sources->instructions, sources->memory_context, sources->policy,
                          &(struct list){0}, err) < 0)
        return -1;
    return memory_prompt_write(&sources->memories, sources->memory_context, &sources->warnings,
                               err);
}

void prompt_release_sources(void *body)
{
    struct prompt_sources *sources = body;
    memory_context_free(sources->memory_context);
    cJSON_Delete(sources->vm_facts);
    cJSON_Delete(sources->policy);
    instructions_release(&sources->instructions);
    buf_release(&sources->memories);
    buf_release(&sources->system);
    list_release(&sources->warnings);
}

static void add_check_and_protected_paths(struct buf *system, const struct agent_config *agent)
{
    struct list protected = {0};
    json_strings(agent->protect, &protected);
    if (agent->check)
        buf_printf(system,
                   "\nWhen you finish, this must pass on a clean copy with your changes: %s\n",
                   agent->check);
    if (protected.count) {
        buf_puts(system, "\nChanges to these paths are refused: ");
        list_join(system, &protected, 100);
        buf_putc(system, '\n');
    }
    list_release(&protected);
}

void prompt_add_withheld(struct buf *out, const struct list *paths)
{
    struct buf names = {0};
    if (!paths->count)
        return;
    list_join(&names, paths, 20);
    buf_puts(out, "\nThe user has these files, but they hold credentials and are withheld from "
                  "you. Do not create them; no change to them is delivered: ");
    text_one_line(out, names.data, 2000);
    buf_putc(out, '\n');
    buf_release(&names);
}

static void add_base_warnings(struct buf *system, const cJSON *base)
{
    const cJSON *warning;
    struct list withheld = {0};
    json_strings(json_get(base, "withheld"), &withheld);
    prompt_add_withheld(system, &withheld);
    list_release(&withheld);
    if (cJSON_GetArraySize(json_get(base, "warnings")))
        buf_puts(system, "\nThe workspace has less than the user's checkout. They were warned:\n");
    cJSON_ArrayForEach(warning, json_get(base, "warnings")) {
        buf_puts(system, "- ");
        text_one_line(system, cJSON_IsString(warning) ? warning->valuestring : "", 1000);
        buf_putc(system, '\n');
    }
}

static void add_users_instructions(struct buf *system, const struct job_spec *spec)
{
    const char *text = or_empty(spec->instructions);
    if (!*text)
        return;
    buf_puts(system, "\nThe user's instructions for all their jobs. The task wins where they "
                     "differ.\n<instructions>\n");
    text_escape(system, text, strlen(text));
    buf_puts(system, "\n</instructions>\n");
}

static void add_project_instructions(struct buf *system, cJSON *prompt,
                                     struct prompt_sources *sources)
{
    struct list ids = {0};
    if (sources->instructions.count)
        buf_puts(system, "\nThe project's instructions. Where they differ, a later file wins over "
                         "an earlier one, and the task over all.\n");
    instructions_write(&sources->instructions, &(struct map){0}, MAX_INSTRUCTION_BYTES, system,
                       &ids);
    list_extend(&sources->warnings, &sources->instructions.warnings);
    json_set_strings(prompt, "instructions", &ids);
    list_release(&ids);
}

static void add_opening(struct buf *system, const struct agent_config *agent,
                        const struct job_state *state)
{
    if (!agent->has_workspace) {
        buf_puts(system, embedded_tools_prompt);
        return;
    }
    bool has_only_mnt = state_has_only_mnt(state, agent);
    buf_puts(system, has_only_mnt ? embedded_no_project_prompt : embedded_system_prompt);
    if (agent->has_mnt)
        buf_puts(system,
                 "\nThese folders are outside the workspace, and every tool can reach them:\n"
                 "- " MNT_UPLOADS ": the user's files for you, read-only.\n"
                 "- " MNT_OUTPUTS ": the user can download the files that you put here.\n"
                 "- " MNT_USER ": for your own work, such as copies of uploads to change.\n"
                 "Their files are kept even if the machine is lost, except for .git folders, and "
                 "for installed packages and caches in " MNT_USER ".\n");
}

/* The parts are ordered from those that most jobs share to those that differ most often. */
static void write_system(cJSON *prompt, const struct agent_config *agent,
                         const struct job_state *state, struct prompt_sources *sources)
{
    struct buf system = {0};
    struct date today = environment_today();
    if (state->spec.is_grader)
        buf_puts(&system, embedded_grader_prompt);
    else
        add_opening(&system, agent, state);
    if (*agent->prompt)
        buf_printf(&system, "\n%s\n", agent->prompt);
    add_users_instructions(&system, &state->spec);
    add_project_instructions(&system, prompt, sources);
    buf_printf(&system, "\nAt the start of this job:\n- Date: %s\n", today.text);
    if (agent->has_workspace) {
        environment_add(&system, agent, state, buf_text(&sources->system));
        add_base_warnings(&system, state->base);
        add_check_and_protected_paths(&system, agent);
    }
    buf_puts(&system, buf_text(&sources->memories));
    json_set_string(prompt, "system", system.data);
    json_set_string(prompt, "date", today.text);
    buf_release(&system);
}

/* An attached session's tools are listed later, since they can change. */
static bool is_in_prompt(const cJSON *tool)
{
    if (tool_kind_of(tool) == &client_tool)
        return json_bool(tool, "is_defined", false);
    return !json_bool(tool, "unlisted", false);
}

cJSON *prompt_make(const struct agent_config *agent, const struct job_state *state, const char *key,
                   struct prompt_sources *sources)
{
    const cJSON *tool;
    cJSON *prompt = cJSON_CreateObject(), *tools = json_set(prompt, "tools", cJSON_CreateArray());
    cJSON_ArrayForEach(tool, agent->tools)
        if (is_in_prompt(tool))
            cJSON_AddItemToArray(tools, tool_definition(tool));
    write_system(prompt, agent, state, sources);
    if (state->spec.effort)
        json_set_string(prompt, "effort", or_empty(state->spec.effort));
    struct hash hash = hash_of(key, strlen(key));
    struct hash_text hex = hash_hex(&hash);
    hex.text[32] = '\0';
    json_set_string(prompt, "cache_key", hex.text);
    return prompt;
}
