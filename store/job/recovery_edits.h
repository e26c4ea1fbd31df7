/* The ways in which recovery can remove things from a conversation. Each leaves a note for the
 * model in place of what it removed. A message is marked "new" until a provider has answered it,
 * and its "refused" counts how often the job has ended on it. The results in the last accepted turn
 * count as new too. */
#pragma once
#include "store/job/conversation.h"

bool conversation_has_new_output(const struct conversation *conversation);
/* The size of a person's new messages, other than the task, on which the job has ended at least
 * `times` times. */
size_t conversation_refused_bytes(const struct conversation *conversation, int times);

void remove_new_images(struct conversation *conversation);
/* Keeps the newest images that fit in both limits. */
void remove_old_images(struct conversation *conversation, size_t max_count, size_t max_bytes,
                       const char *why);
void remove_reasoning(struct conversation *conversation);
/* Replaces new results, and new messages that no person wrote, with `note`. */
void remove_new_output(struct conversation *conversation, const char *note);
/* Also removes any refused turns after it. */
void remove_newest_turn(struct conversation *conversation, const char *note);
/* Removes the messages that conversation_refused_bytes counts. */
void remove_refused_messages(struct conversation *conversation, int times);
/* Removes all of a person's messages except the task and those that they have just sent. */
void remove_earlier_messages(struct conversation *conversation);
