/* The actor that sends spans from the store (store/spans.h) to the collector. Jobs never talk to
 * it, so it cannot slow them. It holds one batch at a time. */
#pragma once
#include "actors/runtime/actor.h"
#include "config/otel.h"
#include "store/store.h"

/* A request with no body, before the process exits: sends what is left, for at most FLUSH_S. It
 * fails if spans are still unsent, or if any were dropped since the actor started. */
extern const struct topic exporter_flush;
#define FLUSH_S 1

/* `settings` and `sender`, which is a locked key, must outlive the runtime. */
actor_id exporter_spawn(struct actor *parent, struct store *store,
                        const struct otel_settings *settings, const char *sender);
