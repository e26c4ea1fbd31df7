#include "actors/job/trial/solver.h"

#include "actors/job/internal.h"
#include "store/job/trial.h"

#define DEFAULT_TIMEOUT_S 1800
#define MAX_TIMEOUT_S 3600

bool solver_record_prompt(struct job *job)
{
    if (!trial_solver(&job->state.spec))
        return false;
    job_record(job, EVENT_PROMPT, json_parse_text("{\"system\": \"\", \"tools\": []}"));
    return true;
}

static void record_files(struct job *job, const cJSON *solution)
{
    struct tree *changes = trial_step_changes(&job->state.view, solution);
    if (tree_count(changes)) {
        cJSON *event = cJSON_CreateObject();
        json_set(event, "changes", tree_to_json(changes));
        job_record(job, EVENT_CHANGES, event);
    }
    tree_drop(changes);
}

static void make_call(cJSON *part, const cJSON *solution)
{
    cJSON *arguments = cJSON_CreateObject();
    double timeout_s = MIN(json_number(solution, "timeout_s", DEFAULT_TIMEOUT_S), MAX_TIMEOUT_S);
    json_set_string(arguments, "command", json_string(solution, "run", ""));
    json_set_number(arguments, "timeout_ms", timeout_s * 1000);
    char *text = json_text(arguments);
    json_set_string(part, "type", "call");
    json_set_string(part, "id", "solution");
    json_set_string(part, "name", "bash");
    json_set_string(part, "arguments", text);
    cJSON_Delete(arguments);
    free(text);
}

/* The trial is still graded, as a model's work would be. */
void solver_note_result(struct job *job, const cJSON *result)
{
    bool has_failed = json_number(result, "status", 0) != 0 || json_bool(result, "error", false);
    if (has_failed && trial_solver(&job->state.spec))
        job_record_text(job, EVENT_WARNING, "the solution's script failed");
}

bool solver_take_turn(struct job *job)
{
    const char *solver = trial_solver(&job->state.spec);
    const cJSON *solution = json_get(job->state.spec.trial, "solution");
    bool is_first = !job->state.turns;
    if (!solver)
        return false;
    cJSON *reply = cJSON_CreateObject();
    cJSON *part = json_push(json_set(reply, "parts", cJSON_CreateArray()));
    json_set_string(reply, "model", solver);
    if (is_first)
        record_files(job, solution);
    if (is_first && json_get(solution, "run")) {
        make_call(part, solution);
    } else {
        json_set_string(part, "type", "text");
        json_set_string(part, "text", solution ? "Applied the task's solution." : "Did nothing.");
    }
    job_record(job, EVENT_REPLY, reply);
    return true;
}
