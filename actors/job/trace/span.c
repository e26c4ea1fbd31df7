#include "actors/job/trace/span.h"

#include "base/clock.h"

struct span *span_new(const char *slot, const char *name)
{
    struct span *span = NEW(struct span);
    *span = (struct span){.started = clock_wall(), .data = cJSON_CreateObject()};
    json_set_string(span->data, "slot", slot);
    json_set_string(span->data, "name", name);
    json_set(span->data, "attributes", cJSON_CreateObject());
    json_set(span->data, "reals", cJSON_CreateObject());
    return span;
}

struct span *span_load(const struct stored_span *stored)
{
    struct span *span = NEW(struct span);
    *span = (struct span){.started = stored->started, .data = json_parse_text(stored->data)};
    memcpy(span->id, stored->id, sizeof span->id);
    if (stored->content)
        span->content = json_parse_text(stored->content);
    if (span_slot(span) && json_get(span->data, "attributes") && json_get(span->data, "reals"))
        return span;
    span_free(span);
    return NULL;
}

void span_free(void *value)
{
    struct span *span = value;
    if (!span)
        return;
    cJSON_Delete(span->data);
    cJSON_Delete(span->content);
    free(span);
}

void span_store(const struct span *span, struct span_list *spans)
{
    struct stored_span *stored = PUSH(spans->items, spans->count);
    *stored = (struct stored_span){.started = span->started,
                                   .ended = span->ended,
                                   .data = json_text(span->data),
                                   .content = span->content ? json_text(span->content) : NULL};
    memcpy(stored->id, span->id, sizeof stored->id);
}

const char *span_slot(const struct span *span)
{
    return json_string(span->data, "slot", NULL);
}

void span_set(struct span *span, const char *key, cJSON *value)
{
    json_set(json_get(span->data, "attributes"), key, value);
}

void span_set_text(struct span *span, const char *key, const char *text)
{
    if (text)
        span_set(span, key, cJSON_CreateString(text));
}

static void add_number(cJSON *object, const char *key, double amount)
{
    json_set_number(object, key, json_number(object, key, 0) + amount);
}

void span_add_count(struct span *span, const char *key, int64_t count)
{
    add_number(json_get(span->data, "attributes"), key, (double)count);
}

void span_add_real(struct span *span, const char *key, double amount)
{
    add_number(json_get(span->data, "reals"), key, amount);
}

void span_set_error(struct span *span, const char *type)
{
    json_set_string(span->data, "error", type);
}

cJSON *span_content(struct span *span)
{
    if (!span->content) {
        span->content = cJSON_CreateObject();
        json_set(span->content, "attributes", cJSON_CreateObject());
    }
    return span->content;
}
