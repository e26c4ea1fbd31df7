#include "actors/job/turn/reload_conversation.h"

#include "actors/job/internal.h"

/* A body without spare capacity may be copied in every turn. A larger one keeps its spare pages,
 * which use no memory until they are written. */
#define MAX_FITTED_BODY (256 * KIB)

struct reload_work {
    struct store *store;
    char *key;
    struct job_state state;
};

static void release_work(void *body)
{
    struct reload_work *work = body;
    free(work->key);
    state_release(&work->state);
}

const struct topic reload_conversation_topic = {"reload conversation", release_work};

void reload_conversation_drop_sent(struct job *job)
{
    struct job_state *state = &job->state;
    for (; state->freed_entries < job->turn.body.entries; state->freed_entries++) {
        cJSON **entry = &state->conversation.entries[state->freed_entries];
        if (json_get(*entry, "parts")) {
            cJSON_Delete(*entry);
            *entry = NULL;
        }
    }
    cJSON_DeleteItemFromObjectCaseSensitive(state->prompt, "tools");
    cJSON_DeleteItemFromObjectCaseSensitive(state->prompt, "system");
    if (job->turn.body.body.size <= MAX_FITTED_BODY)
        buf_fit(&job->turn.body.body);
}

static int read_log(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct reload_work *work = body;
    return state_load(&work->state, work->store, work->key, err);
}

void reload_conversation_start(struct job *job)
{
    struct reload_work *work = NEW(struct reload_work);
    *work = (struct reload_work){.store = job->services->store, .key = xstrdup(job->request->key)};
    job_await(job, actor_work(&job->actor, LANE_QUICK, &reload_conversation_topic, work, read_log));
}

static void swap(cJSON **a, cJSON **b)
{
    cJSON *kept = *a;
    *a = *b;
    *b = kept;
}

void reload_conversation_on_done(void *self, struct message *reply)
{
    struct job *job = self;
    struct job_state *state = &job->state, *logged = &((struct reload_work *)reply->body)->state;
    if (!job_received(job, reply))
        return;
    if (reply->err) {
        job_end_by_error(job, reply->err);
    } else if (logged->conversation.count != state->conversation.count) {
        job_end(job, JOB_PARKED, "another process has taken over the job");
    } else {
        for (; state->freed_entries; state->freed_entries--)
            swap(&state->conversation.entries[state->freed_entries - 1],
                 &logged->conversation.entries[state->freed_entries - 1]);
        swap(&state->prompt, &logged->prompt);
    }
    job_advance(job);
}
