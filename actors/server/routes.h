/* The routes of the HTTP API. The server reads this table from a request to an operation, and the
 * command line's HTTP transport reads it the other way. */
#pragma once
#include "actors/service/service.h"

#define TERMINAL_PROTOCOL "reins-terminal"

struct api_call;
typedef int api_handler(struct api_call *call, struct error *err);

struct api_route {
    const char *method;
    /* May have one parameter. {id} is the id of the call's job; any other is passed by name. */
    const char *path;
    enum operation operation; /* OP_NONE for a route that is the front end's own */
    bool is_public;           /* it needs no token */
    bool asks_provider;       /* it may wait for the sign-on provider */
    bool takes_slashes;       /* its parameter is the whole rest of the path */
    bool takes_form;          /* its raw body is multipart/form-data; see http/form.h */
    bool is_health_check;     /* the health actor answers it, so it never waits for a worker */
    api_handler *handle;      /* NULL if it is enough to run the operation */
    const char *type;         /* the Content-Type of a response that is not the JSON reply */
    size_t max_raw_body;      /* for a request body that is not JSON */
};

/* Returns NULL if there is no such route, and then `allowed` has the methods that the path does
 * take. *parameter is owned, and is set if the path has a parameter. */
const struct api_route *route_find(const char *method, const char *path, char **parameter,
                                   struct buf *allowed);
const struct api_route *route_of_operation(enum operation operation);
/* The JSON Schema of the route's body, or NULL. */
const cJSON *route_body_schema(const struct api_route *route);
/* The JSON type of a parameter, or NULL if the route has none of this name in `place`, which is
 * "query" or "path". */
const char *route_parameter_type(const struct api_route *route, const char *place,
                                 const char *name);
