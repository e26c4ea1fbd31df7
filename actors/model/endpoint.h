/* A model's endpoint: the URL, headers and credentials that follow from its dialect, platform and
 * authentication. */
#pragma once
#include <curl/curl.h>

#include "actors/model/credentials.h"

struct endpoint {
    struct model_config model;
    char *url;
    char *display_url; /* without credentials or query, for messages */
    struct hosting hosting;
    struct list headers; /* only the headers that contain no secret */
    struct credentials credentials;
};

/* Blocks while it fetches the secrets. Call endpoint_release even if it fails. */
int endpoint_open(struct endpoint *endpoint, const cJSON *entry, struct error *err);
void endpoint_release(struct endpoint *endpoint);
/* Returns all headers for one attempt at `request`. The caller frees them. */
struct curl_slist *endpoint_headers(const struct endpoint *endpoint, const struct request *request);
