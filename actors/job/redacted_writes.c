#include "actors/job/internal.h"
#include "config/secret_cache.h"
#include "overlay/blob_reader.h"

/* Models miscount stars, so even a run this short counts if it is where a secret was. */
#define MIN_STARS 3

/* A run of stars. The text from the start of its line up to the run is its label. */
struct run {
    size_t line, at, size;
};

struct restore_work {
    struct blobs *blobs;
    struct view before, after;
    /* Results. */
    struct tree *changes;
    struct list restored, undone;
};

static void release_work(void *body)
{
    struct restore_work *work = body;
    view_release(&work->before);
    view_release(&work->after);
    tree_drop(work->changes);
    list_release(&work->restored);
    list_release(&work->undone);
}

const struct topic redacted_writes_topic = {"restore redacted secrets", release_work};

/* Finds the next run after this one. */
static bool next_run(const struct buf *text, struct run *run)
{
    do {
        size_t from = run->at + run->size;
        const char *star =
            from < text->size ? memchr(text->data + from, '*', text->size - from) : NULL;
        if (!star)
            return false;
        const char *newline = memrchr(text->data + from, '\n', (size_t)(star - text->data) - from);
        if (newline)
            run->line = (size_t)(newline - text->data) + 1;
        run->at = (size_t)(star - text->data);
        run->size = strspn(star, "*");
    } while (run->size < MIN_STARS);
    return true;
}

/* A file that had secrets: as it was, and as the model saw it. */
struct original {
    struct buf real, shown;
};

static bool next_secret(const struct original *original, struct run *run)
{
    while (next_run(&original->shown, run))
        if (memcmp(original->real.data + run->at, original->shown.data + run->at, run->size) != 0)
            return true;
    return false;
}

static bool has_same_label(const struct buf *a, struct run in_a, const struct buf *b,
                           struct run in_b)
{
    size_t size = in_a.at - in_a.line;
    return size && size == in_b.at - in_b.line &&
           !memcmp(a->data + in_a.line, b->data + in_b.line, size);
}

/* Returns the secret that a run in the new text stands for. Its size is 0 if no secret fits, or if
 * several different ones do. */
static struct run secret_for(const struct original *original, const struct buf *text,
                             struct run run, bool by_label)
{
    struct run found = {0};
    for (struct run secret = {0}; next_secret(original, &secret);) {
        if (by_label ? !has_same_label(&original->shown, secret, text, run)
                     : secret.size != run.size)
            continue;
        const char *real = original->real.data;
        if (found.size && (found.size != secret.size ||
                           memcmp(real + found.at, real + secret.at, found.size) != 0))
            return (struct run){0};
        found = secret;
    }
    return found;
}

static void put_secrets_back(const struct original *original, struct buf *text, bool by_label)
{
    struct buf out = {0};
    size_t copied = 0;
    for (struct run run = {0}; next_run(text, &run);) {
        struct run secret = secret_for(original, text, run, by_label);
        const char *value = original->real.data + secret.at;
        /* A match by length alone is weak, so it counts only if the file would lose the value. */
        if (!secret.size || (!by_label && (memmem(text->data, text->size, value, secret.size) ||
                                           memmem(buf_text(&out), out.size, value, secret.size))))
            continue;
        buf_add(&out, text->data + copied, run.at - copied);
        buf_add(&out, value, secret.size);
        copied = run.at + run.size;
    }
    buf_add(&out, buf_text(text) + copied, text->size - copied);
    buf_release(text);
    *text = out;
}

static size_t count_runs(const struct buf *text, size_t min_size)
{
    size_t count = 0;
    for (struct run run = {0}; next_run(text, &run);)
        count += run.size >= min_size;
    return count;
}

static int load(const struct restore_work *work, const struct entry *entry, struct buf *content,
                struct error *err)
{
    buf_resize(content, 0);
    if (!entry || !entry->mode)
        return 0;
    return work->blobs->get(work->blobs, &entry->hash, content, err);
}

/* Returns 1 if another of the job's files has stars of this value's length or with its label, and
 * none has the value. */
static int moved_as_stars(const struct restore_work *work, const struct original *original,
                          struct run secret, struct error *err)
{
    const struct tree *changes = work->after.changes;
    const char *value = original->real.data + secret.at;
    struct buf text = {0};
    bool has_stars = false, has_value = false;
    int result = 0;
    for (size_t i = 0; result == 0 && i < tree_count(changes); i++) {
        result = load(work, tree_at(changes, i), &text, err);
        has_value |= memmem(buf_text(&text), text.size, value, secret.size) != NULL;
        for (struct run run = {0}; next_run(&text, &run);)
            has_stars |=
                run.size == secret.size || has_same_label(&original->shown, secret, &text, run);
    }
    buf_release(&text);
    return result < 0 ? -1 : has_stars && !has_value;
}

