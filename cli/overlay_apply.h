#pragma once
#include "base/error.h"

/* For `run --apply`: says on stderr what it did. */
int overlay_apply_and_tell(const char *zip, const char *folder, struct error *err);
