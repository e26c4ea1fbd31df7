#include "store/audit.h"

#include <stdarg.h>

#include "base/clock.h"
#include "base/log.h"
#include "store/job_access.h"

#define MAX_BUFFERED 65536
#define SEAL_BATCH 512
/* In the order of struct audit_entry. */
#define FIELDS "time, job, who, what, data"

struct audit_entry {
    int64_t time; /* in microseconds, since both engines store an integer exactly */
    char *job, *who, *what, *data;
};

/* An entry's number and hash in the chain. */
struct link {
    int64_t n;
    struct hash hash;
};

static struct audit_entry entry_new(const char *job, const char *who, const char *what, cJSON *data)
{
    struct audit_entry entry = {clock_nanoseconds(CLOCK_REALTIME) / 1000, xstrdup(job),
                                xstrdup(who), xstrdup(what),
                                data ? json_text(data) : xstrdup("{}")};
    cJSON_Delete(data);
    return entry;
}

static struct audit_entry entry_of_row(const struct value *row)
{
    return (struct audit_entry){row[0].integer, xstrdup(row[1].bytes), xstrdup(row[2].bytes),
                                xstrdup(row[3].bytes), xstrdup(row[4].bytes)};
}

static void entry_release(struct audit_entry *entry)
{
    free(entry->job);
    free(entry->who);
    free(entry->what);
    free(entry->data);
}

/* Each string is hashed with its length, so two different entries never hash the same bytes. */
static struct link link_after(const struct link *last, const struct audit_entry *entry)
{
    const char *texts[] = {entry->job, entry->who, entry->what, entry->data};
    struct link link = {.n = last->n + 1};
    struct buf bytes = {0};
    buf_printf(&bytes, "%s\n%lld\n%lld\n", hash_hex(&last->hash).text, (long long)link.n,
               (long long)entry->time);
    for (size_t i = 0; i < COUNT(texts); i++)
        if (texts[i])
            buf_printf(&bytes, "%zu:%s\n", strlen(texts[i]), texts[i]);
        else
            buf_puts(&bytes, "-\n");
    link.hash = hash_of(bytes.data, bytes.size);
    buf_release(&bytes);
    return link;
}

cJSON *audit_data(const char *name, ...)
{
    cJSON *data = cJSON_CreateObject();
    va_list more;
    va_start(more, name);
    for (; name; name = va_arg(more, const char *)) {
        const char *value = va_arg(more, const char *);
        if (value)
            json_set_string(data, name, value);
    }
    va_end(more);
    return data;
}

static void insert(struct connection *writing, const struct audit_entry *entry)
{
    database_send(writing, "INSERT INTO audit_unsealed (" FIELDS ") VALUES ($1, $2, $3, $4, $5)",
                  VALUES(INTEGER(entry->time), TEXT(entry->job), TEXT(entry->who),
                         TEXT(entry->what), TEXT(entry->data)));
}

void audit_write(struct store *store, struct connection *writing, const char *job, const char *who,
                 const char *what, cJSON *data)
{
    struct audit_entry entry = entry_new(job, who, what, data);
    insert(writing, &entry);
    entry_release(&entry);
    store->audit.is_due = true;
}

bool audit_enqueue(struct store *store, const char *job, const char *who, const char *what,
                   cJSON *data)
{
    struct audit_buffer *buffer = &store->audit;
    struct audit_entry entry = entry_new(job, who, what, data);
    pthread_mutex_lock(&buffer->adding);
    bool has_space = buffer->count < MAX_BUFFERED;
    if (has_space)
        *PUSH(buffer->entries, buffer->count) = entry;
    buffer->refused += !has_space;
    buffer->is_due = true;
    pthread_mutex_unlock(&buffer->adding);
    if (!has_space)
        entry_release(&entry);
    return has_space;
}

struct unsealed {
    size_t count;
    int64_t ids[SEAL_BATCH];
    struct audit_entry entries[SEAL_BATCH];
};

static void read_unsealed(void *context, const struct value *row)
{
    struct unsealed *batch = context;
    batch->ids[batch->count] = row[5].integer;
    batch->entries[batch->count++] = entry_of_row(row);
}

static void read_head(void *context, const struct value *row)
{
    struct link *head = context;
    head->n = row[0].integer;
    hash_parse(row[1].bytes ? row[1].bytes : "", &head->hash);
}

