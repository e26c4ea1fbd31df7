#include "store/job_size.h"

#include "base/limits.h"

static bool is_owned(const char *key)
{
    return job_key_parse(key).kind == JOB_KEY_OWNED;
}

static bool names_holdings(const struct event *event)
{
    return event->type == EVENT_START || event->type == EVENT_REBASE || event->type == EVENT_BASE;
}

static int64_t size_of_files(const cJSON *value)
{
    const cJSON *member;
    if (cJSON_IsString(json_get(value, "blob")))
        return MIN(json_count(value, "size", 0), (int64_t)LIMIT_FILE);
    int64_t bytes = 0;
    cJSON_ArrayForEach(member, value)
        bytes += size_of_files(member);
    return bytes;
}

/* A subagent's first files are its parent's. */
static int64_t size_of_event(const struct event *event)
{
    cJSON *data = strstr(event->data, "\"blob\":") ? json_parse_text(event->data) : NULL;
    int64_t files = json_get(data, "handed") ? 0 : size_of_files(data);
    cJSON_Delete(data);
    return (int64_t)strlen(event->data) + files;
}

int64_t job_size_of_events(const char *key, const struct event *events, size_t count)
{
    int64_t bytes = 0;
    for (size_t i = 0; is_owned(key) && i < count; i++)
        bytes += size_of_event(&events[i]);
    return bytes;
}

static void hold(struct connection *writing, const char *key, const char *kind, const char *name,
                 int64_t bytes)
{
    database_send(writing,
                  "INSERT INTO job_holdings SELECT key, $2, $3, $4 FROM jobs WHERE key = $1"
                  " ON CONFLICT DO NOTHING",
                  VALUES(TEXT(key), TEXT(kind), TEXT(name), INTEGER(bytes)));
}

/* These have 0 bytes, since the table of uploads has their sizes. */
static void hold_uploads(struct connection *writing, const char *key, const cJSON *value)
{
    const cJSON *member;
    struct hash hash;
    if (streq(value->string, "tree") && hash_parse(cJSON_GetStringValue(value), &hash))
        hold(writing, key, "tree", value->valuestring, 0);
    cJSON_ArrayForEach(member, value)
        if (!streq(member->string, "definition"))
            hold_uploads(writing, key, member);
}

const char *job_size_clone_name(const char *path)
{
    const char *folder = path ? strstr(path, "/" USER_CLONES "/") : NULL;
    return folder ? folder + strlen("/" USER_CLONES "/") : NULL;
}

static void hold_repositories(struct connection *writing, const char *key, const cJSON *base)
{
    const cJSON *repository, *sizes = json_get(base, "sizes");
    bool has_clone = false;
    cJSON_ArrayForEach(repository, json_get(base, "repositories")) {
        const char *name = job_size_clone_name(json_string(repository, "source", NULL));
        if (name)
            hold(writing, key, "clone", name, json_count(sizes, name, 0));
        has_clone |= name != NULL;
    }
    if (has_clone)
        hold(writing, key, "tree", json_string(base, "tree", ""), json_count(sizes, "files", 0));
}

void job_size_write_holdings(struct connection *writing, const char *key, const struct event *event)
{
    if (!names_holdings(event) || !is_owned(key))
        return;
    cJSON *data = json_parse_text(event->data);
    if (event->type == EVENT_BASE)
        hold_repositories(writing, key, data);
    else if (data)
        hold_uploads(writing, key, data);
    cJSON_Delete(data);
}

struct old_job {
    int64_t bytes;
    struct append holders; /* the events that may name holdings */
    int64_t seq;
};

static void count_event(void *context, const struct event *event)
{
    struct old_job *job = context;
    job->bytes += size_of_event(event);
    job->seq = event->seq;
    if (names_holdings(event))
        *PUSH(job->holders.events, job->holders.count) =
            (struct event){.type = event->type, .data = xstrdup(event->data)};
}

/* A job that has gone on meanwhile stays uncounted until the next time. Of a log that cannot be
 * read to its end, the start is counted. */
static int count_old(struct store *store, const char *key, struct error *err)
{
    struct old_job job = {0};
    int result = store_events(store, key, 0, count_event, &job, err);
    if (result == 0 || err->kind != ERR_UNAVAILABLE) {
        struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
        database_send(writing, "UPDATE jobs SET bytes = $2 WHERE key = $1 AND seq = $3",
                      VALUES(TEXT(key), INTEGER(job.bytes), INTEGER(job.seq)));
        for (size_t i = 0; i < job.holders.count; i++)
            job_size_write_holdings(writing, key, &job.holders.events[i]);
        result = database_end(writing);
    }
    append_release(&job.holders);
    return result;
}

static void read_key(void *keys, const struct value *row)
{
    list_add(keys, row[0].bytes);
}

int job_size_count_old(struct store *store, const atomic_bool *cancelled, struct error *err)
{
    struct list keys = {0};
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT key FROM jobs WHERE bytes IS NULL", NULL, read_key, &keys);
    int result = database_end(reading);
    for (size_t i = 0; result == 0 && i < keys.count; i++)
        result = *cancelled ? error_set(err, ERR_CANCELLED, NULL, "cancelled")
                            : count_old(store, keys.items[i], err);
    list_release(&keys);
    return result;
}
