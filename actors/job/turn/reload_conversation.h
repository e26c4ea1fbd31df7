/* To save memory, the state does not keep the turns that the request's body already has. When the
 * body must be rebuilt, for a compaction or for another model, they are read from the log again. */
#pragma once
#include "actors/runtime/actor.h"

struct job;

/* Frees the parts of the conversation and the prompt that the body has. */
void reload_conversation_drop_sent(struct job *job);
extern const struct topic reload_conversation_topic;
void reload_conversation_start(struct job *job);
void reload_conversation_on_done(void *self, struct message *reply);
