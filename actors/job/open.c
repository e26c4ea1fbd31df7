/* Becoming a job's owner, and reading its mail. */
#include "actors/job/internal.h"
#include "actors/job/project/known_secrets.h"
#include "actors/job/project/snapshot_project.h"
#include "actors/log_writer/log_writer.h"
#include "actors/vm/operations.h"
#include "base/clock.h"
#include "config/resolved_agent.h"
#include "store/inbox.h"
#include "store/job/approval.h"
#include "store/job/spec.h"
#include "store/job/summary.h"
#include "store/permissions.h"

struct opening {
    struct store *store;
    struct config config; /* a copy of the parts that name secrets */
    char *key;
    bool creates, locked;
    /* For a subagent. */
    const struct config *whole_config;
    char *refusal;
    cJSON *spec;
    struct position position;
    struct job_state state;
    cJSON *mail;
    struct vm_record_list vms;
};

static void release_opening(void *body)
{
    struct opening *opening = body;
    config_release(&opening->config);
    if (opening->locked)
        store_unlock(opening->store, opening->key);
    free(opening->key);
    free(opening->refusal);
    cJSON_Delete(opening->spec);
    state_release(&opening->state);
    cJSON_Delete(opening->mail);
    record_list_release(&opening->vms);
}

const struct topic job_opening = {"job's opening", release_opening};

static int check_rights(struct opening *opening, const cJSON *spec, struct error *err)
{
    struct caller owner = {0};
    const char *name = json_string(spec, "owner", NULL);
    bool allowed =
        !name || (users_get(opening->store, name, &owner, err) == 0 &&
                  permissions_check(opening->store, opening->whole_config, &owner,
                                    json_string(spec, "agent", "default"), NULL, err) == 0);
    caller_release(&owner);
    if (!allowed && err->kind == ERR_UNAVAILABLE)
        return -1;
    opening->refusal = allowed ? NULL : xstrdup(err->cause);
    return 0;
}

static int open_job(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct opening *opening = body;
    struct store *store = opening->store;
    if (!(opening->locked = store_lock(store, opening->key)))
        return error_set(err, ERR_BUSY, "Wait for it, or use `reins cancel`.",
                         "the job \"%s\" is running in another process", job_id_of(opening->key));
    known_secrets_learn(&opening->config);
    if (store_claim(store, opening->key, opening->creates, &opening->position, err) < 0)
        return -1;
    if (!opening->position.seq)
        return check_rights(opening, opening->spec, err);
    if (state_load(&opening->state, store, opening->key, err) < 0 ||
        store_inbox_list(store, opening->key, opening->mail, err) < 0 ||
        vm_op_recover(store, opening->key, state_has_ended(&opening->state), &opening->vms,
                      cancelled, err) < 0)
        return -1;
    return opening->whole_config ? check_rights(opening, opening->state.spec, err) : 0;
}

void job_on_run(void *self, struct message *request)
{
    struct job *job = self;
    struct opening *opening = NEW(struct opening);
    job->request = request;
    job->order = request->body;
    *opening = (struct opening){.store = job->services->store,
                                .config = known_secrets_copy_config(job->services->config),
                                .key = xstrdup(job->order->key),
                                .creates = job->order->spec != NULL,
                                .mail = cJSON_CreateArray()};
    if (job->order->down) {
        opening->whole_config = job->services->config;
        opening->spec = cJSON_Duplicate(job->order->spec, true);
    }
    job->opening = actor_work(&job->actor, LANE_SLOW, &job_opening, opening, open_job);
    job->committing = true; /* nothing may be done or logged before the log has been read */
}

static void record_start(struct job *job, const cJSON *spec)
{
    cJSON *start = spec_start_event(spec, job->services->config,
                                    json_count(job->state.spec, "attempt", 0) + 1);
    job->began = clock_steady();
    job_record(job, EVENT_START, start);
}

static void record_resume(struct job *job, bool afresh)
{
    cJSON *resume = cJSON_CreateObject();
    json_set_bool(resume, "afresh", afresh);
    job_record(job, EVENT_RESUME, resume);
}

/* It is logged at once, since its "send" may come later. A job that has started again, and may have
 * a VM on the old base, takes none. */
static void take_rebase(struct job *job, const cJSON *inbox_message)
{
    cJSON *place = json_parse_text(json_string(inbox_message, "text", ""));
    if (inbox_type_of(inbox_message) == INBOX_REBASE && cJSON_IsObject(place))
        job_record(job, EVENT_REBASE, place);
    else
        cJSON_Delete(place);
}

static void read_inbox_message(struct job *job, const cJSON *inbox_message)
{
    int64_t id = json_count(inbox_message, "id", 0);
    if (id <= job->state.inbox_done || job_is_ending(job))
        return;
    if (inbox_type_of(inbox_message) == INBOX_CANCEL) {
        job_end(job, JOB_CANCELLED, "cancelled by `reins cancel`");
        job->ending.mail = id;
        return;
    }
    if (inbox_type_of(inbox_message) != INBOX_SEND) {
        job->state.inbox_done = job->pending.inbox_done = id;
        job_take_usd_message(job, inbox_message);
        if (inbox_type_of(inbox_message) == INBOX_ATTACH)
            job_read_attach_message(job, inbox_message);
        else if (inbox_type_of(inbox_message) == INBOX_ANSWER)
            job_take_answer(job, json_parse_text(json_string(inbox_message, "text", "")));
        return;
    }
    cJSON *steer = cJSON_CreateObject();
    json_set_string(steer, "text", json_string(inbox_message, "text", ""));
    json_set_number(steer, "mail", (double)id);
    job_record(job, EVENT_STEER, steer);
}

