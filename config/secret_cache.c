#include "config/secret_cache.h"

#include <ctype.h>
#include <pthread.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/map.h"
#include "config/dummy_secret.h"
#include "config/job_secrets.h"

/* How many of a source's values are kept. One with short-lived tokens has many over time. */
#define VALUES_KEPT 16
#define DEFAULT_TTL_S 300
#define WAIT_STEP_US 5000
#define SEARCH_STEP MIB
#define COMPARED_BYTES 2

struct source {
    /* Each list has a value followed by its encoded forms. A dummy has no encoded forms. */
    struct list forms[VALUES_KEPT];
    size_t newest;
    double fresh_until;
    bool is_fetching;
};

static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
/* Keyed by the source's JSON, so that unchanged entries survive a reload of the config. */
static struct map sources;
/* It is written only with the write lock held, and never shrinks. */
static atomic_size_t longest_form;

/* Adds the base64 digits that depend only on the value, when it starts `before` bytes into a
 * three-byte group. */
static void add_base64(struct list *forms, const char *value, size_t before)
{
    struct buf digits = {0};
    char *shifted = xformat("%.*s%s", (int)before, "..", value);
    size_t first = (before * 8 + 5) / 6, end = strlen(shifted) * 8 / 6;
    base64_encode(&digits, shifted, strlen(shifted));
    list_take(forms, xmemdup(digits.data + first, end - first));
    buf_release(&digits);
    free(shifted);
}

void secrets_add_forms(struct list *forms, const char *value)
{
    struct buf escaped = {0}, quoted = {0};
    list_add(forms, value);
    for (size_t before = 0; before < 3; before++)
        add_base64(forms, value, before);
    for (const uint8_t *at = (const uint8_t *)value; *at; at++)
        buf_printf(&escaped, isalnum(*at) || strchr("-._~", *at) ? "%c" : "%%%02X", *at);
    list_add_once(forms, escaped.data);
    json_quote(&quoted, value);
    buf_resize(&quoted, quoted.size - 1);
    list_add_once(forms, quoted.data + 1);
    buf_release(&escaped);
    buf_release(&quoted);
}

static size_t longest_of(const struct list *forms)
{
    size_t longest = 0;
    for (size_t i = 0; i < forms->count; i++)
        longest = MAX(longest, strlen(forms->items[i]));
    return longest;
}

static void add_forms(struct list *forms, const char *value)
{
    if (secret_is_dummy(value)) {
        list_add(forms, value);
        return;
    }
    secrets_add_forms(forms, value);
    size_t longest = longest_of(forms);
    longest_form = MAX(longest_form, longest);
}

static struct list forms_of_current_job(void)
{
    struct list forms = {0};
    job_secrets_list_forms(log_current_job(), NULL, &forms);
    return forms;
}

static bool is_secret(const struct list *forms)
{
    return forms->count > 1;
}

/* Takes ownership of `key`. Returns with the write lock held. */
static struct source *lock_source(char *key)
{
    pthread_rwlock_wrlock(&lock);
    struct source *source = map_get(&sources, key);
    if (!source) {
        source = NEW(struct source);
        map_put(&sources, key, source);
    }
    free(key);
    return source;
}

static const char *value_of(const struct source *source)
{
    const struct list *forms = &source->forms[source->newest];
    return forms->count ? forms->items[0] : NULL;
}

static void store_value(char *key, const char *value, double ttl_s)
{
    struct source *source = lock_source(key);
    if (value && strlen(value) >= MIN_SECRET) {
        if (!streq(value_of(source), value)) {
            source->newest = (source->newest + 1) % VALUES_KEPT;
            list_release(&source->forms[source->newest]);
            add_forms(&source->forms[source->newest], value);
        }
        source->fresh_until = clock_steady() + ttl_s;
    }
    pthread_rwlock_unlock(&lock);
}

void secrets_remember(const char *value)
{
    if (value)
        store_value(xformat("=%s", value), value, 0);
}

void secrets_remember_part(const cJSON *source, const char *part, const char *value)
{
    char *text = json_text(source);
    store_value(xformat("%s of %s", part, text), value, 0);
    free(text);
}

char *secrets_read(const cJSON *source, const atomic_bool *cancelled, struct error *err)
{
    char *value = config_secret(source, cancelled, err);
    store_value(json_text(source), value, json_number(source, "ttl_s", DEFAULT_TTL_S));
    return value;
}

