/* What one VM may do, and with which placeholders. Its connections share it, on the loop. */
#pragma once
#include "actors/broker/allowlist.h"
#include "base/hash.h"
#include "store/store.h"

#define PROXY_USER "reins"

struct gate {
    int references;
    struct store *store;
    cJSON *settings; /* its "granted" has the entries of its "secrets", by name */
    char *job;
    char *pass; /* the proxy's password, which is new for each job on each VM */
    bool in_setup;
    struct list refusals; /* that no command's result has told of yet */
};

struct placeholder {
    char text[48];
};

struct gate *gate_new(struct store *store, const cJSON *settings, const char *job,
                      const char *pass);
struct gate *gate_retain(struct gate *gate);
void gate_drop(struct gate *gate);

/* The entries, each with its name in `string`. */
const cJSON *gate_secrets(const struct gate *gate);
struct placeholder gate_placeholder(const struct gate *gate, const char *name);
/* Whether one of its secrets is for the target, so that the broker reads what passes. */
bool gate_watches(const struct gate *gate, const struct target *target);
/* Records what is about to be done. Takes `data`. If that fails, it must not be done. */
int gate_audit(const struct gate *gate, const char *what, const struct target *target, cJSON *data,
               struct error *err);
/* Keeps it for the command's result, and for the audit. `target` may have no host. */
void gate_note_refusal(struct gate *gate, const struct target *target, const struct error *why);
