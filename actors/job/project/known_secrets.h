/* Collects the secrets that a project and its history are searched for. */
#pragma once
#include "config/config.h"
#include "overlay/withhold.h"

/* Blocks. Learns every secret of the config that can be read without running a command. */
void known_secrets_learn(const struct config *config);
/* Returns a copy of the config sections that known_secrets_learn reads. */
struct config known_secrets_copy_config(const struct config *config);
/* Returns a finder for the secrets that are known now. */
struct secret_finder known_secrets_finder(void);