/* Returns 1 if stars have taken the place of one of the file's secrets, here or in another file. */
static int loses_secret(const struct restore_work *work, const struct original *original,
                        const struct buf *text, struct error *err)
{
    int lost = 0;
    for (struct run secret = {0}; !lost && next_secret(original, &secret);) {
        const char *value = original->real.data + secret.at;
        if (memmem(buf_text(text), text->size, value, secret.size))
            continue;
        if (count_runs(text, MIN_STARS) > count_runs(&original->real, MIN_STARS))
            return 1;
        lost = moved_as_stars(work, original, secret, err);
    }
    return lost;
}

static int restore_file(struct restore_work *work, const struct entry *change,
                        struct original *original, struct tree_builder *changes, struct error *err)
{
    struct buf text = {0};
    struct entry fixed = *change;
    int result = load(work, change, &text, err);
    put_secrets_back(original, &text, true);
    put_secrets_back(original, &text, false);
    fixed.hash = hash_of(buf_text(&text), text.size);
    fixed.size = text.size;
    int lost = result < 0 ? -1 : loses_secret(work, original, &text, err);
    if (lost > 0) {
        tree_add(changes, change->path, view_find(&work->before, change->path));
        list_add(&work->undone, change->path);
    } else if (!lost && change->mode && !entry_same(&fixed, change)) {
        lost = blobs_put_one(work->blobs, &text, &fixed.hash, err);
        tree_add(changes, change->path, &fixed);
        list_add(&work->restored, change->path);
    }
    buf_release(&text);
    return MIN(lost, 0);
}

/* Returns 1 if the file has a secret and was loaded, 0 if it has none, or -1. */
static int load_if_secret(const struct restore_work *work, const struct entry *entry,
                          struct buf *content, struct error *err)
{
    if (!entry)
        return 0;
    int found = blob_reader_search(blobs_open(work->blobs, &entry->hash, entry->size, err),
                                   secrets_max_length(), secrets_found, err);
    return found > 0 && load(work, entry, content, err) < 0 ? -1 : found;
}

static int restore(void *body, const atomic_bool *cancelled, struct error *err)
{
    (void)cancelled;
    struct restore_work *work = body;
    struct tree *written = view_difference(&work->before, &work->after);
    struct tree_builder changes = {0};
    struct original original = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < tree_count(written); i++) {
        const struct entry *change = tree_at(written, i);
        result = load_if_secret(work, view_find(&work->before, change->path), &original.real, err);
        if (result <= 0)
            continue;
        buf_resize(&original.shown, 0);
        buf_add(&original.shown, original.real.data, original.real.size);
        secrets_redact(original.shown.data, original.shown.size);
        result = restore_file(work, change, &original, &changes, err);
    }
    work->changes = tree_build(&changes);
    buf_release(&original.real);
    buf_release(&original.shown);
    tree_drop(written);
    return result;
}

bool redacted_writes_are_possible(const struct job *job)
{
    return job->state.wrote_redaction_mark && job->state.view.changes != job->redacted.checked &&
           !job_log_has_failed(&job->log);
}

bool redacted_writes_restore(struct job *job)
{
    const struct view *view = &job->state.view;
    if (!redacted_writes_are_possible(job))
        return false;
    struct restore_work *work = NEW(struct restore_work);
    *work = (struct restore_work){
        .blobs = &job->services->store->blobs,
        .before = {.base = tree_retain(view->base), .changes = job->redacted.checked},
        .after = view_copy(view)};
    job->redacted.checked = tree_retain(view->changes);
    job_await(job, actor_work(&job->actor, LANE_QUICK, &redacted_writes_topic, work, restore));
    return true;
}

static void add_note(struct buf *note, const struct list *paths, const char *what)
{
    if (!paths->count)
        return;
    buf_puts(note, note->size ? "\n" : "");
    buf_puts(note, "The stars that you saw stand for a secret. ");
    buf_puts(note, what);
    list_join(note, paths, 20);
}

static void record_restored(struct job *job, const struct restore_work *work)
{
    struct buf note = {0}, warning = {0};
    cJSON *event = cJSON_CreateObject();
    add_note(&note, &work->restored, "Its real value was put back where you wrote them in: ");
    add_note(&note, &work->undone,
             "Writing them would destroy it, so change only the other lines, with edit. "
             "Your last change was undone to: ");
    json_set(event, "changes", tree_to_json(work->changes));
    json_set_string(event, "note", note.data);
    job_record(job, EVENT_CHANGES, event);
    tree_set(&job->redacted.checked, tree_retain(job->state.view.changes));
    if (work->undone.count) {
        buf_puts(&warning,
                 "a change was undone, since it would have replaced a secret with stars: ");
        list_join(&warning, &work->undone, 20);
        job_record_text(job, EVENT_WARNING, warning.data);
    }
    buf_release(&note);
    buf_release(&warning);
}

void redacted_writes_on_restored(void *self, struct message *reply)
{
    struct job *job = self;
    const struct restore_work *work = reply->body;
    if (!job_received(job, reply))
        return;
    if (reply->err)
        job_end_by_error(job, reply->err);
    else if (work->changes)
        record_restored(job, work);
    job_advance(job);
}

void redacted_writes_release(struct redacted_writes *writes)
{
    tree_drop(writes->checked);
}
