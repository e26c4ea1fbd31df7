#include "store/job_access.h"

#include "base/clock.h"
#include "base/log.h"
#include "store/audit.h"
#include "store/inbox_type.h"

/* A job that is waiting for a slot is queued, whatever its log says. $2 is the current time. */
#define STATUS                                                                                     \
    "CASE WHEN due <= $2 THEN CASE WHEN holder IS NULL THEN " SQL_JOB_QUEUED                       \
    " ELSE " SQL_JOB_RUNNING " END"                                                                \
    " ELSE status END"
#define UPDATED                                                                                    \
    "COALESCE((SELECT time FROM events WHERE job = jobs.key AND events.seq = jobs.seq), created)"
/* Without a server, a job stays parked after its answer, until it is resumed. */
#define NEEDS_PERSON                                                                               \
    "(needs IS NOT NULL AND " STATUS " = " SQL_JOB_PARKED " AND NOT EXISTS (SELECT 1 FROM mail"    \
    " WHERE mail.job = jobs.key AND mail.type = " SQL_INBOX_ANSWER "))"
/* Admins may answer for any owner, but nobody is waiting for them. */
#define NEEDS_USER                                                                                 \
    "(" NEEDS_PERSON " AND (CAST($1 AS TEXT) IS NULL OR " USER_ANSWERS_AS(USER_OWNS_JOB) "))"
#define AS_FLAG(condition) "CASE WHEN " condition " THEN 1 ELSE 0 END"
#define SELECT_JOBS                                                                                \
    "SELECT key, created, summary, owner, shared, seq, " STATUS ", CASE WHEN " USER_CONTROLS_JOB   \
    " THEN 1 ELSE 0 END, CASE WHEN holder IS NULL THEN 0 ELSE 1 END, " UPDATED                     \
    ", steerable, " AS_FLAG(USER_STEERS_JOB) ", CASE WHEN " NEEDS_PERSON                           \
                                             " THEN needs END, " AS_FLAG(                          \
                                                 NEEDS_USER) " FROM jobs WHERE seq > 0 AND "
#define NEWEST " ORDER BY created DESC, key DESC LIMIT $9"
#define FILTERED                                                                                   \
    " AND " IS_NO_SUBAGENT                                                                         \
    " AND (created, key) < ($6, $7) AND (CAST($3 AS TEXT) IS NULL OR " STATUS " = $3)"             \
    " AND (CAST($4 AS TEXT) IS NULL OR project = $4) AND (CAST($5 AS TEXT) IS NULL OR owner = $5)" \
    " AND (CAST($8 AS TEXT) IS NULL OR substr(id, 1, length($8)) = $8)"
/* Each way of seeing a job (as owner, group member, approver or admin) has its own index scan, so
 * that no page needs a scan of all jobs. */
#define PAGE(who, name)                                                                            \
    "SELECT key FROM (SELECT key FROM jobs WHERE " who " AND seq > 0" FILTERED NEWEST ") AS " name
/* Written as a bound on the index, so that for anyone but an admin the scan ends at once. */
#define ALL_FOR_ADMIN "created >= CASE WHEN " USER_IS_ADMIN " THEN 0.0 ELSE 1e18 END"
#define PAGES                                                                                      \
    PAGE(USER_OWNS_JOB, "own")                                                                     \
    " UNION " PAGE(USER_SHARES_JOB, "lent") " UNION " PAGE(                                        \
        USER_IS_ASKED, "asking") " UNION " PAGE(ALL_FOR_ADMIN, "every")
/* With a filter that few jobs match, those scans would visit every job. So if there are at most
 * this many matches, they are looked up by the filter's own index. */
#define FEW "2000"
#define BY_FEW(keys)                                                                               \
    {                                                                                              \
        "SELECT 1 FROM (" keys ") AS matching WHERE $9 > 0 LIMIT 1 OFFSET " FEW,                   \
            SELECT_JOBS "key IN (" keys ") AND " USER_SEES_JOB FILTERED NEWEST                     \
    }
#define KEYS_WHERE "SELECT key FROM jobs WHERE "

static const struct {
    const char *are_many, *select;
} lookups[] = {BY_FEW(KEYS_WHERE "status = $3 UNION ALL " KEYS_WHERE "$3 = " SQL_JOB_RUNNING
                                 " AND holder IS NOT NULL UNION ALL " KEYS_WHERE
                                 "$3 = " SQL_JOB_QUEUED " AND due IS NOT NULL AND holder IS NULL"),
               BY_FEW(KEYS_WHERE "project = $4"), BY_FEW(KEYS_WHERE "owner = $5"),
               BY_FEW(KEYS_WHERE "id >= $8 AND id <= $8 || '\U0010FFFF'")};

