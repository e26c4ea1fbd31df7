#include "store/webhooks.h"

#include "base/clock.h"
#include "base/file.h"
#include "store/audit.h"
#include "store/inbox.h"

static void read_job(void *job, const struct value *row)
{
    string_set(job, job_id_of(row[0].bytes));
}

int delivery_find(struct store *store, const char *hook, const char *id, const char *digest,
                  char **job, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT job FROM deliveries WHERE hook = $1 AND id = $2"
                 " UNION SELECT job FROM deliveries WHERE hook = $1 AND digest = $3",
                 VALUES(TEXT(hook), TEXT(id), TEXT(digest)), read_job, (void *)job);
    return database_end(reading);
}

int delivery_record(struct store *store, const char *hook, const char *id, const char *digest,
                    const char *user, const char *key, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    if (database_run(writing,
                     "INSERT INTO deliveries VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
                     VALUES(TEXT(hook), TEXT(digest), TEXT(id), TEXT(key)), NULL, NULL))
        audit_write(store, writing, key, user, "hook",
                    audit_data("hook", hook, "delivery", id, "sha256", digest, NULL));
    return database_end(writing);
}

int delivery_join(struct store *store, const char *hook, const char *user, const char *key,
                  const char *task, struct error *err)
{
    struct inbox_batch batch = {0};
    struct hash hash = hash_of(task, strlen(task));
    char *digest = xformat("%s to %s", hash_hex(&hash).text, key);
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    bool is_new = database_run(
        writing, "INSERT INTO deliveries VALUES ($1, $2, NULL, $3) ON CONFLICT DO NOTHING",
        VALUES(TEXT(hook), TEXT(digest), TEXT(key)), NULL, NULL);
    if (is_new)
        inbox_batch_add(&batch, INBOX_SEND, task);
    store_inbox_write(store, writing, user, key, &batch);
    int result = database_end(writing);
    inbox_batch_release(&batch);
    free(digest);
    return result < 0 ? -1 : is_new;
}

static char *make_body(const struct append *append, const struct event *event, const char *id)
{
    static const char *const fields[] = {"id",    "status", "reason", "task",     "project",
                                         "agent", "turns",  "usage",  "approval", "pr_url"};
    cJSON *summary = json_parse_text(append->summary), *body = cJSON_CreateObject();
    char *owner = job_account_of(append->key);
    if (owner)
        owner[strcspn(owner, ":")] = '\0';
    json_set_string(body, "delivery", id);
    json_set_number(body, "time", (double)(int64_t)event->time);
    cJSON *job = json_set(body, "job", cJSON_CreateObject());
    json_set_string(job, "owner", owner);
    for (size_t i = 0; i < COUNT(fields); i++)
        json_set(job, fields[i], cJSON_Duplicate(json_get(summary, fields[i]), true));
    if (json_get(summary, "pull_requests"))
        json_set(job, "pull_requests", cJSON_Duplicate(json_get(summary, "pull_requests"), true));
    json_set_string(job, "needs", append->needs);
    char *text = json_text(body);
    cJSON_Delete(summary);
    cJSON_Delete(body);
    free(owner);
    return text;
}

void outbox_add_event(struct connection *writing, const struct append *append,
                      const struct event *event)
{
    cJSON *end = event->type == EVENT_END ? json_parse_text(event->data) : NULL;
    const cJSON *webhook;
    cJSON_ArrayForEach(webhook, json_get(end, "notify")) {
        char id[33];
        random_hex(id, 32);
        char *body = make_body(append, event, id);
        database_send(writing, "INSERT INTO outbox VALUES ($1, $2, $3, $4, 0, $5)",
                      VALUES(TEXT(id), TEXT(webhook->valuestring), TEXT(append->key), TEXT(body),
                             REAL(event->time)));
        free(body);
    }
    cJSON_Delete(end);
}

static void read_call(void *call, const struct value *row)
{
    *(struct outbox_call *)call = (struct outbox_call){xstrdup(row[0].bytes), xstrdup(row[1].bytes),
                                                       xstrdup(row[2].bytes), row[3].integer + 1};
}

/* Usually nothing is due, so this reads first and avoids a write transaction. */
int outbox_take(struct store *store, const char *webhook, double lease_s, struct outbox_call *call,
                struct error *err)
{
    double now = clock_wall();
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT id, job, body, tries FROM outbox WHERE webhook = $1 AND due <= $2"
                 " ORDER BY due LIMIT 1",
                 VALUES(TEXT(webhook), REAL(now)), read_call, call);
    int result = database_end(reading);
    if (result < 0 || !call->id)
        return result;
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    int64_t taken = database_run(
        writing, "UPDATE outbox SET tries = $2, due = $3 WHERE id = $1 AND tries = $2 - 1",
        VALUES(TEXT(call->id), INTEGER(call->tries), REAL(now + lease_s)), NULL, NULL);
    if (database_end(writing) < 0)
        return -1;
    return taken > 0;
}

int outbox_postpone(struct store *store, const struct outbox_call *call, double seconds,
                    struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    database_run(writing, "UPDATE outbox SET due = $2 WHERE id = $1",
                 VALUES(TEXT(call->id), REAL(clock_wall() + seconds)), NULL, NULL);
    return database_end(writing);
}

int outbox_finish(struct store *store, const char *webhook, const struct outbox_call *call,
                  const char *outcome, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    database_run(writing, "DELETE FROM outbox WHERE id = $1", VALUES(TEXT(call->id)), NULL, NULL);
    audit_write(store, writing, call->job, AUDIT_REINS, "notify",
                audit_data("webhook", webhook, "delivery", call->id, "outcome", outcome, NULL));
    return database_end(writing);
}

void outbox_call_release(struct outbox_call *call)
{
    free(call->id);
    free(call->job);
    free(call->body);
    *call = (struct outbox_call){0};
}
