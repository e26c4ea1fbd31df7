/* If REINS_TEST_URL is set, the tests use that PostgreSQL database and empty it each time. */
#include <postgresql/libpq-fe.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/path.h"
#include "overlay/blob_writer.h"
#include "store/audit.h"
#include "store/blob_gc.h"
#include "store/blob_marks.h"
#include "store/db/engine.h"
#include "store/inbox.h"
#include "store/queue.h"
#include "store/sign_ins.h"
#include "store/uploads.h"
#include "tests/unit/trees.h"
#include "tests/unit/unit.h"

static char *folder;
static const char *url;
static struct store *store;
static struct error err;

static struct store *open_store(void)
{
    struct store *opened = store_open(folder, url, &err);
    check(opened, "%s", err.cause);
    return opened;
}

static void empty_database(void)
{
    PGconn *link = PQconnectdb(url);
    PGresult *result = PQexec(link, "SET client_min_messages = warning;"
                                    "DROP SCHEMA public CASCADE; CREATE SCHEMA public");
    check(PQresultStatus(result) == PGRES_COMMAND_OK, "%s", PQerrorMessage(link));
    PQclear(result);
    PQfinish(link);
}

static int set_up(void **state)
{
    (void)state;
    folder = scratch_make();
    if ((url = getenv("REINS_TEST_URL")))
        empty_database();
    store = open_store();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    store_close(store);
    scratch_remove(folder);
    return 0;
}

static struct position claim(const char *key)
{
    struct position position;
    assert_ok(store_claim(store, key, true, &position, &err));
    return position;
}

/* Returns an append with one event for each of the space-separated `types`. */
static struct append append_of(const char *key, struct position after, const char *types,
                               const char *data)
{
    struct append append = {.key = xstrdup(key),
                            .after = after,
                            .status = JOB_RUNNING,
                            .summary = xformat("{\"last\":\"%s\"}", types)};
    struct list names = {0};
    list_split(&names, types, ' ');
    for (size_t i = 0; i < names.count; i++)
        *PUSH(append.events, append.count) = (struct event){
            .time = 1.5, .type = event_type_parse(names.items[i]), .data = xstrdup(data)};
    list_release(&names);
    return append;
}

static bool accepts(const char *key, struct position after, const char *types, const char *data)
{
    struct append append = append_of(key, after, types, data);
    assert_ok(store_append(store, (struct append *[]){&append}, 1, &err));
    bool accepted = !append.refused;
    append_release(&append);
    return accepted;
}

static void log_events(const char *key, const char *types, const char *data)
{
    assert_true(accepts(key, claim(key), types, data));
}

static void describe_event(void *out, const struct event *event)
{
    assert_true(event->time == 1.5);
    buf_printf(out, "%lld:%s%s ", (long long)event->seq, event_type_name(event->type), event->data);
}

static char *events_of(const char *key, int64_t after)
{
    struct buf out = {0};
    assert_ok(store_events(store, key, after, describe_event, &out, &err));
    buf_trim(&out);
    return buf_detach(&out);
}

static char *summary_of(const char *key)
{
    cJSON *summary;
    assert_ok(store_summary(store, key, &summary, &err));
    char *last = xstrdup(json_string(summary, "last", NULL));
    cJSON_Delete(summary);
    return last;
}

static bool has_blob(const char *content)
{
    struct hash hash = hash_of(content, strlen(content));
    struct buf out = {0};
    int result = store->blobs.get(&store->blobs, &hash, &out, &err);
    check(result == 0 || err.kind == ERR_NOT_FOUND, "%s", err.cause);
    assert_buf(&out, result == 0 ? content : "");
    return result == 0;
}

static void put(const char *content)
{
    entry_of(&store->blobs, MODE_FILE, content);
}

static void log_base(const char *key, const char *files)
{
    struct tree *tree = tree_of(&store->blobs, files);
    struct hash hash;
    assert_ok(tree_save(tree, &store->blobs, &hash, &err));
    char *data = xformat("{\"tree\":\"%s\"}", hash_hex(&hash).text);
    log_events(key, "start", "{}");
    log_events(key, "base", data);
    free(data);
    tree_drop(tree);
}