static void read_job(void *jobs, const struct value *row)
{
    cJSON *job = json_parse_text(row[2].bytes);
    if (!job) {
        log_for_job(LOG_WARN, row[0].bytes, "the job's stored summary is not valid JSON");
        return;
    }
    json_set_string(job, "key", row[0].bytes);
    json_set_number(job, "created", row[1].real);
    json_set_number(job, "updated", row[9].real);
    json_set_string(job, "owner", row[3].bytes);
    json_set_string(job, "shared", row[4].bytes);
    json_set_number(job, "seq", row[5].real);
    if (!streq(row[6].bytes, json_string(job, "status", "")))
        json_set_string(job, "reason", NULL);
    json_set_string(job, "status", row[6].bytes);
    json_set_bool(job, "controlled", row[7].integer);
    if (row[8].integer && !job_status_is_active(job_status_parse(row[6].bytes)))
        json_set_bool(job, "in_terminal", true);
    if (row[10].integer)
        json_set_bool(job, "steerable", true);
    if (row[11].integer)
        json_set_bool(job, "steered", true);
    if (row[12].bytes)
        json_set_string(job, "needs", row[12].bytes);
    if (row[13].integer)
        json_set_bool(job, "needs_you", true);
    cJSON_AddItemToArray(jobs, job);
}

static int select_jobs(struct store *store, const char *sql, const struct value *values,
                       cJSON *jobs, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, sql, values, read_job, jobs);
    return database_end(reading);
}

static int check_access(const cJSON *found, const char *user, const char *id, enum job_right right,
                        struct error *err)
{
    const cJSON *first = found->child;
    if (!first)
        return error_set(err, ERR_NOT_FOUND, NULL, "there is no job \"%.200s\"", id);
    if (first->next && !streq(json_string(first, "owner", NULL), user))
        return error_set(err, ERR_CONFLICT, "Name its owner too.",
                         "several people have a job \"%.200s\"", id);
    if (right == RIGHT_READ || json_bool(first, "controlled", false))
        return 0;
    if (!json_get(first, "steered"))
        return error_set(err, ERR_DENIED, "Fork it to continue in a job of your own.",
                         "the job \"%.200s\" is shared with you only to read", id);
    if (right == RIGHT_CONTROL)
        return error_set(err, ERR_DENIED, "Ask its owner, or fork it.",
                         "you may steer the job \"%.200s\", but only its owner can do this", id);
    return 0;
}

static cJSON *take_first_job(cJSON *found, int result)
{
    cJSON *job = result < 0 ? NULL : cJSON_DetachItemFromArray(found, 0);
    cJSON_Delete(found);
    return job;
}

cJSON *access_find_job(struct store *store, const char *user, const char *id, const char *owner,
                       enum job_right right, struct error *err)
{
    cJSON *found = cJSON_CreateArray();
    int result = select_jobs(
        store,
        SELECT_JOBS USER_SEES_JOB " AND id = $3 AND (CAST($4 AS TEXT) IS NULL OR owner = $4)"
                                  " ORDER BY CASE WHEN owner = $1 THEN 0 ELSE 1 END LIMIT 2",
        VALUES(TEXT(user), REAL(clock_wall()), TEXT(id), TEXT(owner)), found, err);
    if (result == 0)
        result = check_access(found, user, id, right, err);
    return take_first_job(found, result);
}

cJSON *access_get_job(struct store *store, const char *user, const char *key, struct error *err)
{
    cJSON *found = cJSON_CreateArray();
    int result = select_jobs(store, SELECT_JOBS USER_SEES_JOB " AND key = $3",
                             VALUES(TEXT(user), REAL(clock_wall()), TEXT(key)), found, err);
    if (result == 0)
        result = check_access(found, user, key, RIGHT_READ, err);
    return take_first_job(found, result);
}

