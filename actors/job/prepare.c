/* Getting a job to where the model can be asked: its base, and its prompt. */
#include "actors/job/internal.h"
#include "actors/job/project/snapshot_project.h"
#include "actors/job/prompt/environment.h"
#include "actors/job/prompt/prompt.h"
#include "actors/vm/params.h"

const struct topic job_basing = {"base", base_work_release},
                   job_prompting = {"prompt", prompt_release_sources};

struct base_work *job_new_base_work(const struct job *job)
{
    struct base_work *work = NEW(struct base_work);
    *work = (struct base_work){.store = job->services->store,
                               .config = job->services->config,
                               .spec = cJSON_Duplicate(job->state.spec, true),
                               .hide = base_rules(job->preset, "hide"),
                               .include = base_include_rules(job->preset, job->state.spec),
                               .view = view_copy(&job->state.view),
                               .is_for_model = true};
    if (json_get(job->state.base, "workdir"))
        json_set(work->spec, "project", NULL);
    if (job->order->clone_url)
        json_set_string(work->spec, "repo", job->order->clone_url);
    if (job->order->skip)
        list_add(&work->skip, job->order->skip);
    return work;
}

/* The tools that a local box will show are looked for on the worker, with the base. */
static int take_base(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct base_work *work = body;
    if (snapshot_project(work, cancelled, err) < 0)
        return -1;
    if (work->vm_facts) {
        json_set_strings(work->vm_facts, "dependencies", &work->snapshot.dependencies);
        vm_params_list_visible(work->vm_facts, work->store->folder, &work->shown);
    }
    return 0;
}

static bool has_workspace(const struct job *job)
{
    return json_bool(job->preset, "workspace", true);
}

static const char *workdir_of(const struct job *job)
{
    const cJSON *vm = json_get(json_get(job->preset, "vms"), json_string(job->preset, "vm", ""));
    return job->workdir_is_empty || !has_workspace(job) ? NULL : json_string(vm, "workdir", NULL);
}

static void start_survey(struct job *job)
{
    struct vm_call *call = NEW(struct vm_call);
    call->purpose = PURPOSE_READ_WORKDIR;
    job->taking_base =
        actor_ask(&job->actor, job_vm(job, json_string(job->preset, "vm", "")), &vm_run, call);
}

void job_on_survey(struct job *job, struct message *reply)
{
    const struct vm_call *call = reply->body;
    job->taking_base = 0;
    if (reply->err)
        job_end_by_error(job, reply->err);
    if (reply->err || (job->workdir_is_empty = !call->changes))
        return;
    struct base_work *work = job_new_base_work(job);
    work->workdir = xstrdup(workdir_of(job));
    work->view.base = tree_retain(call->changes);
    work->snapshot.commit = call->head.size ? xstrdup(call->head.data) : NULL;
    job->taking_base = actor_work(&job->actor, LANE_SLOW, &job_basing, work, snapshot_project);
}

static void start_prompt(struct job *job)
{
    struct prompt_sources *sources = NEW(struct prompt_sources);
    sources->pass = job_memory_context(job, 0);
    sources->policy = cJSON_Duplicate(json_get(job->preset, "policy"), true);
    if (has_workspace(job))
        sources->vm_facts = base_vm_facts(job->state.spec, job->state.base, job->preset,
                                          environment_vm(job->preset));
    job_await(job,
              actor_work(&job->actor, LANE_QUICK, &job_prompting, sources, prompt_read_sources));
}

bool job_prepare(struct job *job)
{
    const struct job_state *state = &job->state;
    if (!state->base && !job->taking_base && workdir_of(job))
        start_survey(job);
    if (!state->prompt && job_list_servers(job) && state->base) {
        start_prompt(job);
    } else if (!state->base && !job->taking_base) {
        struct base_work *work = job_new_base_work(job);
        if (has_workspace(job) && job->order->options.lists_host_tools)
            work->vm_facts =
                base_vm_facts(state->spec, NULL, job->preset, json_string(job->preset, "vm", ""));
        job->taking_base = actor_work(&job->actor, LANE_SLOW, &job_basing, work, take_base);
    }
    if (state->rebase && state->base && !job->awaited_count)
        job_start_rebase(job);
    return state->prompt && state->base && !state->rebase;
}

static void record_prompt(struct job *job, struct prompt_sources *sources)
{
    job_offer_server_tools(job);
    cJSON *prompt = prompt_make(job->preset, &job->state, job->order->key, sources);
    job_record(job, EVENT_PROMPT, job_note_server_tools(job, prompt));
    job_record_warnings(job, &sources->warnings);
}

void job_on_instructions(void *self, struct message *reply)
{
    struct job *job = self;
    if (!job_received(job, reply))
        return;
    if (reply->err)
        job_end_by_error(job, reply->err);
    else
        record_prompt(job, reply->body);
    job_advance(job);
}

/* Whether nothing has run, and only the person who has just typed `run` knows of the job. */
static bool can_be_withdrawn(const struct job *job)
{
    const struct job_request *order = job->order;
    return spec_has_project(order->spec) && order->options.discards_bad_project &&
           job->position.epoch == 1 && !job->state.prompt && !job->vms.count && !job_is_ending(job);
}

/* Only a local sandbox for the user's own job mounts them. A "setup" is there to install them. */
static void warn_of_dependencies(const struct job *job, struct snapshot *snapshot)
{
    const cJSON *vm = json_get(json_get(job->preset, "vms"), json_string(job->preset, "vm", ""));
    struct buf text = {0};
    if (!snapshot->dependencies.count || !has_workspace(job) || *json_string(vm, "setup", "") ||
        (json_bool(job->state.spec, "personal", false) && driver_for(vm) == &local_driver))
        return;
    buf_puts(&text, "this VM cannot mount the installed packages in ");
    list_join(&text, &snapshot->dependencies, 5);
    buf_puts(&text, "; a \"setup\" script can install them there");
    list_take(&snapshot->warnings, buf_detach(&text));
}

void job_on_base(void *self, struct message *reply)
{
    struct job *job = self;
    struct base_work *work = reply->body;
    job->taking_base = 0;
    if (reply->err) {
        if (reply->err->kind == ERR_USAGE && can_be_withdrawn(job))
            *(job->ending.bad_input = NEW(struct error)) = *reply->err;
        job_end_by_error(job, reply->err);
    } else {
        warn_of_dependencies(job, &work->snapshot);
        cJSON *event = base_event(work);
        json_set_strings(event, "shown", &work->shown);
        job->state.view.base = tree_retain(work->snapshot.tree);
        job_record(job, EVENT_BASE, event);
        if (has_workspace(job))
            job_warm_vms(job);
    }
    job_advance(job);
}
