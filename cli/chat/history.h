/* The lines that were typed in earlier chats. The file has one JSON string a line and is appended
 * to, so chats that are open at once lose none. It is only a convenience, so failures are logged.
 */
#pragma once
#include "base/strlist.h"

#define MAX_HISTORY_LINES 1000

/* Adds the newest lines, oldest first. */
void chat_history_load(const char *path, struct list *lines);
void chat_history_append(const char *path, const char *line);
