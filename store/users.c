#include "store/users.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "store/audit.h"
#include "store/inbox_type.h"
#include "store/job_access.h"

#define MAX_NAME 64
#define TOKEN_PREFIX "reins_"
#define TOKEN_DIGITS 48
#define DAY_S 86400
#define SELECT_USER                                                                                \
    "SELECT users.name, admin, grp, (SELECT count(*) FROM removed_users WHERE called = "           \
    "users.name)"                                                                                  \
    " FROM users LEFT JOIN members ON members.name = users.name "

void caller_release(struct caller *caller)
{
    free(caller->user);
    free(caller->account);
    list_release(&caller->groups);
    *caller = (struct caller){0};
}

bool caller_is_among(const struct caller *caller, const cJSON *groups)
{
    const cJSON *group;
    cJSON_ArrayForEach(group, groups)
        if (list_has(&caller->groups, group->valuestring))
            return true;
    return !groups || caller->admin;
}

int users_check_name(const char *name, bool is_group, struct error *err)
{
    size_t size =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@");
    if (!size || name[size] || size > MAX_NAME || strchr(".-@", *name))
        return error_set(err, ERR_USAGE,
                         "Use up to 64 letters, digits and . _ - @, with a letter or digit first.",
                         "\"%.100s\" cannot be a name", name);
    if (is_group && (streq(name, "me") || streq(name, "all")))
        return error_set(err, ERR_USAGE, "Choose another name.",
                         "/memories/%s is reserved, so no group can have that name", name);
    return 0;
}

static int no_such_user(const char *user, struct error *err)
{
    return error_set(err, ERR_NOT_FOUND, "`reins user ls` lists them.",
                     "there is no user \"%.100s\"", user);
}

static cJSON *describe(const struct caller *person)
{
    cJSON *data = audit_data("user", person->user, NULL);
    json_set_bool(data, "admin", person->admin);
    json_set_strings(data, "groups", &person->groups);
    return data;
}

static void read_text(void *text, const struct value *row)
{
    string_set(text, row[0].bytes);
}

/* Moves everything that a name owns to a new name that no user can have, and returns that name. */
static char *retire_name(struct connection *writing, const char *user)
{
    static const char *const statements[] = {
        "UPDATE jobs SET owner = $2 WHERE owner = $1",
        "UPDATE spending SET owner = $2 WHERE owner = $1",
        "UPDATE memory_versions SET author = $2 WHERE author = $1",
        "UPDATE proposals SET author = $2 WHERE author = $1",
#define MOVE_SPACES(table)                                                                         \
    ("UPDATE " table " SET space = replace(space, ' of ' || $1, ' of ' || $2)"                     \
     " WHERE space IN ('memories of ' || $1, 'skills of ' || $1)")
        MOVE_SPACES("memory_spaces"),
        MOVE_SPACES("memory_heads"),
        MOVE_SPACES("memory_versions"),
        MOVE_SPACES("proposals")};
    char *retired = NULL;
    database_run(writing,
                 "INSERT INTO removed_users SELECT $1 || ':' || (count(*) + 1), $1, $2"
                 " FROM removed_users WHERE called = $1 RETURNING name",
                 VALUES(TEXT(user), REAL(clock_wall())), read_text, (void *)&retired);
    for (size_t i = 0; i < COUNT(statements); i++)
        database_send(writing, statements[i], VALUES(TEXT(user), TEXT(retired)));
    return retired;
}

/* A user who was removed under schema 1 left their data under their plain name. A new user with
 * that name must not inherit it. */
static void retire_leftovers(struct connection *writing, const char *name)
{
    if (database_run(writing,
                     "SELECT 1 FROM jobs WHERE owner = $1"
                     " UNION ALL SELECT 1 FROM spending WHERE owner = $1"
                     " UNION ALL SELECT 1 FROM memory_spaces"
                     " WHERE space IN ('memories of ' || $1, 'skills of ' || $1) LIMIT 1",
                     VALUES(TEXT(name)), NULL, NULL))
        free(retire_name(writing, name));
}

int users_put(struct store *store, const struct caller *person, bool is_new, struct error *err)
{
    const char *name = person->user;
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    int64_t written =
        database_run(writing,
                     is_new ? "INSERT INTO users VALUES ($1, $2, 0) ON CONFLICT DO NOTHING"
                            : "UPDATE users SET admin = $2 WHERE name = $1",
                     VALUES(TEXT(name), INTEGER(person->admin)), NULL, NULL);
    if (written && is_new)
        retire_leftovers(writing, name);
    if (written)
        database_run(writing, "DELETE FROM members WHERE name = $1", VALUES(TEXT(name)), NULL,
                     NULL);
    for (size_t i = 0; written && i < person->groups.count; i++)
        database_run(writing, "INSERT INTO members VALUES ($1, $2) ON CONFLICT DO NOTHING",
                     VALUES(TEXT(name), TEXT(person->groups.items[i])), NULL, NULL);
    if (written)
        audit_write(store, writing, NULL, NULL, is_new ? "user_add" : "user_set", describe(person));
    if (database_end(writing) < 0)
        return -1;
    if (!written && is_new)
        return error_set(err, ERR_CONFLICT,
                         "Use `reins user set` for their groups, or `reins user token`.",
                         "the user \"%s\" exists already", name);
    return written ? 0 : no_such_user(name, err);
}

