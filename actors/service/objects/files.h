/* Files: those that a user uploads, and a session's outputs, whose parent is the session.
 *
 * A file's data has "_content": {"blob", "blob_expires"}. */
#pragma once
#include "actors/service/objects/kind.h"

/* files.c */
/* Reads one of the caller's files. It fails if the content has expired. */
int file_object_find(const struct service_call *call, const char *id, struct object *file,
                     struct error *err);
size_t file_object_size(const struct object *file);
const char *file_object_blob(const struct object *file);
/* Appends the content of a file that was found. */
int file_object_read(const struct service_call *call, const struct object *file,
                     struct buf *content, struct error *err);
/* Returns the text of one of the caller's files, or NULL. It must be UTF-8, of at most `max`
 * bytes. */
char *file_object_read_text(const struct service_call *call, const char *id, size_t max,
                            struct error *err);
/* Fills in a new file's data. `name` and `type` may be NULL. */
void file_object_describe(struct object *file, const char *name, const char *type, const char *blob,
                          size_t size);

/* media_types.c */
/* Returns the media type that a file's name suggests. */
const char *media_type_of_name(const char *name);
/* Returns an extension such as ".csv", or "". */
const char *media_type_extension(const char *type);

/* outputs.c */
/* Makes the session's files match what its job has in MNT_OUTPUTS. */
int outputs_refresh(const struct service_call *call, const char *session_id, struct error *err);

/* file_resource.c */
/* Gives a document to the session that is being changed, and returns its path there, or NULL. */
const char *file_resource_attach(const struct service_call *call, struct object_change *change,
                                 const struct object *file, struct error *err);
