#include "actors/model/credentials.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "config/dummy_secret.h"
#include "config/secret_cache.h"

#define DEFAULT_TTL_S 300
/* Long enough for the waiting requests to start, whatever the source or the config says. */
#define MIN_TTL_S 0.1
/* How long before the expiry a refresh starts, and how long before it requests wait for that. */
#define REFRESH_MARGIN_S 240
#define WAIT_MARGIN_S 60
#define REFRESH_TRIES 3
#define RETRY_PAUSE_US 300000
#define AFTER_FAILURE_S 30

static void remember(struct credentials *credentials, const cJSON *model, const cJSON *source,
                     const char *part, const char *value)
{
    if (!value || secret_is_dummy_key(model, value))
        return;
    secrets_remember_part(source, part, value);
    list_add(&credentials->values, value);
}

static void schedule(struct credentials *credentials, const cJSON *source, double expires)
{
    if (!json_get(source, "command") && !json_get(source, "file"))
        return;
    double now = clock_wall(), life = expires - now;
    /* An expiry in the past may mean that our clock is wrong, so the provider decides. */
    bool is_known = life > 0;
    double usual = is_known && json_get(source, "command") ? INFINITY : DEFAULT_TTL_S;
    double refresh_s = json_number(source, "ttl_s", usual), wait_s = refresh_s;
    if (is_known) {
        refresh_s = MIN(refresh_s, life - MIN(life / 2, REFRESH_MARGIN_S));
        wait_s = MIN(wait_s, life - MIN(life / 4, WAIT_MARGIN_S));
        credentials->expires = MIN(credentials->expires, expires);
    }
    credentials->refresh_at = MIN(credentials->refresh_at, now + refresh_s);
    credentials->wait_at = MIN(credentials->wait_at, now + wait_s);
}

static int fetch_one(struct credentials *credentials, struct credential *credential,
                     const struct auth *auth, const cJSON *model, const cJSON *source,
                     const atomic_bool *cancelled, struct error *err)
{
    char *text = source ? config_secret_text(source, cancelled, err) : NULL;
    if (source && !text)
        return -1;
    int result = auth->parse(credential, text, err);
    remember(credentials, model, source, "secret", credential->secret);
    remember(credentials, model, source, "session token", credential->session_token);
    schedule(credentials, source, credential->expires);
    free(text);
    return result;
}

static int fetch_header(struct credentials *credentials, const cJSON *source,
                        const atomic_bool *cancelled, struct error *err)
{
    struct credential value = {0};
    int result = fetch_one(credentials, &value, &key_auth, NULL, source, cancelled, err);
    if (result == 0)
        list_take(&credentials->headers, xformat("%s: %s", source->string, value.secret));
    free(value.secret);
    return result;
}

int credentials_fetch(struct credentials *credentials, const cJSON *model,
                      const atomic_bool *cancelled, struct error *err)
{
    const struct auth *auth = auth_of(model);
    const cJSON *header;
    *credentials =
        (struct credentials){.refresh_at = INFINITY, .wait_at = INFINITY, .expires = INFINITY};
    if (auth && fetch_one(credentials, &credentials->main, auth, model,
                          json_get(model, auth->setting), cancelled, err) < 0)
        return -1;
    cJSON_ArrayForEach(header, json_get(model, "headers"))
        if (cJSON_IsObject(header) && fetch_header(credentials, header, cancelled, err) < 0)
            return -1;
    return 0;
}

void credentials_release(struct credentials *credentials)
{
    free(credentials->main.secret);
    free(credentials->main.key_id);
    free(credentials->main.session_token);
    list_release(&credentials->headers);
    list_release(&credentials->values);
    *credentials = (struct credentials){0};
}

void credentials_redact(const struct credentials *credentials, char *text)
{
    secrets_redact(text, strlen(text));
    for (size_t i = 0; i < credentials->values.count; i++)
        text_redact(text, credentials->values.items[i]);
}

struct refresh {
    cJSON *model; /* a copy, since a reload may free the config while the worker runs */
    bool after_refusal;
    struct credentials fresh;
};

static void release_refresh(void *body)
{
    struct refresh *refresh = body;
    cJSON_Delete(refresh->model);
    credentials_release(&refresh->fresh);
}

const struct topic credentials_topic = {"credentials", release_refresh};

/* A token service may fail once, and a key file may be caught while it is being replaced. */
static int run_refresh(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct refresh *refresh = body;
    for (int tries = 1; credentials_fetch(&refresh->fresh, refresh->model, cancelled, err) < 0;
         tries++) {
        credentials_release(&refresh->fresh);
        if (tries == REFRESH_TRIES || *cancelled) {
            secrets_redact(err->cause, strlen(err->cause));
            error_context(err, "cannot refresh the credentials");
            return -1;
        }
        usleep(RETRY_PAUSE_US);
    }
    return 0;
}

bool credentials_ready(struct credentials *credentials, const cJSON *model, struct actor *self)
{
    double now = clock_wall();
    if (!credentials->refreshing && (credentials->refused || now >= credentials->refresh_at)) {
        struct refresh *refresh = NEW(struct refresh);
        refresh->model = cJSON_Duplicate(model, true);
        refresh->after_refusal = credentials->refused;
        credentials->refreshing = true;
        actor_work(self, LANE_SLOW, &credentials_topic, refresh, run_refresh);
    }
    return !credentials->refused && now < credentials->wait_at;
}

/* The old values serve until they expire, and further refreshes hold up no request until then. */
static bool keep_old(struct credentials *credentials, double now)
{
    credentials->refreshing = credentials->refused = false;
    credentials->refresh_at = MIN(now + AFTER_FAILURE_S, credentials->expires);
    credentials->wait_at = credentials->expires;
    return now < credentials->expires;
}

bool credentials_refreshed(struct credentials *credentials, struct message *reply)
{
    struct refresh *refresh = reply->body;
    struct credentials *fresh = &refresh->fresh;
    double now = clock_wall();
    if (reply->err)
        return keep_old(credentials, now);
    fresh->version = credentials->version + 1;
    fresh->refresh_at = MAX(fresh->refresh_at, now + MIN_TTL_S);
    fresh->wait_at = MAX(fresh->wait_at, now + MIN_TTL_S);
    /* A refresh that began before the refusal may have read the very value that was refused. */
    if (credentials->refused && !refresh->after_refusal)
        for (size_t i = 0; i < fresh->values.count; i++)
            fresh->refused |= list_has(&credentials->values, fresh->values.items[i]);
    credentials_release(credentials);
    *credentials = *fresh;
    *fresh = (struct credentials){0};
    return true;
}

bool credentials_refuse(struct credentials *credentials, unsigned version)
{
    if (isinf(credentials->refresh_at))
        return false;
    credentials->refused |= version == credentials->version;
    return true;
}
