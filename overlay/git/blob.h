/* Compares a file's content with a git blob id, without running git. */
#pragma once
#include "base/buf.h"

/* Returns true if `content` hashes to the blob `id`, either as it is or after CRLF is changed to
 * LF. */
bool git_blob_matches(const struct buf *content, const char *id);
