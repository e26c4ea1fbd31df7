#include "store/job/rewind.h"

#include <poll.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "store/inbox.h"
#include "store/job/rewind_files.h"
#include "store/job/rewind_points.h"
#include "store/job/summary.h"

/* A job that has just ended is held until its files are written. */
#define LOCK_TIMEOUT_S 10
#define MAX_UNSEEN 1000
#define MAX_NAMED 100

struct rewinding {
    struct store *store;
    const struct rewind_request *request;
    struct rewind_points points;
    struct person_edits edits;
    const struct rewind_point *point;
    cJSON *message;             /* its event */
    struct job_state then, now; /* just before the message, and at the end of the log */
    struct rewound_files files;
    struct tree *delta; /* from the files now to the rewound ones */
    struct tree *stale; /* files that differ from then because of a person, as they were then */
    struct append append;
};

static int refuse_unended(enum job_status status, struct error *err)
{
    return error_set(err, ERR_BUSY,
                     status == JOB_PARKED ? "End it with `reins cancel` first."
                                          : "Wait for it, or use `reins cancel`.",
                     "only a job that has ended can be rewound, and this one is %s",
                     job_status_name(status));
}

/* Returns 1 if the job's inbox has more work for it, 0 if not, or -1. */
static int has_unread_work(struct store *store, const char *key, struct error *err)
{
    cJSON *inbox = cJSON_CreateArray();
    const cJSON *message;
    int result = store_inbox_list(store, key, inbox, err);
    cJSON_ArrayForEach(message, inbox)
        if (result == 0 && inbox_type_gives_work(inbox_type_of(message)))
            result = 1;
    cJSON_Delete(inbox);
    return result;
}

static int check_ended(struct store *store, const char *key, struct error *err)
{
    cJSON *summary = NULL;
    if (store_summary(store, key, &summary, err) < 0)
        return -1;
    enum job_status status = job_status_get(summary);
    cJSON_Delete(summary);
    if (!job_status_is_final(status))
        return refuse_unended(status, err);
    int unread = has_unread_work(store, key, err);
    if (unread > 0)
        return error_set(err, ERR_BUSY, "Wait for it, or continue it with `reins send`.",
                         "the job has a message that it has not read yet");
    return unread;
}

/* A change of status takes a job out of a server's queue, where a message may just have put it. */
static void queue_for_new_message(struct store *store, const char *key)
{
    struct error err;
    int64_t id;
    int unread = has_unread_work(store, key, &err);
    if (unread < 0 || (unread && store_inbox_put(store, key, INBOX_RESUME, "", &id, &err) < 0))
        log_failure(LOG_WARN, &err, "cannot queue the rewound job for a new message");
}

static int lock_job(struct store *store, const char *key, struct error *err)
{
    for (double deadline = clock_steady() + LOCK_TIMEOUT_S; !store_lock(store, key);) {
        if (check_ended(store, key, err) < 0)
            return -1;
        if (clock_steady() > deadline)
            return error_set(err, ERR_BUSY, "Try again when that has finished.",
                             "the job is being published, or has an open terminal");
        poll(NULL, 0, 10);
    }
    return 0;
}

static void scan_event(void *context, const struct event *event)
{
    struct rewinding *r = context;
    rewind_points_add(&r->points, event);
    person_edits_add(&r->edits, event);
}

static int find_point(struct rewinding *r, struct error *err)
{
    int64_t before = r->request->before;
    if (store_events(r->store, r->request->key, 0, scan_event, r, err) < 0)
        return -1;
    for (size_t i = 0; i < r->points.count; i++)
        if (!before || r->points.items[i].seq == before)
            r->point = &r->points.items[i];
    if (r->point)
        return 0;
    if (!before)
        return error_set(err, ERR_USAGE, NULL, "the job has no message to undo");
    return error_set(err, ERR_USAGE, "`reins rewind --list` shows those that it has.",
                     "the job's conversation has no message from a person with the number %lld",
                     (long long)before);
}

static void keep_message(void *context, const struct event *event)
{
    ((struct rewinding *)context)->message = json_parse_text(event->data);
}

static void find_stale(struct rewinding *r)
{
    struct tree_builder stale = {0};
    struct tree *old = view_all_files(&r->then.view), *new = view_all_files(&r->files.view);
    struct overlay edited = overlay_between(old, new, NULL);
    for (size_t i = 0; i < MIN(tree_count(edited.after), MAX_UNSEEN); i++) {
        const char *path = tree_at(edited.after, i)->path;
        tree_add(&stale, path, tree_find(old, path));
    }
    r->stale = tree_build(&stale);
    overlay_release(&edited);
    tree_drop(old);
    tree_drop(new);
}

