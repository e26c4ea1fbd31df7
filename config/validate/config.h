/* What the files of rules share. An error's cause begins with the path of the key. */
#pragma once
#include "config/config.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

/* Puts the key before the cause. Always -1. */
int rule_at_key(struct error *err, const char *key);
int rule_needs(const cJSON *entry, const char *key, struct error *err);
/* `section` is "vms" or "models". */
int rule_refers(const struct config *config, const cJSON *entry, const char *key,
                const char *section, struct error *err);
int rule_check_secret(const cJSON *secret, const char *key, struct error *err);
int rule_check_headers(const cJSON *headers, struct error *err);

/* kind_rules.c */
int rule_check_command(const struct config *config, const cJSON *tool, struct error *err);
int rule_check_http(const struct config *config, const cJSON *tool, struct error *err);
int rule_check_mcp(const struct config *config, const cJSON *tool, struct error *err);
int rule_check_sql(const struct config *config, const cJSON *tool, struct error *err);
