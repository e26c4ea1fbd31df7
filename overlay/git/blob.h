#pragma once
#include "base/buf.h"

/* Whether a file is the blob with this id, as it is or with LF in place of CRLF. */
bool git_blob_matches(const struct buf *content, const char *id);
