#include "store/users.h"

#include "base/clock.h"
#include "store/audit.h"
#include "store/inbox_type.h"
#include "store/job_access.h"
#include "store/tokens.h"

#define MAX_NAME 64
#define SELECT_USER                                                                                \
    "SELECT users.name, admin, grp,"                                                               \
    " (SELECT count(*) FROM removed_users WHERE called = users.name), disabled,"                   \
    " (SELECT count(*) FROM identities WHERE name = users.name AND suspended IS NOT NULL)"         \
    " FROM users LEFT JOIN members ON members.name = users.name "
#define UNFINISHED_OF_USER                                                                         \
    "owner = $1 AND status IN (" SQL_JOB_RUNNING ", " SQL_JOB_PARKED ") AND " IS_NO_SUBAGENT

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

int users_check_name(const char *name, struct error *err)
{
    size_t size =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@");
    if (!size || name[size] || size > MAX_NAME || strchr(".-@", *name))
        return error_set(err, ERR_USAGE,
                         "Use up to 64 letters, digits and . _ - @, with a letter or digit first.",
                         "\"%.100s\" cannot be a name", name);
    return 0;
}

int caller_check_suspension(const struct caller *caller, struct error *err)
{
    if (!caller->is_suspended)
        return 0;
    return error_set(err, ERR_DENIED, "Signing in on the web page restores their access.",
                     "the sign-on provider no longer confirms the account of %s", caller->user);
}

int users_no_such(const char *user, struct error *err)
{
    return error_set(err, ERR_NOT_FOUND, "`reins user ls` lists them.",
                     "there is no user \"%.100s\"", user);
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
        "UPDATE daily_spending SET owner = $2 WHERE owner = $1",
        "UPDATE job_counts SET owner = $2 WHERE owner = $1",
        "UPDATE memory_versions SET author = $2 WHERE author = $1",
        "UPDATE proposals SET author = $2 WHERE author = $1",
        "UPDATE revoked_tokens SET name = $2 WHERE name = $1",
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
                     " UNION ALL SELECT 1 FROM daily_spending WHERE owner = $1"
                     " UNION ALL SELECT 1 FROM memory_spaces"
                     " WHERE space IN ('memories of ' || $1, 'skills of ' || $1) LIMIT 1",
                     VALUES(TEXT(name)), NULL, NULL))
        free(retire_name(writing, name));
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
    person->is_disabled = row[4].integer;
    person->is_suspended = row[5].integer;
    if (row[2].bytes)
        list_add(&person->groups, row[2].bytes);
}

bool users_read(struct connection *connection, const char *user, struct caller *person)
{
    return database_run(connection, SELECT_USER "WHERE users.name = $1 ORDER BY grp",
                        VALUES(TEXT(user)), read_user, person);
}

int users_get_any(struct store *store, const char *user, struct caller *person, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    bool found = users_read(reading, user, person);
    if (database_end(reading) < 0)
        return -1;
    return found ? 0 : users_no_such(user, err);
}

int users_get(struct store *store, const char *user, struct caller *person, struct error *err)
{
    if (users_get_any(store, user, person, err) < 0)
        return -1;
    if (!person->is_disabled)
        return 0;
    caller_release(person);
    person->is_disabled = true;
    return error_set(err, ERR_NOT_FOUND, "An admin can undo that with `reins user enable`.",
                     "the user \"%s\" is disabled", user);
}

int users_get_configured(struct store *store, const char *whose, const char *user,
                         struct caller *person, struct error *err)
{
    if (users_get(store, user, person, err) == 0)
        return caller_check_suspension(person, err);
    if (person->is_disabled)
        err->kind = ERR_DENIED;
    else if (err->kind == ERR_NOT_FOUND)
        error_fill(err, ERR_DENIED, "Make it with `reins user add`.",
                   "%s user \"%s\" does not exist", whose, user);
    return -1;
}

