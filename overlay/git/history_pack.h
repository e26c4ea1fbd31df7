/* Writes packs into the history cache, and looks objects up in them. A pack's name is "pack-HASH",
 * without a suffix. All of these functions block. */
#pragma once
#include "overlay/git/history_internal.h"

/* Packs the objects of the source that `listing` names, with "ID" or "ID PATH" on each line.
 * Returns the pack's name or NULL. */
char *history_pack_objects(const struct history_task *task, const struct buf *listing,
                           struct error *err);
/* The same for a pack that is already in memory. */
char *history_pack_bytes(const struct history_task *task, const struct buf *bytes,
                         struct error *err);
size_t history_pack_size(const struct history_task *task, const char *pack);
/* Records that `entry` needs the pack's files. With `is_sent`, the sandbox gets them. */
int history_pack_need(const struct history_task *task, cJSON *entry, const char *pack, bool is_sent,
                      struct error *err);

/* A pack's index, mapped into memory. */
struct pack_index {
    void *bytes;
    const unsigned char *ids; /* sorted */
    size_t size, count, id_size;
};

int pack_index_open(struct pack_index *index, const struct history_task *task, const char *pack,
                    struct error *err);
/* `id` starts with an object id in hex. */
bool pack_index_has(const struct pack_index *index, const char *id);
/* Adds every id, one per line. */
void pack_index_list(const struct pack_index *index, struct buf *ids);
void pack_index_close(struct pack_index *index);