static void log_changes(const char *key, const char *type, const char *files)
{
    struct tree *tree = tree_of(&store->blobs, files);
    cJSON *event = cJSON_CreateObject();
    json_set(event, "changes", tree_to_json(tree));
    char *data = json_text(event);
    log_events(key, type, data);
    free(data);
    cJSON_Delete(event);
    tree_drop(tree);
}

static struct blob_gc_result sweep(void)
{
    struct blob_gc_result swept;
    assert_ok(blob_gc_run(store, &swept, &err));
    return swept;
}

TEST(events_come_back_in_order_after_a_restart)
{
    struct position at = claim("job");
    assert_int_equal(at.seq, 0);
    assert_true(accepts("job", at, "start prompt", "{}"));
    assert_true(accepts("job", (struct position){at.epoch, 2}, "reply", "{\"n\":1}"));
    store_close(store);
    store = open_store();
    assert_owned(events_of("job", 0), "1:start{} 2:prompt{} 3:reply{\"n\":1}");
    assert_owned(events_of("job", 2), "3:reply{\"n\":1}");
    assert_owned(summary_of("job"), "reply");
    struct position next = claim("job");
    assert_int_equal(next.epoch, at.epoch + 1);
    assert_int_equal(next.seq, 3);
}

TEST(a_repeated_append_does_no_harm)
{
    struct position at = claim("job");
    assert_true(accepts("job", at, "start prompt", "{}"));
    assert_true(accepts("job", at, "start prompt", "{}"));
    assert_owned(events_of("job", 0), "1:start{} 2:prompt{}");
    assert_int_equal(claim("job").seq, 2);
}

TEST(an_append_from_an_older_epoch_is_refused)
{
    struct position former = claim("job"), present = claim("job");
    assert_false(accepts("job", former, "warning", "{}"));
    assert_true(accepts("job", present, "message", "{}"));
    assert_false(accepts("job", former, "warning", "{}"));
    assert_owned(events_of("job", 0), "1:message{}");
    assert_owned(summary_of("job"), "message");
}

TEST(a_wrong_seq_is_refused)
{
    struct position at = claim("job");
    assert_true(accepts("job", at, "start prompt reply", "{}"));
    assert_false(accepts("job", (struct position){at.epoch, 4}, "check", "{}"));
    assert_false(accepts("job", (struct position){at.epoch, 1}, "check", "{}"));
    assert_false(accepts("job", (struct position){at.epoch, 2}, "check end", "{}"));
    assert_false(accepts("other", at, "start", "{}"));
    assert_owned(events_of("job", 0), "1:start{} 2:prompt{} 3:reply{}");
    assert_owned(summary_of("job"), "start prompt reply");
}

TEST(one_refusal_leaves_the_other_appends_alone)
{
    struct append stale = append_of("one", claim("one"), "start", "{}");
    struct append sound = append_of("two", claim("two"), "prompt", "{}");
    claim("one");
    assert_ok(store_append(store, (struct append *[]){&stale, &sound}, 2, &err));
    assert_true(stale.refused);
    assert_false(sound.refused);
    assert_owned(events_of("one", 0), "");
    assert_owned(events_of("two", 0), "1:prompt{}");
    append_release(&stale);
    append_release(&sound);
}

TEST(a_failed_append_leaves_nothing)
{
    struct position at = claim("job");
    struct append append = append_of("job", at, "start prompt", "{}");
    /* The table allows no null, so the second event fails after the first was inserted. */
    string_set(&append.events[1].data, NULL);
    assert_int_equal(store_append(store, (struct append *[]){&append}, 1, &err), -1);
    assert_owned(events_of("job", 0), "");
    assert_true(accepts("job", at, "reply", "{}"));
    assert_owned(events_of("job", 0), "1:reply{}");
    append_release(&append);
}

TEST(a_job_is_found_by_its_key_or_a_unique_id)
{
    struct position position;
    log_events("first/x", "start", "{}");
    log_events("first/y", "start", "{}");
    log_events("second/y", "start", "{}");
    assert_owned(store_find(store, "x", &err), "first/x");
    assert_owned(store_find(store, "second/y", &err), "second/y");
    assert_owned(store_find(store, "y", &err), NULL);
    assert_has(err.cause, "several batches");
    assert_ok(store_remove(store, NULL, "first/y", &err));
    assert_owned(store_find(store, "y", &err), "second/y");
    assert_owned(events_of("first/y", 0), "");
    assert_int_equal(store_claim(store, "first/y", false, &position, &err), -1);
    assert_int_equal(err.kind, ERR_USAGE);
}