void users_audit(struct store *store, struct connection *writing, const char *by, const char *what,
                 const char *user)
{
    struct caller person = {0};
    users_read(writing, user, &person);
    cJSON *data = audit_data("user", user, NULL);
    json_set_bool(data, "admin", person.admin);
    json_set_strings(data, "groups", &person.groups);
    audit_write(store, writing, NULL, by, what, data);
    caller_release(&person);
}

static void replace_groups(struct connection *writing, const char *user, const struct list *groups)
{
    database_send(writing, "DELETE FROM members WHERE name = $1", VALUES(TEXT(user)));
    for (size_t i = 0; i < groups->count; i++)
        database_send(writing, "INSERT INTO members VALUES ($1, $2) ON CONFLICT DO NOTHING",
                      VALUES(TEXT(user), TEXT(groups->items[i])));
}

bool users_insert(struct store *store, struct connection *writing, const char *by,
                  const struct caller *person)
{
    if (!database_run(writing,
                      "INSERT INTO users (name, admin, served) VALUES ($1, $2, 0)"
                      " ON CONFLICT DO NOTHING",
                      VALUES(TEXT(person->user), INTEGER(person->admin)), NULL, NULL))
        return false;
    retire_leftovers(writing, person->user);
    replace_groups(writing, person->user, &person->groups);
    users_audit(store, writing, by, "user_add", person->user);
    return true;
}

int users_add(struct store *store, const char *by, const struct caller *person, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    bool added = users_insert(store, writing, by, person);
    if (database_end(writing) < 0)
        return -1;
    if (added)
        return 0;
    return error_set(err, ERR_CONFLICT,
                     "Use `reins user set` for their groups, or `reins user token`.",
                     "the user \"%s\" exists already", person->user);
}

/* Writers take turns, so two admins cannot each count on the other while they both step down. */
static bool is_last_admin(struct connection *writing, const char *user)
{
    return database_run(writing,
                        "SELECT 1 FROM users WHERE name = $1 AND admin = 1 AND disabled = 0"
                        " AND NOT EXISTS (SELECT 1 FROM users"
                        " WHERE name <> $1 AND admin = 1 AND disabled = 0 AND name NOT IN"
                        " (SELECT name FROM identities WHERE suspended IS NOT NULL))",
                        VALUES(TEXT(user)), NULL, NULL);
}

static int refuse_last_admin(const char *user, struct error *err)
{
    return error_set(err, ERR_CONFLICT, "Make somebody else an admin first.",
                     "\"%s\" is the last admin", user);
}

static void cancel_jobs(struct connection *writing, const char *user)
{
    database_send(writing,
                  "INSERT INTO mail (job, type, text) SELECT key, " SQL_INBOX_CANCEL ", ''"
                  " FROM jobs WHERE " UNFINISHED_OF_USER,
                  VALUES(TEXT(user)));
    database_send(writing, "UPDATE jobs SET due = 0 WHERE " UNFINISHED_OF_USER, VALUES(TEXT(user)));
}

static void set_disabled(struct store *store, struct connection *writing, const char *by,
                         const char *user, bool is_disabled)
{
    if (!database_run(writing, "UPDATE users SET disabled = $2 WHERE name = $1 AND disabled <> $2",
                      VALUES(TEXT(user), INTEGER(is_disabled)), NULL, NULL))
        return;
    if (is_disabled)
        cancel_jobs(writing, user);
    audit_write(store, writing, NULL, by, is_disabled ? "user_disable" : "user_enable",
                audit_data("user", user, NULL));
}

void users_apply(struct store *store, struct connection *writing, const char *by,
                 const struct user_change *change)
{
    if (change->admin)
        database_send(writing, "UPDATE users SET admin = $2 WHERE name = $1",
                      VALUES(TEXT(change->user), INTEGER(*change->admin)));
    if (change->groups)
        replace_groups(writing, change->user, change->groups);
    if (change->admin || change->groups)
        users_audit(store, writing, by, "user_set", change->user);
    if (change->disabled)
        set_disabled(store, writing, by, change->user, *change->disabled);
}

