/* The hunks of one "Update File" section in OpenAI's patch format. */
#pragma once
#include "base/error.h"
#include "base/strlist.h"

/* Applies the hunks to `content`, and puts the result in `changed`. `lines` are the section's,
 * without their newlines. Context lines keep the file's own bytes, and new lines get the line
 * endings of their neighbours. If a hunk does not match, `hint` shows the closest text. */
int hunks_apply(char *const *lines, size_t count, const struct buf *content, struct buf *changed,
                struct buf *hint, struct error *err);
