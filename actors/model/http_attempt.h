/* One try at one request: it sends the body, reads the stream, and judges how that went. */
#pragma once
#include "actors/model/endpoint.h"
#include "actors/model/errors.h"
#include "actors/model/protocol.h"
#include "actors/runtime/http.h"

struct transfer {
    const struct endpoint *endpoint;
    const struct request *request;
    bool has_replied; /* this model has, so its address is right */
    CURL *handle;
    struct curl_slist *headers;
    unsigned credentials_version;
    struct reply reply;
    struct buf start; /* of the answer, for an error's message */
    size_t sent, received;
    void (*progressed)(void *owner);
    void *owner;
    char problem[CURL_ERROR_SIZE];
};

/* The caller has set the endpoint, the request, the owner and its function. */
void transfer_start(struct transfer *transfer, struct http *http);
/* `code` is curl's; CURLE_OPERATION_TIMEDOUT stands for a stall too. Fills `err` unless all is
 * good, and `wait_s` with the pause that the provider asks for. */
enum verdict transfer_judge(struct transfer *transfer, CURLcode code, double *wait_s,
                            struct error *err);
/* 0 until an answer has begun. */
long transfer_status(const struct transfer *transfer);
/* Whether an HTTP answer of any kind has begun. */
bool transfer_reached(const struct transfer *transfer);
/* Whether the answer says that the credentials are wrong or have expired. */
bool transfer_unauthorized(const struct transfer *transfer);
/* What the try has cost: as reported, else estimated; nothing if the model wrote nothing. */
struct usage transfer_usage(const struct transfer *transfer);
void transfer_release(struct transfer *transfer, struct http *http);
