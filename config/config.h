/* The config, held as JSON that has been validated, with every path in it made absolute. It does
 * not change once jobs run, so actors and workers read it without locks. */
#pragma once
#include <stdatomic.h>

#include "base/json.h"

#define SYSTEM_CONFIG "/etc/reins/config.json"

struct config {
    char *path; /* NULL if there is no file */
    cJSON *root;
};

/* Returns the path that `init` writes, which is also the first that config_load tries. */
char *config_default_path(void);
/* If `path` is NULL, tries the user's and then the system's file. If neither exists, the config is
 * empty. */
int config_load(struct config *config, const char *path, struct error *err);
void config_release(struct config *config);
/* The text of config/schema.json. */
const char *config_schema_text(void);
/* The same schema, parsed on first use and kept until the process exits. */
const cJSON *config_schema(void);
/* The commented config that `init` writes. */
const char *config_template_text(void);

/* Returns an entry of a section such as "models", or NULL if there is none. */
const cJSON *config_entry(const struct config *config, const char *section, const char *name);
/* Fills `err` for a missing entry and returns -1. `what` is a noun such as "model". */
int config_unknown(const struct config *config, const char *section, const char *what,
                   const char *name, struct error *err);
/* Adds the names of the built-in tools, which an agent can use without an entry in "tools". */
void config_built_in_tools(struct list *kinds);

/* Adds every file and folder that the config names. */
void config_paths(const cJSON *root, struct list *paths);
/* Adds only the files that hold a key or another secret. */
void config_key_files(const cJSON *root, struct list *paths);
/* Calls `each` for every program that the config names. `argv` is an array of words or a single
 * string, and `entry` is the object that contains it. */
typedef void program_function(void *context, const cJSON *argv, const cJSON *entry);
void config_each_program(const cJSON *root, program_function *each, void *context);

/* Checks what the schema cannot express: names that must exist, and keys that need each other. */
int config_check_rules(const struct config *config, struct error *err);
/* Checks one entry of "tools". The error's cause starts with the key's path within the entry. */
int config_check_tool(const struct config *config, const cJSON *tool, struct error *err);
/* Checks that each name in an "env" object is a valid shell variable name. */
int config_check_env(const cJSON *env, struct error *err);

/* If the config has no models, adds one for the vendor whose API key is in the environment. `name`
 * is the vendor's name for the model, or NULL for its default. Returns the entry's name, or NULL if
 * no model was added. */
const char *config_add_vendor_model(struct config *config, const char *name);
/* Does that for each built-in model of the vendors whose key is set. */
void config_add_known_models(struct config *config);

/* Reads a secret from its source and returns it. Blocks, and may run a command. `cancelled` may be
 * NULL. */
char *config_secret(const cJSON *secret, const atomic_bool *cancelled, struct error *err);
/* Like config_secret, but allows several lines, as in JSON. */
char *config_secret_text(const cJSON *secret, const atomic_bool *cancelled, struct error *err);
/* Returns the variable in which a VM gets the placeholder for an entry of "secrets", or NULL. */
const char *config_secret_variable(const cJSON *entry);
