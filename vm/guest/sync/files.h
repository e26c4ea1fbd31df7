/* Files in frames: written to the workspace as they come down, and read from it to go up. */
#pragma once
#include "vm/protocol.h"

void files_receive(struct frame *frame);
/* Whether a file from this connection could not be written. The server has been told. */
bool files_failed(void);
/* Sends the next piece of a file, or its deletion. True when the file is through. */
bool files_send(uint32_t stream, int root, const char *path);
/* A deletion, unless the flags say otherwise. */
void files_send_without_content(uint32_t stream, const char *path, unsigned flags);
/* Lists the files that match a pattern or lie in a folder that does, ignored ones too. */
void files_find(const struct list *patterns, struct list *paths);
/* Drops what was half way when a connection ended. */
void files_reset(void);
