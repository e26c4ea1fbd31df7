/* The file tools work on UTF-8 with no byte order mark, and put a file's own form back when they
 * write. Only a byte order mark names an encoding; none is guessed. */
#pragma once
#include "base/buf.h"
#include "base/error.h"

#define UTF8_BOM "\xef\xbb\xbf"

struct encoding {
    const struct byte_order_mark *mark; /* or NULL */
    bool has_only_crs;                  /* its lines end in a lone CR */
    char rest[3];                       /* of a last character that is cut off */
    size_t rest_size;
};

/* Both work in place, and the second undoes the first exactly. */
struct encoding encoding_decode(struct buf *content);
void encoding_encode(const struct encoding *encoding, struct buf *text);
/* Adds such as "byte order mark and CRLF line endings"; nothing for UTF-8 with LF. */
void encoding_describe(struct buf *out, const struct encoding *encoding, const struct buf *text);

/* Whether decoded text is in an encoding that nothing names, such as Latin-1. */
bool encoding_is_unknown(const struct encoding *encoding, const struct buf *text);
/* For text that a model wants in such a file. Refuses a non-ASCII character that the file does not
 * have, and turns \x80 to \xff into bytes, unless the file has that very escape as text. */
int encoding_fit_unknown(struct buf *text, const struct buf *file, struct error *err);
/* Turns into its byte each \xNN that `example` has too. */
void encoding_unescape_like(struct buf *text, const char *example);

/* Makes `content`, which is to replace all of the file `old`, keep that file's form. Adds to `note`
 * what it kept, and what has changed. */
int encoding_keep(struct buf *content, const struct buf *old, struct buf *note, struct error *err);