void job_on_inbox(void *self, struct message *note)
{
    read_inbox_message(self, ((struct log_writer_note *)note->body)->inbox_message);
    job_advance(self);
}

/* Any other letter has come too late, and is spent. Gives whether a message is waiting. */
static bool sort_mail_of_ended(struct job *job, const cJSON *mail)
{
    const cJSON *inbox_message;
    cJSON_ArrayForEach(inbox_message, mail) {
        if (inbox_type_of(inbox_message) == INBOX_SEND)
            return true;
        take_rebase(job, inbox_message);
        job_take_usd_message(job, inbox_message);
        job->state.inbox_done = job->pending.inbox_done = json_count(inbox_message, "id", 0);
    }
    return false;
}

/* The spec in a letter that asks for a new attempt, or NULL. */
static cJSON *spec_to_retry(const cJSON *mail)
{
    const cJSON *inbox_message;
    cJSON_ArrayForEach(inbox_message, mail)
        if (inbox_type_of(inbox_message) == INBOX_RETRY)
            return json_parse_text(json_string(inbox_message, "text", ""));
    return NULL;
}

/* False if the job has ended and stays so. */
static bool go_on(struct job *job, const cJSON *mail)
{
    const struct job_state *state = &job->state;
    bool ended = state_has_ended(state), has_message = ended && sort_mail_of_ended(job, mail);
    has_message |= ended && job_is_handed_more(job);
    cJSON *retried = ended ? spec_to_retry(mail) : NULL;
    if (retried || !state->spec ||
        (ended && list_has(&job->order->retry, job_status_name(state->status))))
        record_start(job, retried ? retried : job->order->spec);
    else if (has_message || state->status == JOB_PARKED ||
             (ended && state->ended_by_budget && job->order->options.resumes_after_budget))
        record_resume(job, has_message);
    cJSON_Delete(retried);
    return !state_has_ended(state);
}

static int check_identity(const struct job *job, struct error *err)
{
    const cJSON *given = job->order->spec, *logged = job->state.spec;
    if (!given && !logged)
        return error_set(err, ERR_USAGE, NULL, "there is no job \"%s\"", job->order->key);
    if (!given || !logged || job->order->down || job_is_same(given, logged))
        return 0;
    return error_set(
        err, ERR_USAGE, "Choose another id, or remove that job with `reins rm`.",
        "the id \"%s\" belongs to a job with another task, project, agent, model, check or effort",
        job_id_of(job->order->key));
}

static void watch_inbox(struct job *job, const cJSON *waiting)
{
    const cJSON *inbox_message;
    struct log_writer_note *watch = NEW(struct log_writer_note);
    watch->key = xstrdup(job->order->key);
    actor_tell(&job->actor, job->services->log_writer, &log_writer_watch, watch);
    cJSON_ArrayForEach(inbox_message, waiting)
        read_inbox_message(job, inbox_message);
}

void job_take_up_preset(struct job *job, struct error *err)
{
    cJSON_Delete(job->preset);
    free(job->protect);
    job->preset = preset_make(job->services->config, job->state.spec, err);
    job->protect = base_rules(job->preset, "protect");
    job_take_up_servers(job);
    const cJSON *call = state_open_call(&job->state, NULL);
    job->inherited_call = call && job_call_is_cleared(job, call);
}

static int open_for_visitor(struct job *job, struct error *err)
{
    job_take_up_preset(job, err);
    if (!job->preset)
        return -1;
    if (!job->state.base)
        return error_set(err, ERR_USAGE, NULL, "the job stopped before it had a workspace");
    job->ending.status = state_has_ended(&job->state) ? job->state.status : JOB_PARKED;
    job->ending.logged = job->has_visitor = true;
    job_adopt_vms(job);
    job_attach_terminal(job, job->order->visitor, job->order->visited_vm);
    job->order->visitor = 0;
    return 0;
}

static int set_out(struct job *job, const cJSON *mail, struct error *err)
{
    if (job->order->visitor)
        return open_for_visitor(job, err);
    job->order->did_work = true;
    job->began = clock_steady() - job->state.seconds;
    if (!go_on(job, mail)) {
        job->ending.status = job->state.status;
        job->ending.logged = true;
        job->order->did_work = false;
        return 0;
    }
    const struct subagent_handoff *down = job->order->down;
    job_take_handed(job);
    job_take_up_preset(job, err);
    job_adopt_vms(job);
    watch_inbox(job, mail);
    if (down && down->cancels)
        job_end(job, JOB_CANCELLED, "stopped by the job that started it");
    else if (down)
        job_check_prices(job);
    if (down && down->answer)
        job_take_answer(job, cJSON_Duplicate(down->answer, true));
    if (job->order->refusal)
        job_end(job, JOB_FAILED, job->order->refusal);
    else if (!job->preset && job->order->options.parks_on_bad_config)
        job_end(job, JOB_PARKED, err->cause);
    /* A job can be cancelled even if its agent has left the config. */
    if (!job->preset && !job_is_ending(job))
        return -1;
    job_start_clock(job);
    return 0;
}

void job_on_opened(void *self, struct message *reply)
{
    struct job *job = self;
    struct opening *opening = reply->body;
    struct error err;
    job->committing = false;
    job->opening = 0;
    job->owns = opening->locked;
    job->position = opening->position;
    job->state = opening->state;
    job->vm_records = opening->vms;
    if (opening->refusal)
        string_set(&job->order->refusal, opening->refusal);
    opening->locked = false;
    opening->state = (struct job_state){0};
    opening->vms = (struct vm_record_list){0};
    if (reply->err)
        job_leave(job, reply->err);
    else if (check_identity(job, &err) < 0 || set_out(job, opening->mail, &err) < 0)
        job_leave(job, &err);
    else
        job_advance(job);
}
