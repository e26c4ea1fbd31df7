/* A model's entry in the config, parsed into a struct with its defaults filled in. */
#pragma once
#include "base/json.h"
#include "config/model_family.h"

enum model_api { MODEL_API_CHAT, MODEL_API_ANTHROPIC, MODEL_API_RESPONSES, MODEL_API_REPLAY };

/* Every pointer is borrowed from the entry, which must outlive the struct. */
struct model_config {
    const cJSON *entry;
    const char *name; /* the entry's key under "models" */
    const char *id;   /* the provider's name for the model, or "" */
    enum model_api api;
    const struct model_family *family;

    /* Where requests go. */
    const struct platform *platform;
    const char *url, *ca_file, *api_version; /* NULL if not set */
    const char *region, *project, *resource; /* "" if not set */
    const cJSON *headers;                    /* each is a string, or the source of a secret */
    const char *script_file;                 /* only for MODEL_API_REPLAY */

    /* How they are authenticated. */
    const struct auth *auth;    /* NULL if the model needs no authentication */
    const cJSON *secret_source; /* NULL also for AWS credentials from the environment */

    /* What they contain. Sizes are in tokens. */
    int64_t context;
    int64_t max_output;           /* 0 if not set */
    const char *max_output_field; /* the chat dialect's name for that limit */
    bool has_thinking;            /* "thinking" is set, to an effort or to a budget */
    const char *effort;           /* "thinking" if it is a word, or NULL */
    int64_t thinking_budget;      /* "thinking" if it is a number, or 0 */
    bool accepts_images, echo_reasoning, stream_options;
    bool caches_for_an_hour, has_cache_write_price;
    const cJSON *extra_body; /* fields that override those of each request */

    /* When to give up on them. */
    double stall_s;
    double retry_s; /* negative if not set */
};

enum model_api model_api_parse(const char *name);
/* The config loader has validated `entry`, so this cannot fail. */
struct model_config model_config_parse(const cJSON *entry);
/* Adds the names in the model's "anthropic-beta" header to `betas`. */
void model_config_betas(const struct model_config *model, struct list *betas);
