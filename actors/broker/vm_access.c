#include "actors/broker/vm_access.h"

#include <stdio.h>

#include "base/log.h"
#include "store/audit.h"

#define MAX_REPORTED_REFUSALS 5

struct vm_access *vm_access_new(struct store *store, const cJSON *settings, const char *job,
                                const char *proxy_password)
{
    struct vm_access *access = NEW(struct vm_access);
    *access = (struct vm_access){.references = 1,
                                 .store = store,
                                 .settings = cJSON_Duplicate(settings, true),
                                 .job = xstrdup(job),
                                 .proxy_password = xstrdup(proxy_password)};
    /* The operator's come last, so that they win if two have the same variable. */
    cJSON *all = cJSON_DetachItemFromObjectCaseSensitive(access->settings, "credentials");
    if (all) {
        json_merge(all, json_get(settings, "granted"));
        json_set(access->settings, "granted", all);
    }
    return access;
}

struct vm_access *vm_access_retain(struct vm_access *access)
{
    access->references++;
    return access;
}

void vm_access_release(struct vm_access *access)
{
    if (!access || --access->references)
        return;
    cJSON_Delete(access->settings);
    free(access->job);
    free(access->proxy_password);
    list_release(&access->refusals);
    free(access);
}

const cJSON *vm_access_secrets(const struct vm_access *access)
{
    return json_get(access->settings, "granted");
}

struct placeholder vm_access_placeholder(const struct vm_access *access, const char *name)
{
    struct placeholder placeholder;
    char *seed = xformat("%s %s", access->proxy_password, name);
    struct hash hash = hash_of(seed, strlen(seed));
    snprintf(placeholder.text, sizeof placeholder.text, "reins_placeholder_%.24s",
             hash_hex(&hash).text);
    free(seed);
    return placeholder;
}

bool vm_access_intercepts(const struct vm_access *access, const struct target *target)
{
    const cJSON *secret;
    cJSON_ArrayForEach(secret, vm_access_secrets(access))
        if (allowlist_secret_is_for(secret, target, false))
            return true;
    return false;
}

int vm_access_audit(const struct vm_access *access, const char *what, const struct target *target,
                    cJSON *data, struct error *err)
{
    if (*target->host)
        json_set_string(data, "host", target_text(target->host, target->port).text);
    if (access->in_setup)
        json_set_bool(data, "setup", true);
    if (audit_enqueue(access->store, access->job, AUDIT_MODEL, what, data))
        return 0;
    return error_set(err, ERR_UNAVAILABLE, "Try again later.", "the audit cannot be written");
}

void vm_access_record_refusal(struct vm_access *access, const struct target *target,
                              const struct error *why)
{
    struct error err;
    char *text = error_text(why);
    if (access->refusals.count < MAX_REPORTED_REFUSALS)
        list_add_once(&access->refusals, text);
    free(text);
    const char *what = why->kind == ERR_DENIED || why->kind == ERR_USAGE ? "refusal" : "unreached";
    if (vm_access_audit(access, what, target, audit_data("reason", why->cause, NULL), &err) < 0)
        log_for_job(LOG_WARN, access->job, "a refused request was not audited: %s", err.cause);
}
