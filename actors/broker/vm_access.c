#include "actors/broker/vm_access.h"

#include <stdio.h>

#include "store/audit.h"

#define REFUSALS_TOLD 5

struct gate *gate_new(struct store *store, const cJSON *settings, const char *job, const char *pass)
{
    struct gate *gate = NEW(struct gate);
    *gate = (struct gate){.references = 1,
                          .store = store,
                          .settings = cJSON_Duplicate(settings, true),
                          .job = xstrdup(job),
                          .pass = xstrdup(pass)};
    return gate;
}

struct gate *gate_retain(struct gate *gate)
{
    gate->references++;
    return gate;
}

void gate_drop(struct gate *gate)
{
    if (!gate || --gate->references)
        return;
    cJSON_Delete(gate->settings);
    free(gate->job);
    free(gate->pass);
    list_release(&gate->refusals);
    free(gate);
}

const cJSON *gate_secrets(const struct gate *gate)
{
    return json_get(gate->settings, "granted");
}

struct placeholder gate_placeholder(const struct gate *gate, const char *name)
{
    struct placeholder placeholder;
    char *seed = xformat("%s %s", gate->pass, name);
    struct hash hash = hash_of(seed, strlen(seed));
    snprintf(placeholder.text, sizeof placeholder.text, "reins_placeholder_%.24s",
             hash_hex(&hash).text);
    free(seed);
    return placeholder;
}

bool gate_watches(const struct gate *gate, const struct target *target)
{
    const cJSON *secret;
    cJSON_ArrayForEach(secret, gate_secrets(gate))
        if (rules_secret_is_for(secret, target, false))
            return true;
    return false;
}

int gate_audit(const struct gate *gate, const char *what, const struct target *target, cJSON *data,
               struct error *err)
{
    if (*target->host)
        json_set_string(data, "host", target_text(target->host, target->port).text);
    if (gate->in_setup)
        json_set_bool(data, "setup", true);
    if (audit_note(gate->store, gate->job, AUDIT_MODEL, what, data))
        return 0;
    return error_set(err, ERR_UNAVAILABLE, "Try again later.", "the audit cannot be written");
}

void gate_note_refusal(struct gate *gate, const struct target *target, const struct error *why)
{
    struct error ignored;
    char *text = error_text(why);
    if (gate->refusals.count < REFUSALS_TOLD)
        list_add_once(&gate->refusals, text);
    free(text);
    gate_audit(gate, why->kind == ERR_DENIED || why->kind == ERR_USAGE ? "refusal" : "unreached",
               target, audit_data("reason", why->cause, NULL), &ignored);
}
