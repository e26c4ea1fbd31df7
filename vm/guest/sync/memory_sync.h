/* Keeps the folders "memories" and "skills" in sync, and "mnt/memory" if the server names it. The
 * server sends files with their versions, and the guest reports which of them commands have read or
 * changed. Nothing is reported before the server has sent something, so files that setup leaves
 * there do not count. */
#pragma once
#include "vm/protocol.h"

/* Chooses guest.memory_root, the parent of the two folders, and empties them. */
void memory_sync_start(void);
/* Empties both folders and resets all state. */
void memory_sync_clear(void);
/* Handles a MEMORY_FILE or MEMORY_END frame. */
void memory_sync_receive(struct frame *frame);
/* Abandons a partial transfer after the connection has closed. */
void memory_sync_reset(void);
/* Completes the report for a call that has finished. */
void memory_sync_scan(void);
void memory_sync_send_report(uint32_t stream);
/* Drops the last report, once the server has committed it. */
void memory_sync_acknowledge(void);
