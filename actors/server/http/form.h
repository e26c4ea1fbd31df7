/* Receives a multipart/form-data body as it arrives. The contents of its parts are appended to the
 * call's `data`, and their names go to its `form`; actors/service/form_parts.h reads them. */
#pragma once
#include <microhttpd.h>

#include "actors/service/service.h"

/* Returns NULL if the request's Content-Type is not that of such a form. */
struct form *form_open(struct MHD_Connection *connection, struct error *err);
int form_receive(struct form *form, struct service_call *call, const char *bytes, size_t size,
                 struct error *err);
/* Frees the form, which may be NULL. Returns false if its body was cut off. */
bool form_close(struct form *form);
