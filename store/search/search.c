#include <ctype.h>

#include "base/clock.h"
#include "base/text.h"
#include "store/job_access.h"
#include "store/memory/view.h"
#include "store/search/engine.h"

#define MAX_QUERY 1000
#define MAX_TERMS 20
#define PASSAGE_BYTES (32 * KIB)
#define EVENT_BYTES (64 * KIB)
#define INDEXING_TIMEOUT_S 10

static const struct search_engine *engine_of(const struct store *store)
{
    return store_is_shared(store) ? &search_on_postgres : &search_on_sqlite;
}

void search_forget_job(struct store *store, struct connection *writing, const char *key)
{
    engine_of(store)->forget(writing, key);
}

int search_purge(struct store *store, struct error *err)
{
    for (bool is_first = true, has_more = engine_of(store)->purge; has_more; is_first = false) {
        struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
        has_more = engine_of(store)->purge(writing, is_first);
        if (database_end(writing) < 0)
            return -1;
    }
    return 0;
}

char *search_terms_json(const struct list *terms)
{
    cJSON *array = cJSON_CreateStringArray((const char *const *)terms->items, (int)terms->count);
    char *text = json_text(array);
    cJSON_Delete(array);
    return text;
}

void search_add_excerpt(void *out, const struct value *row)
{
    buf_puts(out, row[0].bytes ? row[0].bytes : "");
}

static void add_key(void *keys, const struct value *row)
{
    list_add(keys, row[0].bytes);
}

struct passage {
    struct buf text;
    int64_t last;
};

static void add_text(struct buf *out, const char *text)
{
    buf_puts(out, text);
    buf_end_line(out);
}

static void add_call(struct buf *out, const cJSON *call)
{
    const cJSON *argument;
    cJSON *arguments = json_parse_text(json_string(call, "arguments", "{}"));
    cJSON_ArrayForEach(argument, arguments)
        add_text(out, cJSON_IsString(argument) ? argument->valuestring : "");
    cJSON_Delete(arguments);
}

static bool mentions_memory(const cJSON *call)
{
    const char *text = json_string(call, "arguments", "");
    for (const char *at = text; (at = strstr(at, MEMORIES)); at++)
        if (at == text || !isalnum((uint8_t)at[-1]) || (at > text + 1 && at[-2] == '\\'))
            return true;
    return strstr(text, "$MEMORIES") || strstr(text, "${MEMORIES") || strstr(text, MNT_MEMORY) ||
           strstr(text, "MEMORY_STORES");
}

/* `reply` is the reply event that made the result's call, or NULL if it cannot mention memory. */
static bool is_from_memory(const cJSON *result, const char *reply)
{
    const cJSON *part;
    cJSON *data = reply ? json_parse_text(reply) : NULL;
    bool found = json_get(result, "seen") || json_get(result, "remembered");
    cJSON_ArrayForEach(part, json_get(data, "parts"))
        found |= streq(json_string(part, "id", ""), json_string(result, "call", NULL)) &&
                 mentions_memory(part);
    cJSON_Delete(data);
    return found;
}

/* The results of recall are not indexed, or each search would duplicate what it found. Calls on
 * memory are not indexed either, so that a search cannot find text that was erased from memory. */
static void add_event(void *context, const struct value *row)
{
    struct passage *passage = context;
    if (passage->text.size >= PASSAGE_BYTES)
        return;
    struct buf text = {0}, clean = {0};
    const cJSON *part;
    cJSON *data = json_parse_text(row[1].bytes);
    if (!json_get(data, "recalled") && !is_from_memory(data, row[2].bytes))
        add_text(&text, json_string(data, "task", json_string(data, "text", "")));
    cJSON_ArrayForEach(part, json_get(data, "parts")) {
        if (streq(json_string(part, "type", ""), "text"))
            add_text(&text, json_string(part, "text", ""));
        else if (streq(json_string(part, "type", ""), "call") && !mentions_memory(part))
            add_call(&text, part);
    }
    text_escape(&clean, buf_text(&text), text.size);
    text_cap(&passage->text, buf_text(&clean), clean.size, EVENT_BYTES);
    passage->last = row[0].integer;
    cJSON_Delete(data);
    buf_release(&text);
    buf_release(&clean);
}

