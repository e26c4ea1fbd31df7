/* What one VM may reach, and the placeholders that stand for its secrets. The VM's connections
 * share it by reference count, on the event loop's thread only.
 *
 * The VM's settings have the operator's secrets in "granted", and those of the job's owner in
 * "credentials". Both are objects of entries like those of the config's "secrets". In place of a
 * source, an owner's entry has "stored": a reference from store/stored_secret.h, which is read for
 * each request. It may also set "in_body", or turn off "in_headers". */
#pragma once
#include "actors/broker/allowlist.h"
#include "base/hash.h"
#include "store/store.h"

#define PROXY_USER "reins"

struct vm_access {
    int references;
    struct store *store;
    cJSON *settings; /* the VM's settings, with its "credentials" added to "granted" */
    char *job;
    char *proxy_password; /* the proxy's password, new for each job on each VM */
    bool in_setup;        /* the rules for setup apply */
    bool is_preparing;    /* what the VM does now may be cached for other users' jobs */
    struct list refusals; /* messages not yet reported in a command's result */
};

/* What the VM is given instead of a secret. The broker replaces it in requests. */
struct placeholder {
    char text[48];
};

struct vm_access *vm_access_new(struct store *store, const cJSON *settings, const char *job,
                                const char *proxy_password);
struct vm_access *vm_access_retain(struct vm_access *access);
void vm_access_release(struct vm_access *access);

/* Returns the entries of the VM's secrets. Each has its name in `string`. */
const cJSON *vm_access_secrets(const struct vm_access *access);
struct placeholder vm_access_placeholder(const struct vm_access *access, const char *name);
/* Returns true if a secret is meant for the target, so the broker must read the traffic to it. */
bool vm_access_intercepts(const struct vm_access *access, const struct target *target);
/* Records an action in the audit log before it is done, and takes ownership of `data`. If this
 * fails, the action must not be done. */
int vm_access_audit(const struct vm_access *access, const char *what, const struct target *target,
                    cJSON *data, struct error *err);
/* Records a refusal for the command's result and in the audit log. `target` may have no host. */
void vm_access_record_refusal(struct vm_access *access, const struct target *target,
                              const struct error *why);
