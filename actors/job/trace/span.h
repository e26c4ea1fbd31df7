/* A job's spans, from their start until they go into an append. See store/spans.h. */
#pragma once
#include "base/json.h"
#include "store/spans.h"

struct span {
    char id[17];
    double started, ended;
    cJSON *data, *content; /* as in struct stored_span */
    bool must_store;       /* it goes into the next append even if it is still open */
};

/* `slot` names the span's place in the job, such as "call 3", for as long as it is open. */
struct span *span_new(const char *slot, const char *name);
/* Returns NULL if the stored span is damaged. */
struct span *span_load(const struct stored_span *stored);
void span_free(void *span);
void span_store(const struct span *span, struct span_list *spans);
/* Returns NULL once it is finished. */
const char *span_slot(const struct span *span);

/* A NULL text is left out. */
void span_set_text(struct span *span, const char *key, const char *text);
void span_set(struct span *span, const char *key, cJSON *value);
void span_add_count(struct span *span, const char *key, int64_t count);
void span_add_real(struct span *span, const char *key, double amount);
/* `type` is a word of ours. A text that may quote the job belongs in span_content. */
void span_set_error(struct span *span, const char *type);
/* Returns the object for what is sent only when content is captured. */
cJSON *span_content(struct span *span);
