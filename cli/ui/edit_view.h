/* A call of edit, write or apply_patch as a diff, which is made from the call's arguments. */
#pragma once
#include "cli/ui/style.h"

bool edit_view_applies(const cJSON *arguments);
/* Adds the paths of a patch, or nothing if the arguments have none. */
void edit_view_name_files(struct buf *out, const cJSON *arguments);
void edit_view_add(const struct style *style, struct buf *out, const cJSON *arguments);