static int load_states(struct rewinding *r, struct error *err)
{
    const char *key = r->request->key;
    int64_t last = r->point->last;
    struct log_cursor then = {0}, now = {0};
    if (store_some_events(r->store, key, r->point->seq - 1, 1, keep_message, r, err) < 0 ||
        state_catch_up_to(&r->then, &then, last, r->store, key, err) < 0 ||
        state_catch_up_to(&r->now, &now, last, r->store, key, err) < 0 ||
        rewind_files(r->store, key, &r->edits, &r->now, &now, &r->files, err) < 0)
        return -1;
    recovery_undo(&r->then);
    r->delta = view_difference(&r->now.view, &r->files.view);
    if (r->files.has_edits)
        find_stale(r);
    return 0;
}

static struct list names_of(const struct tree *files)
{
    struct list names = {0};
    for (size_t i = 0; i < tree_count(files); i++)
        result_add_name(&names, tree_at(files, i)->path);
    return names;
}

static void set_paths(cJSON *object, const struct rewinding *r)
{
    struct list files = names_of(r->delta), conflicts = {0};
    for (size_t i = 0; i < r->files.conflicts.count; i++)
        result_add_name(&conflicts, r->files.conflicts.items[i]);
    json_set_strings(object, "files", &files);
    json_set_strings(object, "conflicts", &conflicts);
    list_release(&files);
    list_release(&conflicts);
}

static void set_conversation(cJSON *event, const struct conversation *then,
                             const struct conversation *now)
{
    size_t keep = 0;
    while (keep < MIN(then->count, now->count) &&
           conversation_entries_match(then->entries[keep], now->entries[keep]))
        keep++;
    json_set_number(event, "keep", (double)keep);
    cJSON *entries = json_set(event, "entries", cJSON_CreateArray());
    for (size_t i = keep; i < then->count; i++)
        cJSON_AddItemToArray(entries, cJSON_Duplicate(then->entries[i], true));
}

static void set_earlier_state(cJSON *event, const struct rewinding *r)
{
    const struct job_state *then = &r->then;
    struct tree *unseen = tree_edit(r->stale, then->stale_reads, NULL);
    json_set(event, "unseen", tree_to_json(unseen));
    json_set_bool(event, "needs_task", r->point->is_task || then->needs_task);
    json_set_string(event, "answer", then->answer);
    json_set_string(event, "plan", then->plan);
    json_set_bool(event, "plan_mode", then->was_told_of_plan_mode);
    json_set_strings(event, "instructions", &then->instructions_given);
    json_set_strings(event, "notes", &then->notes);
    json_set_strings(event, "refused_paths", &then->refused);
    if (then->check_status != CHECK_NOT_RUN)
        json_set_bool(event, "passed", then->check_status == CHECK_PASSING && !r->stale);
    if (then->rubric.given && !r->point->is_task)
        json_set(event, "rubric_state", rubric_save(&then->rubric));
    tree_drop(unseen);
}

/* With other ignore rules, what the undone work has left on a VM could become part of the job's
 * changes. */
static bool changes_ignore_rules(const struct tree *delta)
{
    for (size_t i = 0; i < tree_count(delta); i++)
        if (streq(path_name(tree_at(delta, i)->path), ".gitignore"))
            return true;
    return false;
}

/* Returns whether a VM stays that the undone work has used. */
static bool set_vms(cJSON *event, const struct rewinding *r)
{
    struct list fresh = {0};
    bool is_used = false, drops = changes_ignore_rules(r->delta);
    MAP_EACH(item, &r->now.vms) {
        const struct vm_sync_state *now = item->value, *then = map_get(&r->then.vms, item->key);
        if (!then)
            list_add(&fresh, item->key);
        else
            is_used |= now->calls != then->calls || !streq(now->workspace_id, then->workspace_id);
    }
    json_set_strings(event, "fresh_vms", &fresh);
    json_set_bool(event, "drops_vms", is_used && drops);
    list_release(&fresh);
    return is_used && !drops;
}

static void add_names(struct buf *out, const char *heading, const struct list *names)
{
    struct buf joined = {0};
    list_join(&joined, names, MAX_NAMED);
    buf_puts(out, names->count ? heading : "");
    text_escape(out, buf_text(&joined), joined.size);
    buf_release(&joined);
}

