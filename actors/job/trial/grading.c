#include <math.h>

#include "actors/job/internal.h"
#include "actors/job/vms/saved_sandboxes.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "config/task_sandbox.h"
#include "overlay/overlay.h"
#include "store/job/trial.h"

#define NEEDS_TIMEOUT_S 120
#define STATE_IS_GONE                                                                              \
    "the job's sandbox was not saved or has expired, and this grader needs it. See the VM's "      \
    "\"state_s\" and \"state_mb\""

bool grading_is_possible(const struct job *job)
{
    const struct job_finish *finish = &job->finish;
    if (job->state.earlier_end.is_set && job->state.is_ungradable)
        return false;
    return finish->status != JOB_PARKED && finish->status != JOB_CANCELLED && !finish->by_error &&
           !finish->by_budget && job->state.base && job->state.turns + job->state.tried_turns > 0;
}

/* A regrading that was stopped can be repeated. */
bool grading_is_ruled_out(const struct job *job)
{
    const struct job_state *state = &job->state;
    if (state->earlier_end.is_set)
        return state->is_ungradable;
    if (trial_grader(&state->spec))
        return !state->grade;
    return state->spec.trial && job->finish.by_error && job->finish.status == JOB_FAILED;
}

bool grading_is_due(const struct job *job)
{
    return job->phase == PHASE_STOPPING && trial_grader(&job->state.spec) && !job->state.grade &&
           grading_is_possible(job);
}

/* Few trials are continued, and thousands of their states would evict those of other jobs. */
bool grading_keeps_sandbox(const struct job *job)
{
    const cJSON *grader = trial_grader(&job->state.spec);
    return !grader || json_bool(grader, "on_sandbox", false) ||
           json_get(agent_config_vm(&job->agent, job->agent.vm_name), "state_s");
}

/* A job may have put a file or a link where a step's file needs a folder, or the reverse. */
struct tree *trial_step_changes(const struct view *view, const cJSON *step)
{
    struct tree *files = tree_from_json(json_get(step, "files"));
    struct tree_builder changes = {0};
    for (size_t i = 0; i < tree_count(files); i++) {
        const struct entry *file = tree_at(files, i), *other = view_find_above(view, file->path);
        if (other)
            tree_add(&changes, other->path, NULL);
        struct view_walk walk = view_walk(view, file->path);
        while ((other = view_next(&walk)))
            tree_add(&changes, other->path, NULL);
        tree_add(&changes, file->path, file);
    }
    tree_drop(files);
    return tree_build(&changes);
}

/* The job cannot have put anything into a folder that is named after the mark. */
static struct tree *files_apart(const cJSON *grader, const char *mark)
{
    struct tree *files = tree_from_json(json_get(grader, "files"));
    struct tree_builder moved = {0};
    for (size_t i = 0; i < tree_count(files); i++) {
        char *path = xformat(GRADER_FOLDER "%s/%s", mark, tree_at(files, i)->path);
        tree_add(&moved, path, tree_at(files, i));
        free(path);
    }
    tree_drop(files);
    return tree_build(&moved);
}

static struct vm_call *new_call(struct job *job, const cJSON *grader)
{
    struct vm_call *call = vms_new_call(job, CALL_RUN);
    call->flags = CALL_CLEAN_SHELL | CALL_NO_SCAN;
    call->timeout_s = json_number(grader, "timeout_s", job->agent.check_timeout_s);
    if (job->grading.stage == GRADING_BASE) {
        tree_set(&call->view.changes, NULL);
    } else if (!json_bool(grader, "on_sandbox", false)) {
        struct overlay overlay = overlay_of_view(&call->view, NULL);
        tree_set(&call->view.changes, tree_retain(overlay.after));
        overlay_release(&overlay);
    }
    call->script = reward_script(grader, job->grading.mark, tree_count(call->view.changes));
    struct tree *changes = json_bool(grader, "files_apart", false)
                               ? files_apart(grader, job->grading.mark)
                               : trial_step_changes(&call->view, grader);
    view_apply(&call->view, changes);
    tree_drop(changes);
    return call;
}

static struct vm_options new_options(struct job *job, const cJSON *grader)
{
    const char *vm_name = job->agent.vm_name;
    struct vm_options options = vms_options(job, vm_name);
    bool on_sandbox = json_bool(grader, "on_sandbox", false);
    json_set_string(options.params, "entry", NULL);
    job->grading.needs_saved_state = on_sandbox && map_get(&job->state.vms, vm_name);
    task_sandbox_for_grader(json_get(options.params, "settings"));
    if (job->grading.needs_saved_state)
        saved_sandboxes_add_options(job, vm_name, &options);
    else
        options.clean_room = true;
    if (json_get(options.params, "state"))
        json_set_bool(json_get(options.params, "state"), "needs_copy", true);
    return options;
}

double grading_refund_time(struct job *job)
{
    double duration = clock_steady() - job->grading.began;
    limits_refund_seconds(&job->limits, duration);
    job->grading.began += duration;
    return duration;
}

