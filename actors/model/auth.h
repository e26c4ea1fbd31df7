/* Authentication: how a model's secret is parsed, and how it is attached to a request. Each method
 * is one file in auth/. */
#pragma once
#include "actors/model/platform.h"
#include "actors/model/request.h"

/* A secret, as parsed from the output of its source (a variable, a file or a command). */
struct credential {
    char *secret;
    char *key_id, *session_token; /* only for AWS; session_token may be NULL */
    double expires;               /* seconds since 1970, or 0 if the source does not say */
};

/* A request that is about to be sent. */
struct outgoing {
    const struct model_config *model;
    const struct hosting *hosting;
    const char *url;
    const struct request *request;
    struct list headers; /* each "Name: value" */
};

struct auth {
    const char *setting; /* the key of the model's entry that names the secret's source */
    /* Parses the source's output. `text` is NULL if the model's entry names no source. */
    int (*parse)(struct credential *credential, const char *text, struct error *err);
    /* Adds the authentication headers. It is called last, because it may sign the other headers. */
    void (*apply)(const struct credential *credential, struct outgoing *outgoing);
};

extern const struct auth key_auth, token_auth, sigv4_auth;

/* Returns the method that a model's entry selects, or NULL if the model needs none. */
const struct auth *auth_find(const cJSON *entry, const struct platform *platform);

/* Helpers for the methods in auth/. */

/* Returns the "exp" claim of a JSON Web Token, or 0 for any other text. */
double jwt_expiry(const char *token);
/* Converts an RFC 3339 time to seconds since 1970. Returns 0 if it is malformed. */
double parse_timestamp(const char *text);
/* Copies `value` to `out`. Fails if it cannot be used as the value of an HTTP header. */
int auth_copy_value(char **out, const char *value, struct error *err);
