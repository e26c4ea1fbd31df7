/* Cuts a trial's transcript and patch down to a number of bytes, and marks each cut in the text. */
#pragma once
#include "base/json.h"

/* Returns the largest limit such that the sizes, each cut to it, add up to at most `total`. Returns
 * `total` if they fit as they are. */
size_t fair_limit(const size_t *sizes, size_t count, size_t total);

struct excerpt {
    size_t budget; /* each call takes off about what it used */
    bool is_cut;
};

/* Returns the steps of a trajectory, with only what the report shows. It empties `trajectory`. */
cJSON *excerpt_steps(struct excerpt *excerpt, cJSON *trajectory);
/* These two use at most `max` bytes of the budget, and return a JSON string. */
cJSON *excerpt_text(struct excerpt *excerpt, const char *text, size_t max);
cJSON *excerpt_patch(struct excerpt *excerpt, const struct buf *patch, size_t max);
