#include "actors/job/calls/client_calls.h"
#include "actors/job/inbox.h"
#include "actors/job/internal.h"
#include "actors/job/project/known_secrets.h"
#include "actors/job/project/user_repository.h"
#include "actors/job/subagents/handoff.h"
#include "actors/job/turn/model_choice.h"
#include "actors/job/vms/saved_sandboxes.h"
#include "actors/vm/operations.h"
#include "store/inbox.h"
#include "store/job/summary.h"
#include "store/job/trial.h"
#include "store/permissions.h"

struct open_work {
    struct store *store;
    struct config secrets; /* a copy of the parts of the config that name secrets */
    char *key;
    bool creates, is_traced;
    /* Set only for a subagent, whose owner's rights have not been checked yet. */
    const struct config *config;
    struct job_spec *spec; /* also set for a new job with a definition */
    /* Results. */
    struct caller owner; /* empty for the operator */
    struct vault_access vaults;
    bool is_locked;
    char *refusal; /* why the owner may not run this subagent, or NULL */
    struct position position;
    struct job_state state;
    struct trace_origin trace_origin;
    cJSON *inbox;
    struct vm_record_list vm_records, saved_states;
};

static void release_work(void *body)
{
    struct open_work *work = body;
    config_release(&work->secrets);
    if (work->is_locked)
        store_unlock(work->store, work->key);
    free(work->key);
    free(work->refusal);
    caller_release(&work->owner);
    job_spec_free(work->spec);
    vault_access_release(&work->vaults);
    state_release(&work->state);
    trace_origin_release(&work->trace_origin);
    cJSON_Delete(work->inbox);
    record_list_release(&work->vm_records);
    record_list_release(&work->saved_states);
}

const struct topic open_topic = {"open job", release_work};

static int check_rights(struct open_work *work, const struct job_spec *spec, struct error *err)
{
    /* A follow-up or a cancel has no spec, and a killed process may have left no log either. */
    if (!spec || !spec->owner)
        return 0;
    /* The scheduler refuses a disabled owner's job. Their groups still pay for what it has spent.
     */
    int result = work->config ? users_get(work->store, spec->owner, &work->owner, err)
                              : users_get_any(work->store, spec->owner, &work->owner, err);
    if (result == 0 && work->config)
        result = permissions_check(work->store, work->config, &work->owner, job_spec_agent(spec),
                                   NULL, err);
    if (result < 0 && err->kind == ERR_UNAVAILABLE)
        return -1;
    if (result < 0 && work->config)
        work->refusal = xstrdup(err->cause);
    return 0;
}

static int read_rights(struct open_work *work, const struct job_spec *spec, struct error *err)
{
    if (check_rights(work, spec, err) < 0)
        return -1;
    return vault_access_read(&work->vaults, work->store, work->key, spec, err);
}

static int read_job(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct open_work *work = body;
    struct store *store = work->store;
    work->is_locked = store_lock(store, work->key);
    if (!work->is_locked)
        return error_set(err, ERR_BUSY, "Wait for it, or use `reins cancel`.",
                         "the job \"%s\" is running in another process", job_id_of(work->key));
    known_secrets_learn(&work->secrets);
    if (store_claim(store, work->key, work->creates, &work->position, err) < 0)
        return -1;
    if (work->is_traced && spans_read_origin(store, work->key, &work->trace_origin, err) < 0)
        return -1;
    if (!work->position.seq)
        return read_rights(work, work->spec, err);
    if (state_load(&work->state, store, work->key, err) < 0 ||
        store_inbox_list(store, work->key, work->inbox, err) < 0 ||
        vm_op_recover(store, work->key, state_has_ended(&work->state), &work->vm_records, cancelled,
                      err) < 0)
        return -1;
    saved_sandboxes_find(store, &work->state, &work->saved_states);
    return read_rights(work, &work->state.spec, err);
}