static void read_user(void *context, const struct value *row)
{
    struct caller *person = context;
    string_set(&person->user, row[0].bytes);
    free(person->account);
    person->account = row[3].integer
                          ? xformat("%s:%lld", person->user, (long long)row[3].integer + 1)
                          : xstrdup(person->user);
    person->admin = row[1].integer;
    if (row[2].bytes)
        list_add(&person->groups, row[2].bytes);
}

int users_get(struct store *store, const char *user, struct caller *person, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    int64_t found = database_run(reading, SELECT_USER "WHERE users.name = $1 ORDER BY grp",
                                 VALUES(TEXT(user)), read_user, person);
    if (database_end(reading) < 0)
        return -1;
    return found ? 0 : no_such_user(user, err);
}

#define UNFINISHED_OF_USER                                                                         \
    "owner = $1 AND status IN (" SQL_JOB_RUNNING ", " SQL_JOB_PARKED ") AND " IS_NO_SUBAGENT

#define ACCOUNT_OF_USER                                                                            \
    "$1 || (SELECT CASE count(*) WHEN 0 THEN '' ELSE ':' || (count(*) + 1) END"                    \
    " FROM removed_users WHERE called = $1)"

#define STORES_OF_USER                                                                             \
    "(SELECT id FROM objects WHERE type = 'memory_store' AND owner = " ACCOUNT_OF_USER ")"

/* The user's objects go, since only their owner could ever read or delete them. */
int users_remove(struct store *store, const char *user, char **now_called, struct error *err)
{
    static const char *const statements[] = {
        "DELETE FROM tokens WHERE name = $1",
        "DELETE FROM members WHERE name = $1",
        "DELETE FROM uploads WHERE owner = $1",
        ("DELETE FROM memory_versions WHERE space IN " STORES_OF_USER),
        ("DELETE FROM memory_heads WHERE space IN " STORES_OF_USER),
        ("DELETE FROM memory_spaces WHERE space IN " STORES_OF_USER),
        ("DELETE FROM objects WHERE owner = " ACCOUNT_OF_USER),
        ("DELETE FROM schedules WHERE owner = " ACCOUNT_OF_USER),
        ("INSERT INTO mail (job, type, text) SELECT key, " SQL_INBOX_CANCEL ", '' FROM jobs"
         " WHERE " UNFINISHED_OF_USER),
        ("UPDATE jobs SET due = 0 WHERE " UNFINISHED_OF_USER),
        "DELETE FROM users WHERE name = $1"};
    int64_t removed = 0;
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    for (size_t i = 0; i < COUNT(statements); i++)
        removed = database_run(writing, statements[i], VALUES(TEXT(user)), NULL, NULL);
    if (removed) {
        *now_called = retire_name(writing, user);
        audit_write(store, writing, NULL, NULL, "user_remove",
                    audit_data("user", user, "now_called", *now_called, NULL));
    }
    if (database_end(writing) < 0)
        return -1;
    return removed ? 0 : no_such_user(user, err);
}

static cJSON *find_or_add_user(cJSON *users, const char *name)
{
    cJSON *user;
    cJSON_ArrayForEach(user, users)
        if (streq(json_string(user, "name", ""), name))
            return user;
    user = json_push(users);
    json_set_string(user, "name", name);
    json_set(user, "groups", cJSON_CreateArray());
    json_set(user, "tokens", cJSON_CreateArray());
    return user;
}

static void list_user(void *users, const struct value *row)
{
    cJSON *user = find_or_add_user(users, row[0].bytes);
    json_set_bool(user, "admin", row[1].integer);
    if (row[2].bytes)
        cJSON_AddItemToArray(json_get(user, "groups"), cJSON_CreateString(row[2].bytes));
}

static void list_token(void *users, const struct value *row)
{
    cJSON *token = json_push(json_get(find_or_add_user(users, row[0].bytes), "tokens"));
    json_set_string(token, "id", row[1].bytes);
    json_set_number(token, "created", row[2].real);
    json_set_number(token, "expires", row[3].real);
}

int users_list(struct store *store, cJSON *users, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, SELECT_USER "ORDER BY users.name, grp", NULL, list_user, users);
    database_run(reading,
                 "SELECT name, substr(hash, 1, 8), created, expires FROM tokens ORDER BY created",
                 NULL, list_token, users);
    return database_end(reading);
}

static void list_removed(void *users, const struct value *row)
{
    cJSON *user = json_push(users);
    json_set_string(user, "name", row[0].bytes);
    json_set_number(user, "removed", row[1].real);
}

