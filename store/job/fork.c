#include "store/job/fork.h"

#include "store/job/rewind_points.h"
#include "store/job/shared_event.h"
#include "store/job/summary.h"

struct fork_copy {
    struct append append;
    struct job_state state; /* the base tree is not loaded, since it is not needed here */
    const char *owner;
    char *account;
    bool has_other_owner;
    size_t turn, turns;
    bool complete;
    int64_t until; /* the events up to this seq are copied even if they follow the last turn */
    /* The `until` that takes in all that a person has done to the conversation without a turn. */
    int64_t last_edit;
    bool is_idle; /* the copy gets no message, and ends as the original had at that point */
    struct rewind_points points;
    cJSON *later_model;  /* a "model" event that is not copied, but whose choice still holds */
    bool is_rewound;     /* since the last "end" */
    struct map new_seqs; /* a message's seq in the original -> its seq in the copy */
};

static void add(struct fork_copy *copy, enum event_type type, const char *data, double time)
{
    *PUSH(copy->append.events, copy->append.count) =
        (struct event){.time = time, .type = type, .data = xstrdup(data)};
    state_apply(&copy->state, type, json_parse_text(data));
}

/* Some events are left out of the copy, so the message that a rewind names has another seq. */
static char *renumber(const struct fork_copy *copy, const char *rewind)
{
    cJSON *data = json_parse_text(rewind);
    const size_t *seq =
        map_get(&copy->new_seqs, number_key((uint64_t)json_count(data, "before", 0)).text);
    json_set_number(data, "before", seq ? (double)*seq : 0);
    char *text = json_text(data);
    cJSON_Delete(data);
    return text;
}

static void add_copy(struct fork_copy *copy, const struct event *event)
{
    char *shared = copy->has_other_owner ? shared_event_data(event) : NULL;
    const char *data = shared ? shared : event->data;
    char *renumbered = event->type == EVENT_REWIND ? renumber(copy, data) : NULL;
    add(copy, event->type, renumbered ? renumbered : data, event->time);
    if (event->type == EVENT_MESSAGE || event->type == EVENT_START) {
        size_t *seq = NEW(size_t);
        *seq = copy->append.count;
        free(map_put(&copy->new_seqs, number_key((uint64_t)event->seq).text, seq));
    }
    free(renumbered);
    free(shared);
}

static bool is_edit(const struct event *event)
{
    if (event->type != EVENT_COMPACT && event->type != EVENT_MODEL)
        return event->type == EVENT_REWIND;
    cJSON *data = json_parse_text(event->data);
    bool is_by_person = json_get(data, "requested") || json_get(data, "chosen");
    cJSON_Delete(data);
    return is_by_person;
}

/* The events that follow a rewind, up to its "end", belong to it. */
static void note_edit(struct fork_copy *copy, const struct event *event)
{
    bool is_end = event->type == EVENT_END;
    if (!copy->state.turn && (is_edit(event) || (is_end && (copy->is_rewound || copy->is_idle))))
        copy->last_edit = event->seq;
    copy->is_rewound = event->type == EVENT_REWIND || (copy->is_rewound && !is_end);
}

static void note_later_model(struct fork_copy *copy, const struct event *event)
{
    bool is_choice = event->type == EVENT_MODEL && is_edit(event);
    if (!is_choice && event->type != EVENT_START && event->type != EVENT_NEXT)
        return;
    cJSON_Delete(copy->later_model);
    copy->later_model = is_choice && copy->complete ? json_parse_text(event->data) : NULL;
}

static void copy_event(void *context, const struct event *event)
{
    struct fork_copy *copy = context;
    enum event_type type = event->type;
    if (type == EVENT_START) {
        append_release(&copy->append);
        state_release(&copy->state);
        copy->turns = 0;
        copy->complete = false;
    }
    bool ends_turn = type == EVENT_RESULT || type == EVENT_CHANGES || type == EVENT_SPEND ||
                     type == EVENT_COMMITS;
    bool is_dropped = type == EVENT_END || type == EVENT_RESUME || type == EVENT_STEER ||
                      type == EVENT_REBASE || type == EVENT_COMPACT_REQUEST ||
                      type == EVENT_CLIENT || type == EVENT_REQUEST;
    /* The prompt names the owner's memories, so a different owner gets a new prompt. */
    is_dropped |= type == EVENT_PROMPT && copy->has_other_owner;
    copy->complete |= copy->turns >= copy->turn && event->seq > copy->until && !ends_turn &&
                      !is_dropped && !copy->state.turn;
    copy->turns += type == EVENT_REPLY;
    note_edit(copy, event);
    note_later_model(copy, event);
    if (!copy->complete && copy->is_idle)
        rewind_points_add(&copy->points, event);
    if (!copy->complete && !is_dropped)
        add_copy(copy, event);
}