void open_on_run(void *self, struct message *request)
{
    struct job *job = self;
    struct open_work *work = NEW(struct open_work);
    job->run_message = request;
    job->request = request->body;
    actor_set_job(&job->actor, job->request->key);
    *work = (struct open_work){.store = job->services->store,
                               .secrets = known_secrets_copy_config(job->services->config),
                               .key = xstrdup(job->request->key),
                               .creates = job->request->spec && !job->request->options.must_exist,
                               .is_traced = job->services->traces != NULL,
                               .inbox = cJSON_CreateArray()};
    if (job->request->handoff)
        work->config = job->services->config;
    if (job->request->handoff || (job->request->spec && job->request->spec->definition))
        work->spec = job_spec_duplicate(job->request->spec);
    job->open.request = actor_work(&job->actor, LANE_SLOW, &open_topic, work, read_job);
}

void open_cancel(struct job_open *open)
{
    actor_cancel(open->request);
}

void open_unlock(struct job *job)
{
    if (job->open.holds_lock)
        store_unlock(job->services->store, job->request->key);
    job->open.holds_lock = false;
}

int open_load_agent(struct job *job, struct error *err)
{
    agent_config_release(&job->agent);
    int result = agent_config_resolve(&job->agent, job->services->config, &job->state.spec, err);
    if (result == 0 && vault_access_apply(job, err) < 0) {
        agent_config_release(&job->agent);
        result = -1;
    }
    if (result == 0)
        user_repository_grant_tokens(&job->agent, &job->state.spec);
    tool_servers_load(job);
    client_calls_load_tools(job);
    tool_calls_load(job);
    return result;
}

static int check_identity(const struct job *job, struct error *err)
{
    const struct job_spec *given = job->request->spec, *logged = &job->state.spec;
    bool exists = state_has_started(&job->state);
    if (!given && !exists)
        return error_set(err, ERR_USAGE, NULL, "there is no job \"%s\"", job->request->key);
    if (!given || !exists || job->request->handoff ||
        job_is_same(given, logged->fingerprint, logged->effort))
        return 0;
    return error_set(
        err, ERR_USAGE, "Choose another id, or remove that job with `reins rm`.",
        "the id \"%s\" belongs to a job with another task, project, agent, model, check or effort",
        job_id_of(job->request->key));
}

static void record_start(struct job *job, const struct job_spec *spec)
{
    cJSON *start = spec_start_event(spec, job->services->config, job->state.spec.attempt + 1);
    limits_start_clock(&job->limits, 0);
    job_record(job, EVENT_START, start);
}

/* With more work, the limits on turns and time start again from zero. */
static void record_resume(struct job *job, bool has_more_work)
{
    cJSON *resume = cJSON_CreateObject();
    json_set_bool(resume, "afresh", has_more_work);
    job_record(job, EVENT_RESUME, resume);
}

/* Afterwards the job ends as it had before. */
static void record_resume_for(struct job *job, const char *purpose)
{
    cJSON *resume = cJSON_CreateObject();
    json_set_bool(resume, purpose, true);
    job_record(job, EVENT_RESUME, resume);
}

static void reopen_if_asked(struct job *job, const cJSON *inbox)
{
    const struct job_request *request = job->request;
    struct job_spec *retry_spec = inbox_retry_spec(inbox);
    bool resumes = job->state.ended_by_budget && request->options.resumes_after_budget;
    double usd = job->state.spec.usd;
    bool has_more_work =
        inbox_handle_for_ended_job(job, inbox, retry_spec || resumes) || handoff_has_new_work(job);
    resumes |= job->state.ended_by_usd && job->state.spec.usd != usd;
    if (retry_spec)
        record_start(job, retry_spec);
    else if (list_has(&request->retry, job_status_name(job->state.status)))
        record_start(job, request->spec);
    else if (has_more_work || resumes)
        record_resume(job, has_more_work);
    else if (job->state.compact_request)
        record_resume_for(job, "only_compacts");
    else if (trial_awaits_grade(&job->state))
        record_resume_for(job, "only_grades");
    job_spec_free(retry_spec);
}

/* A defined agent's job is not resumed for a change that leaves it waiting for an answer. */
static void resume_parked(struct job *job, const cJSON *inbox)
{
    const struct subagent_handoff *handoff = job->request->handoff;
    if (handoff) {
        if (!handoff->only_frees_vms)
            record_resume(job, false);
        return;
    }
    cJSON *question = result_question(&job->state);
    bool is_unchanged = defined_agent_is_set(job) && inbox_handle_for_parked_job(job, inbox);
    if (!is_unchanged || !question)
        record_resume(job, false);
    cJSON_Delete(question);
}

