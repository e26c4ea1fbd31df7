#include "store/identities.h"

#include <strings.h>

#include "base/clock.h"
#include "base/log.h"
#include "store/audit.h"

#define BROWSER_LABEL "browser sign-in"
#define KEPT_BROWSER_TOKENS "20"
#define IS_UNCHANGED "name = $1 AND version = $2"

void rights_release(struct rights *rights)
{
    list_release(&rights->groups);
    list_release(&rights->unvouched);
}

void identity_release(struct identity *identity)
{
    free(identity->user);
    free(identity->issuer);
    free(identity->subject);
    free(identity->refresh);
    *identity = (struct identity){0};
}

static void read_text(void *text, const struct value *row)
{
    string_set(text, row[0].bytes);
}

static char *user_of(struct connection *connection, const struct identity *identity)
{
    char *user = NULL;
    database_run(connection, "SELECT name FROM identities WHERE issuer = $1 AND subject = $2",
                 VALUES(TEXT(identity->issuer), TEXT(identity->subject)), read_text, (void *)&user);
    return user;
}

static void read_rights(void *context, const struct value *row)
{
    struct rights *rights = context;
    cJSON *groups = json_parse_text(row[0].bytes);
    json_strings(groups, &rights->groups);
    rights->admin = row[1].integer;
    cJSON_Delete(groups);
}

static char *groups_text(const struct list *groups)
{
    cJSON *holder = cJSON_CreateObject();
    json_set_strings(holder, "groups", groups);
    char *text = json_text(holder->child);
    cJSON_Delete(holder);
    return text;
}

/* Whether the group has members, and none of them has it from the provider. */
static bool is_made_by_hand(struct connection *connection, const char *group)
{
    cJSON *name = cJSON_CreateString(group);
    char *quoted = json_text(name);
    bool is_found =
        database_run(connection,
                     "SELECT 1 FROM members WHERE grp = $1 AND NOT EXISTS"
                     " (SELECT 1 FROM members JOIN identities ON identities.name = members.name"
                     " WHERE grp = $1 AND replace(given_groups, $2, '') <> given_groups) LIMIT 1",
                     VALUES(TEXT(group), TEXT(quoted)), NULL, NULL);
    free(quoted);
    cJSON_Delete(name);
    return is_found;
}

static void choose_groups(struct connection *connection, const char *user,
                          const struct rights *rights, const struct rights *before,
                          struct list *chosen)
{
    for (size_t i = 0; i < rights->groups.count; i++) {
        const char *group = rights->groups.items[i];
        if (list_has(&rights->unvouched, group) && !list_has(&before->groups, group) &&
            is_made_by_hand(connection, group))
            log_warn(
                "%s does not get the group \"%s\" from the provider, since one of that name was "
                "made here; if they are the same, set server.oidc.keep_groups",
                user, group);
        else
            list_add(chosen, group);
    }
}

/* Replaces what the provider granted before with `rights`. */
static void grant(struct store *store, struct connection *writing, const char *by, const char *user,
                  const struct rights *rights)
{
    struct rights before = {0};
    struct caller person = {0};
    struct list groups = {0};
    database_run(writing, "SELECT given_groups, given_admin FROM identities WHERE name = $1",
                 VALUES(TEXT(user)), read_rights, &before);
    users_read(writing, user, &person);
    bool admin = rights->admin || (person.admin && !before.admin);
    bool differs = admin != person.admin;
    choose_groups(writing, user, rights, &before, &groups);
    char *given = groups_text(&groups);
    for (size_t i = 0; i < person.groups.count; i++)
        if (!list_has(&before.groups, person.groups.items[i]))
            list_add_once(&groups, person.groups.items[i]);
    for (size_t i = 0; i < groups.count; i++)
        differs |= !list_has(&person.groups, groups.items[i]);
    if (differs || groups.count != person.groups.count)
        users_apply(store, writing, by,
                    &(struct user_change){.user = user, .admin = &admin, .groups = &groups});
    database_send(writing,
                  "UPDATE identities SET given_groups = $2, given_admin = $3 WHERE name = $1",
                  VALUES(TEXT(user), TEXT(given), INTEGER(rights->admin)));
    free(given);
    list_release(&groups);
    rights_release(&before);
    caller_release(&person);
}

static void confirm(struct store *store, struct connection *writing, const char *user,
                    const struct rights *rights)
{
    grant(store, writing, AUDIT_PROVIDER, user, rights);
    database_send(writing, "UPDATE identities SET confirmed = $2 WHERE name = $1",
                  VALUES(TEXT(user), REAL(clock_wall())));
    if (database_run(writing,
                     "UPDATE identities SET suspended = NULL"
                     " WHERE name = $1 AND suspended IS NOT NULL",
                     VALUES(TEXT(user)), NULL, NULL))
        audit_write(store, writing, NULL, AUDIT_PROVIDER, "user_resume",
                    audit_data("user", user, NULL));
}