char *secrets_read_pem(const cJSON *source, const atomic_bool *cancelled, struct error *err)
{
    char *text = config_secret_text(source, cancelled, err);
    if (!text)
        return NULL;
    /* The lines around it are left out, since they are no secret and a copy may lack them. */
    const char *start = text + strcspn(text, "\n");
    start += *start == '\n';
    char *body = xmemdup(start, strcspn(start, "-"));
    for (size_t size = strlen(body); size && isspace((uint8_t)body[size - 1]); size--)
        body[size - 1] = '\0';
    secrets_remember_part(source, "key", body);
    free(body);
    return text;
}

/* Returns with the read lock held. */
static const struct source *find_source(const cJSON *entry)
{
    char *key = json_text(entry);
    pthread_rwlock_rdlock(&lock);
    const struct source *source = map_get(&sources, key);
    free(key);
    return source;
}

char *secrets_cached(const cJSON *entry)
{
    const struct source *source = find_source(entry);
    char *value = source && clock_steady() < source->fresh_until ? xstrdup(value_of(source)) : NULL;
    pthread_rwlock_unlock(&lock);
    return value;
}

/* Returns the flag's previous value. */
static bool set_fetching(const cJSON *entry, bool is_fetching)
{
    struct source *source = lock_source(json_text(entry));
    bool was = source->is_fetching;
    source->is_fetching = is_fetching;
    pthread_rwlock_unlock(&lock);
    return was;
}

char *secrets_fetch(const cJSON *entry, const atomic_bool *cancelled, struct error *err)
{
    while (set_fetching(entry, true)) {
        if (cancelled && *cancelled) {
            error_fill(err, ERR_CANCELLED, NULL, "cancelled");
            return NULL;
        }
        usleep(WAIT_STEP_US);
    }
    char *value = secrets_cached(entry);
    if (!value)
        value = secrets_read(entry, cancelled, err);
    set_fetching(entry, false);
    if (!value || strlen(value) >= MIN_SECRET)
        return value;
    error_fill(err, ERR_USAGE, "Use a longer one.",
               "it has fewer than %d bytes, so it could not be redacted", MIN_SECRET);
    free(value);
    return NULL;
}

/* A secret that is missing is reported when something needs it. */
static void learn(const cJSON *source, const char *name)
{
    if (!source || json_get(source, "command"))
        return;
    struct error err;
    char *value = secrets_fetch(source, NULL, &err);
    if (!value)
        log_failure(LOG_DEBUG, &err, "cannot read the secret for %s", name);
    free(value);
}

static void learn_pem(const cJSON *source)
{
    struct error ignored;
    if (source && !json_get(source, "command"))
        free(secrets_read_pem(source, NULL, &ignored));
}

void secrets_learn(const struct config *config)
{
    const cJSON *entry;
    cJSON_ArrayForEach(entry, json_get(config->root, "secrets"))
        learn(entry, entry->string);
    cJSON_ArrayForEach(entry, json_get(config->root, "git")) {
        learn(json_get(entry, "token"), entry->string);
        learn_pem(json_get(json_get(entry, "app"), "private_key"));
    }
}

void secrets_list_forms(struct list *forms)
{
    pthread_rwlock_rdlock(&lock);
    MAP_EACH(item, &sources) {
        const struct source *source = item->value;
        for (size_t i = 0; i < VALUES_KEPT; i++)
            if (is_secret(&source->forms[i]))
                list_extend(forms, &source->forms[i]);
    }
    pthread_rwlock_unlock(&lock);
}

void secrets_forms_of(const cJSON *entry, struct list *forms)
{
    const struct source *source = find_source(entry);
    for (size_t i = 0; source && i < VALUES_KEPT; i++)
        list_extend(forms, &source->forms[i]);
    pthread_rwlock_unlock(&lock);
}

/* Searches the unmodified `original`, because secrets may overlap. */
static void redact_from(const struct list *forms, const char *original, char *bytes, size_t size)
{
    for (size_t i = 0; i < forms->count; i++) {
        size_t length = strlen(forms->items[i]);
        for (const char *at = original;
             (at = memmem(at, size - (size_t)(at - original), forms->items[i], length)); at++)
            memset(bytes + (at - original), '*', length);
    }
}

static bool has_form(const struct list *forms, const char *bytes, size_t size)
{
    for (size_t i = 0; size && i < forms->count; i++)
        if (memmem(bytes, size, forms->items[i], strlen(forms->items[i])))
            return true;
    return false;
}

