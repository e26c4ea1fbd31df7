/* The space that a user's uploaded files and skills may take. */
#pragma once
#include "actors/service/internal.h"
#include "overlay/blob_reader.h"

/* Fails unless the caller may store this many more bytes, in this many more files. */
int file_quota_check(const struct service_call *call, size_t bytes, size_t files,
                     struct error *err);
/* Stores an uploaded file's content, which counts against the caller for a day. Consumes `reader`.
 */
int file_quota_store(const struct service_call *call, const struct hash *hash, size_t size,
                     struct blob_reader *reader, struct error *err);
