#pragma once
#include "actors/server/anthropic/anthropic.h"

struct anthropic_route {
    /* In its path, {id} and {parent} are those of the service call's target. */
    struct api_route api;
    const char *object;       /* the type of the target */
    const char *body, *query; /* names of schemas; NULL if it takes none */
    const char *unsupported;  /* why it is refused, or NULL */
    api_handler *handle;      /* NULL if it is enough to run the operation */
    /* For a body that is not JSON: adds the parameters, before a retry is recognised by them. */
    api_handler *read_body;
};

/* request.c */
api_handler anthropic_serve;

/* file_routes.c */
api_handler anthropic_read_upload, anthropic_read_skill_upload;

/* event_routes.c */
api_handler anthropic_list_events, anthropic_stream_events;
api_handler anthropic_list_thread_events, anthropic_stream_thread_events;
