#include "store/pending_sign_ins.h"

#include <stdio.h>

#include "base/clock.h"
#include "store/audit.h"

/* Leaves 9,999 rows at most. */
#define MAKE_ROOM(table)                                                                           \
    "DELETE FROM " table " WHERE expires <= $1 OR expires <="                                      \
    " (SELECT expires FROM " table " ORDER BY expires DESC LIMIT 1 OFFSET 9999)"
#define IS_LIVE "hash = $1 AND expires > $2"
#define IS_UNDECIDED "code = $1 AND expires > $2 AND name IS NULL"

static struct hash_text hash_secret(const char *secret)
{
    struct hash hash = hash_of(secret, strlen(secret));
    return hash_hex(&hash);
}

int pending_add_flow(struct store *store, const char *secret, const struct browser_flow *flow,
                     struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    database_send(writing, MAKE_ROOM("browser_flows"), VALUES(REAL(clock_wall())));
    database_send(writing, "INSERT INTO browser_flows VALUES ($1, $2, $3, $4, $5)",
                  VALUES(TEXT(hash_secret(secret).text), REAL(clock_wall() + PENDING_SIGN_IN_S),
                         TEXT(flow->nonce), TEXT(flow->verifier), TEXT(flow->redirect_uri)));
    return database_end(writing);
}

static void read_flow(void *context, const struct value *row)
{
    struct browser_flow *flow = context;
    snprintf(flow->nonce, sizeof flow->nonce, "%s", (const char *)row[0].bytes);
    snprintf(flow->verifier, sizeof flow->verifier, "%s", (const char *)row[1].bytes);
    flow->redirect_uri = xstrdup(row[2].bytes);
}

int pending_take_flow(struct store *store, const char *secret, struct browser_flow *flow,
                      struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    database_run(writing,
                 "DELETE FROM browser_flows WHERE " IS_LIVE " RETURNING nonce, verifier, redirect",
                 VALUES(TEXT(hash_secret(secret).text), REAL(clock_wall())), read_flow, flow);
    return database_end(writing) < 0 ? -1 : flow->redirect_uri != NULL;
}

int pending_add_login(struct store *store, const char *secret, const char *code, const char *label,
                      const struct origin *origin, struct error *err)
{
    /* Anybody can claim to forward, so the real peer is shown too. */
    char address[sizeof *origin + sizeof " through "];
    snprintf(address, sizeof address, "%s%s%s", origin->forwarded_for,
             *origin->forwarded_for ? " through " : "", origin->address);
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    database_send(writing, MAKE_ROOM("logins"), VALUES(REAL(clock_wall())));
    bool is_added =
        database_run(writing,
                     "INSERT INTO logins (hash, expires, code, label, address)"
                     " VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
                     VALUES(TEXT(hash_secret(secret).text), REAL(clock_wall() + PENDING_SIGN_IN_S),
                            TEXT(code), TEXT(label), TEXT(address)),
                     NULL, NULL);
    if (database_end(writing) < 0)
        return -1;
    return is_added ? 0 : error_set(err, ERR_CONFLICT, "Try again.", "the code is in use");
}

static int end_with_code(struct connection *connection, bool is_found, struct error *err)
{
    if (database_end(connection) < 0)
        return -1;
    if (is_found)
        return 0;
    return error_set(err, ERR_NOT_FOUND, "Check it, or run `reins login` again.",
                     "no terminal waits with this code");
}

static void read_description(void *login, const struct value *row)
{
    json_set_string(login, "label", row[0].bytes);
    json_set_string(login, "address", row[1].bytes);
    json_set_number(login, "created", row[2].real - PENDING_SIGN_IN_S);
}

int pending_describe_login(struct store *store, const char *code, cJSON *login, struct error *err)
{
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    bool is_found =
        database_run(reading, "SELECT label, address, expires FROM logins WHERE " IS_UNDECIDED,
                     VALUES(TEXT(code), REAL(clock_wall())), read_description, login);
    return end_with_code(reading, is_found, err);
}

int pending_decide_login(struct store *store, const char *code, const struct caller *caller,
                         double token_expires, struct error *err)
{
    cJSON *data = cJSON_CreateObject();
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    bool is_found = database_run(writing,
                                 "UPDATE logins SET name = $3, made_with = $4, token_expires = $5"
                                 " WHERE " IS_UNDECIDED " RETURNING label, address, expires",
                                 VALUES(TEXT(code), REAL(clock_wall()), TEXT(caller->user),
                                        TEXT(caller->token_id), REAL(token_expires)),
                                 read_description, data);
    cJSON_DeleteItemFromObjectCaseSensitive(data, "created");
    if (is_found)
        audit_write(store, writing, NULL, caller->user,
                    token_expires ? "login_confirm" : "login_deny", data);
    else
        cJSON_Delete(data);
    return end_with_code(writing, is_found, err);
}

struct decision {
    char *user, *label, *made_with;
    double token_expires;
};

static void read_decision(void *decision, const struct value *row)
{
    *(struct decision *)decision = (struct decision){xstrdup(row[0].bytes), xstrdup(row[1].bytes),
                                                     xstrdup(row[2].bytes), row[3].real};
}

static int refuse_unknown_login(struct error *err)
{
    return error_set(err, ERR_NOT_FOUND, "Run `reins login` again.",
                     "the code has expired, or has been used");
}

/* A confirmation counts only while the token that gave it exists. */
static int collect(struct store *store, const char *hash, cJSON *made, struct error *err)
{
    struct decision decision = {0};
    struct connection *writing = database_begin(store->database, ACCESS_WRITE, err);
    database_run(writing,
                 "DELETE FROM logins WHERE hash = $1 AND EXISTS (SELECT 1 FROM tokens"
                 " WHERE tokens.name = logins.name AND substr(tokens.hash, 1, 8) = made_with)"
                 " RETURNING name, label, made_with, token_expires",
                 VALUES(TEXT(hash)), read_decision, &decision);
    struct new_token token = {.user = decision.user,
                              .label = decision.label,
                              .made_with = decision.made_with,
                              .expires = decision.token_expires,
                              .is_capped = true};
    int result = database_end(writing);
    if (result == 0 && !token.user)
        result = refuse_unknown_login(err);
    else if (result == 0 && !token.expires)
        result = error_set(err, ERR_DENIED, NULL, "the sign-in was denied in the browser");
    else if (result == 0)
        result = tokens_add(store, token.user, &token, made, err);
    free(decision.user);
    free(decision.label);
    free(decision.made_with);
    return result < 0 ? -1 : 1;
}

static void read_is_decided(void *is_decided, const struct value *row)
{
    *(bool *)is_decided = row[0].bytes != NULL;
}

int pending_collect_login(struct store *store, const char *secret, cJSON *made, struct error *err)
{
    struct hash_text hash = hash_secret(secret);
    bool is_decided = false;
    struct connection *reading = database_begin(store->database, ACCESS_READ, err);
    bool exists =
        database_run(reading, "SELECT name FROM logins WHERE " IS_LIVE,
                     VALUES(TEXT(hash.text), REAL(clock_wall())), read_is_decided, &is_decided);
    if (database_end(reading) < 0)
        return -1;
    if (!exists)
        return refuse_unknown_login(err);
    return is_decided ? collect(store, hash.text, made, err) : 0;
}