static void seal_entry(struct connection *writing, struct link *head, int64_t id,
                       const struct audit_entry *entry)
{
    *head = link_after(head, entry);
    struct hash_text hex = hash_hex(&head->hash);
    database_send(writing,
                  "INSERT INTO audit (" FIELDS ", n, hash) VALUES ($1, $2, $3, $4, $5, $6, $7)",
                  VALUES(INTEGER(entry->time), TEXT(entry->job), TEXT(entry->who),
                         TEXT(entry->what), TEXT(entry->data), INTEGER(head->n), TEXT(hex.text)));
    database_send(writing, "DELETE FROM audit_unsealed WHERE id = $1", VALUES(INTEGER(id)));
}

/* Write transactions are serialized, so two processes never seal at once. */
static void seal_all(struct connection *writing)
{
    struct unsealed *batch = NEW(struct unsealed);
    struct link head = {0};
    database_run(writing, "SELECT n, hash FROM audit ORDER BY n DESC LIMIT 1", NULL, read_head,
                 &head);
    do {
        batch->count = 0;
        database_run(writing, "SELECT " FIELDS ", id FROM audit_unsealed ORDER BY id LIMIT $1",
                     VALUES(INTEGER(SEAL_BATCH)), read_unsealed, batch);
        for (size_t i = 0; i < batch->count; i++) {
            seal_entry(writing, &head, batch->ids[i], &batch->entries[i]);
            entry_release(&batch->entries[i]);
        }
    } while (batch->count == SEAL_BATCH);
    free(batch);
}

int audit_record(struct store *store, const char *job, const char *who, const char *what,
                 cJSON *data, struct error *err)
{
    struct audit_entry entry = entry_new(job, who, what, data);
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    insert(writing, &entry);
    entry_release(&entry);
    seal_all(writing);
    return database_end(writing);
}

/* Entries stay in the buffer until they are committed, so a failed transaction loses none. */
struct buffer_copy {
    struct audit_entry *entries;
    size_t count, refused;
};

static struct buffer_copy copy_buffer(struct audit_buffer *buffer)
{
    pthread_mutex_lock(&buffer->adding);
    struct buffer_copy copy = {NULL, buffer->count, buffer->refused};
    if (copy.count)
        copy.entries = (void *)xmemdup(buffer->entries, copy.count * sizeof *copy.entries);
    buffer->is_due = false;
    pthread_mutex_unlock(&buffer->adding);
    return copy;
}

static void drop_from_buffer(struct audit_buffer *buffer, const struct buffer_copy *copy)
{
    pthread_mutex_lock(&buffer->adding);
    buffer->count -= copy->count;
    buffer->refused -= copy->refused;
    if (buffer->count) {
        memmove(buffer->entries, buffer->entries + copy->count,
                buffer->count * sizeof *copy->entries);
    } else {
        free(buffer->entries);
        buffer->entries = NULL;
    }
    pthread_mutex_unlock(&buffer->adding);
    for (size_t i = 0; i < copy->count; i++)
        entry_release(&copy->entries[i]);
}

static int seal(struct store *store, bool must_sync, struct error *err)
{
    pthread_mutex_lock(&store->audit.sealing);
    struct buffer_copy copy = copy_buffer(&store->audit);
    /* A seal that is lost in a power cut is simply redone, so only buffered entries need a sync. */
    struct connection *writing = database_begin(
        store->database, must_sync || copy.count ? ACCESS_SYNCED : ACCESS_WRITE, err);
    for (size_t i = 0; i < copy.count; i++)
        insert(writing, &copy.entries[i]);
    if (copy.refused) {
        cJSON *data = cJSON_CreateObject();
        json_set_number(data, "entries", (double)copy.refused);
        audit_write(store, writing, NULL, NULL, "lost", data);
    }
    seal_all(writing);
    int result = database_end(writing);
    if (result == 0)
        drop_from_buffer(&store->audit, &copy);
    else
        store->audit.is_due = true;
    pthread_mutex_unlock(&store->audit.sealing);
    free(copy.entries);
    return result;
}

int audit_seal(struct store *store, struct error *err)
{
    return seal(store, true, err);
}

int audit_seal_if_due(struct store *store, struct error *err)
{
    return store->audit.is_due ? seal(store, false, err) : 0;
}

size_t audit_close(struct store *store)
{
    struct error err;
    if (audit_seal_if_due(store, &err) < 0)
        log_failure(LOG_ERROR, &err, "cannot write the audit log");
    struct buffer_copy left = copy_buffer(&store->audit);
    drop_from_buffer(&store->audit, &left);
    free(left.entries);
    return left.count + left.refused;
}

