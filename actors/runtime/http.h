/* libcurl's transfers on the loop. Those of one client share their connections. */
#pragma once
#include <curl/curl.h>

struct http;

/* `done` gets the handle's CURLOPT_PRIVATE, once the handle has been taken out again. */
struct http *http_open(void (*done)(void *transfer, CURLcode code));
/* A handle with the settings that every transfer needs. `ca` is a file of certificates, or NULL. */
CURL *http_handle(const char *url, const char *ca, void *transfer);
void http_add(struct http *http, CURL *handle);
/* Ends a transfer, if it still runs, and frees its handle. */
void http_drop(struct http *http, CURL *handle);
void http_close(struct http *http);
