#include "actors/vm/home_server.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "vm/driver.h"

#define NAME_DIGITS 16

/* Returns false if the file could not be created, as when another process was first. */
static bool create_name_file(const char *path, const char *name)
{
    struct error err;
    char *temporary = xformat("%s-%s", path, name);
    bool is_written = file_replace(temporary, 0600, name, NAME_DIGITS, &err) == 0;
    if (!is_written)
        log_failure(LOG_WARN, &err, "cannot store this server's site name");
    bool is_created = is_written && link(temporary, path) == 0;
    unlink(temporary);
    free(temporary);
    return is_created;
}

/* Host names change and are not always unique, so the site's name is random. It is chosen once, and
 * kept in the state folder. */
static void read_name(const struct store *store, struct buf *name)
{
    char *path = path_join(store->folder, "site"), random[NAME_DIGITS + 1];
    if (file_read_at(AT_FDCWD, path, 0, NAME_DIGITS, name) < 0) {
        random_hex(random, NAME_DIGITS);
        if (create_name_file(path, random) ||
            file_read_at(AT_FDCWD, path, 0, NAME_DIGITS, name) < 0)
            buf_puts(name, random);
    }
    free(path);
}

void home_server_of(const struct store *store, const cJSON *settings, struct buf *name)
{
    if (store_is_shared(store) && driver_for(settings) != &command_driver &&
        !json_get(settings, "hosts"))
        read_name(store, name);
}

void home_server_set(const struct store *store, struct vm_record *record)
{
    struct buf name = {0};
    home_server_of(store, record->settings, &name);
    if (name.size)
        string_set(&record->site, name.data);
    buf_release(&name);
}

bool home_server_is_other(const struct store *store, const struct vm_record *record)
{
    const char *site = record->site;
    struct buf name = {0};
    if (site)
        read_name(store, &name);
    bool is_other = site && !streq(site, buf_text(&name));
    buf_release(&name);
    return is_other;
}
