/* Transfers files in FILE frames: writes those from the server to the workspace, and reads those
 * that go to the server. */
#pragma once
#include "vm/protocol.h"

void files_receive(struct frame *frame);
/* Returns true if a file from this connection could not be written. The server has already been
 * told. */
bool files_failed(void);
/* Sends the next chunk of a file, or its deletion if it is missing. Returns true after the last
 * chunk. */
bool files_send(uint32_t stream, int root, const char *path);
/* Sends a FILE frame without a mode or content, which means a deletion unless `flags` say
 * otherwise. */
void files_send_without_content(uint32_t stream, const char *path, unsigned flags);
/* Lists the files that match a pattern or are inside a matching folder, including ignored ones. */
void files_find(const struct list *patterns, struct list *paths);
/* Abandons any partial transfer after the connection has closed. */
void files_reset(void);