/* A job whose log has grown since it was indexed. */
struct unindexed_job {
    char *key;
    double created;
    int64_t done, last; /* the seqs of the last indexed event and of the last event */
};

struct unindexed_jobs {
    struct unindexed_job *items;
    size_t count;
};

static void add_unindexed_job(void *context, const struct value *row)
{
    struct unindexed_jobs *jobs = context;
    *PUSH(jobs->items, jobs->count) =
        (struct unindexed_job){xstrdup(row[0].bytes), row[1].real, row[2].integer, row[3].integer};
}

static void read_id(void *id, const struct value *row)
{
    *(int64_t *)id = row[0].integer;
}

/* The job may have been removed meanwhile, or another search may have indexed this passage. */
static int add_passage(struct store *store, struct unindexed_job *job,
                       const struct passage *passage, struct error *err)
{
    int64_t id = 0;
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    database_run(
        writing,
        "INSERT INTO passages (job, seq) SELECT key, $1 FROM jobs WHERE key = $2"
        " AND created = $3"
        " AND NOT EXISTS (SELECT 1 FROM passages WHERE job = $2 AND seq >= $1) RETURNING id",
        VALUES(INTEGER(passage->last), TEXT(job->key), REAL(job->created)), read_id, &id);
    if (id && passage->text.size)
        engine_of(store)->add(writing, id, passage->text.data);
    job->done = passage->last;
    return database_end(writing);
}

static int index_more(struct store *store, struct unindexed_job *job, struct error *err)
{
    struct passage passage = {0};
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    int64_t count = database_run(
        reading,
        "SELECT seq, data, CASE WHEN type = " SQL_EVENT_RESULT " THEN"
        " (SELECT CASE WHEN lower(data) LIKE '%memories%' THEN data END FROM events reply"
        " WHERE job = $1 AND seq < events.seq AND type = " SQL_EVENT_REPLY
        " ORDER BY seq DESC LIMIT 1) END"
        " FROM events WHERE job = $1 AND seq > $2 AND seq <= $3"
        " AND type IN (" SQL_EVENT_START ", " SQL_EVENT_MESSAGE ", " SQL_EVENT_REPLY
        ", " SQL_EVENT_RESULT ", " SQL_EVENT_CHECK ")"
        " ORDER BY seq LIMIT 32",
        VALUES(TEXT(job->key), INTEGER(job->done), INTEGER(job->last)), add_event, &passage);
    if (count < 32 && passage.text.size < PASSAGE_BYTES)
        passage.last = job->last;
    int result = database_end(reading);
    if (result == 0)
        result = add_passage(store, job, &passage, err);
    buf_release(&passage.text);
    return result;
}

static int find_unindexed_jobs(struct store *store, const struct search_request *request,
                               struct unindexed_jobs *jobs, struct error *err)
{
    if (engine_of(store)->prepare) {
        struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
        engine_of(store)->prepare(writing);
        if (database_end(writing) < 0)
            return -1;
    }
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(
        reading,
        "SELECT * FROM (SELECT key, created,"
        " (SELECT coalesce(max(seq), 0) FROM passages WHERE job = jobs.key) AS done, seq"
        " FROM jobs WHERE " IS_SEARCHED("$2", "$3") ") AS known"
                                                    " WHERE done < seq ORDER BY created DESC",
        VALUES(TEXT(request->user), TEXT(request->except), TEXT(request->scope)), add_unindexed_job,
        jobs);
    return database_end(reading);
}

