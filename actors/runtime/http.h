/* libcurl transfers on the event loop. The transfers of one `struct http` share connections. */
#pragma once
#include <curl/curl.h>
#include <stdatomic.h>
#include <stdbool.h>

struct http;

/* `done` receives the handle's CURLOPT_PRIVATE, after the handle has been removed. */
struct http *http_open(void (*done)(void *transfer, CURLcode code));
/* Returns a handle with the settings that every transfer needs. `ca` is a file of CA certificates,
 * or NULL. */
CURL *http_handle(const char *url, const char *ca, void *transfer);
/* For a transfer on a worker: aborts it once the flag is set. The flag may be NULL. */
void http_cancel_when(CURL *handle, const atomic_bool *cancelled);
void http_add(struct http *http, CURL *handle);
/* Ends a transfer, if it still runs, and frees its handle. */
void http_drop(struct http *http, CURL *handle);
void http_close(struct http *http);
/* Saves memory while a transfer waits for its response. Returns false, and does nothing, until the
 * whole body has been sent. It must not be called from one of libcurl's callbacks. */
bool http_free_upload_buffer(CURL *handle, size_t body_size);
