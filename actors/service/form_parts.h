/* Reads a call's `form`: an array of parts, each with a "name", a "size", and perhaps a "filename"
 * and a "type". Their contents may be in a file, so these functions block. */
#pragma once
#include "actors/service/service.h"
#include "overlay/blob_reader.h"

/* Call this first. It gives each part the hash of its content as "blob", so that the form's JSON
 * is the same exactly if a client has sent the same, whatever its boundary was. */
int form_parts_finish(struct service_call *call, struct error *err);
struct blob_reader *form_part_open(const struct service_call *call, const cJSON *part);
/* Appends a part's content. Check its "size" first. */
int form_part_read(const struct service_call *call, const cJSON *part, struct buf *out,
                   struct error *err);
