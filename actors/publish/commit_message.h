/* Makes a commit message that a model wrote safe to push. */
#pragma once
#include "base/buf.h"

/* Adds the message, without a final newline. It then cannot mention people, close issues, name an
 * author or a reviewer, or make CI skip the commit. It may be empty. */
void commit_message_add(struct buf *out, const char *message);
/* Turns the square brackets of "[skip ci]" and its variants into round ones. */
void commit_message_keep_ci_running(char *line);
