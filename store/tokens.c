#include "store/tokens.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "store/audit.h"

#define TOKEN_PREFIX "reins_"
#define TOKEN_DIGITS 48
#define ID_DIGITS 8
/* How many of a user's expired tokens, and of their revoked ones, are remembered. */
#define KEPT_EXPIRED "20"
#define KEPT_REVOKED "200"
#define NAMED_TOKENS "name = $1 AND (CAST($2 AS TEXT) IS NULL OR substr(hash, 1, 8) = $2)"
#define ASK_FOR_ANOTHER "Ask the operator for a new one."

/* A token is long and random, so its hash needs no salt. */
static struct hash_text hash_token(const char *token)
{
    struct hash hash = hash_of(token, strlen(token));
    return hash_hex(&hash);
}

void tokens_insert(struct store *store, struct connection *writing, const char *by,
                   const struct new_token *token, cJSON *made)
{
    char secret[sizeof TOKEN_PREFIX + TOKEN_DIGITS] = TOKEN_PREFIX;
    random_hex(secret + strlen(secret), TOKEN_DIGITS);
    struct hash_text hash = hash_token(secret);
    char *id = xmemdup(hash.text, ID_DIGITS);
    database_send(writing,
                  "DELETE FROM tokens WHERE name = $1 AND expires <= $2 AND hash NOT IN"
                  " (SELECT hash FROM tokens WHERE name = $1 AND expires <= $2"
                  " ORDER BY expires DESC LIMIT " KEPT_EXPIRED ")",
                  VALUES(TEXT(token->user), REAL(clock_wall())));
    database_send(writing,
                  "INSERT INTO tokens (hash, name, created, expires, label)"
                  " VALUES ($1, $2, $3, $4, $5)",
                  VALUES(TEXT(hash.text), TEXT(token->user), REAL(clock_wall()),
                         REAL(token->expires), TEXT(or_empty(token->label))));
    cJSON *data = audit_data("user", token->user, "id", id, "label", token->label, "made_with",
                             token->made_with, NULL);
    json_set_number(data, "expires", (double)(int64_t)token->expires);
    audit_write(store, writing, NULL, by, "token_add", data);
    json_set_string(made, "user", token->user);
    json_set_string(made, "token", secret);
    json_set_string(made, "id", id);
    json_set_string(made, "label", or_empty(token->label));
    json_set_number(made, "expires", token->expires);
    free(id);
}

static bool has_too_many(struct connection *connection, const char *user)
{
    return database_run(connection, "SELECT 1 FROM tokens WHERE name = $1 AND expires > $2",
                        VALUES(TEXT(user), REAL(clock_wall())), NULL, NULL) >= MAX_TOKENS_PER_USER;
}

int tokens_add(struct store *store, const char *by, const struct new_token *token, cJSON *made,
               struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    bool exists = users_exists(writing, token->user);
    bool is_full = token->is_capped && has_too_many(writing, token->user);
    /* Otherwise a thief who keeps making tokens could outrun the revocation of them all. */
    bool is_revoked =
        token->made_with && !database_run(writing, "SELECT 1 FROM tokens WHERE " NAMED_TOKENS,
                                          VALUES(TEXT(by), TEXT(token->made_with)), NULL, NULL);
    if (exists && !is_full && !is_revoked)
        tokens_insert(store, writing, by, token, made);
    if (database_end(writing) < 0)
        return -1;
    if (is_revoked)
        return error_set(err, ERR_DENIED, NULL, "your token has just been revoked");
    if (is_full)
        return error_set(err, ERR_QUOTA, "Revoke one that is no longer used.",
                         "\"%s\" has %d tokens, which is the most for one user", token->user,
                         MAX_TOKENS_PER_USER);
    return exists ? 0 : users_no_such(token->user, err);
}

static void list_token(void *tokens, const struct value *row)
{
    cJSON *token = json_push(tokens);
    json_set_string(token, "id", row[0].bytes);
    json_set_string(token, "user", row[1].bytes);
    json_set_string(token, "label", row[2].bytes);
    json_set_number(token, "created", row[3].real);
    json_set_number(token, "expires", row[4].real);
    json_set(token, "used", row[5].real ? cJSON_CreateNumber(row[5].real) : NULL);
}

#define SELECT_TOKENS "SELECT substr(hash, 1, 8), name, label, created, expires, used FROM tokens"