bool users_exists(struct connection *connection, const char *user)
{
    return database_run(connection, "SELECT 1 FROM users WHERE name = $1", VALUES(TEXT(user)), NULL,
                        NULL);
}

int users_change(struct store *store, const char *by, const struct user_change *change,
                 struct error *err)
{
    bool demotes = (change->admin && !*change->admin) || (change->disabled && *change->disabled);
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    bool exists = users_exists(writing, change->user);
    bool is_refused = by && demotes && is_last_admin(writing, change->user);
    if (exists && !is_refused)
        users_apply(store, writing, by, change);
    if (database_end(writing) < 0)
        return -1;
    if (is_refused)
        return refuse_last_admin(change->user, err);
    return exists ? 0 : users_no_such(change->user, err);
}

#define ACCOUNT_OF_USER                                                                            \
    "$1 || (SELECT CASE count(*) WHEN 0 THEN '' ELSE ':' || (count(*) + 1) END"                    \
    " FROM removed_users WHERE called = $1)"

#define STORES_OF_USER                                                                             \
    "(SELECT id FROM objects WHERE type = 'memory_store' AND owner = " ACCOUNT_OF_USER ")"

/* The user's objects go, since only their owner could ever read or delete them. */
static void delete_user(struct connection *writing, const char *user)
{
    static const char *const statements[] = {
        "DELETE FROM members WHERE name = $1",
        "DELETE FROM identities WHERE name = $1",
        "DELETE FROM uploads WHERE owner = $1",
        ("DELETE FROM memory_versions WHERE space IN " STORES_OF_USER),
        ("DELETE FROM memory_heads WHERE space IN " STORES_OF_USER),
        ("DELETE FROM memory_spaces WHERE space IN " STORES_OF_USER),
        ("DELETE FROM objects WHERE owner = " ACCOUNT_OF_USER),
        ("DELETE FROM schedules WHERE owner = " ACCOUNT_OF_USER),
        "DELETE FROM users WHERE name = $1"};
    tokens_delete(writing, user, NULL);
    cancel_jobs(writing, user);
    for (size_t i = 0; i < COUNT(statements); i++)
        database_send(writing, statements[i], VALUES(TEXT(user)));
}

int users_remove(struct store *store, const char *by, const char *user, char **now_called,
                 struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    bool exists = users_exists(writing, user), is_refused = by && is_last_admin(writing, user);
    if (exists && !is_refused) {
        delete_user(writing, user);
        *now_called = retire_name(writing, user);
        audit_write(store, writing, NULL, by, "user_remove",
                    audit_data("user", user, "now_called", *now_called, NULL));
    }
    if (database_end(writing) < 0)
        return -1;
    if (is_refused)
        return refuse_last_admin(user, err);
    return exists ? 0 : users_no_such(user, err);
}

/* The rows are in the order of the names. */
static void list_user(void *context, const struct value *row)
{
    cJSON *users = context, *user = users->child ? users->child->prev : NULL;
    if (!streq(json_string(user, "name", ""), row[0].bytes)) {
        user = json_push(users);
        json_set_string(user, "name", row[0].bytes);
        json_set(user, "groups", cJSON_CreateArray());
        json_set_bool(user, "admin", row[1].integer);
        json_set_bool(user, "disabled", row[4].integer);
    }
    if (row[2].bytes)
        cJSON_AddItemToArray(json_get(user, "groups"), cJSON_CreateString(row[2].bytes));
}

int users_list(struct store *store, const char *only, cJSON *users, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 SELECT_USER
                 "WHERE CAST($1 AS TEXT) IS NULL OR users.name = $1 ORDER BY users.name, grp",
                 VALUES(TEXT(only)), list_user, users);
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
