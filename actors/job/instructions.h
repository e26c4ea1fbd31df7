/* Reads the project's AGENTS.md files for the system prompt. */
#pragma once
#include "actors/job/base.h"

/* Blocks, as a work function on a struct base_work. */
int instructions_read(void *work, const atomic_bool *cancelled, struct error *err);
