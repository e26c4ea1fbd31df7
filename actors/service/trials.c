/* Checks a line's "trial"; see store/job/trial.h. */
#include "actors/broker/allowlist.h"
#include "actors/service/internal.h"
#include "base/embed.h"
#include "base/path.h"
#include "base/schema.h"
#include "store/job/trial.h"

#define MAX_STEP_FILES 10000
#define MAX_SCRIPT MIB

EMBED(embedded_trial_schema, "actors/service/trial_schema.json");

static int check_step(const struct service_call *call, const cJSON *step, struct error *err)
{
    const cJSON *files = json_get(step, "files");
    size_t count = (size_t)cJSON_GetArraySize(files);
    if (count > MAX_STEP_FILES || strlen(json_string(step, "run", "")) > MAX_SCRIPT)
        return error_set(err, ERR_USAGE, "Pack the files into an archive that the script unpacks.",
                         "a grader or a solution has at most 10,000 files and a script of 1 MiB");
    if (!count)
        return 0;
    struct tree *tree = tree_from_json(files);
    int result = tree_count(tree) == count
                     ? upload_check_files(call, tree, err)
                     : error_set(err, ERR_USAGE, NULL, "\"files\" is not a list of distinct files");
    tree_drop(tree);
    return result;
}

/* A rule that lists a private address would let the sandbox reach it. */
static int check_hosts(const cJSON *network, struct error *err)
{
    const cJSON *item;
    struct host_rule rule;
    if (host_rules_check(network, false, err) < 0)
        return -1;
    cJSON_ArrayForEach(item, network)
        if (host_rule_parse(item->valuestring, &rule) && host_is_address(rule.host) &&
            address_is_private(rule.host))
            return error_set(err, ERR_USAGE, NULL, "a task may not allow the private address %s",
                             rule.host);
    return 0;
}

static int check_folder(const char *folder, struct error *err)
{
    if (!folder || streq(folder, "/") || (*folder == '/' && !path_problem(folder + 1)))
        return 0;
    return error_set(err, ERR_USAGE, NULL, "the working folder is not a plain, absolute path");
}

static int check_sandbox(const struct service_call *call, const cJSON *sandbox, struct error *err)
{
    if (!sandbox)
        return 0;
    if (!json_get(sandbox, "image") == !json_get(sandbox, "build"))
        return error_set(err, ERR_USAGE, NULL, "a \"sandbox\" has an \"image\" or a \"build\"");
    if (check_folder(json_string(sandbox, "workdir", NULL), err) < 0 ||
        check_folder(json_string(sandbox, "usual_workdir", NULL), err) < 0 ||
        check_hosts(json_get(sandbox, "network"), err) < 0 ||
        check_hosts(json_get(json_get(sandbox, "grader"), "network"), err) < 0 ||
        config_check_env(json_get(sandbox, "env"), err) < 0)
        return -1;
    return check_step(call, json_get(sandbox, "build"), err);
}

static int check_trial(const struct service_call *call, const cJSON *trial, struct error *err)
{
    cJSON *schema = json_parse_text(embedded_trial_schema);
    int result = schema_check(schema, trial, err);
    cJSON_Delete(schema);
    if (result < 0)
        return -1;
    if (json_get(trial, "vm") && !call_is_operator(call))
        return error_set(err, ERR_DENIED, NULL, "only the operator may give a trial's \"vm\"");
    if (streq(json_string(trial, "solver", ""), "oracle") != (json_get(trial, "solution") != NULL))
        return error_set(err, ERR_USAGE, NULL, "only the solver \"oracle\" has a \"solution\"");
    if (check_sandbox(call, json_get(trial, "sandbox"), err) < 0 ||
        check_step(call, json_get(trial, "grade"), err) < 0)
        return -1;
    return check_step(call, json_get(trial, "solution"), err);
}

/* With a "!", a caller could uncover what the config hides. */
static int add_hidden(struct job_spec *spec, const cJSON *patterns, struct error *err)
{
    const cJSON *item;
    cJSON_ArrayForEach(item, patterns) {
        const char *pattern = or_empty(cJSON_GetStringValue(item));
        if (*pattern != '/' || strpbrk(pattern, "\r\n"))
            return error_set(err, ERR_USAGE, NULL,
                             "each pattern of \"hide\" is one line that starts with a slash");
        list_add(&spec->hide, pattern);
    }
    return 0;
}

int trial_to_spec(const struct service_call *call, const cJSON *params, struct job_spec *spec,
                  struct error *err)
{
    const cJSON *trial = json_get(params, "trial");
    if (!trial)
        return 0;
    if (check_trial(call, trial, err) < 0) {
        error_context(err, "the trial");
        return -1;
    }
    spec->trial = cJSON_Duplicate(trial, true);
    return add_hidden(spec, json_get(params, "hide"), err);
}
