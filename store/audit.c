/* Writing entries, and sealing them into the chain. */
#include "store/audit.h"

#include <stdarg.h>

#include "base/clock.h"
#include "store/job_access.h"

#define MAX_NOTES 65536
#define SEALED_AT_ONCE 512
/* In the order of struct audit_entry. */
#define FIELDS "time, job, who, what, data"

struct audit_entry {
    int64_t time; /* in microseconds, since every engine keeps an integer exactly */
    char *job, *who, *what, *data;
};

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

/* Each text goes in with its size, so no two entries give the same bytes. */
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

bool audit_note(struct store *store, const char *job, const char *who, const char *what,
                cJSON *data)
{
    struct audit_notes *notes = &store->audit;
    struct audit_entry entry = entry_new(job, who, what, data);
    pthread_mutex_lock(&notes->adding);
    bool has_room = notes->count < MAX_NOTES;
    if (has_room)
        *PUSH(notes->entries, notes->count) = entry;
    notes->refused += !has_room;
    notes->is_due = true;
    pthread_mutex_unlock(&notes->adding);
    if (!has_room)
        entry_release(&entry);
    return has_room;
}

struct unsealed {
    size_t count;
    int64_t ids[SEALED_AT_ONCE];
    struct audit_entry entries[SEALED_AT_ONCE];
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

/* Writers take turns, so no two seal at once. */
static void seal_all(struct connection *writing)
{
    struct unsealed *batch = NEW(struct unsealed);
    struct link head = {0};
    database_run(writing, "SELECT n, hash FROM audit ORDER BY n DESC LIMIT 1", NULL, read_head,
                 &head);
    do {
        batch->count = 0;
        database_run(writing, "SELECT " FIELDS ", id FROM audit_unsealed ORDER BY id LIMIT $1",
                     VALUES(INTEGER(SEALED_AT_ONCE)), read_unsealed, batch);
        for (size_t i = 0; i < batch->count; i++) {
            seal_entry(writing, &head, batch->ids[i], &batch->entries[i]);
            entry_release(&batch->entries[i]);
        }
    } while (batch->count == SEALED_AT_ONCE);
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

/* The notes stay in their queue until they are committed, so a failure loses none. */
struct copied_notes {
    struct audit_entry *entries;
    size_t count, refused;
};

static struct copied_notes copy_notes(struct audit_notes *notes)
{
    pthread_mutex_lock(&notes->adding);
    struct copied_notes copy = {NULL, notes->count, notes->refused};
    if (copy.count)
        copy.entries = (void *)xmemdup(notes->entries, copy.count * sizeof *copy.entries);
    notes->is_due = false;
    pthread_mutex_unlock(&notes->adding);
    return copy;
}

static void forget_notes(struct audit_notes *notes, const struct copied_notes *copy)
{
    pthread_mutex_lock(&notes->adding);
    notes->count -= copy->count;
    notes->refused -= copy->refused;
    if (notes->count) {
        memmove(notes->entries, notes->entries + copy->count, notes->count * sizeof *copy->entries);
    } else {
        free(notes->entries);
        notes->entries = NULL;
    }
    pthread_mutex_unlock(&notes->adding);
    for (size_t i = 0; i < copy->count; i++)
        entry_release(&copy->entries[i]);
}

static int seal(struct store *store, bool must_sync, struct error *err)
{
    pthread_mutex_lock(&store->audit.sealing);
    struct copied_notes copy = copy_notes(&store->audit);
    /* A seal that a power cut undoes is made again, so only notes need a sync. */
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
        forget_notes(&store->audit, &copy);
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
    struct error ignored;
    audit_seal_if_due(store, &ignored);
    struct copied_notes left = copy_notes(&store->audit);
    forget_notes(&store->audit, &left);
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

/* By the time, a job does not bring along the entries of a removed one that had its key. */
#define LISTED                                                                                     \
    "SELECT " FIELDS ", n, hash FROM audit WHERE n > $2 AND (" USER_IS_ADMIN                       \
    " OR EXISTS (SELECT 1 FROM jobs WHERE jobs.key = audit.job AND " USER_SEES_JOB                 \
    " AND audit.time + 1 >= jobs.created * 1000000))"

int audit_list(struct store *store, const char *user, const char *job, int64_t after, int64_t max,
               cJSON *entries, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    if (job)
        database_run(reading,
                     LISTED " AND (job = $4 OR job = '@' || $4"
                            " OR substr(job, length(job) - length($4)) = '/' || $4)"
                            " ORDER BY n LIMIT $3",
                     VALUES(TEXT(user), INTEGER(after), INTEGER(max), TEXT(job)), read_listed,
                     entries);
    else
        database_run(reading, LISTED " ORDER BY n LIMIT $3",
                     VALUES(TEXT(user), INTEGER(after), INTEGER(max)), read_listed, entries);
    return database_end(reading);
}

struct walk {
    struct link last;
    const struct hash *sought;
    int64_t missing, changed; /* the first such number, or 0 */
    bool is_broken;
};

static void verify_entry(void *context, const struct value *row)
{
    struct walk *walk = context;
    if (walk->is_broken)
        return;
    struct audit_entry entry = entry_of_row(row);
    walk->last = link_after(&walk->last, &entry);
    entry_release(&entry);
    /* A NUL would hide the rest of a text from the hash. */
    bool is_whole = true;
    for (size_t i = 1; i < 5; i++)
        is_whole &= !row[i].bytes || strlen(row[i].bytes) == row[i].size;
    if (row[5].integer > walk->last.n)
        walk->missing = walk->last.n;
    else if (!is_whole || row[5].integer != walk->last.n ||
             !streq(row[6].bytes, hash_hex(&walk->last.hash).text))
        walk->changed = walk->last.n;
    else if (walk->sought && hash_equal(walk->sought, &walk->last.hash))
        walk->sought = NULL;
    walk->is_broken = walk->missing || walk->changed;
}

int audit_verify(struct store *store, const struct hash *earlier, struct audit_verdict *verdict,
                 struct error *err)
{
    static const char remedy[] = "Keep a copy of the store as it is, and compare it with a backup.";
    struct walk walk = {0};
    walk.sought = earlier && !hash_equal(earlier, &walk.last.hash) ? earlier : NULL;
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT " FIELDS ", n, hash FROM audit ORDER BY n", NULL, verify_entry,
                 &walk);
    if (database_end(reading) < 0)
        return -1;
    if (walk.is_broken)
        return error_set(err, ERR_FAILED, remedy, "entry %lld of the audit was %s",
                         (long long)walk.last.n, walk.missing ? "removed" : "changed or moved");
    if (walk.sought)
        return error_set(err, ERR_FAILED, remedy,
                         "the audit has no entry with that head: it was cut short or rewritten, or "
                         "the head is of another store");
    *verdict = (struct audit_verdict){walk.last.n, walk.last.hash};
    return 0;
}
