/* Anthropic's Managed Agents API, under /anthropic. This front end checks a request's shape, hands
 * it to the service, and translates a job's log to the API's events. */
#pragma once
#include "actors/server/api.h"

#define ANTHROPIC_PREFIX "/anthropic/"

/* Like route_find, for a path with the prefix. It fills in the service call's target. */
const struct api_route *anthropic_find_route(struct api_call *call, const char *method,
                                             const char *path, struct buf *allowed);
/* Returns the body of an error response. */
cJSON *anthropic_error(struct api_call *call, const struct error *err);
