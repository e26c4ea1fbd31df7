#include "cli/state/open_store.h"

#include "cli/state/command_roles.h"
#include "cli/state/server_note.h"

int refuse_second_store(const struct arguments *arguments, const char *folder, struct error *err)
{
    /* What was left by `store copy` can still be looked at, with a config of its own. */
    if (flag_text(arguments, "--config") && store_is_in(folder))
        return 0;
    struct server_note note = server_note_read(folder);
    if (note.is_on_postgres) {
        error_fill(err, ERR_USAGE, NULL,
                   "the server of %s has its store on PostgreSQL, and no usable config names it",
                   folder);
        error_remedy(err,
                     "Give the server's config, which was %s, with --config. To use SQLite in "
                     "that folder instead, delete its " SERVER_NOTE ".",
                     or_empty(note.config));
    }
    free(note.config);
    return note.is_on_postgres ? -1 : 0;
}

struct store *open_store_for(const struct arguments *arguments, const char *folder, const char *url,
                             struct error *err)
{
    const struct command *command = arguments->command;
    if (!url && refuse_second_store(arguments, folder, err) < 0)
        return NULL;
    if (command_has_role(command, ROLE_NEEDS_STORE) ||
        (flag_text(arguments, "--state") && command_has_role(command, ROLE_READS_STORE)))
        return store_open_existing(folder, url, err);
    return store_open(folder, url, err);
}
