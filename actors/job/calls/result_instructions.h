/* A project can have instructions for some of its files. They are added to the result of the first
 * call that reads or changes such a file. */
#pragma once
#include "actors/runtime/actor.h"

struct job;

extern const struct topic result_instructions_topic;
/* For a tool's successful reply. If it returns true, it has taken ownership of the reply's body,
 * and records the result itself once it has looked for instructions. */
bool result_instructions_find(struct job *job, struct message *reply);
void result_instructions_on_found(void *self, struct message *reply);