static void suspend(struct store *store, struct connection *writing, const char *user,
                    const char *reason)
{
    if (database_run(writing,
                     "UPDATE identities SET suspended = $2 WHERE name = $1 AND suspended IS NULL",
                     VALUES(TEXT(user), TEXT(reason)), NULL, NULL))
        audit_write(store, writing, NULL, AUDIT_PROVIDER, "user_suspend",
                    audit_data("user", user, "reason", reason, NULL));
}

static void insert(struct store *store, struct connection *writing, const char *by,
                   const char *user, const struct identity *identity)
{
    database_send(writing,
                  "INSERT INTO identities (name, issuer, subject, confirmed, due)"
                  " VALUES ($1, $2, $3, $4, $5)",
                  VALUES(TEXT(user), TEXT(identity->issuer), TEXT(identity->subject),
                         REAL(clock_wall()), REAL(identity->due)));
    audit_write(
        store, writing, NULL, by, "user_link",
        audit_data("user", user, "issuer", identity->issuer, "subject", identity->subject, NULL));
}

/* A removed user's name is not free either, since other systems may still trust it. */
static bool is_free(struct connection *connection, const char *name, const struct list *reserved)
{
    for (size_t i = 0; i < reserved->count; i++)
        if (!strcasecmp(name, reserved->items[i]))
            return false;
    return !database_run(connection,
                         "SELECT 1 FROM users WHERE lower(name) = lower($1) UNION ALL"
                         " SELECT 1 FROM removed_users WHERE lower(called) = lower($1)",
                         VALUES(TEXT(name)), NULL, NULL);
}

static char *add_user(struct store *store, struct connection *writing,
                      const struct sign_in *sign_in)
{
    char *name = xstrdup(sign_in->name);
    for (int number = 2; !is_free(writing, name, &sign_in->reserved); number++) {
        free(name);
        name = xformat("%s-%d", sign_in->name, number);
    }
    users_insert(store, writing, AUDIT_PROVIDER, &(struct caller){.user = name});
    insert(store, writing, AUDIT_PROVIDER, name, &sign_in->identity);
    return name;
}

static void read_id(void *ids, const struct value *row)
{
    list_add(ids, row[0].bytes);
}

/* Otherwise a person who often clears their browser would reach the limit on tokens. */
static void revoke_old_browser_tokens(struct store *store, struct connection *writing,
                                      const char *user)
{
    struct list ids = {0};
    database_run(writing,
                 "SELECT substr(hash, 1, 8) FROM tokens WHERE name = $1 AND label = $2"
                 " ORDER BY created DESC LIMIT 100 OFFSET " KEPT_BROWSER_TOKENS,
                 VALUES(TEXT(user), TEXT(BROWSER_LABEL)), read_id, &ids);
    for (size_t i = 0; i < ids.count; i++) {
        tokens_delete(writing, user, ids.items[i]);
        audit_write(store, writing, NULL, AUDIT_REINS, "token_revoke",
                    audit_data("user", user, "id", ids.items[i], NULL));
    }
    list_release(&ids);
}

/* Some providers send a refresh token only the first time, so the old one is kept then. */
static void admit(struct store *store, struct connection *writing, const char *user,
                  const struct sign_in *sign_in, cJSON *made)
{
    const struct identity *identity = &sign_in->identity;
    database_send(writing,
                  "UPDATE identities SET refresh = coalesce($2, refresh), userinfo = $3, due = $4,"
                  " version = version + 1 WHERE name = $1",
                  VALUES(TEXT(user), TEXT(identity->refresh), INTEGER(identity->userinfo),
                         REAL(identity->due)));
    confirm(store, writing, user, &sign_in->rights);
    audit_write(store, writing, NULL, user, "sign_in",
                audit_data("issuer", identity->issuer, "subject", identity->subject, NULL));
    struct new_token token = {
        .user = user, .label = BROWSER_LABEL, .expires = sign_in->token_expires};
    tokens_insert(store, writing, user, &token, made);
    revoke_old_browser_tokens(store, writing, user);
}

int identities_sign_in(struct store *store, const struct sign_in *sign_in, cJSON *made,
                       struct error *err)
{
    struct caller person = {0};
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    char *user = user_of(writing, &sign_in->identity);
    if (!user)
        user = add_user(store, writing, sign_in);
    users_read(writing, user, &person);
    if (!person.is_disabled)
        admit(store, writing, user, sign_in, made);
    int result = database_end(writing);
    if (result == 0 && person.is_disabled)
        result = error_set(err, ERR_DENIED, "Ask an admin.", "the user \"%s\" is disabled", user);
    caller_release(&person);
    free(user);
    return result;
}

static void read_identity(void *identity, const struct value *row)
{
    *(struct identity *)identity = (struct identity){.user = xstrdup(row[0].bytes),
                                                     .issuer = xstrdup(row[1].bytes),
                                                     .subject = xstrdup(row[2].bytes),
                                                     .refresh = xstrdup(row[3].bytes),
                                                     .userinfo = (enum userinfo)row[4].integer,
                                                     .confirmed = row[5].real,
                                                     .version = row[6].integer};
}

#define FIRST_DUE "SELECT name FROM identities WHERE due <= $1 ORDER BY due LIMIT 1"

