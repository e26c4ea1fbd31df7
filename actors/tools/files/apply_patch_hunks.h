/* The hunks of one "Update File" section in OpenAI's patch format. */
#pragma once
#include "base/error.h"
#include "base/strlist.h"

/* `lines` are the section's, without their newlines. Kept lines keep the file's own bytes, and new
 * ones get the line endings around them. A hunk that does not fit is explained in `hint`. */
int hunks_apply(char *const *lines, size_t count, const struct buf *content, struct buf *changed,
                struct buf *hint, struct error *err);
