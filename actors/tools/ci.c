/* The ci tool: the failed checks of a commit on the project's forge, with their logs. */
#include "actors/forge/forge.h"
#include "actors/tools/tool.h"
#include "base/text.h"
#include "overlay/git/run.h"

#define MAX_RESULT_BYTES 60000
#define MAX_LOGS 5

static void add_name(struct buf *out, const cJSON *check)
{
    buf_puts(out, "- ");
    text_one_line(out, json_string(check, "name", ""), 200);
    buf_putc(out, '\n');
}

/* Leaves a quarter of the result for the names and summaries. */
static int add_failures(struct tool_call *call, const struct forge *forge, const cJSON *failed,
                        struct error *err)
{
    size_t logs = MIN((size_t)cJSON_GetArraySize(failed), MAX_LOGS), shown = 0;
    const cJSON *check;
    cJSON_ArrayForEach(check, failed) {
        if (shown++ == logs)
            buf_puts(&call->text, "\nThese failed too. Give one as \"name\" for its log:\n");
        if (shown > logs) {
            add_name(&call->text, check);
            continue;
        }
        buf_puts(&call->text, "\n## ");
        if (forge_describe_check(forge, check, call->max_bytes * 3 / 4 / MAX(logs, 1), &call->text,
                                 err) < 0)
            return -1;
    }
    return 0;
}

static int report(struct tool_call *call, const struct forge *forge, const char *commit,
                  struct error *err)
{
    const char *name = json_string(call->arguments, "name", NULL);
    cJSON *checks = forge->kind->list_checks(forge, commit, err), *check;
    if (!checks)
        return -1;
    cJSON *chosen = cJSON_CreateArray();
    size_t failed = 0, pending = 0;
    cJSON_ArrayForEach(check, checks) {
        bool has_failed = streq(json_string(check, "state", ""), "failure");
        failed += has_failed;
        pending += streq(json_string(check, "state", ""), "pending");
        if (has_failed && (!name || streq(json_string(check, "name", ""), name)))
            cJSON_AddItemToArray(chosen, cJSON_Duplicate(check, true));
    }
    buf_printf(&call->text, "Checks: %d in all, %zu failed, %zu still running.\n",
               cJSON_GetArraySize(checks), failed, pending);
    if (name && !chosen->child)
        buf_puts(&call->text, "No failed check has that name.\n");
    int result = add_failures(call, forge, chosen, err);
    cJSON_Delete(chosen);
    cJSON_Delete(checks);
    return result;
}

static int run(struct tool_call *call, const atomic_bool *cancelled, struct error *err)
{
    const char *commit = json_string(call->arguments, "commit", "");
    const char *url = json_string(call->settings, "project_repo", NULL);
    struct config config = {.root = call->settings}; /* it has the config's "git" */
    struct forge forge;
    if (!git_is_object_id(commit))
        return error_set(err, ERR_USAGE, "Give its full id.", "\"commit\" is not a commit's id");
    if (!url)
        return error_set(err, ERR_USAGE, NULL, "the job's project is not one repository's URL");
    int result =
        forge_open(&forge, &config, url, call->memory_context->store->folder, cancelled, err);
    int64_t known_run = json_count(call->arguments, "run", 0);
    forge.known_runs = &known_run;
    forge.known_run_count = known_run ? 1 : 0;
    if (result == 0)
        result = report(call, &forge, commit, err);
    forge_release(&forge);
    /* A token that cannot be read must not end the job. */
    if (result < 0 && err->kind == ERR_FAILED)
        err->kind = ERR_DENIED;
    return result;
}

static const char definition[] =
    "{\"description\":\"Show the CI checks that failed on a commit of the project's repository, "
    "with their logs.\","
    "\"parameters\":{\"type\":\"object\",\"required\":[\"commit\"],\"properties\":{"
    "\"commit\":{\"type\":\"string\",\"description\":\"Its full id.\"},"
    "\"run\":{\"type\":\"integer\",\"minimum\":1,\"description\":\"The id of the run that "
    "failed, if you were given it.\"},"
    "\"name\":{\"type\":\"string\",\"description\":\"Show only this check, with more of its "
    "log.\"}}}}";

const struct tool_kind ci_tool = {.name = "ci",
                                  .definition = definition,
                                  .subject = "commit",
                                  .only_reads = true,
                                  .is_slow = true,
                                  .max_bytes = MAX_RESULT_BYTES,
                                  .run = run};
