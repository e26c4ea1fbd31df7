/* What a request's body holds is not kept a second time in the state. When the body must be written
 * anew, for a compaction or another model, the turns are read from the log again. */
#include "actors/job/internal.h"

struct rereading {
    struct store *store;
    char *key;
    struct job_state state;
};

static void release_rereading(void *body)
{
    struct rereading *rereading = body;
    free(rereading->key);
    state_release(&rereading->state);
}

const struct topic job_rereading = {"rereading of the log", release_rereading};

void job_drop_sent_turns(struct job *job)
{
    struct job_state *state = &job->state;
    for (; state->shed < job->request_body.entries; state->shed++) {
        cJSON **entry = &state->conversation.entries[state->shed];
        if (json_get(*entry, "parts")) {
            cJSON_Delete(*entry);
            *entry = NULL;
        }
    }
    cJSON_DeleteItemFromObjectCaseSensitive(state->prompt, "tools");
    cJSON_DeleteItemFromObjectCaseSensitive(state->prompt, "system");
    buf_fit(&job->request_body.body);
}

static int reread(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct rereading *rereading = body;
    return state_load(&rereading->state, rereading->store, rereading->key, err);
}

void job_reread_turns(struct job *job)
{
    struct rereading *rereading = NEW(struct rereading);
    *rereading = (struct rereading){.store = job->services->store, .key = xstrdup(job->order->key)};
    job_await(job, actor_work(&job->actor, LANE_QUICK, &job_rereading, rereading, reread));
}

static void swap(cJSON **a, cJSON **b)
{
    cJSON *kept = *a;
    *a = *b;
    *b = kept;
}

void job_on_reread(void *self, struct message *reply)
{
    struct job *job = self;
    struct job_state *state = &job->state, *logged = &((struct rereading *)reply->body)->state;
    if (!job_received(job, reply))
        return;
    if (reply->err) {
        job_end_by_error(job, reply->err);
    } else if (logged->conversation.count != state->conversation.count) {
        job_end(job, JOB_PARKED, "the job has passed to another process");
    } else {
        for (; state->shed; state->shed--)
            swap(&state->conversation.entries[state->shed - 1],
                 &logged->conversation.entries[state->shed - 1]);
        swap(&state->prompt, &logged->prompt);
    }
    job_advance(job);
}
