/* What the job says to the model between turns. The system prompt never changes, so anything new
 * reaches the model in a message or in a call's result. Each function records one message. */
#pragma once
#include <stdbool.h>

struct job;

/* Delivers the oldest of the messages that a person has sent. */
void messages_deliver_from_person(struct job *job);
/* Delivers the notes that have collected in the state, such as warnings about the sandbox. */
void messages_deliver_notes(struct job *job);
/* Says that the last reply was cut off, or was neither a call nor an answer. */
void messages_nudge(struct job *job);
void messages_warn_of_repeats(struct job *job);
/* Returns false, and records nothing, if the model knows today's date. */
bool messages_tell_date(struct job *job);
