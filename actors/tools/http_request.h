/* Builds an http tool's request from its config entry and a call's arguments. */
#pragma once
#include <curl/curl.h>

#include "actors/tools/tool.h"

struct http_request {
    struct buf url, body;
    struct curl_slist *headers;
};

/* `secret` is NULL if the tool has none. */
int http_request_make(struct http_request *request, const struct tool_call *call,
                      const char *secret, struct error *err);
void http_request_release(struct http_request *request);
