/* What a server is given beside its messages: headers, or a child's variables. */
#pragma once
#include "actors/runtime/actor.h"
#include "base/json.h"

struct mcp_credentials {
    cJSON *settings;
    char *user;
    /* Out. */
    struct list lines; /* "Name: value" or NAME=value */
};

extern const struct topic mcp_fetching;

/* The work for mcp_fetching. */
int mcp_credentials_fetch(void *body, const atomic_bool *cancelled, struct error *err);
/* Replaces the lines, if that would not block. */
bool mcp_credentials_at_hand(const cJSON *settings, const char *user, struct list *lines);
