#include "actors/store/clerk.h"

#include "actors/store/audit.h"
#include "base/map.h"

#define POLL_S 0.1

struct clerk {
    struct actor actor;
    struct store *store;
    struct message **waiting, **committing;
    size_t waiting_count, committing_count;
    struct map watchers;  /* a job's key to its actor's id */
    size_t live_watchers; /* when they were last looked through */
    bool is_sealing;
};

struct commit {
    struct store *store;
    struct append **appends;
    size_t count;
};

struct poll {
    struct store *store;
    cJSON *mail;
};

static void release_append(void *body)
{
    append_release(body);
}

static void release_note(void *body)
{
    struct clerk_note *note = body;
    free(note->key);
    cJSON_Delete(note->letter);
}

static void release_commit(void *body)
{
    struct commit *commit = body;
    for (size_t i = 0; i < commit->count; i++) {
        append_release(commit->appends[i]);
        free(commit->appends[i]);
    }
    free(commit->appends);
}

static void release_poll(void *body)
{
    cJSON_Delete(((struct poll *)body)->mail);
}

const struct topic clerk_append = {"append", release_append};
const struct topic clerk_watch = {"watch", release_note}, clerk_mail = {"mail", release_note};
static const struct topic sealing = {"seal", NULL};
static const struct topic committing = {"commit", release_commit}, polling = {"poll", release_poll};

static int commit_work(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct commit *commit = body;
    return store_append(commit->store, commit->appends, commit->count, err);
}

static void commit_waiting(struct clerk *clerk)
{
    if (clerk->committing_count || !clerk->waiting_count)
        return;
    struct commit *commit = NEW(struct commit);
    commit->store = clerk->store;
    for (size_t i = 0; i < clerk->waiting_count; i++) {
        *PUSH(commit->appends, commit->count) = clerk->waiting[i]->body;
        clerk->waiting[i]->body = NULL;
        *PUSH(clerk->committing, clerk->committing_count) = clerk->waiting[i];
    }
    clerk->waiting_count = 0;
    actor_work(&clerk->actor, LANE_STORE, &committing, commit, commit_work);
}

static void on_append(void *self, struct message *request)
{
    struct clerk *clerk = self;
    *PUSH(clerk->waiting, clerk->waiting_count) = request;
    commit_waiting(clerk);
}

static void on_committed(void *self, struct message *reply)
{
    struct clerk *clerk = self;
    struct commit *commit = reply->body;
    for (size_t i = 0; i < commit->count; i++) {
        struct error taken;
        bool refused = !reply->err && commit->appends[i]->refused;
        if (refused)
            error_fill(&taken, ERR_BUSY, NULL, "the job has passed to another process");
        actor_reply(clerk->committing[i], refused ? &taken : reply->err);
    }
    clerk->committing_count = 0;
    commit_waiting(clerk);
}

static void on_watch(void *self, struct message *note)
{
    struct clerk *clerk = self;
    actor_id *watcher = NEW(actor_id);
    *watcher = note->from;
    free(map_put(&clerk->watchers, ((struct clerk_note *)note->body)->key, watcher));
}

static int poll_work(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct poll *poll = body;
    return store_mail_list(poll->store, NULL, poll->mail, err);
}

static void on_poll_time(void *self, struct message *tick)
{
    (void)tick;
    struct clerk *clerk = self;
    struct poll *poll = NEW(struct poll);
    *poll = (struct poll){clerk->store, cJSON_CreateArray()};
    actor_work(&clerk->actor, LANE_QUICK, &polling, poll, poll_work);
}

static int seal_work(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    return audit_seal_if_due(*(struct store **)body, err);
}

static void on_sealed(void *self, struct message *reply)
{
    (void)reply; /* what failed is still due */
    ((struct clerk *)self)->is_sealing = false;
}

static void seal_if_due(struct clerk *clerk)
{
    if (clerk->is_sealing || !clerk->store->audit.is_due)
        return;
    struct store **store = NEW(struct store *);
    *store = clerk->store;
    clerk->is_sealing = true;
    actor_work(&clerk->actor, LANE_STORE, &sealing, store, seal_work);
}

static void forget_stopped_watchers(struct clerk *clerk)
{
    struct list stopped = {0};
    if (clerk->watchers.count <= 2 * clerk->live_watchers)
        return;
    MAP_EACH(item, &clerk->watchers)
        if (!actor_lives(*(actor_id *)item->value))
            list_add(&stopped, item->key);
    for (size_t i = 0; i < stopped.count; i++)
        free(map_remove(&clerk->watchers, stopped.items[i]));
    clerk->live_watchers = clerk->watchers.count;
    list_release(&stopped);
}

static void on_polled(void *self, struct message *reply)
{
    struct clerk *clerk = self;
    const cJSON *letter;
    forget_stopped_watchers(clerk);
    seal_if_due(clerk);
    cJSON_ArrayForEach(letter, ((struct poll *)reply->body)->mail) {
        const actor_id *watcher = map_get(&clerk->watchers, json_string(letter, "job", ""));
        if (!watcher)
            continue;
        struct clerk_note *note = NEW(struct clerk_note);
        note->letter = cJSON_Duplicate(letter, true);
        actor_tell(&clerk->actor, *watcher, &clerk_mail, note);
    }
    actor_timer(&clerk->actor, &polling, POLL_S);
}

static void release(void *self)
{
    struct clerk *clerk = self;
    free(clerk->waiting);
    free(clerk->committing);
    map_release(&clerk->watchers, free);
}

actor_id clerk_spawn(struct actor *parent, struct store *store)
{
    static const struct route routes[] = {{MESSAGE_REQUEST, &clerk_append, on_append},
                                          {MESSAGE_REPLY, &committing, on_committed},
                                          {MESSAGE_NOTE, &clerk_watch, on_watch},
                                          {MESSAGE_TIMER, &polling, on_poll_time},
                                          {MESSAGE_REPLY, &polling, on_polled},
                                          {MESSAGE_REPLY, &sealing, on_sealed},
                                          {0}};
    static const struct actor_kind kind = {"clerk", sizeof(struct clerk), routes, release};
    struct clerk *clerk = actor_spawn(&kind, parent);
    clerk->store = store;
    actor_timer(&clerk->actor, &polling, POLL_S);
    return clerk->actor.id;
}
