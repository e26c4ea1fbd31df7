/* Helpers shared by the config's validation rules.
 *
 * An error's cause starts with the key's path within the entry, such as ".url: ...", or with ": "
 * if it is about the whole entry. config_check_rules puts the section and the entry's name in
 * front. */
#pragma once
#include "config/config.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

/* Puts the key before the error's cause, and returns -1. */
int rule_at_key(struct error *err, const char *key);
/* Fails if the entry lacks `key`. */
int rule_needs(const cJSON *entry, const char *key, struct error *err);
/* Fails if `key` is present and does not name an entry of `section`, which is "vms" or "models". */
int rule_refers(const struct config *config, const cJSON *entry, const char *key,
                const char *section, struct error *err);
/* Fails unless the secret, if there is one, has exactly one source. */
int rule_check_secret(const cJSON *secret, const char *key, struct error *err);
int rule_check_headers(const cJSON *headers, struct error *err);

/* The rules for each kind of tool, in tool_kinds.c. */
int rule_check_command(const struct config *config, const cJSON *tool, struct error *err);
int rule_check_http(const struct config *config, const cJSON *tool, struct error *err);
int rule_check_mcp(const struct config *config, const cJSON *tool, struct error *err);
int rule_check_sql(const struct config *config, const cJSON *tool, struct error *err);
