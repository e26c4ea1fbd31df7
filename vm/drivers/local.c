/* A bubblewrap box on this machine, with an sshd inside. All that belongs to it lies in one folder
 * of the state, and it is reached through a socket there; so it outlives the reins that made it. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/spawner.h"
#include "base/text.h"
#include "vm/box_layout.h"
#include "vm/drivers/box_plan.h"
#include "vm/drivers/toolchains.h"
#include "vm/ssh.h"

static char *folder_of(const struct vm_spec *spec, const cJSON *record)
{
    return xformat("%s/boxes/%s", spec->state, json_string(record, "name", "unnamed"));
}

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int place(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    (void)err;
    struct toolchains tools;
    struct buf path = {0};
    toolchains_find(spec, &tools);
    for (size_t i = 0; i < tools.path.count; i++)
        buf_printf(&path, "%s%s", i ? ":" : "PATH=", tools.path.items[i]);
    list_take(&tools.variables, buf_detach(&path));
    list_add(&tools.variables, "SHELL=/bin/bash");
    json_set_strings(record, "env", &tools.variables);
    if (spec->personal)
        json_set_strings(record, "excluded", &spec->dependencies);
    toolchains_release(&tools);
    return 0;
}

static int explain_failure(const struct buf *said, struct error *err)
{
    struct buf line = {0};
    text_one_line(&line, said->size ? said->data : "bubblewrap ended without a word", 500);
    error_fill(err, ERR_FAILED,
               strstr(line.data, "cannot run bwrap")
                   ? "Install it (apt-get install bubblewrap), or name an ssh VM in the config."
                   : "Bubblewrap needs to make namespaces: allow unprivileged user namespaces (in "
                     "Docker, run with --privileged), or name an ssh VM in the config.",
               "the local box cannot start: %s", line.data);
    buf_release(&line);
    return -1;
}

static int await_ready(const struct vm_spec *spec, int pipe, struct error *err)
{
    struct buf said = {0};
    /* Not to be cancelled: a box that has not begun to listen could not be found and ended. */
    struct patience patience = {vm_patience(spec).deadline, NULL};
    int result = 0;
    while (result == 0 && !strstr(buf_text(&said), BOX_READY)) {
        ssize_t got = 0;
        if ((result = patience_wait(&patience, pipe, POLLIN, err)) == 0 &&
            (got = read(pipe, buf_reserve(&said, KIB), KIB)) <= 0)
            result = explain_failure(&said, err);
        buf_resize(&said, said.size + (size_t)MAX(got, 0));
    }
    buf_release(&said);
    return result;
}

static int start(const struct vm_spec *spec, int folder, const struct list *argv, struct error *err)
{
    int said[2] = {-1, -1}, handle = -1, null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int listener = socket_in_folder(folder, BOX_SOCKET, true);
    if (null < 0 || listener < 0 || pipe2(said, O_CLOEXEC) < 0)
        error_fill_errno(err, "cannot start the local box");
    else
        handle = spawn_child(&(struct spawn){.argv = argv, .detached = true, .folder = "/"},
                             (int[]){null, said[1], said[1], listener}, 4, err);
    close_fd(&null);
    close_fd(&listener);
    close_fd(&said[1]);
    int result = handle < 0 ? -1 : await_ready(spec, said[0], err);
    close_fd(&handle);
    close_fd(&said[0]);
    return result;
}

static int create(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    char *folder = folder_of(spec, record), *boxes = path_parent(folder);
    struct list argv = {0};
    int result = folder_make(boxes, 0700, err), all = open_folder(boxes), fd = -1;
    /* The sweeper takes a box that does not listen for dead, so it must wait for this one. */
    if (result == 0 && (all < 0 || flock(all, LOCK_SH) < 0 || mkdir(folder, 0700) < 0 ||
                        (fd = open_folder(folder)) < 0))
        result = error_errno(err, "cannot make %s", folder);
    if (result == 0)
        result = box_plan(spec, folder, fd, &argv, err) < 0 ? -1 : start(spec, fd, &argv, err);
    close_fd(&fd);
    close_fd(&all);
    list_release(&argv);
    free(boxes);
    free(folder);
    return result;
}

