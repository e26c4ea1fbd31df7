/* Escapes invisible characters in text that a person will read. A model gets them unescaped (see
 * text.h), because it edits files that contain them. */
#pragma once
#include "base/buf.h"

/* Characters that have no width or change the writing direction become \xNN for each byte.
 * Everything else is copied, including colour codes. */
void visible_add(struct buf *out, const char *bytes, size_t size);
/* Like visible_add, and also escapes what text_escape does. */
void visible_text(struct buf *out, const char *text);
/* Like visible_text, and also escapes newlines and tabs. */
void visible_name(struct buf *out, const char *name);
