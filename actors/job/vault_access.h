/* Gives a job the credentials in its definition's vaults. The vaults are looked up with the job's
 * own account each time it is opened. The broker and the MCP client read the values when they need
 * them, so this part has only what they are for. */
#pragma once
#include "config/job_spec.h"
#include "store/store.h"

struct job;

struct vault_access {
    char *job; /* the key under which the values are redacted, or NULL */
    cJSON
        *variables; /* the VM's "credentials" (actors/broker/vm_access.h), each with its "vault" */
};

/* Blocks. */
int vault_access_read(struct vault_access *access, struct store *store, const char *key,
                      const struct job_spec *spec, struct error *err);
void vault_access_release(struct vault_access *access);

/* Adds them to the job's agent, once that is resolved. Fails if its environment is limited, and its
 * VM cannot enforce that. */
int vault_access_apply(struct job *job, struct error *err);
/* Notes in a new prompt which variables it describes. */
void vault_access_add_to_prompt(const struct job *job, cJSON *prompt);
bool vault_access_has_changed(const struct job *job);
/* Records a warning for each variable that is meant for a host which the VM cannot reach. */
void vault_access_warn(struct job *job);