static int dial(const char *folder)
{
    int fd = open_folder(folder);
    int socket = fd < 0 ? -1 : socket_in_folder(fd, BOX_SOCKET, false);
    close_fd(&fd);
    return socket;
}

static bool dial_found_nothing(void)
{
    return errno == ENOENT || errno == ECONNREFUSED;
}

static struct stream *connect_to(const struct vm_spec *spec, const cJSON *record,
                                 struct guest_welcome *welcome, struct error *err)
{
    static const struct guest_place where = {
        .root = BOX_BIN, .folder = BOX_JOB, .workspace = BOX_WORKSPACE};
    char *folder = folder_of(spec, record), *key = path_join(folder, BOX_CLIENT_KEY);
    char *known_hosts = path_join(folder, BOX_KNOWN_HOSTS);
    struct ssh_login login = {
        .host = "box", .port = "22", .user = "agent", .key = key, .known_hosts = known_hosts};
    struct patience patience = vm_patience(spec);
    struct stream *stream = NULL;
    int socket = dial(folder);
    if (socket >= 0)
        stream =
            vm_meet_guest(spec, ssh_open(socket, &login, &patience, err), &where, welcome, err);
    else if (dial_found_nothing())
        error_fill(err, ERR_GONE, NULL, "the local box has ended");
    else
        error_fill(err, ERR_UNAVAILABLE, NULL, "cannot reach the local box: %s", strerror(errno));
    free(known_hosts);
    free(key);
    free(folder);
    return stream;
}

/* A handle on the box's process 1, or -1. Its id is trusted only if the box still listens once
 * the handle is open: then the id has not passed to another process. */
static int open_first_process(const char *folder)
{
    struct ucred peer = {0};
    int socket = dial(folder), process = -1;
    if (socket >= 0 &&
        getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        peer.pid > 1)
        process = pidfd_open(peer.pid, 0);
    close_fd(&socket);
    if (process >= 0 && (socket = dial(folder)) < 0)
        close_fd(&process);
    close_fd(&socket);
    return process;
}

static int destroy(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    char *folder = folder_of(spec, record);
    struct patience patience = vm_patience(spec);
    int process = open_first_process(folder), result = 0;
    patience.cancelled = NULL;
    if (process >= 0 && pidfd_send_signal(process, SIGKILL, NULL, 0) == 0)
        result = patience_wait(&patience, process, POLLIN, err);
    close_fd(&process);
    if (result == 0 && folder_remove_at(AT_FDCWD, folder) < 0)
        result = error_errno(err, "cannot remove %s", folder);
    free(folder);
    return result;
}

/* A connection would start an sshd and renew the box's time. A socket of the wrong type is turned
 * away instead, and in a way that tells whether anybody holds the other end. */
static bool is_alive(const char *folder)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = open_folder(folder), probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" BOX_SOCKET, fd);
    bool dead = fd >= 0 && probe >= 0 &&
                connect(probe, (struct sockaddr *)&address, sizeof address) < 0 &&
                dial_found_nothing();
    close_fd(&probe);
    close_fd(&fd);
    return !dead;
}

static void sweep(const char *state)
{
    char *boxes = path_join(state, "boxes");
    struct list names = {0}, dead = {0};
    int all = open_folder(boxes);
    if (all >= 0 && flock(all, LOCK_EX | LOCK_NB) == 0)
        folder_list(all, &names);
    for (size_t i = 0; i < names.count; i++) {
        char *folder = path_join(boxes, names.items[i]);
        if (!is_alive(folder))
            list_add(&dead, folder);
        free(folder);
    }
    close_fd(&all);
    for (size_t i = 0; i < dead.count; i++)
        folder_remove_at(AT_FDCWD, dead.items[i]);
    list_release(&names);
    list_release(&dead);
    free(boxes);
}

const struct driver local_driver = {.name = "local",
                                    .place = place,
                                    .create = create,
                                    .connect = connect_to,
                                    .destroy = destroy,
                                    .sweep = sweep};
