/* Puts prompts and outputs on spans, in the forms of the GenAI conventions. Every text is redacted,
 * and then cut. Call these only if content is captured. A NULL text is left out. */
#pragma once
#include "actors/job/trace/span.h"
#include "store/job/conversation.h"

void content_set_text(struct span *span, const char *key, const char *text);
/* The description of the span's error. */
void content_set_message(struct span *span, const char *text);
void content_set_instructions(struct span *span, const char *system_prompt);
/* The span's input or its output, as one message. */
void content_set_task(struct span *span, const char *text);
void content_set_answer(struct span *span, const char *text, const char *finish_reason);
/* What has joined the conversation since the last reply: its calls' results, and messages. */
void content_set_new_input(struct span *span, const struct conversation *conversation);
void content_set_reply(struct span *span, const cJSON *reply);
