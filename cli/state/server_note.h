/* A server leaves a note in its state folder, so that later commands on that folder find its config
 * and do not start an SQLite store beside its PostgreSQL one. */
#pragma once
#include "config/config.h"

#define SERVER_NOTE "server.json"

struct server_note {
    char *config; /* the config's path, or NULL */
    bool is_own;  /* this user wrote it. Another's must not choose a config, which names programs */
    bool is_on_postgres;
};

/* A failure is only logged, since the server can work without it. */
void server_note_write(const char *folder, const struct config *config);
/* Returns a zeroed note if there is none. The caller frees its `config`. */
struct server_note server_note_read(const char *folder);
