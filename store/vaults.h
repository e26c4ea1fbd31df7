/* Reads the credentials in users' vaults. Both are objects, and a credential's parent is its vault.
 * A credential's data has "auth", as the API shows it, and its secrets (stored_secret.h):
 *
 *   static_bearer          token
 *   mcp_oauth              access_token, refresh_token, client_secret
 *   environment_variable   secret_value */
#pragma once
#include "store/stored_secret.h"

#define VAULT_TYPE "vault"
#define CREDENTIAL_TYPE "vault_credential"

/* Adds the credentials in use in those of the vaults that the account has, in the order of
 * `vault_ids`, which is an array. Blocks. */
int vaults_list_credentials(struct store *store, const char *account, const cJSON *vault_ids,
                            struct objects *credentials, struct error *err);

cJSON *credential_auth(const struct object *credential);
bool credential_is(const struct object *credential, const char *type);
/* Whether two URLs name one MCP server. The host's case, a default port and a final slash do not
 * count. */
bool credential_urls_match(const char *one, const char *other);
/* Adds the host rules (config/hosts.h) for which an environment variable may be used. */
void credential_list_hosts(const struct object *credential, struct list *rules);
/* Returns an environment variable's entry for a VM's "credentials"; see actors/broker/vm_access.h.
 */
cJSON *credential_broker_entry(const struct object *credential);

/* Waits for the lock on one of an account's vaults or credentials, which all servers share.
 * `cancelled` may be NULL. */
int vaults_lock(struct store *store, const char *account, const char *id,
                const atomic_bool *cancelled, struct error *err);
void vaults_unlock(struct store *store, const char *account, const char *id);
