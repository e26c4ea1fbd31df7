#include "actors/job/internal.h"
#include "config/job_secrets.h"
#include "config/network_rules.h"
#include "store/vaults.h"
#include "vm/driver.h"

/* A secret that cannot be read is reported when something needs it. */
static void learn_secrets(struct store *store, const struct object *credential, const char *key)
{
    const cJSON *sealed;
    struct error err;
    cJSON_ArrayForEach(sealed, json_get(credential->data, SEALED_MEMBER)) {
        char *value = stored_secret_get(store, credential, sealed->string, key, &err);
        if (!value)
            log_failure(LOG_WARN, &err, "cannot read the credential %s", credential->id);
        free(value);
    }
}

/* The first vault that has a variable wins. */
static void add_variable(cJSON *variables, const struct object *credential)
{
    const char *name = json_string(credential_auth(credential), "secret_name", NULL);
    const cJSON *other;
    cJSON_ArrayForEach(other, variables)
        if (streq(json_string(other, "as", NULL), name))
            return;
    cJSON *entry = json_set(variables, credential->id, credential_broker_entry(credential));
    json_set_string(entry, "vault", credential->parent);
}

int vault_access_read(struct vault_access *access, struct store *store, const char *key,
                      const struct job_spec *spec, struct error *err)
{
    struct objects all = {0};
    if (!spec || !spec->definition)
        return 0;
    job_secrets_open(key);
    *access = (struct vault_access){.job = xstrdup(key), .variables = cJSON_CreateObject()};
    int result = vaults_list_credentials(store, or_empty(spec->account),
                                         json_get(spec->definition, "vaults"), &all, err);
    for (size_t i = 0; i < all.count; i++) {
        learn_secrets(store, &all.items[i], key);
        if (credential_is(&all.items[i], "environment_variable"))
            add_variable(access->variables, &all.items[i]);
    }
    objects_release(&all);
    return result;
}

void vault_access_release(struct vault_access *access)
{
    if (access->job)
        job_secrets_close(access->job);
    free(access->job);
    cJSON_Delete(access->variables);
    *access = (struct vault_access){0};
}

int vault_access_apply(struct job *job, struct error *err)
{
    cJSON *vm, *tool;
    cJSON_ArrayForEach(vm, job->agent.vms)
        if (json_get(vm, "only_hosts") && driver_network(vm) == NETWORK_OPENED)
            return error_set(err, ERR_DENIED, "Use an unrestricted environment.",
                             "the VM \"%s\" has a network of its own, which cannot be limited",
                             vm->string);
    cJSON_ArrayForEach(tool, job->agent.tools)
        if (json_get(tool, "vaults"))
            json_set_string(tool, "account", job->state.spec.account);
    vm = json_get(job->agent.vms, job->agent.vm_name);
    if (!cJSON_GetArraySize(job->vaults.variables) || driver_network(vm) == NETWORK_OPENED)
        return 0;
    if (!json_get(vm, "credentials"))
        json_set(vm, "credentials", cJSON_CreateObject());
    json_merge(json_get(vm, "credentials"), job->vaults.variables);
    return 0;
}

/* Returns "" if there are none. */
static struct hash_text fingerprint_of(const cJSON *variables)
{
    if (!cJSON_GetArraySize(variables))
        return (struct hash_text){""};
    char *text = json_text(variables);
    struct hash hash = hash_of(text, strlen(text));
    free(text);
    return hash_hex(&hash);
}

void vault_access_add_to_prompt(const struct job *job, cJSON *prompt)
{
    if (cJSON_GetArraySize(job->vaults.variables))
        json_set_string(prompt, "credentials", fingerprint_of(job->vaults.variables).text);
}

bool vault_access_has_changed(const struct job *job)
{
    return !streq(json_string(job->state.prompt, "credentials", ""),
                  fingerprint_of(job->vaults.variables).text);
}

static void warn_of_hosts(struct job *job, const cJSON *entry, const struct list *hosts)
{
    struct buf text = {0};
    buf_printf(&text, "the credential in $%s is for hosts that the session cannot reach: ",
               json_string(entry, "as", ""));
    list_join(&text, hosts, hosts->count);
    cJSON *warning = cJSON_CreateObject(),
          *error = json_set(warning, "error", cJSON_CreateObject());
    json_set_string(warning, "text", text.data);
    json_set_string(error, "type", "credential_host_unreachable_error");
    json_set_string(error, "credential_id", entry->string);
    json_set_string(error, "vault_id", json_string(entry, "vault", ""));
    if (list_has(&job->state.warnings, text.data))
        cJSON_Delete(warning);
    else
        job_record(job, EVENT_WARNING, warning);
    buf_release(&text);
}

void vault_access_warn(struct job *job)
{
    const cJSON *vm = agent_config_vm(&job->agent, job->agent.vm_name), *entry, *rule;
    cJSON_ArrayForEach(entry, job->vaults.variables) {
        struct list unreached = {0};
        cJSON_ArrayForEach(rule, json_get(entry, "hosts"))
            if (!network_rules_reach(vm, rule->valuestring))
                list_take(&unreached, xmemdup(rule->valuestring, strcspn(rule->valuestring, ":")));
        if (unreached.count)
            warn_of_hosts(job, entry, &unreached);
        list_release(&unreached);
    }
}