TEST(inbox_messages_stay_until_an_append_handles_them)
{
    int64_t first, later;
    struct append append = append_of("job", claim("job"), "start", "{}");
    assert_ok(store_inbox_put(store, "other", INBOX_SEND, "not ours", &later, &err));
    assert_ok(store_inbox_put(store, "job", INBOX_SEND, "one", &first, &err));
    assert_ok(store_inbox_put(store, "job", INBOX_CANCEL, "two", &later, &err));
    append.inbox_done = first;
    assert_ok(store_append(store, (struct append *[]){&append}, 1, &err));
    assert_true(store_lock(store, "job"));
    cJSON *mail = cJSON_CreateArray();
    assert_ok(store_inbox_list(store, NULL, mail, &err));
    assert_json(mail, "[{'id':3,'job':'job','type':'cancel','text':'two'}]");
    cJSON_Delete(mail);
    append_release(&append);
}

TEST(text_need_not_be_utf8)
{
    static const char text[] = "caf\xe9 \xff \xc0\x80 \xf4\x8f\xbe\x80 \xf4\x8f \xc3\xa9";
    int64_t id;
    cJSON *mail = cJSON_CreateArray();
    assert_ok(store_inbox_put(store, "job", INBOX_SEND, text, &id, &err));
    assert_ok(store_inbox_list(store, "job", mail, &err));
    assert_text(json_string(mail->child, "text", NULL), text);
    cJSON_Delete(mail);
}

TEST(blobs_keep_any_bytes)
{
    struct buf content = {0}, out = {0};
    struct hash hash;
    for (size_t i = 0; i < 300000; i++)
        buf_putc(&content, (int)(i % 251));
    for (int i = 0; i < 2; i++)
        assert_ok(blobs_put_one(&store->blobs, &content, &hash, &err));
    buf_puts(&out, "replaced");
    assert_ok(store->blobs.get(&store->blobs, &hash, &out, &err));
    assert_int_equal(out.size, content.size);
    assert_memory_equal(out.data, content.data, content.size);
    assert_false(has_blob(""));
    put("");
    assert_true(has_blob(""));
    buf_release(&content);
    buf_release(&out);
}

static uint64_t seed;

static size_t random_below(size_t limit)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(seed >> 33) % limit;
}

static void add_random(struct buf *out, size_t size)
{
    for (size_t i = 0; i < size; i++)
        buf_putc(out, (int)random_below(256));
}

static void read_total(void *total, const struct value *row)
{
    *(int64_t *)total = row[0].integer;
}

static size_t query_number(const char *sql)
{
    int64_t number = 0;
    struct connection *reading = database_begin(store->database, ACCESS_READ, &err);
    database_run(reading, sql, NULL, read_total, &number);
    assert_ok(database_end(reading));
    return (size_t)number;
}

static size_t stored_bytes(void)
{
    return query_number("SELECT coalesce(sum(length(data)), 0) FROM blobs");
}

static struct hash put_in_random_pieces(const struct buf *content)
{
    struct blob_writer writer = {0};
    struct blob_batch batch = {.blobs = &store->blobs};
    struct hash hash;
    for (size_t at = 0, size; at < content->size; at += size) {
        size = 1 + random_below(MIN(content->size - at, 2 * MAX_CHUNK));
        assert_ok(blob_writer_add(&writer, &batch, content->data + at, size, &err));
    }
    assert_ok(blob_writer_finish(&writer, &batch, &hash, &err));
    assert_ok(blob_batch_flush(&batch, &err));
    return hash;
}

static void assert_stored(const struct buf *content)
{
    struct buf out = {0};
    struct hash hash = hash_of(buf_text(content), content->size), streamed;
    assert_ok(store->blobs.get(&store->blobs, &hash, &out, &err));
    assert_int_equal(out.size, content->size);
    assert_true(memcmp(buf_text(&out), buf_text(content), out.size) == 0);
    assert_ok(blob_reader_hash(blobs_open(&store->blobs, &hash, out.size, &err), &streamed, &err));
    assert_true(hash_equal(&streamed, &hash));
    buf_release(&out);
}