static void add_origin(struct fork_copy *copy, const struct fork *fork)
{
    cJSON *origin = cJSON_CreateObject();
    const char *effort = json_string(fork->preferences, "effort", NULL);
    char *identity =
        xformat("%s %zu%s %s", fork->from, fork->turn, or_empty(effort), or_empty(fork->text));
    struct hash hash = hash_of(identity, strlen(identity));
    json_set_string(origin, "from", fork->from);
    json_set_string(origin, "out", fork->out);
    json_set_string(origin, "effort", effort);
    json_set_string(origin, "instructions", json_string(fork->preferences, "instructions", NULL));
    json_set_string(origin, "owner", copy->owner);
    json_set_string(origin, "account", copy->account);
    json_set_bool(origin, "is_another_owners", copy->has_other_owner);
    json_set_number(origin, "turn", (double)copy->turn);
    json_set_string(origin, "fingerprint", hash_hex(&hash).text);
    state_append(&copy->state, &copy->append, EVENT_FORK, origin);
    free(identity);
}

static void add_message_or_end(struct fork_copy *copy, const char *text)
{
    if (!text) {
        state_append(&copy->state, &copy->append, EVENT_END,
                     rewind_end_event(copy->points.status, copy->points.reason));
        return;
    }
    cJSON *message = cJSON_CreateObject();
    json_set_string(message, "from", "person");
    json_set_string(message, "text", text);
    state_append(&copy->state, &copy->append, EVENT_MESSAGE, message);
}

static int check_same(struct store *store, const char *key, const struct job_state *wanted,
                      struct error *err)
{
    struct job_state there = {0};
    int result = state_load(&there, store, key, err);
    if (result == 0 && !streq(or_empty(there.spec.fingerprint), or_empty(wanted->spec.fingerprint)))
        result = error_set(err, ERR_BUSY, "Choose another id.",
                           "the id \"%s\" belongs to another job", job_id_of(key));
    state_release(&there);
    return result;
}

static int write_copy(struct store *store, const char *key, struct fork_copy *copy,
                      struct error *err)
{
    cJSON *summary = result_summary(&copy->state, key);
    copy->append.key = xstrdup(key);
    copy->append.status = copy->state.status;
    copy->append.summary = json_text(summary);
    cJSON_Delete(summary);
    int made = store_create(store, &copy->append, copy->owner, NULL,
                            job_spec_project_label(&copy->state.spec), err);
    if (made == 0)
        return check_same(store, key, &copy->state, err);
    return made < 0 ? -1 : 0;
}

static void fork_copy_release(struct fork_copy *copy)
{
    append_release(&copy->append);
    state_release(&copy->state);
    map_release(&copy->new_seqs, free);
    rewind_points_release(&copy->points);
    cJSON_Delete(copy->later_model);
    free(copy->account);
}

static int copy_log(struct store *store, const struct fork *fork, size_t turn, int64_t until,
                    struct fork_copy *copy, struct error *err)
{
    *copy = (struct fork_copy){.turn = turn,
                               .until = until,
                               .is_idle = !fork->text,
                               .owner = fork->owner,
                               .account = job_account_of(fork->key)};
    copy->has_other_owner = !job_belongs_to(fork->from, copy->account);
    return store_events(store, fork->from, 0, copy_event, copy, err);
}

static size_t finished_turns(const struct fork_copy *copy)
{
    return copy->turns - (!copy->complete && copy->state.turn);
}

int fork_job(struct store *store, const struct fork *fork, struct error *err)
{
    struct fork_copy copy;
    int result = copy_log(store, fork, fork->turn ? fork->turn : SIZE_MAX, 0, &copy, err);
    if (result == 0 && !fork->turn) {
        size_t last = MAX(finished_turns(&copy), 1);
        int64_t until = copy.last_edit;
        fork_copy_release(&copy);
        result = copy_log(store, fork, last, until, &copy, err);
    }
    if (result == 0 && finished_turns(&copy) < copy.turn)
        result = error_set(err, ERR_USAGE, "`reins logs` shows the turns, from 1.",
                           "the job \"%s\" has %zu finished turns, so there is no turn %zu",
                           job_id_of(fork->from), finished_turns(&copy), copy.turn);
    if (result == 0) {
        if (copy.later_model)
            state_append(&copy.state, &copy.append, EVENT_MODEL,
                         cJSON_Duplicate(copy.later_model, true));
        add_origin(&copy, fork);
        add_message_or_end(&copy, fork->text);
        if (fork->prepare)
            fork->prepare(store, fork->from, &copy.state);
        result = write_copy(store, fork->key, &copy, err);
    }
    fork_copy_release(&copy);
    return result;
}