/* Returns NULL if the undone work has left no trace. */
static cJSON *note_for_model(const struct rewinding *r, const cJSON *event, bool keeps_used_vm)
{
    struct buf text = {0};
    struct list conflicts = {0};
    if (r->now.calls == r->then.calls && !r->stale)
        return NULL;
    buf_puts(&text, "The user has undone some later work of yours, and removed it from this "
                    "conversation. Its changes to the project's files were reversed, but not what "
                    "it did to memory or outside the sandbox.");
    if (keeps_used_vm)
        buf_puts(&text, " The sandbox may still have its ignored files, packages, git commits and "
                        "staged changes, so do not restore files from git without looking. None "
                        "of its processes are running.");
    struct list stale = names_of(r->stale);
    json_strings(json_get(event, "conflicts"), &conflicts);
    add_names(&text, "\nThe user has changed these files since you saw them: ", &stale);
    add_names(&text, "\nThese may still have some of the undone work: ", &conflicts);
    cJSON *message = cJSON_CreateObject();
    json_set_string(message, "text", text.data);
    list_release(&stale);
    list_release(&conflicts);
    buf_release(&text);
    return message;
}

/* A file that had a secret then counts as having it again, even if it was merged since. */
static cJSON *secrets_event(const struct rewinding *r)
{
    struct tree_builder builder = {0};
    for (size_t i = 0; i < tree_count(r->delta); i++) {
        const struct entry *file = tree_at(r->delta, i);
        const struct entry *flagged = tree_find(r->then.flagged, file->path);
        if (flagged && entry_same(flagged, view_find(&r->then.view, file->path)))
            tree_add(&builder, file->path, file);
    }
    struct tree *again = tree_build(&builder), *all = tree_edit(r->now.flagged, again, NULL);
    cJSON *event = again ? cJSON_CreateObject() : NULL;
    if (event)
        json_set(event, "files", tree_to_json(all));
    tree_drop(again);
    tree_drop(all);
    return event;
}

static cJSON *describe(const struct rewinding *r)
{
    cJSON *rewound = cJSON_CreateObject();
    size_t removed = (size_t)(r->points.items + r->points.count - r->point);
    json_set_number(rewound, "before", (double)r->point->seq);
    json_set_string(rewound, "text", r->point->text);
    if (json_get(r->message, "images"))
        json_set(rewound, "images", cJSON_Duplicate(json_get(r->message, "images"), true));
    json_set_number(rewound, "messages",
                    (double)removed + cJSON_GetArraySize(r->now.pending_messages));
    set_paths(rewound, r);
    return rewound;
}

static cJSON *rewind_event(const struct rewinding *r)
{
    cJSON *event = rewind_end_event(r->point->status, r->point->reason);
    struct buf start = {0};
    text_one_line(&start, r->point->text, 200);
    json_set_number(event, "before", (double)r->point->seq);
    json_set_string(event, "text", buf_text(&start));
    json_set_string(event, "by", r->request->by);
    set_paths(event, r);
    json_set(event, "changes", tree_to_json(r->delta));
    set_earlier_state(event, r);
    set_conversation(event, &r->then.conversation, &r->now.conversation);
    buf_release(&start);
    return event;
}

static int append_events(struct rewinding *r, struct error *err)
{
    struct append *append = &r->append;
    cJSON *event = rewind_event(r), *secrets = secrets_event(r);
    cJSON *note = note_for_model(r, event, set_vms(event, r));
    state_append(&r->now, append, EVENT_REWIND, event);
    if (secrets)
        state_append(&r->now, append, EVENT_SECRETS, secrets);
    if (note)
        state_append(&r->now, append, EVENT_MESSAGE, note);
    state_append(&r->now, append, EVENT_END, rewind_end_event(r->point->status, r->point->reason));
    cJSON *summary = result_summary(&r->now, r->request->key);
    append->key = xstrdup(r->request->key);
    append->status = r->now.status;
    append->summary = json_text(summary);
    cJSON_Delete(summary);
    if (store_append(r->store, &append, 1, err) < 0)
        return -1;
    if (append->refused)
        return error_set(err, ERR_BUSY, "Ask again.", "another process has taken over the job");
    return 0;
}

static void release(struct rewinding *r)
{
    rewind_points_release(&r->points);
    free(r->edits.items);
    cJSON_Delete(r->message);
    state_release(&r->then);
    state_release(&r->now);
    rewound_files_release(&r->files);
    tree_drop(r->delta);
    tree_drop(r->stale);
    append_release(&r->append);
}

cJSON *rewind_job(struct store *store, const struct rewind_request *request, struct error *err)
{
    struct rewinding r = {.store = store, .request = request};
    if (lock_job(store, request->key, err) < 0)
        return NULL;
    bool is_ready = check_ended(store, request->key, err) == 0 &&
                    store_claim(store, request->key, false, &r.append.after, err) == 0 &&
                    find_point(&r, err) == 0 && load_states(&r, err) == 0;
    cJSON *rewound = is_ready ? describe(&r) : NULL;
    if (rewound && append_events(&r, err) < 0) {
        cJSON_Delete(rewound);
        rewound = NULL;
    }
    store_unlock(store, request->key);
    if (rewound)
        queue_for_new_message(store, request->key);
    release(&r);
    return rewound;
}