int identities_claim(struct store *store, double lease_s, struct identity *identity,
                     struct error *err)
{
    double now = clock_wall();
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    bool is_due = database_run(reading, FIRST_DUE, VALUES(REAL(now)), NULL, NULL);
    if (database_end(reading) < 0)
        return -1;
    if (!is_due)
        return 0;
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    database_run(writing,
                 "UPDATE identities SET due = $2, version = version + 1"
                 " WHERE name = (" FIRST_DUE ")"
                 " RETURNING name, issuer, subject, refresh, userinfo, confirmed, version",
                 VALUES(REAL(now), REAL(now + lease_s)), read_identity, identity);
    return database_end(writing) < 0 ? -1 : identity->user != NULL;
}

/* The subject is compared too, since a new link begins again at the first version. */
static bool update_refresh(struct connection *writing, const struct identity *identity)
{
    return database_run(
        writing, "UPDATE identities SET refresh = $4 WHERE " IS_UNCHANGED " AND subject = $3",
        VALUES(TEXT(identity->user), INTEGER(identity->version), TEXT(identity->subject),
               TEXT(identity->refresh)),
        NULL, NULL);
}

int identities_save_refresh(struct store *store, const struct identity *identity, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    update_refresh(writing, identity);
    return database_end(writing);
}

int identities_settle(struct store *store, const struct identity *identity,
                      const struct rights *rights, const char *suspension, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    if (update_refresh(writing, identity)) {
        database_send(writing, "UPDATE identities SET due = $2 WHERE name = $1",
                      VALUES(TEXT(identity->user), REAL(identity->due)));
        if (rights)
            confirm(store, writing, identity->user, rights);
        else if (suspension)
            suspend(store, writing, identity->user, suspension);
    }
    return database_end(writing);
}

static bool is_linked(struct connection *connection, const char *user)
{
    return database_run(connection, "SELECT 1 FROM identities WHERE name = $1", VALUES(TEXT(user)),
                        NULL, NULL);
}

/* The tokens go, since nothing would end their access any more. */
static void unlink_user(struct store *store, struct connection *writing, const char *by,
                        const char *user)
{
    grant(store, writing, by, user, &(struct rights){0});
    database_send(writing, "DELETE FROM identities WHERE name = $1", VALUES(TEXT(user)));
    audit_write(store, writing, NULL, by, "user_unlink", audit_data("user", user, NULL));
    if (tokens_delete(writing, user, NULL))
        audit_write(store, writing, NULL, by, "token_revoke",
                    audit_data("user", user, "id", "all", NULL));
}

static int check_link(struct connection *connection, const struct identity *identity,
                      const char *holder, bool moves, struct error *err)
{
    if (!users_exists(connection, identity->user))
        return users_no_such(identity->user, err);
    if (is_linked(connection, identity->user))
        return error_set(err, ERR_CONFLICT, "Use `reins user unlink` first.",
                         "\"%s\" is linked already", identity->user);
    if (holder && !moves)
        return error_set(err, ERR_CONFLICT, "Add --move to take it from them.",
                         "that subject is linked to \"%s\"", holder);
    return 0;
}

int identities_link(struct store *store, const char *by, const struct identity *identity,
                    bool moves, struct error *err)
{
    struct error refusal;
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    char *holder = user_of(writing, identity);
    int result = check_link(writing, identity, holder, moves, &refusal);
    if (result == 0 && holder)
        unlink_user(store, writing, by, holder);
    if (result == 0)
        insert(store, writing, by, identity->user, identity);
    free(holder);
    if (database_end(writing) < 0)
        return -1;
    if (result < 0)
        *err = refusal;
    return result;
}

int identities_unlink(struct store *store, const char *by, const char *user, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    bool was_linked = is_linked(writing, user);
    if (was_linked)
        unlink_user(store, writing, by, user);
    if (database_end(writing) < 0)
        return -1;
    if (was_linked)
        return 0;
    return error_set(err, ERR_NOT_FOUND, "`reins user ls` shows who is.",
                     "\"%.100s\" is not linked to a provider", user);
}

static void attach(void *users_by_name, const struct value *row)
{
    cJSON *user = map_get(users_by_name, row[0].bytes);
    if (!user)
        return;
    cJSON *identity = json_set(user, "identity", cJSON_CreateObject());
    json_set_string(identity, "issuer", row[1].bytes);
    json_set_string(identity, "subject", row[2].bytes);
    json_set(identity, "groups", json_parse_text(row[3].bytes));
    json_set_number(identity, "confirmed", row[4].real);
    json_set_string(identity, "suspended", row[5].bytes);
}

int identities_attach(struct store *store, cJSON *users, struct error *err)
{
    struct map by_name = {0};
    cJSON *user;
    cJSON_ArrayForEach(user, users)
        map_put(&by_name, json_string(user, "name", ""), user);
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    database_run(reading,
                 "SELECT name, issuer, subject, given_groups, confirmed, suspended FROM identities",
                 NULL, attach, &by_name);
    map_release(&by_name, NULL);
    return database_end(reading);
}
