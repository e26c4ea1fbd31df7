/* A JSON-RPC 2.0 peer on stdin and stdout, with one message on each line. It runs on the event loop
 * and never blocks. It answers malformed input with JSON-RPC's own errors, and reads on. */
#pragma once
#include "base/jsonrpc.h"

#define MAX_RPC_LINE (64 * MIB)

struct stdio_rpc_handlers {
    /* `id` is NULL for a notification. A request needs one answer, now or later, so copy the id to
     * keep it. `params` is an object, or NULL. */
    void (*on_message)(void *context, const cJSON *id, const char *method, const cJSON *params);
    /* Called once, when stdin has ended or stdout has been closed. */
    void (*on_end)(void *context);
    void *context;
};

/* Exactly one of `result` and `error` is set. */
typedef void stdio_rpc_callback(void *context, const cJSON *result, const cJSON *error);

struct stdio_rpc;

struct stdio_rpc *stdio_rpc_open(const struct stdio_rpc_handlers *handlers);
/* Writes what is left, for as long as the other side reads it, and frees the peer. This blocks, so
 * call it after the loop has ended. */
void stdio_rpc_close(struct stdio_rpc *rpc);

/* Each of these takes ownership of its message, result or params. A NULL `result` or `params` is
 * sent as an empty object. */
void stdio_rpc_send(struct stdio_rpc *rpc, cJSON *message);
void stdio_rpc_reply(struct stdio_rpc *rpc, const cJSON *id, cJSON *result);
PRINTF(4)
void stdio_rpc_fail(struct stdio_rpc *rpc, const cJSON *id, int code, const char *format, ...);
void stdio_rpc_notify(struct stdio_rpc *rpc, const char *method, cJSON *params);
/* Sends a request, and returns its id. `done` is never called if no answer comes. */
int64_t stdio_rpc_ask(struct stdio_rpc *rpc, const char *method, cJSON *params,
                      stdio_rpc_callback *done, void *context);
/* The answer to this request will be ignored. */
void stdio_rpc_forget(struct stdio_rpc *rpc, int64_t id);

/* Whether the other side is slow to read. Messages that may be lost should then be left out. */
bool stdio_rpc_is_behind(const struct stdio_rpc *rpc);
