#include "actors/model/credentials.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "config/dummy_secret.h"
#include "config/secret_cache.h"

#define DEFAULT_TTL_S 300
/* Fresh secrets are used for at least this long, whatever the source or the config says, so that
 * the waiting requests can start. */
#define MIN_TTL_S 0.1
/* A refresh starts REFRESH_MARGIN_S before the expiry. From WAIT_MARGIN_S before the expiry,
 * requests wait for it. */
#define REFRESH_MARGIN_S 240
#define WAIT_MARGIN_S 60
#define MAX_REFRESH_ATTEMPTS 3
#define RETRY_PAUSE_US 300000
#define RETRY_AFTER_FAILURE_S 30

static void register_secret(struct credentials *credentials, const cJSON *entry,
                            const cJSON *source, const char *part, const char *value)
{
    if (!value || secret_is_dummy_key(entry, value))
        return;
    secrets_remember_part(source, part, value);
    list_add(&credentials->values, value);
}

/* Moves the times of the next refresh forward if this source needs an earlier one. */
static void schedule_refresh(struct credentials *credentials, const cJSON *source, double expires)
{
    if (!json_get(source, "command") && !json_get(source, "file"))
        return;
    double now = clock_wall(), life = expires - now;
    /* An expiry in the past may mean that our clock is wrong. Ignore it, and let the provider
     * decide. */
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
                     const struct auth *auth, const cJSON *entry, const cJSON *source,
                     const atomic_bool *cancelled, struct error *err)
{
    char *text = source ? config_secret_text(source, cancelled, err) : NULL;
    if (source && !text)
        return -1;
    int result = auth->parse(credential, text, err);
    register_secret(credentials, entry, source, "secret", credential->secret);
    register_secret(credentials, entry, source, "session token", credential->session_token);
    schedule_refresh(credentials, source, credential->expires);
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

int credentials_fetch(struct credentials *credentials, const cJSON *entry,
                      const atomic_bool *cancelled, struct error *err)
{
    struct model_config model = model_config_parse(entry);
    const cJSON *header;
    *credentials =
        (struct credentials){.refresh_at = INFINITY, .wait_at = INFINITY, .expires = INFINITY};
    if (model.auth && fetch_one(credentials, &credentials->main, model.auth, entry,
                                model.secret_source, cancelled, err) < 0)
        return -1;
    cJSON_ArrayForEach(header, model.headers)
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
    cJSON *entry; /* a copy, since a reload may free the config while the worker runs */
    bool after_refusal;
    struct credentials fresh;
};

static void release_refresh(void *body)
{
    struct refresh *refresh = body;
    cJSON_Delete(refresh->entry);
    credentials_release(&refresh->fresh);
}

const struct topic credentials_topic = {"credentials", release_refresh};

/* Tries several times, because a token service may fail once, and a key file may be read while it
 * is being replaced. */
static int run_refresh(void *body, const atomic_bool *cancelled, struct error *err)
{
    struct refresh *refresh = body;
    for (int tries = 1; credentials_fetch(&refresh->fresh, refresh->entry, cancelled, err) < 0;
         tries++) {
        credentials_release(&refresh->fresh);
        if (tries == MAX_REFRESH_ATTEMPTS || *cancelled) {
            secrets_redact(err->cause, strlen(err->cause));
            error_context(err, "cannot refresh the credentials");
            return -1;
        }
        usleep(RETRY_PAUSE_US);
    }
    return 0;
}

bool credentials_ready(struct credentials *credentials, const cJSON *entry, struct actor *self)
{
    double now = clock_wall();
    if (!credentials->refreshing && (credentials->refused || now >= credentials->refresh_at)) {
        struct refresh *refresh = NEW(struct refresh);
        refresh->entry = cJSON_Duplicate(entry, true);
        refresh->after_refusal = credentials->refused;
        credentials->refreshing = true;
        actor_work(self, LANE_SLOW, &credentials_topic, refresh, run_refresh);
    }
    return !credentials->refused && now < credentials->wait_at;
}

/* After a failed refresh, the old values are used until they expire, and no request waits for a
 * refresh before then. Returns false if they have already expired. */
static bool keep_old(struct credentials *credentials, double now)
{
    credentials->refreshing = false;
    credentials->refused = false;
    credentials->refresh_at = MIN(now + RETRY_AFTER_FAILURE_S, credentials->expires);
    credentials->wait_at = credentials->expires;
    return now < credentials->expires;
}

bool credentials_refreshed(struct credentials *credentials, struct message *reply)
{
    struct refresh *refresh = reply->body;
    struct credentials *fresh = &refresh->fresh;
    double now = clock_wall();
    if (reply->err) {
        log_failure(LOG_WARN, reply->err, "a model keeps its old credentials");
        return keep_old(credentials, now);
    }
    fresh->version = credentials->version + 1;
    fresh->refresh_at = MAX(fresh->refresh_at, now + MIN_TTL_S);
    fresh->wait_at = MAX(fresh->wait_at, now + MIN_TTL_S);
    /* A refresh that began before the rejection may have read the same value that was rejected. */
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
