/* A platform is a cloud that hosts other vendors' models. It decides the URL and the framing, and
 * may move fields between the body, the URL and the headers. Each is one file in platforms/. */
#pragma once
#include "actors/model/framing.h"
#include "actors/model/model_config.h"
#include "base/url_encoding.h"

/* A request's URL is these four parts joined. The model's "url" replaces the origin, and may
 * include the start of the prefix or the whole path. */
struct address {
    struct buf origin, prefix, path;
    struct buf query; /* one parameter, or empty */
};

/* How a platform serves one model. */
struct hosting {
    struct address address;
    enum framing framing;
    const char *key_headers[2]; /* the text before the key, such as "x-api-key: " */
    const char *fixed_header;   /* a header that every request carries, or NULL */
    bool betas_in_body;         /* Anthropic's beta flags go in the body, not in a header */
};

/* An error from a provider. `type` is its code or its exception's name, or "". */
struct refusal {
    long status;
    const char *type, *message;
};

/* Any of the functions may be NULL. */
struct platform {
    const char *name;
    const char *aws_service; /* the name in SigV4's scope, or NULL */
    /* Adjusts `hosting`, which arrives filled with the dialect's own path and headers. */
    void (*configure)(struct hosting *hosting, const struct model_config *model);
    /* Adjusts `body`, which has all of a request's fields except the conversation. */
    void (*adapt_body)(cJSON *body, const struct model_config *model);
    /* Returns advice for the user, or NULL if the general advice applies. */
    const char *(*remedy)(const struct refusal *refusal, const struct model_config *model);
    /* Returns true if an error other than 401 means that the credentials are no longer valid. */
    bool (*is_expired)(const struct refusal *refusal);
};

extern const struct platform bedrock_platform, mantle_platform, vertex_platform, azure_platform;

/* For any other name, returns a platform that changes nothing. */
const struct platform *platform_find(const char *name);
void platform_adapt_body(cJSON *body, const struct model_config *model);

/* Helpers for the files in platforms/. */

bool refusal_mentions(const struct refusal *refusal, const char *words);
