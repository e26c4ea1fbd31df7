/* Links to a server's web page, for text that people read elsewhere. */
#pragma once
#include "config/config.h"

/* Returns the address of a job's page, or NULL if the config has no "server.url". `owner` is a
 * user's name, or NULL. */
char *server_url_of_job(const struct config *config, const char *owner, const char *id);
