/* Reduces a web page to text for a model. It keeps headings, list items, links and preformatted
 * text, in the style of Markdown. It builds no tree, so any input takes linear time. */
#pragma once
#include "base/buf.h"

/* `html` ends at its first NUL. */
void html_text(struct buf *out, const char *html);