static void replace_random_part(struct buf *content)
{
    struct buf next = {0};
    size_t at = random_below(content->size - 1000), end = at + random_below(1000);
    buf_add(&next, content->data, at);
    add_random(&next, random_below(1000));
    buf_add(&next, content->data + end, content->size - end);
    buf_release(content);
    *content = next;
}

TEST(versions_of_a_large_blob_share_their_chunks)
{
    struct buf content = {0};
    struct hash hash;
    seed = 1;
    add_random(&content, 3 * MIB);
    assert_ok(blobs_put_one(&store->blobs, &content, &hash, &err));
    for (int version = 0; version < 8; version++) {
        size_t before = stored_bytes();
        replace_random_part(&content);
        hash = put_in_random_pieces(&content);
        assert_stored(&content);
        assert_in_range(stored_bytes() - before, 1, 2 * MAX_CHUNK);
    }
    assert_in_range(query_number("SELECT max(length(data)) FROM blobs"), MIN_CHUNK, MAX_CHUNK);
    buf_release(&content);
}

TEST(blobs_around_the_chunking_size_are_read_back)
{
    seed = 2;
    for (size_t size = LARGE_BLOB - 1; size <= LARGE_BLOB + 1; size++) {
        struct buf content = {0};
        add_random(&content, size);
        put_in_random_pieces(&content);
        assert_stored(&content);
        memset(content.data, 0, size);
        put_in_random_pieces(&content);
        assert_stored(&content);
        buf_release(&content);
    }
}

TEST(a_large_blob_that_was_stored_whole_still_opens)
{
    struct blob blob = {0};
    add_random(&blob.content, 2 * MIB + 5);
    blob.hash = hash_of(blob.content.data, blob.content.size);
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, &err);
    database_send(
        writing, "INSERT INTO blobs VALUES ($1, 0, $2)",
        VALUES(BYTES(&blob.hash, sizeof blob.hash), BYTES(blob.content.data, blob.content.size)));
    assert_ok(database_end(writing));
    assert_stored(&blob.content);
    assert_ok(store->blobs.put(&store->blobs, &blob, 1, &err));
    assert_stored(&blob.content);
    assert_int_equal(stored_bytes(), blob.content.size);
    buf_release(&blob.content);
}

TEST(gc_keeps_exactly_the_chunks_of_live_blobs)
{
    struct buf content = {0};
    struct blob_gc_result gc;
    struct uploads uploads = uploads_of(store, "ann");
    struct hash hash;
    add_random(&content, 2 * MIB);
    put_in_random_pieces(&content);
    replace_random_part(&content);
    assert_ok(blobs_put_one(&uploads.blobs, &content, &hash, &err));
    /* Only the whole blob stays an upload, so nothing else protects its chunks. */
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, &err);
    database_send(writing, "DELETE FROM uploads WHERE hash <> $1",
                  VALUES(BYTES(&hash, sizeof hash)));
    assert_ok(database_end(writing));
    assert_ok(blob_gc_run(store, &gc, &err));
    assert_stored(&content);
    assert_int_equal(stored_bytes(), content.size);
    assert_int_equal(query_number("SELECT count(*) FROM large_blobs"), 1);
    buf_release(&content);
}

static void run_with_hash(const char *sql, const struct hash *hash)
{
    char *data = xformat("{\"blob\": \"%s\"}", hash_hex(hash).text);
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, &err);
    database_send(writing, sql, VALUES(TEXT(data)));
    assert_ok(database_end(writing));
    free(data);
}

static void assert_update_marks(struct blob_marks *marks, const struct hash *hash)
{
    assert_false(blob_marks_has(marks, hash));
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, &err);
    assert_ok(blob_marks_update(marks, writing, &err));
    assert_ok(database_end(writing));
    assert_true(blob_marks_has(marks, hash));
}

TEST(marks_catch_up_with_what_was_written_after_the_first_pass)
{
    static const char *const writes[][2] = {
        {"INSERT INTO objects VALUES ('o', 'ann', 'file', '', NULL, 0, 0, 0, 0, $1)"},
        {"UPDATE objects SET version = 1, data = $1"},
        {"INSERT INTO events VALUES ('j', 1, 0, 'changes', $1)",
         "INSERT INTO jobs (key, id, created, claimed, epoch, seq, summary)"
         " VALUES ('j', 'j', 0, 0, 1, 1, $1)"},
        {"INSERT INTO events VALUES ('j', 2, 0, 'result', $1)",
         "UPDATE jobs SET seq = 2, summary = $1"},
        {"UPDATE events SET data = $1 WHERE seq = 1", "UPDATE jobs SET created = 1, summary = $1"}};
    struct blob_marks marks = {.store = store};
    assert_ok(blob_marks_start(&marks, &err));
    for (size_t i = 0; i < COUNT(writes); i++) {
        struct hash hash = hash_of(&i, sizeof i);
        for (size_t j = 0; j < COUNT(writes[i]) && writes[i][j]; j++)
            run_with_hash(writes[i][j], &hash);
        assert_update_marks(&marks, &hash);
    }
    blob_marks_release(&marks);
}

