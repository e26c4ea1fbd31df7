/* What the `token` commands share with the `user` commands. */
#pragma once
#include "cli/client/client.h"

#define DAYS_FLAG                                                                                  \
    {                                                                                              \
        "--days", "N", "the token expires after this long (default: 90)"                           \
    }
#define LABEL_FLAG                                                                                 \
    {                                                                                              \
        "--label", "TEXT", "what the token is for"                                                 \
    }

/* Adds those two flags to `params`, runs an operation that makes a token, and prints the token. */
int token_make(const struct arguments *arguments, enum operation operation, cJSON *params,
               struct error *err);
/* `user` may be NULL for the caller. */
int token_revoke(struct client *client, const char *user, const char *id, struct error *err);