static void record_start_or_resume(struct job *job, const cJSON *inbox)
{
    if (!state_has_started(&job->state))
        record_start(job, job->request->spec);
    else if (state_has_ended(&job->state))
        reopen_if_asked(job, inbox);
    else if (job->state.status == JOB_PARKED)
        resume_parked(job, inbox);
}

static int open_for_terminal(struct job *job, struct error *err)
{
    if (open_load_agent(job, err) < 0)
        return -1;
    if (!job->state.base)
        return error_set(err, ERR_USAGE, NULL, "the job stopped before it had a workspace");
    finish_keep_status(job, PHASE_TERMINAL);
    vms_adopt(job);
    vm_upkeep_serve_terminal(job, job->request->terminal_socket, job->request->terminal_vm);
    job->request->terminal_socket = 0;
    inbox_watch(job, NULL);
    return 0;
}

static int open_for_work(struct job *job, const struct open_work *work, struct error *err)
{
    const cJSON *inbox = work->inbox;
    /* A process that stops in an orderly way logs an "end" first. */
    bool was_killed = state_has_started(&job->state) && job->state.status == JOB_RUNNING &&
                      job->log.position.epoch > 1;
    bool had_ended = state_has_ended(&job->state), had_answered = job->state.finished;
    job->request->did_work = true;
    job->prepare.is_prompt_outdated =
        state_has_ended(&job->state) && job->state.prompt &&
        (tool_servers_have_failed(job) || vault_access_has_changed(job));
    limits_start_clock(&job->limits, job->state.seconds);
    record_start_or_resume(job, inbox);
    if (job->state.status != JOB_RUNNING) {
        job->request->did_work = false;
        finish_keep_status(job, PHASE_ENDED);
        defined_agent_free_vms(job);
        return 0;
    }
    trace_begin(job);
    handoff_take_work(job);
    bool has_agent = open_load_agent(job, err) == 0;
    if (has_agent && was_killed)
        turn_count_interrupted_request(job);
    model_choice_catch_up(job);
    vms_adopt(job);
    inbox_watch(job, inbox);
    if ((had_ended || had_answered) && job->state.pending_messages && !job_is_ending(job))
        publish_step_follow_branch(job, !had_ended);
    if (has_agent && !job_is_ending(job))
        saved_sandboxes_tell_model(job, &work->saved_states);
    handoff_follow_parent(job);
    if (job->request->refusal)
        finish_for_error(job, job->request->refusal);
    else if (!has_agent && job->request->options.parks_on_bad_config)
        job_end(job, JOB_PARKED, err->cause);
    /* A job can be cancelled even if its agent has been removed from the config. */
    if (!has_agent && !job_is_ending(job))
        return -1;
    limits_set_deadline(job);
    job_set_phase(job, job_is_ending(job) ? PHASE_STOPPING : phase_from_state(&job->state));
    return 0;
}

static int start(struct job *job, const struct open_work *work, struct error *err)
{
    if (check_identity(job, err) < 0)
        return -1;
    if (job->request->terminal_socket)
        return open_for_terminal(job, err);
    return open_for_work(job, work, err);
}

void open_on_opened(void *self, struct message *reply)
{
    struct job *job = self;
    struct open_work *work = reply->body;
    struct error err;
    job->open = (struct job_open){.holds_lock = work->is_locked};
    job->log = (struct job_log){.position = work->position};
    job->vms = (struct job_vms){.earlier_records = work->vm_records};
    job->state = work->state;
    job->trace.origin = work->trace_origin;
    work->trace_origin = (struct trace_origin){0};
    job->vaults = work->vaults;
    list_extend(&job->owner_groups, &work->owner.groups);
    work->vaults = (struct vault_access){0};
    work->is_locked = false;
    work->vm_records = (struct vm_record_list){0};
    work->state = (struct job_state){0};
    if (work->refusal)
        string_set(&job->request->refusal, work->refusal);
    if (reply->err)
        finish_close(job, reply->err);
    else if (start(job, work, &err) < 0)
        finish_close(job, &err);
    else
        job_advance(job);
}