TEST(the_database_is_private)
{
    if (url)
        skip();
    struct stat status;
    char *path = path_join(folder, "store.db");
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 077, 0);
    free(path);
}

TEST(a_newer_schema_is_refused)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, &err);
    database_run(writing,
                 url ? "INSERT INTO schema_version VALUES (1000)" : "PRAGMA user_version = 1000",
                 NULL, NULL, NULL);
    assert_ok(database_end(writing));
    assert_null(store_open(folder, url, &err));
    assert_int_equal(err.kind, ERR_USAGE);
    assert_has(err.cause, "newer reins");
}

TEST(an_older_schema_gets_only_the_missing_migrations)
{
    static const char *const steps[] = {"CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1)",
                                        "INSERT INTO t VALUES (2)",
                                        "INSERT INTO t VALUES (3); NOT SQL"};
    if (url)
        empty_database();
    char *path = url ? xstrdup(url) : path_join(folder, "other.db");
    database_close(database_open(path, &(struct schema){.migrations = steps, .count = 1}, &err));
    database_close(database_open(path, &(struct schema){.migrations = steps, .count = 2}, &err));
    assert_null(database_open(path, &(struct schema){.migrations = steps, .count = 3}, &err));
    struct database *database =
        database_open(path, &(struct schema){.migrations = steps, .count = 2}, &err);
    check(database, "%s", err.cause);
    struct connection *reading = database_begin(database, ACCESS_READ, &err);
    assert_int_equal(database_run(reading, "SELECT n FROM t", NULL, NULL, NULL), 2);
    assert_ok(database_end(reading));
    database_close(database);
    free(path);
}

TEST(a_job_has_one_lock_holder_at_a_time)
{
    struct store *other = open_store();
    assert_false(store_is_locked(store, "job"));
    assert_true(store_lock(store, "job"));
    assert_true(store_is_locked(store, "job"));
    assert_true(store_is_locked(other, "job"));
    assert_false(store_lock(other, "job"));
    store_unlock(other, "job");
    assert_false(store_lock(other, "job"));
    assert_true(store_lock(other, "job2"));
    store_unlock(store, "job");
    store_flush_unlocks(store);
    assert_true(store_lock(other, "job"));
    store_close(other);
    assert_false(store_is_locked(store, "job"));
    assert_true(store_lock(store, "job2"));
}

/* More locks than the lock file takes, against an array that says who holds each key. */
TEST(thousands_of_locks_each_have_one_holder)
{
    enum { KEYS = 1500 };
    struct store *stores[] = {store, open_store()}, *holders[KEYS] = {0};
    unsigned seed = 7;
    for (int step = 0; step < (url ? 200 : 10 * KEYS); step++) {
        size_t n = (size_t)rand_r(&seed) % KEYS;
        struct store *actor = stores[rand_r(&seed) % 2];
        struct number_key key = number_key(n);
        assert_int_equal(store_is_locked(actor, key.text), holders[n] != NULL);
        if (holders[n] == actor) {
            store_unlock(actor, key.text);
            store_flush_unlocks(actor);
            holders[n] = NULL;
            continue;
        }
        assert_int_equal(store_lock(actor, key.text), !holders[n]);
        if (!holders[n])
            holders[n] = actor;
    }
    assert_true(url || store->overflow[0] >= 0);
    store_close(stores[1]);
    for (size_t n = 0; n < KEYS; n++)
        assert_int_equal(store_is_locked(store, number_key(n).text), holders[n] == store);
}