int tokens_list(struct store *store, const char *user, cJSON *tokens, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    bool exists = !user || users_exists(reading, user);
    if (user)
        database_run(reading, SELECT_TOKENS " WHERE name = $1 ORDER BY created", VALUES(TEXT(user)),
                     list_token, tokens);
    else
        database_run(reading, SELECT_TOKENS " ORDER BY name, created", NULL, list_token, tokens);
    if (database_end(reading) < 0)
        return -1;
    return exists ? 0 : users_no_such(user, err);
}

int64_t tokens_delete(struct connection *writing, const char *user, const char *id)
{
    database_send(writing,
                  "INSERT INTO revoked_tokens SELECT hash, name, $3 FROM tokens"
                  " WHERE " NAMED_TOKENS,
                  VALUES(TEXT(user), TEXT(id), REAL(clock_wall())));
    database_send(writing,
                  "DELETE FROM revoked_tokens WHERE name = $1 AND hash NOT IN"
                  " (SELECT hash FROM revoked_tokens WHERE name = $1"
                  " ORDER BY revoked DESC LIMIT " KEPT_REVOKED ")",
                  VALUES(TEXT(user)));
    return database_run(writing, "DELETE FROM tokens WHERE " NAMED_TOKENS,
                        VALUES(TEXT(user), TEXT(id)), NULL, NULL);
}

int tokens_revoke(struct store *store, const char *by, const char *user, const char *id,
                  struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    int64_t revoked = tokens_delete(writing, user, id);
    if (revoked)
        audit_write(store, writing, NULL, by, "token_revoke",
                    audit_data("user", user, "id", id ? id : "all", NULL));
    if (database_end(writing) < 0)
        return -1;
    if (revoked)
        return 0;
    return error_set(err, ERR_NOT_FOUND, "`reins token ls` shows the tokens' ids.",
                     "\"%.100s\" has no such token", user);
}

struct stored_token {
    char *user; /* NULL if the token is unknown */
    double expires, used;
    bool is_revoked;
};

static void read_token(void *context, const struct value *row)
{
    *(struct stored_token *)context =
        (struct stored_token){xstrdup(row[0].bytes), row[1].real, row[2].real, row[3].integer};
}

static int look_up(struct store *store, const char *hash, struct stored_token *stored,
                   struct caller *caller, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    if (database_run(reading, "SELECT name, expires, used, 0 FROM tokens WHERE hash = $1",
                     VALUES(TEXT(hash)), read_token, stored))
        stored->is_revoked = !users_read(reading, stored->user, caller);
    else
        database_run(reading, "SELECT name, 0, 0, 1 FROM revoked_tokens WHERE hash = $1",
                     VALUES(TEXT(hash)), read_token, stored);
    return database_end(reading);
}

/* Returns NULL if the token is good. Otherwise it fills `err`, and returns the audit's reason. */
static const char *find_fault(const struct stored_token *stored, const struct caller *caller,
                              struct error *err)
{
    if (!stored->user || stored->is_revoked) {
        error_fill(err, ERR_NOT_FOUND, ASK_FOR_ANOTHER, "the token is unknown or revoked");
        return stored->user ? "revoked_token" : "unknown_token";
    }
    if (stored->expires <= clock_wall()) {
        char date[32];
        strftime(date, sizeof date, "%Y-%m-%d %H:%M",
                 gmtime_r(&(time_t){(time_t)stored->expires}, &(struct tm){0}));
        error_fill(err, ERR_NOT_FOUND, ASK_FOR_ANOTHER, "the token expired on %s UTC", date);
        return "expired_token";
    }
    if (!caller->is_disabled && caller_check_suspension(caller, err) < 0) {
        err->kind = ERR_NOT_FOUND;
        return "suspended_user";
    }
    if (!caller->is_disabled)
        return NULL;
    error_fill(err, ERR_NOT_FOUND, "Ask an admin.", "the user \"%s\" is disabled", caller->user);
    return "disabled_user";
}

int tokens_authenticate(struct store *store, const char *token, const struct origin *origin,
                        struct caller *caller, struct error *err)
{
    struct hash_text hash = hash_token(token);
    struct stored_token stored = {0};
    int result = look_up(store, hash.text, &stored, caller, err);
    const char *fault = result == 0 ? find_fault(&stored, caller, err) : NULL;
    snprintf(caller->token_id, sizeof caller->token_id, "%.*s", ID_DIGITS, hash.text);
    caller->token_ceiling = stored.expires;
    if (origin && fault)
        sign_ins_note_refusal(store, origin, fault, stored.user,
                              stored.user ? caller->token_id : NULL);
    else if (origin && result == 0)
        sign_ins_note_use(store, hash.text, stored.used);
    free(stored.user);
    if (result == 0 && !fault)
        return 0;
    caller_release(caller);
    return -1;
}
