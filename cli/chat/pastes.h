/* A long paste is shown on the editor's line as a label, such as "[paste 1: 40 lines]". */
#pragma once
#include "base/strlist.h"

struct pastes {
    struct list labels, texts;
};

/* Returns a copy of a short text, or a new label for a long one. */
char *pastes_shorten(struct pastes *pastes, const char *text);
/* Returns the line with each label replaced by its text. */
char *pastes_expand(const struct pastes *pastes, const char *line);
void pastes_release(struct pastes *pastes);