static void read_listed(void *entries, const struct value *row)
{
    cJSON *entry = json_push(entries);
    json_set_number(entry, "n", (double)row[5].integer);
    json_set_number(entry, "time", (double)row[0].integer / 1e6);
    json_set_string(entry, "job", row[1].bytes);
    json_set_string(entry, "who", row[2].bytes);
    json_set_string(entry, "what", row[3].bytes);
    json_set(entry, "data", row[4].bytes ? json_parse_text(row[4].bytes) : NULL);
    json_set_string(entry, "hash", row[6].bytes);
}

/* The test of the time keeps a new job from exposing the entries of a removed job with the same
 * key. */
#define SELECT_VISIBLE                                                                             \
    "SELECT " FIELDS ", n, hash FROM audit WHERE n > $2 AND (" USER_IS_ADMIN                       \
    " OR EXISTS (SELECT 1 FROM jobs WHERE jobs.key = audit.job AND " USER_SEES_JOB                 \
    " AND audit.time + 1 >= jobs.created * 1000000))"

#define OPTIONAL(parameter, test) " AND (CAST(" parameter " AS TEXT) IS NULL OR " test ")"
#define OF_JOB                                                                                     \
    OPTIONAL("$4", "job = $4 OR job = '@' || $4"                                                   \
                   " OR substr(job, length(job) - length($4)) = '/' || $4")
#define BY_WHOM OPTIONAL("$5", "coalesce(who, '" AUDIT_OPERATOR "') = $5")
#define OF_KIND OPTIONAL("$6", "what = $6 OR substr(what, 1, length($6) + 1) = $6 || '_'")
#define WITH_TEXT OPTIONAL("$7", "replace(data, $7, '') <> data")
#define SELECT_FILTERED                                                                            \
    SELECT_VISIBLE OF_JOB BY_WHOM OF_KIND WITH_TEXT " AND n < $8 AND time >= $9 AND time < $10"

int audit_list(struct store *store, const char *user, const struct audit_filter *filter,
               cJSON *entries, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 filter->newest_first ? SELECT_FILTERED " ORDER BY n DESC LIMIT $3"
                                      : SELECT_FILTERED " ORDER BY n LIMIT $3",
                 VALUES(TEXT(user), INTEGER(filter->after), INTEGER(filter->max), TEXT(filter->job),
                        TEXT(filter->who), TEXT(filter->what), TEXT(filter->text),
                        INTEGER(filter->before), INTEGER(filter->since * 1000000),
                        INTEGER(filter->until * 1000000)),
                 read_listed, entries);
    return database_end(reading);
}

struct verification {
    struct link last;
    const struct hash *earlier_head;
    int64_t missing, changed; /* the number of the first such entry, or 0 */
    bool is_broken;
};

static void verify_entry(void *context, const struct value *row)
{
    struct verification *verification = context;
    if (verification->is_broken)
        return;
    struct audit_entry entry = entry_of_row(row);
    verification->last = link_after(&verification->last, &entry);
    entry_release(&entry);
    /* A NUL would hide the rest of a string from the hash. */
    bool has_no_nul = true;
    for (size_t i = 1; i < 5; i++)
        has_no_nul &= !row[i].bytes || strlen(row[i].bytes) == row[i].size;
    if (row[5].integer > verification->last.n)
        verification->missing = verification->last.n;
    else if (!has_no_nul || row[5].integer != verification->last.n ||
             !streq(row[6].bytes, hash_hex(&verification->last.hash).text))
        verification->changed = verification->last.n;
    else if (verification->earlier_head &&
             hash_equal(verification->earlier_head, &verification->last.hash))
        verification->earlier_head = NULL;
    verification->is_broken = verification->missing || verification->changed;
}

int audit_verify(struct store *store, const struct hash *earlier, struct audit_summary *summary,
                 struct error *err)
{
    static const char remedy[] = "Keep a copy of the store as it is, and compare it with a backup.";
    struct verification verification = {0};
    verification.earlier_head =
        earlier && !hash_equal(earlier, &verification.last.hash) ? earlier : NULL;
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT " FIELDS ", n, hash FROM audit ORDER BY n", NULL, verify_entry,
                 &verification);
    if (database_end(reading) < 0)
        return -1;
    *summary = (struct audit_summary){verification.last.n, verification.last.hash,
                                      verification.is_broken || verification.earlier_head};
    if (verification.is_broken)
        return error_set(err, ERR_FAILED, remedy, "entry %lld of the audit was %s",
                         (long long)verification.last.n,
                         verification.missing ? "removed" : "changed or moved");
    if (verification.earlier_head)
        return error_set(err, ERR_FAILED, remedy,
                         "the audit has no entry with that head: it was cut short or rewritten, or "
                         "the head is of another store");
    return 0;
}
