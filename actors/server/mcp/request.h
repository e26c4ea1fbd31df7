/* The MCP server's protocol and tools, with no I/O. It keeps nothing between requests, so a client
 * can continue on any connection. route.c serves it at /mcp, and cli/mcp/ on stdio.
 *
 * A request either has its response at once, or names one operation of the service. The front end
 * runs that, waits for the job to stop if `wait_s` says so, and passes the outcome back. */
#pragma once
#include "actors/service/operations.h"
#include "base/jsonrpc.h"

#define MCP_HEADER_MISMATCH (-32020)
#define MCP_MISSING_CAPABILITY (-32021)
#define MCP_UNSUPPORTED_VERSION (-32022)

/* Clients refuse a tool's result of more than about 25,000 tokens. */
#define MCP_PATCH_PAGE (48 * KIB)

/* What the operation gave. A job has "name" or "key", by which the caller names it. */
struct mcp_outcome {
    const cJSON *reply; /* for OP_GET_PATCH, the job */
    struct buf page;    /* up to MCP_PATCH_PAGE bytes of the patch, from the request's offset */
    size_t patch_size;
};

struct mcp_request {
    cJSON *response;   /* if this is set, there is nothing to run */
    bool is_malformed; /* the response is an error about the request's envelope */
    bool is_modern;    /* it has its version and capabilities in "_meta", in place of a handshake */

    enum operation operation;
    char *job;     /* the name that the caller gave, or NULL */
    cJSON *params; /* of the operation */
    double wait_s;
    size_t offset;

    /* Private to this folder. */
    cJSON *id, *progress_token;
    bool has_tasks, is_tool, is_wait_task;
    cJSON *(*make_result)(const struct mcp_request *request, const struct mcp_outcome *outcome);
};

/* `project_help` tells the model what start_job's "project" may be. */
void mcp_request_read(struct mcp_request *request, const cJSON *id, const char *method,
                      const cJSON *params, const char *project_help);
void mcp_request_release(struct mcp_request *request);

/* Each of these two returns the response. */
cJSON *mcp_request_succeed(const struct mcp_request *request, const struct mcp_outcome *outcome);
cJSON *mcp_request_fail(const struct mcp_request *request, const struct error *err);
/* Returns a notification about a wait, or NULL if the client has not asked for any. */
cJSON *mcp_request_progress(const struct mcp_request *request, const cJSON *job, double waited_s);
bool mcp_request_has_id(const struct mcp_request *request, const cJSON *id);

/* The version in a request's "_meta", or NULL. */
const char *mcp_version_of(const cJSON *params);
/* Whether this version has the `initialize` handshake, and is supported. */
bool mcp_version_has_handshake(const char *version);
/* Returns the error for a version that is not supported, or NULL if it is. */
cJSON *mcp_version_refusal(const cJSON *id, const char *version);
