/* Checks a line's "trial"; see store/job/trial.h. */
#include "actors/service/internal.h"
#include "base/embed.h"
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
    if (check_step(call, json_get(trial, "grade"), err) < 0)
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
