/* The files of `apply --preview --json`, whole, as an editor's diff view needs them. */
#pragma once
#include "overlay/overlay.h"

/* Returns [{"path", "op", "old_mode", "new_mode", "old", "new"}]. Where the file does not
 * exist, its text is null and it has no mode. A change
 * that texts cannot show has "omitted", the reason, in their place. */
cJSON *preview_files(const struct overlay *planned, struct blobs *blobs);
