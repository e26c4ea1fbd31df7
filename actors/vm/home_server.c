#include "actors/vm/home_server.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "vm/driver.h"

#define NAME_DIGITS 16

/* Host names change, and are not always different; so the name is drawn once and kept in the state
 * folder. Of two that draw at once, the first to link stands. */
static void read_name(const struct store *store, struct buf *name)
{
    char *path = path_join(store->folder, "site"), random[NAME_DIGITS + 1];
    if (file_read_at(AT_FDCWD, path, 0, NAME_DIGITS, name) < 0) {
        struct error ignored;
        random_hex(random, NAME_DIGITS);
        char *drawn = xformat("%s-%s", path, random);
        bool stands =
            file_replace(drawn, 0600, random, NAME_DIGITS, &ignored) == 0 && link(drawn, path) == 0;
        unlink(drawn);
        free(drawn);
        if (stands || file_read_at(AT_FDCWD, path, 0, NAME_DIGITS, name) < 0)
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

void home_server_note(const struct store *store, cJSON *record)
{
    struct buf name = {0};
    home_server_of(store, json_get(record, "settings"), &name);
    if (name.size)
        json_set_string(record, "site", name.data);
    buf_release(&name);
}

bool home_server_is_other(const struct store *store, const cJSON *record)
{
    const char *site = json_string(record, "site", NULL);
    struct buf name = {0};
    if (site)
        read_name(store, &name);
    bool is_other = site && !streq(site, buf_text(&name));
    buf_release(&name);
    return is_other;
}
