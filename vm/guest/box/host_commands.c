/* The "host" mode, with which a server manages its sandboxes and snapshots on an ssh host. It runs
 * outside any sandbox. Its arguments are the path root/NAME (see host_store.h), and one of:
 *
 *   remove
 *   save SNAPSHOT KIND MAX_BYTES LIFETIME_S end|copy
 *
 * "save" answers with the snapshot's size. With "end" it also removes the sandbox, and adds the
 * word "removed" if that worked. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/file.h"
#include "vm/box/box_snapshots.h"
#include "vm/guest/box/host_box.h"
#include "vm/guest/box/host_store.h"
#include "vm/guest/guest.h"
#include "vm/guest/report.h"

static int stop(struct error *err)
{
    flock(guest.folder_fd, LOCK_EX);
    return host_box_stop(err);
}

/* A server also removes a snapshot that has lost its name, whose layer only a sweep can find. */
static int remove_by_name(struct error *err)
{
    if (guest.folder_fd >= 0)
        return stop(err) < 0 ? -1 : host_store_remove(guest.folder, err);
    char *store = host_store_snapshots(guest.folder);
    int result = host_store_remove(guest.folder, err);
    box_snapshots_sweep(store);
    free(store);
    return result;
}

static int save(char **arguments, const char *path, struct buf *answer, struct error *err)
{
    struct vm_snapshot snapshot = {.name = arguments[0],
                                   .kind = (enum snapshot_kind)arguments[1][0],
                                   .max_bytes = strtoll(arguments[2], NULL, 10),
                                   .ends_vm = streq(arguments[4], "end")};
    if ((snapshot.ends_vm && stop(err) < 0) ||
        host_store_set_lifetime(path, strtoll(arguments[3], NULL, 10), err) < 0)
        return -1;
    char *store = host_store_snapshots(path);
    int result = box_snapshot_save(store, guest.folder_fd, guest.folder_fd, &snapshot, err);
    free(store);
    buf_printf(answer, "%lld", (long long)snapshot.bytes);
    if (result == 0 && snapshot.ends_vm && host_store_remove(guest.folder, err) == 0)
        buf_puts(answer, " removed");
    return result;
}

int host_command_main(char **arguments)
{
    struct error err;
    struct buf answer = {0};
    size_t count = 2;
    while (arguments[count])
        count++;
    guest.folder = arguments[0];
    guest.folder_fd = open(guest.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    char *saved = NULL;
    int result;
    report_working();
    if (count == 7 && streq(arguments[1], "save")) {
        saved = host_store_sibling(guest.folder, arguments[2]);
        result = save(arguments + 2, saved, &answer, &err);
    } else if (count == 2 && streq(arguments[1], "remove")) {
        result = remove_by_name(&err);
    } else {
        result = error_set(&err, ERR_FAILED, NULL, "unknown command %s", arguments[1]);
    }
    close_fd(&guest.folder_fd);
    if (result < 0)
        report_failure(&err);
    else
        report_ready(buf_text(&answer));
    /* The server does not wait for the rest. */
    host_store_sweep(guest.folder);
    if (saved)
        host_store_make_room(saved);
    buf_release(&answer);
    free(saved);
    return result < 0;
}