int access_list_jobs(struct store *store, const char *user, const struct job_filter *filter,
                     cJSON *jobs, struct error *err)
{
    static const char needing[] =
        SELECT_JOBS "key IN (" KEYS_WHERE "needs IS NOT NULL) AND " NEEDS_USER FILTERED NEWEST;
    static const char scan[] = SELECT_JOBS "key IN (" PAGES ")" NEWEST;
    const char *given[COUNT(lookups)] = {filter->status, filter->project, filter->owner,
                                         filter->id_prefix},
               *sql = filter->needs_user ? needing : scan;
    const struct value *values =
        VALUES(TEXT(user), REAL(clock_wall()), TEXT(filter->status), TEXT(filter->project),
               TEXT(filter->owner), REAL(filter->before_key ? filter->before : 1e18),
               TEXT(filter->before_key ? filter->before_key : ""), TEXT(filter->id_prefix),
               INTEGER(filter->max));
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    for (size_t i = 0; sql == scan && i < COUNT(lookups); i++)
        if (given[i] && !database_run(reading, lookups[i].are_many, values, NULL, NULL))
            sql = lookups[i].select;
    database_run(reading, sql, values, read_job, jobs);
    return database_end(reading);
}

static void read_total(void *total, const struct value *row)
{
    *(int64_t *)total = row[0].integer;
}

int access_count_needing(struct store *store, const char *user, int64_t *count, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT count(*) FROM jobs WHERE " NEEDS_USER " AND " IS_NO_SUBAGENT,
                 VALUES(TEXT(user), REAL(clock_wall())), read_total, count);
    return database_end(reading);
}

int access_check_answer(struct store *store, const char *user, const char *key, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    int64_t found = database_run(
        reading, "SELECT 1 FROM jobs WHERE key = $2 AND " USER_ANSWERS_AS(USER_CONTROLS_JOB),
        VALUES(TEXT(user), TEXT(key)), NULL, NULL);
    if (database_end(reading) < 0)
        return -1;
    if (found)
        return 0;
    return error_set(err, ERR_DENIED, NULL, "you are not among those who may answer it");
}

int access_check_group(struct store *store, const char *user, const char *group, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    int64_t found = database_run(reading,
                                 "SELECT 1 FROM members WHERE (name = $1 OR " USER_IS_ADMIN
                                 ") AND grp = $2 LIMIT 1",
                                 VALUES(TEXT(user), TEXT(group)), NULL, NULL);
    if (database_end(reading) < 0)
        return -1;
    if (found)
        return 0;
    return error_set(err, ERR_DENIED, "Name one of your own groups.",
                     "you are in no group \"%.100s\"", group);
}

int access_share_job(struct store *store, const char *user, const char *key, const char *group,
                     bool is_steerable, struct error *err)
{
    if (group && access_check_group(store, user, group, err) < 0)
        return -1;
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    if (database_run(writing,
                     "UPDATE jobs SET shared = $2, steerable = $4 WHERE (key = $3 OR"
                     " (key > $3 || '~' AND key < $3 || '~~')) AND " USER_CONTROLS_JOB,
                     VALUES(TEXT(user), TEXT(group), TEXT(key), INTEGER(is_steerable)), NULL,
                     NULL)) {
        cJSON *data = audit_data("group", group, NULL);
        if (is_steerable)
            json_set_bool(data, "steer", true);
        audit_write(store, writing, key, user, "share", data);
    }
    return database_end(writing);
}

static void read_count(void *counts, const struct value *row)
{
    json_set_number(counts, row[0].bytes, row[1].real);
}

int access_count_jobs(struct store *store, cJSON *counts, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT " STATUS ", count(*) FROM jobs WHERE seq > $1 AND " IS_NO_SUBAGENT
                 " GROUP BY 1",
                 VALUES(INTEGER(0), REAL(clock_wall())), read_count, counts);
    return database_end(reading);
}

#define SEQS_OF(keys) "SELECT key, seq FROM jobs WHERE key IN (" keys ") AND " USER_SEES_JOB

static void read_seq(void *seqs, const struct value *row)
{
    free(map_put(seqs, row[0].bytes, xmemdup(&row[1].integer, sizeof row[1].integer)));
}

int access_read_seqs(struct store *store, const char *user, const struct list *keys,
                     struct map *seqs, struct error *err)
{
    struct buf array = {0};
    for (size_t i = 0; i < keys->count; i++) {
        buf_putc(&array, i ? ',' : '[');
        json_quote(&array, keys->items[i]);
    }
    buf_puts(&array, keys->count ? "]" : "[]");
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 store_is_shared(store)
                     ? SEQS_OF("SELECT json_array_elements_text(CAST($2 AS json))")
                     : SEQS_OF("SELECT value FROM json_each($2)"),
                 VALUES(TEXT(user), TEXT(array.data)), read_seq, seqs);
    buf_release(&array);
    return database_end(reading);
}
