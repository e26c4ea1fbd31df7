/* What recovery can take out of a conversation. Each leaves a note for the model in its place. A
 * message has "new" until a provider has answered it, and counts in "refused" how often a job has
 * ended on it. The results of the last turn that was not refused are new too. */
#pragma once
#include "store/job/conversation.h"

bool conversation_has_new_output(const struct conversation *conversation);
/* Of a person's new messages on which a job has ended at least `times` times, the task aside. */
size_t conversation_refused_bytes(const struct conversation *conversation, int times);

void remove_new_images(struct conversation *conversation);
/* Keeps the newest that fit in both limits. */
void remove_old_images(struct conversation *conversation, size_t max_count, size_t max_bytes,
                       const char *why);
void remove_reasoning(struct conversation *conversation);
/* New results, and new messages that no person wrote. `note` takes their place. */
void remove_new_output(struct conversation *conversation, const char *note);
/* With any refused turns after it. */
void remove_newest_turn(struct conversation *conversation, const char *note);
/* Those that conversation_refused_bytes counts. */
void remove_refused_messages(struct conversation *conversation, int times);
/* All of a person's messages but the task and those that they have just sent. */
void remove_earlier_messages(struct conversation *conversation);
