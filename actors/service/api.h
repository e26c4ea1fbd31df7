/* A route is a blocking function, a row in routes.c and an entry in openapi.json. Before it runs,
 * the caller is known, its job has been found within their rights, and its JSON body has passed the
 * schema of that entry. An error's kind decides the status. */
#pragma once
#include "actors/runtime/loop_lag.h"
#include "actors/scheduler/config_snapshot.h"
#include "store/users.h"

#define MAX_API_JSON (17 * MIB)

enum api_access {
    API_OPEN,
    API_USER,
    API_SEES_JOB, /* the path's parameter is the id of a job */
    API_CONTROLS_JOB,
};

struct api_call;

struct api_route {
    const char *method, *path; /* the path may have one {parameter} */
    enum api_access access;
    int (*handle)(struct api_call *call, struct error *err);
    size_t max_raw_body; /* for a body that is not JSON */
};

/* What the loop counts, for /metrics. */
struct api_counts {
    uint64_t replies[6]; /* by the first digit of their status */
    size_t connections, streams;
    struct delays delays;
};

struct api_call {
    const struct api_route *route;
    struct config_snapshot *config_snapshot;
    struct store *store;
    const struct config *config;
    char *token, *parameter;
    struct map query, headers; /* the second by names in lower case */
    struct buf body;
    struct api_counts counts;
    /* Before the route runs. */
    const atomic_bool *cancelled;
    struct caller caller;
    cJSON *json;
    cJSON *job; /* its summary, as access_find_job gives it */
    /* Out: JSON, or bytes or a file with their type. */
    unsigned status; /* 0: 200, or what the error means */
    cJSON *reply;
    struct buf bytes;
    int file; /* or 0 */
    const char *type;
    char *etag;
    bool wakes_jobs;
    bool is_served; /* api_serve has had it */
    enum { API_REPLY, API_EVENTS, API_TERMINAL } response_kind;
};

/* routes.c */
/* ERR_NOT_FOUND if there is none; then `allowed` has the methods that the path does take. */
int api_find_route(struct api_call *call, const char *method, const char *path, struct buf *allowed,
                   struct error *err);
/* The schema of the route's JSON body, or NULL. */
const cJSON *api_body_schema(const struct api_route *route);

/* api.c: both are work functions. */
int api_authenticate(void *call, const atomic_bool *cancelled, struct error *err);
int api_serve(void *call, const atomic_bool *cancelled, struct error *err);
/* Makes the error the reply. */
void api_fail(struct api_call *call, const struct error *err);
void api_call_release(void *call);

/* For routes. */
const char *api_query(const struct api_call *call, const char *name);
/* Each leaves *value as it is if the query lacks the name. */
int api_query_count(const struct api_call *call, const char *name, int64_t min, int64_t max,
                    int64_t *value, struct error *err);
int api_query_flag(const struct api_call *call, const char *name, bool *value, struct error *err);
const char *api_job_key(const struct api_call *call);
/* Takes out of a summary what is the server's own business. */
void api_trim_job(cJSON *job);
/* Answers with the job as it is now. */
int api_reply_with_job(struct api_call *call, const char *key, struct error *err);
