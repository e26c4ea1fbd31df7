/* Percent-encoding, for URLs and forms. */
#pragma once
#include "base/buf.h"

/* Encodes everything except letters, digits, "-._~" and the characters in `safe`. */
void url_escape(struct buf *out, const char *text, const char *safe);
/* Adds a field to a form or a query, unless the value is NULL or empty. */
void url_add_field(struct buf *form, const char *name, const char *value);
/* Whether they are equal, or differ only by a slash at the end. */
bool urls_equal_but_for_slash(const char *a, const char *b);
/* Returns the Authorization header of an OAuth client, as in RFC 6749, section 2.3.1. */
char *oauth_basic_header(const char *client_id, const char *client_secret);
