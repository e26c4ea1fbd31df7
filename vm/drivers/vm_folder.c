#include "vm/drivers/vm_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "base/spawner.h"
#include "vm/ssh/key.h"
#include "vm/ssh/ssh.h"

#define KEPT_MARKER "kept"
#define CLIENT_KEY "client_key"
#define KNOWN_HOSTS "known_hosts"
#define MAX_KEPT_OUTPUT (8 * KIB)

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

struct vm_folder vm_folder_open(const char *state, const char *kind, const char *name)
{
    char *path = xformat("%s/%s/%s", state, kind, name);
    return (struct vm_folder){path, open_folder(path), -1};
}

struct vm_folder vm_folder_of(const struct vm_spec *spec, const char *kind, const cJSON *record)
{
    return vm_folder_open(spec->state, kind, json_string(record, "name", "unnamed"));
}

int vm_folder_make(const struct vm_spec *spec, struct vm_folder *folder, struct error *err)
{
    char *parent = path_parent(folder->path);
    int result = folder_make(parent, 0700, err);
    close_fd(&folder->fd);
    if (result == 0 &&
        ((folder->lock = open_folder(parent)) < 0 || flock(folder->lock, LOCK_SH) < 0 ||
         (mkdir(folder->path, 0700) < 0 && errno != EEXIST) ||
         (folder->fd = open_folder(folder->path)) < 0))
        result = error_errno(err, "cannot make %s", folder->path);
    free(parent);
    if (result == 0 && json_bool(spec->settings, "keep", false))
        return vm_folder_keep(folder, err);
    return result;
}

static bool is_kept(const struct vm_folder *folder)
{
    return faccessat(folder->fd, KEPT_MARKER, F_OK, 0) == 0;
}

int vm_folder_keep(const struct vm_folder *folder, struct error *err)
{
    return is_kept(folder) ? 0 : vm_folder_write(folder, KEPT_MARKER, 0600, "", err);
}

int vm_folder_write(const struct vm_folder *folder, const char *name, mode_t mode, const char *text,
                    struct error *err)
{
    unlinkat(folder->fd, name, 0);
    if (file_create_at(folder->fd, name, mode, text, strlen(text)) < 0)
        return error_errno(err, "cannot write %s/%s", folder->path, name);
    return 0;
}

int vm_folder_write_guest(const struct vm_folder *folder, const char *name, struct error *err)
{
    struct buf program = guest_program();
    unlinkat(folder->fd, name, 0);
    if (file_create_at(folder->fd, name, 0755, program.data, program.size) < 0 ||
        fchmodat(folder->fd, name, 0755, 0) < 0)
        return error_errno(err, "cannot write the guest in %s", folder->path);
    return 0;
}

int vm_folder_remove(const struct vm_folder *folder, struct error *err)
{
    if (folder_remove_at(AT_FDCWD, folder->path) < 0)
        return error_errno(err, "cannot remove %s", folder->path);
    return 0;
}

void vm_folder_release(struct vm_folder *folder)
{
    close_fd(&folder->fd);
    close_fd(&folder->lock);
    string_set(&folder->path, NULL);
}

int vm_folder_make_host_key(const struct vm_folder *folder, struct buf *host_key, struct error *err)
{
    struct buf known = {0};
    buf_puts(&known, "vm ");
    int result = ssh_key_generate(host_key, &known, err);
    if (result == 0)
        result = vm_folder_write(folder, KNOWN_HOSTS, 0600, known.data, err);
    buf_release(&known);
    return result;
}

int vm_folder_make_client_key(const struct vm_folder *folder, struct buf *authorized_keys,
                              struct error *err)
{
    struct buf key = {0};
    int result = ssh_key_generate(&key, authorized_keys, err);
    if (result == 0)
        result = vm_folder_write(folder, CLIENT_KEY, 0600, key.data, err);
    buf_release(&key);
    return result;
}

struct stream *vm_folder_log_in(const struct vm_spec *spec, const struct vm_folder *folder,
                                int socket, const char *user, const char *command,
                                struct error *err)
{
    char *key = path_join(folder->path, CLIENT_KEY), *known = path_join(folder->path, KNOWN_HOSTS);
    struct ssh_login login = {.user = user,
                              .key = access(key, F_OK) == 0 ? key : NULL,
                              .known_hosts = known,
                              .command = command};
    struct timeout timeout = vm_timeout(spec);
    struct stream *stream = ssh_open(socket, &login, &timeout, err);
    free(known);
    free(key);
    return stream;
}

int vm_folder_start(const struct vm_folder *folder, const struct list *argv, struct error *err)
{
    int output[2] = {-1, -1}, handle = -1, null = open("/dev/null", O_RDWR | O_CLOEXEC);
    struct list env = {0};
    const char *path = getenv("PATH");
    list_take(&env, xformat("PATH=%s", path ? path : "/usr/bin:/bin"));
    struct spawn spawn = {.argv = argv, .env = &env, .detached = true, .folder = folder->path};
    unlinkat(folder->fd, VM_FOLDER_SOCKET, 0);
    int listener = socket_in_folder(folder->fd, VM_FOLDER_SOCKET, true);
    if (null < 0 || listener < 0 || pipe2(output, O_CLOEXEC) < 0)
        error_fill_errno(err, "cannot start a VM in %s", folder->path);
    else
        handle = spawn_child(&spawn, (int[]){null, output[1], output[1], listener}, 4, err);
    list_release(&env);
    if (handle < 0)
        close_fd(&output[0]);
    close_fd(&handle);
    close_fd(&null);
    close_fd(&listener);
    close_fd(&output[1]);
    return output[0];
}

