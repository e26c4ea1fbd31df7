/* One OTLP request to the collector. */
#pragma once
#include <curl/curl.h>
#include <stdatomic.h>

#include "config/otel.h"

/* It must not move while its handle exists. */
struct collector_request {
    struct buf body;
    CURL *handle;
    struct curl_slist *headers;
    struct buf response;
};

/* Compresses the body, if the settings ask for that. It may take a few milliseconds. */
void collector_compress(struct collector_request *request, const struct otel_settings *settings);
/* Makes the handle. `transfer` is as for http_handle. */
void collector_prepare(struct collector_request *request, const struct otel_settings *settings,
                       void *transfer);
/* Judges a transfer that has ended. It fails with ERR_UNAVAILABLE if the request may be repeated,
 * and with ERR_FAILED if it must not. */
int collector_outcome(const struct collector_request *request, const struct otel_settings *settings,
                      CURLcode code, struct error *err);
/* Returns how long the collector has asked to be left alone, or 0. */
double collector_retry_after(const struct collector_request *request);
/* The handle must not be in a transfer. */
void collector_release(struct collector_request *request);

/* Sends a request with no spans. Blocks. */
int collector_probe(const struct otel_settings *settings, const atomic_bool *cancelled,
                    struct error *err);