bool grading_start(struct job *job)
{
    const cJSON *grader = trial_grader(&job->state.spec);
    if (!grading_is_due(job))
        return false;
    job->grading.is_running = true;
    job->grading.began = clock_steady();
    random_hex(job->grading.mark, sizeof job->grading.mark - 1);
    job->check.vm = vm_spawn(&job->actor, new_options(job, grader));
    job_await(job, actor_ask(&job->actor, job->check.vm, &vm_run, new_call(job, grader)));
    return true;
}

static cJSON *read_outcome(struct job *job, struct vm_call *call, const struct error *err)
{
    bool lacks_state = job->grading.needs_saved_state && !json_get(call->report, "restored");
    if (!err && !lacks_state)
        return reward_read(trial_grader(&job->state.spec), job->grading.mark, call);
    cJSON *event = cJSON_CreateObject();
    char *cause = err ? error_text(err) : NULL;
    char *error = err ? xformat("the grader could not run: %s", cause) : xstrdup(STATE_IS_GONE);
    json_set_string(event, "error", error);
    free(cause);
    free(error);
    return event;
}

static bool may_be_jobs_fault(const struct job *job, const struct vm_call *call,
                              const struct error *err)
{
    const struct job_spec *spec = &job->state.spec;
    return tree_count(job->state.view.changes) && !trial_solver(spec) &&
           json_bool(trial_grader(spec), "compares_with_base", false) &&
           (!err || call->setup_failed || err->kind == ERR_GONE);
}

static void blame_job(struct job *job, cJSON *event)
{
    struct buf warning = {0};
    buf_puts(&warning, "the grader runs without the job's changes but not with them: ");
    text_one_line(&warning, json_string(event, "error", ""), 500);
    job_record_text(job, EVENT_WARNING, warning.data);
    buf_release(&warning);
    cJSON_DeleteItemFromObjectCaseSensitive(event, "error");
    json_set_number(event, "reward", 0);
}

/* Takes ownership of the event. Unless it records a grade, the grader is started once more. */
static void take_outcome(struct job *job, cJSON *event, bool is_suspect)
{
    struct job_grading *grading = &job->grading;
    bool has_reward = json_get(event, "reward");
    if (grading->stage == GRADING_WORK && !has_reward && is_suspect) {
        grading->stage = GRADING_BASE;
        grading->failure = event;
    } else if (grading->stage == GRADING_BASE && has_reward) {
        grading->stage = GRADING_WORK_AGAIN;
        cJSON_Delete(event);
    } else if (grading->stage == GRADING_BASE) {
        job_record(job, EVENT_GRADE, cJSON_Duplicate(grading->failure, true));
        cJSON_Delete(event);
    } else {
        if (!has_reward && is_suspect)
            blame_job(job, event);
        job_record(job, EVENT_GRADE, event);
    }
}

void grading_finish(struct job *job, struct vm_call *call, const struct error *err)
{
    actor_id vm = job->check.vm;
    job->grading.is_running = false;
    job->check.vm = 0;
    cJSON *event = read_outcome(job, call, err);
    json_set_number(event, "duration", round(grading_refund_time(job) * 1000) / 1000);
    if (grading_is_possible(job) && err && err->kind == ERR_UNAVAILABLE)
        finish_force_park(job, json_string(event, "error", ""));
    if (grading_is_possible(job))
        take_outcome(job, event, may_be_jobs_fault(job, call, err));
    else
        cJSON_Delete(event);
    job_await(job, actor_ask(&job->actor, vm, &vm_end, NULL));
}

bool grading_check_needs(struct job *job)
{
    const char *script = json_string(trial_grader(&job->state.spec), "needs", NULL);
    if (!script || job->state.turns || job->grading.has_needs)
        return false;
    struct vm_call *call = vms_new_call(job, CALL_RUN);
    call->purpose = PURPOSE_CHECK_NEEDS;
    call->flags = CALL_CLEAN_SHELL;
    call->script = xstrdup(script);
    call->timeout_s = NEEDS_TIMEOUT_S;
    job_await(job, actor_ask(&job->actor, vms_get(job, job->agent.vm_name), &vm_run, call));
    return true;
}

void grading_take_needs(struct job *job, const struct vm_call *call, const struct error *err)
{
    struct buf output = {0};
    struct error lack;
    job->grading.has_needs = !err && !call->status;
    if (!err && call->status) {
        vm_call_text(&output, call, KIB);
        buf_trim(&output);
        error_fill(&lack, ERR_USAGE, NULL, "the grader cannot work on this VM: %s",
                   buf_text(&output));
        err = &lack;
    }
    if (err)
        job_end_by_error(job, err);
    buf_release(&output);
}

void grading_record_grader(struct job *job, const char *text)
{
    struct job_spec *spec = job_spec_from_text(text);
    if (trial_grader(spec)) {
        cJSON *event = cJSON_CreateObject();
        json_set(event, "grader", cJSON_Duplicate(trial_grader(spec), true));
        json_set_string(event, "setup", spec->setup);
        json_set_string(event, "image", spec->image);
        json_set(event, "env", cJSON_Duplicate(spec->env, true));
        job_record(job, EVENT_GRADE, event);
    }
    job_spec_free(spec);
}

void grading_release(struct job_grading *grading)
{
    cJSON_Delete(grading->failure);
}