static void change_random_job(unsigned *seed)
{
    static const char *const statements[] = {
        ("INSERT INTO jobs (key, id, created, claimed, epoch, seq, owner, batch, due)"
         " VALUES ($1, $1, 0, 0, 0, 1, 'user' || $2, $3, $4) ON CONFLICT DO NOTHING"),
        "UPDATE jobs SET holder = $2 WHERE key = $1 AND batch = $3 AND $4 > 0",
        "UPDATE jobs SET holder = NULL, due = $4 WHERE key = $1 AND holder = $2 AND $3 = $3",
        "UPDATE jobs SET batch = $3 WHERE key = $1 AND $2 = $2 AND $4 > 0",
        "DELETE FROM jobs WHERE key = $1 AND $2 = $2 AND batch = $3 AND $4 > 0"};
    static const char *const names[] = {"", "a", "b"};
    struct number_key key = number_key((uint64_t)rand_r(seed) % 40);
    const char *name = names[1 + rand_r(seed) % 2], *batch = names[rand_r(seed) % 3];
    double due = rand_r(seed) % 4 ? 1 + rand_r(seed) % 1000 : 1e12;
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, &err);
    database_run(writing, statements[(size_t)rand_r(seed) % COUNT(statements)],
                 VALUES(TEXT(key.text), TEXT(name), TEXT(batch), REAL(due)), NULL, NULL);
    assert_ok(database_end(writing));
}

static void compare_group(void *context, const struct value *row)
{
    const struct queue_groups *groups = context;
    size_t found = 0;
    for (size_t i = 0; i < groups->count; i++) {
        const struct queue_group *group = &groups->items[i];
        if (!streq(group->owner, row[0].bytes) || !streq(group->batch, row[1].bytes))
            continue;
        found++;
        assert_int_equal(group->waiting, row[2].integer);
        assert_true(group->oldest_due == row[3].real);
        assert_int_equal(group->running, row[4].integer);
        assert_int_equal(group->user.running, row[5].integer);
    }
    assert_int_equal(found, 1);
}

TEST(the_groups_of_the_queue_agree_with_a_count_of_all_jobs)
{
    static const char count_all[] =
        "SELECT owner, batch, count(*), min(due),"
        " (SELECT count(holder) FROM jobs WHERE owner = w.owner AND batch = w.batch),"
        " (SELECT count(holder) FROM jobs WHERE owner = w.owner)"
        " FROM jobs AS w WHERE holder IS NULL AND due < 2000 GROUP BY owner, batch";
    unsigned seed = 11;
    for (int step = 0; step < 1000; step++) {
        struct queue_groups groups = {0};
        change_random_job(&seed);
        assert_ok(queue_list_groups(store, &groups, &err));
        struct connection *reading = database_begin(store->database, ACCESS_READ, &err);
        int64_t rows = database_run(reading, count_all, NULL, compare_group, &groups);
        assert_ok(database_end(reading));
        assert_int_equal(groups.count, rows);
        queue_groups_release(&groups);
    }
}

TEST(gc_keeps_the_blobs_that_logs_refer_to_and_deletes_the_rest)
{
    log_base("stays", "a=shared|b=in the base");
    log_changes("stays", "result", "c=from a tool|b");
    log_changes("stays", "changes", "d=collected");
    log_base("goes", "a=shared|e=its own");
    put("stray");
    struct blob_gc_result swept = sweep();
    assert_int_equal(swept.blobs, 1);
    assert_int_equal(swept.bytes, strlen("stray"));
    assert_false(has_blob("stray"));
    assert_true(has_blob("its own"));

    assert_ok(store_remove(store, NULL, "goes", &err));
    assert_int_equal(sweep().blobs, 2); /* the file and the tree */
    assert_false(has_blob("its own"));
    assert_true(has_blob("shared") && has_blob("in the base"));
    assert_true(has_blob("from a tool") && has_blob("collected"));
    assert_int_equal(sweep().blobs, 0);
}

TEST(gc_keeps_what_a_running_job_has_not_logged_yet)
{
    put("from before");
    log_base("job", "a=base");
    assert_true(store_lock(store, "job"));
    put("not logged yet");
    assert_false(sweep().postponed);
    assert_false(has_blob("from before"));
    assert_true(has_blob("not logged yet"));
    store_unlock(store, "job");
    sweep();
    assert_false(has_blob("not logged yet"));
}