/* Returns 1 if it stopped early, because of the timeout or a cancel. */
static int update_index(struct store *store, const struct search_request *request,
                        struct error *err)
{
    struct unindexed_jobs jobs = {0};
    double deadline = clock_steady() + INDEXING_TIMEOUT_S;
    int result = find_unindexed_jobs(store, request, &jobs, err);
    for (size_t i = 0; i < jobs.count; i++) {
        struct unindexed_job *job = &jobs.items[i];
        while (result == 0 && job->done < job->last) {
            bool must_stop =
                clock_steady() > deadline || (request->cancelled && *request->cancelled);
            result = must_stop ? 1 : index_more(store, job, err);
        }
        free(job->key);
    }
    free(jobs.items);
    return result;
}

static bool has_word(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (isalnum((uint8_t)text[i]) || (uint8_t)text[i] >= 0x80)
            return true;
    return false;
}

static int split_query(const char *query, struct list *terms, struct error *err)
{
    if (strlen(query) > MAX_QUERY || !utf8_valid(query, strlen(query)))
        return error_set(err, ERR_USAGE, "Give a few distinctive words.",
                         "a query is at most 1,000 bytes of UTF-8");
    for (bool is_quoted = false; *query;) {
        size_t size = strcspn(query, is_quoted ? "\"" : "\" \t\r\n");
        if (has_word(query, size))
            list_take(terms, xmemdup(query, size));
        is_quoted ^= query[size] == '"';
        query += size + (query[size] != '\0');
    }
    if (terms->count && terms->count <= MAX_TERMS)
        return 0;
    return error_set(err, ERR_USAGE, "Give a few distinctive words.",
                     "a query has 1 to 20 words or phrases");
}

static void set_line(cJSON *object, const char *key, const char *text, size_t max)
{
    struct buf line = {0};
    char *joined = xstrdup(text);
    for (char *at = joined; (at = strpbrk(at, "\n\t"));)
        *at = ' ';
    text_one_line(&line, joined, max);
    free(joined);
    json_set_string(object, key, buf_text(&line));
    buf_release(&line);
}

static void describe_job(void *result, const struct value *row)
{
    cJSON *start = json_parse_text(row[4].bytes ? row[4].bytes : "{}");
    json_set_string(result, "id", memory_job_id(row[0].bytes));
    json_set_string(result, "owner", row[1].bytes);
    set_line(result, "task", json_string(start, "task", ""), 200);
    json_set_string(result, "status", row[2].bytes);
    json_set_number(result, "created", row[3].real);
    cJSON_Delete(start);
}

static int find(struct store *store, const struct search_request *request, const struct list *terms,
                cJSON *results, struct error *err)
{
    struct list keys = {0};
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    char *text = search_terms_json(terms);
    database_run(reading, engine_of(store)->find,
                 VALUES(TEXT(request->user), TEXT(text), TEXT(request->except),
                        INTEGER(request->limit), TEXT(request->scope)),
                 add_key, &keys);
    free(text);
    for (size_t i = 0; i < keys.count; i++) {
        struct buf excerpt = {0};
        cJSON *result = json_push(results);
        database_run(reading,
                     "SELECT key, owner, status, created, (SELECT data FROM events"
                     " WHERE job = jobs.key AND seq = 1) FROM jobs WHERE key = $1",
                     VALUES(TEXT(keys.items[i])), describe_job, result);
        engine_of(store)->excerpt(reading, keys.items[i], terms, &excerpt);
        set_line(result, "snippet", buf_text(&excerpt), 600);
        buf_release(&excerpt);
    }
    list_release(&keys);
    return database_end(reading);
}

int store_search(struct store *store, const struct search_request *request, cJSON *answer,
                 struct error *err)
{
    struct list terms = {0};
    int result = split_query(request->query, &terms, err);
    if (result == 0)
        result = update_index(store, request, err);
    cJSON *results = json_set(answer, "results", cJSON_CreateArray());
    if (result > 0)
        json_set_bool(answer, "partial", true);
    if (result >= 0)
        result = find(store, request, &terms, results, err);
    list_release(&terms);
    return result;
}
