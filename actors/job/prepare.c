#include "actors/job/internal.h"
#include "actors/job/project/snapshot_project.h"
#include "actors/job/project/user_repository.h"
#include "actors/job/prompt/environment.h"
#include "actors/job/prompt/prompt.h"
#include "actors/job/rebase.h"
#include "actors/job/trial/solver.h"
#include "actors/vm/params.h"
#include "config/task_sandbox.h"

const struct topic prepare_base_topic = {"take base", base_work_release};
const struct topic prepare_prompt_topic = {"read prompt's sources", prompt_release_sources};

struct base_work *prepare_new_base_work(const struct job *job)
{
    struct base_work *work = NEW(struct base_work);
    *work = (struct base_work){.store = job->services->store,
                               .config = job->services->config,
                               .hide = base_rules(job->agent.hide),
                               .include = base_include_rules(&job->agent, &job->state.spec),
                               .view = view_copy(&job->state.view),
                               .is_for_model = true};
    job_spec_copy(&work->spec, &job->state.spec);
    if (json_get(job->state.base, "workdir"))
        string_set(&work->spec.folder, NULL);
    if (json_get(work->spec.definition, "repos"))
        work->host_rules = user_repository_rules(work->config, &job->agent);
    if (job->request->clone_url)
        string_set(&work->spec.repo, job->request->clone_url);
    if (job->request->skip)
        list_add(&work->skip, job->request->skip);
    return work;
}

/* Listing the host's tools that a local sandbox will show reads the disk, so that is done here. */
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

/* Returns the folder on the VM that is to be the base, or NULL if the project is. */
static const char *workdir_of(const struct job *job)
{
    if (job->prepare.workdir_is_empty || !job->agent.has_workspace)
        return NULL;
    return json_string(agent_config_vm(&job->agent, job->agent.vm_name), "workdir", NULL);
}

static void read_workdir(struct job *job)
{
    struct vm_call *call = NEW(struct vm_call);
    call->purpose = PURPOSE_READ_WORKDIR;
    job->prepare.base_request =
        actor_ask(&job->actor, vms_get(job, job->agent.vm_name), &vm_run, call);
}

void prepare_on_workdir(struct job *job, struct message *reply)
{
    const struct vm_call *call = reply->body;
    job->prepare.base_request = 0;
    if (reply->err) {
        job_end_by_error(job, reply->err);
        return;
    }
    if (!call->changes && !task_sandbox_of(&job->state.spec)) {
        job->prepare.workdir_is_empty = true;
        return;
    }
    struct base_work *work = prepare_new_base_work(job);
    const cJSON *task = json_get(agent_config_vm(&job->agent, job->agent.vm_name), "task");
    if (json_get(task, "warning"))
        list_add(&work->snapshot.warnings, json_string(task, "warning", ""));
    work->workdir = xstrdup(buf_text(&call->tail));
    work->view.base = tree_retain(call->changes);
    work->snapshot.commit = call->head.size ? xstrdup(call->head.data) : NULL;
    job->prepare.base_request =
        actor_work(&job->actor, LANE_SLOW, &prepare_base_topic, work, snapshot_project);
}

static void read_project(struct job *job)
{
    struct base_work *work = prepare_new_base_work(job);
    if (job->agent.has_workspace && job->request->options.lists_host_tools)
        work->vm_facts = base_vm_facts(&job->state.spec, NULL, &job->agent, job->agent.vm_name);
    job->prepare.base_request =
        actor_work(&job->actor, LANE_SLOW, &prepare_base_topic, work, take_base);
}

static void start_prompt(struct job *job)
{
    if (solver_record_prompt(job))
        return;
    struct prompt_sources *sources = NEW(struct prompt_sources);
    sources->memory_context = tool_calls_memory_context(job, 0);
    sources->policy = cJSON_Duplicate(job->agent.policy, true);
    if (job->agent.has_workspace)
        sources->vm_facts = base_vm_facts(&job->state.spec, job->state.base, &job->agent,
                                          environment_vm(&job->agent));
    job_await(job, actor_work(&job->actor, LANE_QUICK, &prepare_prompt_topic, sources,
                              prompt_read_sources));
}