int users_list_removed(struct store *store, cJSON *users, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading, "SELECT name, removed FROM removed_users ORDER BY removed", NULL,
                 list_removed, users);
    return database_end(reading);
}

/* A token is long and random, so its hash needs no salt. */
static struct hash_text hash_token(const char *token)
{
    struct hash hash = hash_of(token, strlen(token));
    return hash_hex(&hash);
}

char *users_new_token(struct store *store, const char *user, double expires, struct error *err)
{
    char token[sizeof TOKEN_PREFIX + TOKEN_DIGITS] = TOKEN_PREFIX;
    random_hex(token + strlen(token), TOKEN_DIGITS);
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    int64_t added = database_run(
        writing, "INSERT INTO tokens SELECT $2, name, $3, $4 FROM users WHERE name = $1",
        VALUES(TEXT(user), TEXT(hash_token(token).text), REAL(clock_wall()), REAL(expires)), NULL,
        NULL);
    char *id = xmemdup(hash_token(token).text, 8);
    if (added)
        audit_write(store, writing, NULL, NULL, "token_add",
                    audit_data("user", user, "id", id, NULL));
    free(id);
    if (database_end(writing) < 0)
        return NULL;
    if (!added) {
        no_such_user(user, err);
        return NULL;
    }
    return xstrdup(token);
}

int users_revoke(struct store *store, const char *user, const char *id, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    int64_t revoked = database_run(writing,
                                   "DELETE FROM tokens WHERE name = $1"
                                   " AND (CAST($2 AS TEXT) IS NULL OR substr(hash, 1, 8) = $2)",
                                   VALUES(TEXT(user), TEXT(id)), NULL, NULL);
    if (revoked)
        audit_write(store, writing, NULL, NULL, "token_revoke",
                    audit_data("user", user, "id", id ? id : "all", NULL));
    if (database_end(writing) < 0)
        return -1;
    if (revoked)
        return 0;
    return error_set(err, ERR_NOT_FOUND, "`reins user ls` shows the tokens' ids.",
                     "\"%.100s\" has no such token", user);
}

static void read_real(void *number, const struct value *row)
{
    *(double *)number = row[0].real;
}

static int token_has_expired(double when, struct error *err)
{
    char date[32];
    strftime(date, sizeof date, "%Y-%m-%d %H:%M",
             gmtime_r(&(time_t){(time_t)when}, &(struct tm){0}));
    return error_set(err, ERR_NOT_FOUND, "Ask the operator for a new one.",
                     "the token expired on %s UTC", date);
}

int users_authenticate(struct store *store, const char *token, struct caller *caller,
                       struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    int64_t found =
        database_run(reading,
                     SELECT_USER "WHERE users.name = (SELECT name FROM tokens WHERE hash = $1"
                                 " AND expires > $2) ORDER BY grp",
                     VALUES(TEXT(hash_token(token).text), REAL(clock_wall())), read_user, caller);
    snprintf(caller->token_id, sizeof caller->token_id, "%.8s", hash_token(token).text);
    double expired = 0;
    if (!found)
        database_run(reading, "SELECT expires FROM tokens WHERE hash = $1",
                     VALUES(TEXT(hash_token(token).text)), read_real, &expired);
    if (database_end(reading) < 0)
        return -1;
    if (expired)
        return token_has_expired(expired, err);
    if (found)
        return 0;
    return error_set(err, ERR_NOT_FOUND, "Ask the operator for a new one.",
                     "the token is unknown or revoked");
}

double users_month(void)
{
    struct tm now;
    gmtime_r(&(time_t){time(NULL)}, &now);
    return (double)timegm(&(struct tm){.tm_year = now.tm_year, .tm_mon = now.tm_mon, .tm_mday = 1});
}

int users_spent(struct store *store, const char *user, double since, double *usd, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT coalesce(sum(usd), 0) FROM spending WHERE owner = $1 AND time >= $2",
                 VALUES(TEXT(user), REAL(since)), read_real, usd);
    return database_end(reading);
}

static void read_day(void *days, const struct value *row)
{
    char date[16];
    struct tm parts;
    cJSON *day = json_push(days);
    strftime(date, sizeof date, "%Y-%m-%d", gmtime_r(&(time_t){row[0].integer * DAY_S}, &parts));
    json_set_string(day, "day", date);
    json_set_number(day, "usd", row[1].real);
    json_set_number(day, "input", row[2].real);
    json_set_number(day, "output", row[3].real);
}

#define SELECT_DAYS(whose)                                                                         \
    "SELECT CAST(time AS BIGINT) / 86400, sum(usd), sum(input), sum(output) FROM spending"         \
    " WHERE " whose " AND time >= $2 GROUP BY 1 ORDER BY 1"

int users_spending(struct store *store, const char *user, bool all, double since, cJSON *days,
                   struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 all ? SELECT_DAYS("(owner = $1 OR " USER_IS_ADMIN ")") : SELECT_DAYS("owner = $1"),
                 VALUES(TEXT(user), REAL(since)), read_day, days);
    return database_end(reading);
}
