#include "store/job/trial.h"

#include "store/job/fold.h"

const cJSON *trial_grader(const struct job_spec *spec)
{
    return json_get(spec->trial, "grade");
}

const char *trial_solver(const struct job_spec *spec)
{
    return json_string(spec->trial, "solver", NULL);
}

void trial_keep_only_vm(struct job_spec *spec)
{
    static const char *const keys[] = {"grade", "solver", "solution", "seconds"};
    for (size_t i = 0; i < COUNT(keys); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(spec->trial, keys[i]);
}

void trial_describe_work(struct buf *out, const struct job_spec *spec)
{
    const cJSON *member;
    cJSON_ArrayForEach(member, spec->trial) {
        buf_puts(out, member->string);
        if (!streq(member->string, "grade"))
            json_print(out, member);
    }
}

struct hash_text trial_grader_hash(const struct job_spec *spec)
{
    char *text = json_text(trial_grader(spec));
    struct hash hash = hash_of(text, strlen(text));
    free(text);
    return hash_hex(&hash);
}

bool fold_grade(struct job_state *state, cJSON *data)
{
    const cJSON *grader = json_get(data, "grader");
    if (grader && state->spec.trial) {
        json_set(state->spec.trial, "grade", cJSON_Duplicate(grader, true));
        string_set(&state->spec.setup, json_string(data, "setup", NULL));
        string_set(&state->spec.image, json_string(data, "image", NULL));
        replace_json(&state->spec.env, cJSON_Duplicate(json_get(data, "env"), true));
    }
    replace_json(&state->grade, grader ? NULL : data);
    return !grader;
}

bool trial_awaits_grade(const struct job_state *state)
{
    return trial_grader(&state->spec) && state_has_ended(state) && !state->grade &&
           !state->is_ungradable;
}

void trial_add_reward(cJSON *result, const struct job_state *state)
{
    const cJSON *reward = state_has_ended(state) ? json_get(state->grade, "reward") : NULL;
    if (trial_grader(&state->spec))
        json_set(result, "reward", cJSON_Duplicate(reward, false));
}

static char *explain_missing_grade(const struct job_state *state)
{
    if (!state->is_ungradable)
        return xstrdup("its grading was stopped, or it has changed since; use --regrade");
    return xformat("not graded, since the job ended as %s: %s", job_status_name(state->status),
                   or_empty(state->reason));
}

void trial_add_grade(cJSON *result, const struct job_state *state)
{
    const cJSON *outcome = state->grade;
    if (!trial_grader(&state->spec) || !state_has_ended(state))
        return;
    cJSON *grade = json_set(result, "grade", cJSON_CreateObject());
    char *error =
        outcome ? xstrdup(json_string(outcome, "error", NULL)) : explain_missing_grade(state);
    json_set_string(grade, "error", error);
    json_set(grade, "status", cJSON_Duplicate(json_get(outcome, "status"), false));
    json_set_bool(grade, "timed_out", json_bool(outcome, "timed_out", false));
    json_set_number(grade, "seconds", json_number(outcome, "duration", 0));
    json_set_string(grade, "output", json_string(outcome, "output", ""));
    if (json_get(outcome, "rewards"))
        json_set(grade, "rewards", cJSON_Duplicate(json_get(outcome, "rewards"), true));
    free(error);
}