/* Tool servers that need no VM are asked for their tools while the base is being taken. */
void prepare_step(struct job *job)
{
    const struct job_state *state = &job->state;
    if (!state->base && workdir_of(job))
        read_workdir(job);
    else if (!state->base)
        read_project(job);
    if (!state->prompt && tool_servers_list(job) && state->base)
        start_prompt(job);
    else if (state->prompt && state->base)
        rebase_start(job);
}

/* This is only for a job's first attempt. `gc` spares the blobs of a job whose log has no base
 * after its last start, and a retry's start is not in the log yet. */
void prepare_during_commit(struct job *job)
{
    const struct job_state *state = &job->state;
    if (job->phase != PHASE_PREPARING || job_gather_facts(job).is_waiting || state->prompt ||
        job->servers.entries || job->log.position.epoch > 1 || !state->spec.folder ||
        workdir_of(job))
        return;
    if (state->base)
        start_prompt(job);
    else
        read_project(job);
}

void prepare_cancel(struct job_prepare *prepare)
{
    actor_cancel(prepare->base_request);
}

static void record_prompt(struct job *job, struct prompt_sources *sources)
{
    tool_servers_add_offers(job);
    cJSON *prompt = prompt_make(&job->agent, &job->state, job->request->key, sources);
    tool_servers_add_to_prompt(&job->servers, prompt);
    vault_access_add_to_prompt(job, prompt);
    job_record(job, EVENT_PROMPT, prompt);
    tool_servers_record_problems(job);
    vault_access_warn(job);
    job_record_warnings(job, &sources->warnings);
}

void prepare_on_prompt_sources(void *self, struct message *reply)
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

/* Whether nothing has run yet, and only the person who has just started the job knows of it. */
static bool can_be_discarded(const struct job *job)
{
    const struct job_request *request = job->request;
    return request->spec && job_spec_has_project(request->spec) &&
           request->options.discards_bad_project && job->log.position.epoch == 1 &&
           !job->state.prompt && !job->vms.actors.count && !job_is_ending(job);
}

/* Installed packages are mounted only in a local sandbox for the user's own job. If the VM has a
 * "setup", that is expected to install them. */
static void warn_of_dependencies(const struct job *job, struct snapshot *snapshot)
{
    const cJSON *vm = agent_config_vm(&job->agent, job->agent.vm_name);
    struct buf text = {0};
    if (!snapshot->dependencies.count || !job->agent.has_workspace ||
        *json_string(vm, "setup", "") ||
        (job->state.spec.personal && driver_for(vm) == &local_driver))
        return;
    buf_puts(&text, "this VM cannot mount the installed packages in ");
    list_join(&text, &snapshot->dependencies, 5);
    buf_puts(&text, "; a \"setup\" script can install them there");
    list_take(&snapshot->warnings, buf_detach(&text));
}

void prepare_on_base(void *self, struct message *reply)
{
    struct job *job = self;
    struct base_work *work = reply->body;
    job->prepare.base_request = 0;
    if (reply->err && reply->err->kind == ERR_USAGE && can_be_discarded(job)) {
        finish_for_bad_input(job, reply->err);
    } else if (reply->err) {
        job_end_by_error(job, reply->err);
    } else {
        warn_of_dependencies(job, &work->snapshot);
        cJSON *event = base_event(work);
        json_set_strings(event, "shown", &work->shown);
        job->state.view.base = tree_retain(work->snapshot.tree);
        job_record(job, EVENT_BASE, event);
        limits_set_deadline(job);
        if (job->agent.has_workspace)
            vms_warm(job);
    }
    job_advance(job);
}
