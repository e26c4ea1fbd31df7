/* Vaults, and the operations on them and their credentials that need more than objects.c does.
 * Those that add a credential or close a vault hold the vault's lock, so that its keys stay unique
 * and no secret is left in a closed one. */
#include "store/vaults.h"

#include "actors/mcp/probe.h"
#include "actors/service/objects/network.h"
#include "base/clock.h"
#include "base/timestamp.h"
#include "config/network_rules.h"

#define MAX_VAULTS 100000
/* Each waits for another machine, on a worker that all requests share. */
#define MAX_PROBES 16

static int prepare(struct service_call *call, struct object_change *change, struct error *err)
{
    (void)err;
    if (json_get(call->params, "display_name"))
        object_copy_given(change->object.data, call->params, "display_name");
    object_set_default(change->object.data, "metadata", "{}");
    return 0;
}

static int archive_all(struct store *store, const struct objects *credentials, struct error *err)
{
    struct connection *writing = database_begin(store->database, ACCESS_SYNCED, err);
    for (size_t i = 0; i < credentials->count; i++) {
        struct object *credential = &credentials->items[i];
        credential->updated = timestamp_round(clock_wall());
        credential->archived = credential->updated;
        stored_secret_purge(credential);
        objects_update(writing, credential);
    }
    return database_end(writing);
}

/* A credential that changes meanwhile is left for the next round. */
static int archive_credentials(struct service_call *call, struct object_change *change,
                               struct error *err)
{
    const struct object_filter filter = {
        .owner = change->object.owner, .type = CREDENTIAL_TYPE, .parent = change->object.id};
    int result = 0;
    for (size_t left = 1; result == 0 && left;) {
        struct objects credentials = {0};
        result = objects_list(call->store, &filter, &credentials, err);
        left = credentials.count;
        if (result == 0 && left)
            result = archive_all(call->store, &credentials, err);
        objects_release(&credentials);
    }
    return result;
}

const struct object_kind vault_kind = {.type = VAULT_TYPE,
                                       .id_prefix = "vlt",
                                       .max_count = MAX_VAULTS,
                                       .deleted_type = "vault_deleted",
                                       .holds_secrets = true,
                                       .prepare = prepare,
                                       .prepare_archive = archive_credentials};

static int run_locked(struct service_call *call, const char *vault,
                      int (*operation)(struct service_call *call, struct error *err),
                      struct error *err)
{
    if (vaults_lock(call->store, call->caller.account, vault, NULL, err) < 0)
        return -1;
    int result = operation(call, err);
    vaults_unlock(call->store, call->caller.account, vault);
    return result;
}

int op_archive_vault(struct service_call *call, struct error *err)
{
    return run_locked(call, call->target.id, op_archive_object, err);
}

int op_delete_vault(struct service_call *call, struct error *err)
{
    json_set_string(call->reply, "vault_id", call->target.id);
    return run_locked(call, call->target.id, op_delete_object, err);
}

int op_create_credential(struct service_call *call, struct error *err)
{
    return run_locked(call, call->target.parent, op_create_object, err);
}

int op_delete_credential(struct service_call *call, struct error *err)
{
    json_set_string(call->reply, "vault_credential_id", call->target.id);
    return op_delete_object(call, err);
}

static int probe(struct service_call *call, struct object *credential, struct error *err)
{
    static atomic_int probes;
    const char *url = json_string(credential_auth(credential), "mcp_server_url", "");
    if (!credential_is(credential, "mcp_oauth") || credential->archived)
        return error_set(err, ERR_USAGE, NULL,
                         "only an mcp_oauth credential that is not archived can be validated");
    cJSON *vm = ceiling_check_url(call, url, err) == 0 ? ceiling_vm(call, err) : NULL;
    if (!vm)
        return -1;
    cJSON *rules = network_rules_of(vm);
    const struct outbound_origin origin = {
        .store = call->store, .who = call->caller.user, .rules = rules};
    int result = ++probes > MAX_PROBES
                     ? error_set(err, ERR_UNAVAILABLE, "Try again.", "too many are being validated")
                     : mcp_probe(&origin, credential, call->reply, err);
    probes--;
    cJSON_Delete(rules);
    cJSON_Delete(vm);
    return result;
}

int op_validate_credential(struct service_call *call, struct error *err)
{
    struct object credential = {0};
    int result = object_find_target(call, &credential, err);
    if (result == 0)
        result = probe(call, &credential, err);
    json_set_string(call->reply, "type", "vault_credential_validation");
    json_set_string(call->reply, "credential_id", credential.id);
    json_set_string(call->reply, "vault_id", credential.parent);
    json_set_bool(call->reply, "has_refresh_token", oauth_can_refresh(&credential));
    json_set_string(call->reply, "validated_at", timestamp_format(clock_wall()).text);
    object_release(&credential);
    return result;
}

int vaults_check_ids(const struct service_call *call, const cJSON *vault_ids, struct error *err)
{
    const cJSON *id;
    cJSON_ArrayForEach(id, vault_ids) {
        struct object vault = {0};
        int result = object_find_active(call, &vault_kind, id->valuestring, &vault, err);
        object_release(&vault);
        if (result < 0)
            return -1;
    }
    return 0;
}