TEST(gc_is_postponed_by_a_snapshot_or_by_held_blobs)
{
    put("stray");
    assert_true(store_lock(store, "job"));
    log_events("job", "start", "{}");
    assert_true(sweep().postponed);
    store_unlock(store, "job");

    struct store *other = open_store();
    store_hold_blobs(other);
    assert_true(sweep().postponed);
    assert_true(has_blob("stray"));
    store_close(other);
    assert_false(sweep().postponed);
    assert_false(has_blob("stray"));
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static void read_last_column(void *number, const struct value *row)
{
    *(int64_t *)number = row[MAX_COLUMNS - 1].integer;
}

static int select_columns(int count, int64_t *last)
{
    struct buf sql = {0};
    for (int i = 1; i <= count; i++)
        buf_printf(&sql, "%sCAST(%d AS BIGINT)", i == 1 ? "SELECT " : ", ", i);
    struct connection *reading = database_begin(store->database, ACCESS_READ, &err);
    database_run(reading, sql.data, NULL, read_last_column, last);
    int result = database_end(reading);
    buf_release(&sql);
    return result;
}

static void a_row_that_is_too_wide_is_an_error(void **state)
{
    (void)state;
    int64_t last = 0;
    assert_int_equal(select_columns(MAX_COLUMNS + 1, &last), -1);
    check(!last && strstr(err.cause, "columns"), "%s", err.cause);
    assert_int_equal(select_columns(MAX_COLUMNS, &last), 0);
    assert_int_equal(last, MAX_COLUMNS);
}

static void refuse_sign_ins(int count)
{
    while (count--)
        sign_ins_note_refusal(store, &(struct origin){.address = "::1"}, "no_token", NULL, NULL);
}

static void refusals_are_counted_until_their_hour_ends(void **state)
{
    (void)state;
    refuse_sign_ins(3);
    sign_ins_end_hour(store, clock_steady() + 1800);
    refuse_sign_ins(2);
    sign_ins_end_hour(store, clock_steady() + 3601);
    refuse_sign_ins(2);
    const struct audit_filter all = {.before = INT64_MAX, .until = UINT32_MAX, .max = 10};
    cJSON *entries = cJSON_CreateArray();
    check(audit_seal(store, &err) == 0 && audit_list(store, NULL, &all, entries, &err) == 0, "%s",
          err.cause);
    static const int counts[] = {1, 4, 1};
    assert_int_equal(cJSON_GetArraySize(entries), COUNT(counts));
    for (int i = 0; i < (int)COUNT(counts); i++)
        assert_int_equal(json_count(json_get(cJSON_GetArrayItem(entries, i), "data"), "count", 0),
                         counts[i]);
    cJSON_Delete(entries);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(events_come_back_in_order_after_a_restart),
        CASE(a_repeated_append_does_no_harm),
        CASE(an_append_from_an_older_epoch_is_refused),
        CASE(a_wrong_seq_is_refused),
        CASE(one_refusal_leaves_the_other_appends_alone),
        CASE(a_failed_append_leaves_nothing),
        CASE(a_job_is_found_by_its_key_or_a_unique_id),
        CASE(inbox_messages_stay_until_an_append_handles_them),
        CASE(blobs_keep_any_bytes),
        CASE(versions_of_a_large_blob_share_their_chunks),
        CASE(blobs_around_the_chunking_size_are_read_back),
        CASE(a_large_blob_that_was_stored_whole_still_opens),
        CASE(gc_keeps_exactly_the_chunks_of_live_blobs),
        CASE(text_need_not_be_utf8),
        CASE(a_row_that_is_too_wide_is_an_error),
        CASE(marks_catch_up_with_what_was_written_after_the_first_pass),
        CASE(refusals_are_counted_until_their_hour_ends),
        CASE(the_database_is_private),
        CASE(a_newer_schema_is_refused),
        CASE(an_older_schema_gets_only_the_missing_migrations),
        CASE(a_job_has_one_lock_holder_at_a_time),
        CASE(thousands_of_locks_each_have_one_holder),
        CASE(the_groups_of_the_queue_agree_with_a_count_of_all_jobs),
        CASE(gc_keeps_the_blobs_that_logs_refer_to_and_deletes_the_rest),
        CASE(gc_keeps_what_a_running_job_has_not_logged_yet),
        CASE(gc_is_postponed_by_a_snapshot_or_by_held_blobs),
    };
    return cmocka_run_group_tests_name("store", tests, NULL, NULL);
}
