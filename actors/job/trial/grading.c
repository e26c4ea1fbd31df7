#include <math.h>

#include "actors/job/internal.h"
#include "actors/job/vms/saved_sandboxes.h"
#include "base/clock.h"
#include "base/file.h"
#include "overlay/overlay.h"
#include "store/job/trial.h"

#define STATE_IS_GONE                                                                              \
    "the job's sandbox was not saved or has expired, and this grader needs it. See the VM's "      \
    "\"state_s\" and \"state_mb\""

bool grading_is_possible(const struct job *job)
{
    const struct job_finish *finish = &job->finish;
    return finish->status != JOB_PARKED && finish->status != JOB_CANCELLED && !finish->by_error &&
           !finish->by_budget && job->state.base && job->state.turns + job->state.tried_turns > 0;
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

static struct vm_call *new_call(struct job *job, const cJSON *grader)
{
    struct vm_call *call = vms_new_call(job, CALL_RUN);
    call->flags = CALL_CLEAN_SHELL | CALL_NO_SCAN;
    call->script = reward_script(grader, job->grading.mark);
    call->timeout_s = json_number(grader, "timeout_s", job->agent.check_timeout_s);
    if (!json_bool(grader, "on_sandbox", false)) {
        struct overlay overlay = overlay_of_view(&call->view, NULL);
        tree_set(&call->view.changes, tree_retain(overlay.after));
        overlay_release(&overlay);
    }
    struct tree *changes = trial_step_changes(&call->view, grader);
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
    if (job->grading.needs_saved_state)
        saved_sandboxes_add_options(job, vm_name, &options);
    else
        options.clean_room = true;
    return options;
}

static void record_outcome(struct job *job, cJSON *event)
{
    double duration = clock_steady() - job->grading.began;
    json_set_number(event, "duration", round(duration * 1000) / 1000);
    limits_refund_seconds(&job->limits, duration);
    job_record(job, EVENT_GRADE, event);
}

static void record_error(struct job *job, const char *cause)
{
    cJSON *event = cJSON_CreateObject();
    json_set_string(event, "error", cause);
    record_outcome(job, event);
}

bool grading_start(struct job *job)
{
    const cJSON *grader = trial_grader(&job->state.spec);
    if (!grader || job->state.grade || !grading_is_possible(job))
        return false;
    job->grading = (struct job_grading){.is_running = true, .began = clock_steady()};
    random_hex(job->grading.mark, sizeof job->grading.mark - 1);
    job->check.vm = vm_spawn(&job->actor, new_options(job, grader));
    job_await(job, actor_ask(&job->actor, job->check.vm, &vm_run, new_call(job, grader)));
    return true;
}

static void take_failure(struct job *job, const struct error *err)
{
    char *cause = error_text(err), *reason = xformat("the grader could not run: %s", cause);
    if (err->kind == ERR_UNAVAILABLE)
        finish_force_park(job, reason);
    else
        record_error(job, reason);
    free(cause);
    free(reason);
}

void grading_finish(struct job *job, struct vm_call *call, const struct error *err)
{
    actor_id vm = job->check.vm;
    job->grading.is_running = false;
    job->check.vm = 0;
    if (!grading_is_possible(job))
        log_debug("the grader was stopped with the job");
    else if (err)
        take_failure(job, err);
    else if (job->grading.needs_saved_state && !json_get(call->report, "restored"))
        record_error(job, STATE_IS_GONE);
    else
        record_outcome(job, reward_read(trial_grader(&job->state.spec), job->grading.mark, call));
    job_await(job, actor_ask(&job->actor, vm, &vm_end, NULL));
}

void grading_record_grader(struct job *job, const char *text)
{
    struct job_spec *spec = job_spec_from_text(text);
    if (trial_grader(spec)) {
        cJSON *event = cJSON_CreateObject();
        json_set(event, "grader", cJSON_Duplicate(trial_grader(spec), true));
        job_record(job, EVENT_GRADE, event);
    }
    job_spec_free(spec);
}