bool secrets_redact_forms(const struct list *forms, char *bytes, size_t size)
{
    if (!has_form(forms, bytes, size))
        return false;
    char *original = xmemdup(bytes, size);
    redact_from(forms, original, bytes, size);
    free(original);
    return true;
}

static bool redact_configured(char *bytes, size_t size)
{
    if (!secrets_found_configured(bytes, size))
        return false;
    char *original = xmemdup(bytes, size);
    pthread_rwlock_rdlock(&lock);
    MAP_EACH(item, &sources) {
        const struct source *source = item->value;
        for (size_t i = 0; i < VALUES_KEPT; i++)
            if (is_secret(&source->forms[i]))
                redact_from(&source->forms[i], original, bytes, size);
    }
    pthread_rwlock_unlock(&lock);
    free(original);
    return true;
}

/* A job's own secrets come second. Otherwise a user could choose one that overlaps a configured
 * secret, and learn from the asterisks whether that guess was right. */
bool secrets_redact(char *bytes, size_t size)
{
    struct list own = forms_of_current_job();
    bool found = redact_configured(bytes, size);
    found |= secrets_redact_forms(&own, bytes, size);
    list_release(&own);
    return found;
}

static bool has_known_form(const char *bytes, size_t size)
{
    bool found = false;
    pthread_rwlock_rdlock(&lock);
    MAP_EACH(item, &sources) {
        const struct source *source = item->value;
        for (size_t i = 0; !found && i < VALUES_KEPT; i++)
            found = is_secret(&source->forms[i]) && has_form(&source->forms[i], bytes, size);
    }
    pthread_rwlock_unlock(&lock);
    return found;
}

/* The lock is released between steps. A writer that waits for it blocks every new reader, and the
 * event loop is one. */
bool secrets_found_configured(const char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += SEARCH_STEP)
        if (has_known_form(bytes + at, MIN(size - at, SEARCH_STEP + longest_form)))
            return true;
    return false;
}

bool secrets_found(const char *bytes, size_t size)
{
    struct list own = forms_of_current_job();
    bool found = has_form(&own, bytes, size) || secrets_found_configured(bytes, size);
    list_release(&own);
    return found;
}

/* A viewer can tell whether text is held back. If all of it were compared, a job could guess a
 * secret byte by byte. So beyond the first bytes, only the positions of white space must match. */
static bool may_begin(const char *form, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        bool has_same_shape = !isspace((uint8_t)bytes[i]) == !isspace((uint8_t)form[i]);
        if (i < COMPARED_BYTES ? bytes[i] != form[i] : !has_same_shape)
            return false;
    }
    return true;
}

static size_t longest_start(const struct list *forms, const char *bytes, size_t size, size_t found)
{
    for (size_t i = 0; i < forms->count; i++)
        for (size_t length = MIN(size, strlen(forms->items[i]) - 1); length > found; length--)
            if (may_begin(forms->items[i], bytes + size - length, length))
                found = length;
    return found;
}

size_t secrets_possible_start(const char *bytes, size_t size)
{
    struct list own = forms_of_current_job();
    size_t found = longest_start(&own, bytes, size, 0);
    list_release(&own);
    pthread_rwlock_rdlock(&lock);
    MAP_EACH(item, &sources) {
        const struct source *source = item->value;
        for (size_t i = 0; i < VALUES_KEPT; i++)
            if (is_secret(&source->forms[i]))
                found = longest_start(&source->forms[i], bytes, size, found);
    }
    pthread_rwlock_unlock(&lock);
    return found;
}

size_t secrets_max_length(void)
{
    struct list own = forms_of_current_job();
    size_t longest = longest_of(&own);
    list_release(&own);
    return MAX(longest, longest_form);
}

uint32_t secrets_fingerprint(void)
{
    struct map seen = {0};
    uint32_t sum = 0;
    pthread_rwlock_rdlock(&lock);
    MAP_EACH(item, &sources) {
        const struct source *source = item->value;
        for (const struct list *forms = source->forms; forms < source->forms + VALUES_KEPT; forms++)
            if (is_secret(forms) && map_add(&seen, forms->items[0])) {
                struct hash hash = hash_of(forms->items[0], strlen(forms->items[0]));
                sum += (uint32_t)checksum(CHECKSUM_START, &hash, sizeof hash);
            }
    }
    pthread_rwlock_unlock(&lock);
    map_release(&seen, NULL);
    return sum;
}