int vm_folder_wait_for_output(int pipe, const char *mark, const struct timeout *timeout,
                              struct buf *output, struct error *err)
{
    while (!memmem(buf_text(output), output->size, mark, strlen(mark))) {
        if (timeout_wait(timeout, pipe, POLLIN, err) < 0)
            return -1;
        buf_drop_front(output, output->size - MIN(output->size, MAX_KEPT_OUTPUT));
        ssize_t got = read(pipe, buf_reserve(output, KIB), KIB);
        buf_resize(output, output->size + (size_t)MAX(got, 0));
        if (got <= 0)
            return error_set(err, ERR_GONE, NULL, "the VM has ended");
    }
    return 0;
}

static bool errno_means_no_listener(void)
{
    return errno == ENOENT || errno == ECONNREFUSED;
}

int vm_folder_connect(const struct vm_folder *folder, struct error *err)
{
    int socket = socket_in_folder(folder->fd, VM_FOLDER_SOCKET, false);
    if (socket >= 0)
        return socket;
    if (errno_means_no_listener())
        return error_set(err, ERR_GONE, NULL, "the VM has ended");
    return error_set(err, ERR_UNAVAILABLE, NULL, "cannot reach the VM: %s", strerror(errno));
}

/* A real connection would reset the VM's orphan timeout. So this connects with the wrong socket
 * type, which always fails, but with an errno that shows whether a process holds the other end. */
static bool is_alive(const struct vm_folder *folder)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" VM_FOLDER_SOCKET,
             folder->fd);
    bool dead = folder->fd >= 0 && probe >= 0 &&
                connect(probe, (struct sockaddr *)&address, sizeof address) < 0 &&
                errno_means_no_listener();
    close_fd(&probe);
    return !dead;
}

/* SO_PEERCRED gives the listener's pid. The pid is trusted only if the socket is still alive after
 * the pidfd has been opened, which proves that the pid was not reused. */
int vm_folder_process(const struct vm_folder *folder, pid_t *id)
{
    struct ucred peer = {0};
    int socket = socket_in_folder(folder->fd, VM_FOLDER_SOCKET, false), process = -1;
    if (socket >= 0 &&
        getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        peer.pid > 1)
        process = pidfd_open(peer.pid, 0);
    close_fd(&socket);
    if (process >= 0 && !is_alive(folder))
        close_fd(&process);
    *id = peer.pid;
    return process;
}

int vm_folder_stop(const struct vm_spec *spec, const struct vm_folder *folder, int signal,
                   struct error *err)
{
    struct timeout timeout = {vm_timeout(spec).deadline, NULL};
    int process = vm_folder_process(folder, &(pid_t){0}), result = 0;
    if (process >= 0 && pidfd_send_signal(process, signal, NULL, 0) == 0)
        result = timeout_wait(&timeout, process, POLLIN, err);
    close_fd(&process);
    return result;
}

int vm_folders_list(const char *state, const char *kind, cJSON *records, struct error *err)
{
    char *path = path_join(state, kind);
    struct list names = {0};
    int parent = open_folder(path), result = 0;
    if (parent < 0 ? errno != ENOENT : folder_list(parent, &names) < 0)
        result = error_errno(err, "cannot list %s", path);
    for (size_t i = 0; i < names.count; i++)
        json_set_string(json_push(records), "name", names.items[i]);
    close_fd(&parent);
    list_release(&names);
    free(path);
    return result;
}

void vm_folders_sweep(const char *state, const char *kind, const struct list *spared,
                      int (*remove)(const struct vm_folder *folder, struct error *err))
{
    char *path = path_join(state, kind);
    struct list names = {0}, dead = {0};
    struct error err;
    int parent = open_folder(path);
    if (parent >= 0 && flock(parent, LOCK_EX | LOCK_NB) == 0)
        folder_list(parent, &names);
    for (size_t i = 0; i < names.count; i++) {
        struct vm_folder folder = vm_folder_open(state, kind, names.items[i]);
        if (!is_alive(&folder) && !is_kept(&folder) &&
            !(spared && list_has(spared, names.items[i])))
            list_add(&dead, names.items[i]);
        vm_folder_release(&folder);
    }
    close_fd(&parent);
    for (size_t i = 0; i < dead.count; i++) {
        struct vm_folder folder = vm_folder_open(state, kind, dead.items[i]);
        if (remove(&folder, &err) < 0)
            log_failure(LOG_WARN, &err, "cannot clean up after the exited VM %s", dead.items[i]);
        else
            log_debug("cleaned up after the exited VM %s", dead.items[i]);
        vm_folder_release(&folder);
    }
    list_release(&names);
    list_release(&dead);
    free(path);
}
