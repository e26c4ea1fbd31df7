/* The credentials for an MCP server: HTTP headers, or environment variables for a child process. */
#pragma once
#include "actors/mcp/mcp.h"

struct mcp_credentials {
    cJSON *settings;
    char *user;
    struct store *store;
    char *rejected; /* a vault's token that the server has refused, "" for no token, or NULL */
    /* The results. */
    struct list lines; /* each is "Name: value" or NAME=value */
    char *token;       /* from a vault, or NULL */
    cJSON *route;      /* to a user's server; see actors/broker/outbound.h */
};

extern const struct topic mcp_credentials_topic;

/* The work function for mcp_credentials_topic. Its body is a struct mcp_credentials. */
int mcp_credentials_fetch(void *body, const atomic_bool *cancelled, struct error *err);
/* Replaces `lines` if that is possible without blocking. Returns false if a fetch is needed. */
bool mcp_credentials_from_cache(const cJSON *settings, const char *user, struct list *lines);
