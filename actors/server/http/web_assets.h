/* The files of the web page, which are linked into the binary. */
#pragma once
#include "base/buf.h"

/* "index.html" is the page, and it loads the others as assets/NAME. `bytes` points into the binary,
 * so do not change or release it. `type` is the Content-Type. Returns false for an unknown name. */
bool web_asset(const char *name, struct buf *bytes, const char **type);
