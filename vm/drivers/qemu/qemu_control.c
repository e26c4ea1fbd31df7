#include "vm/drivers/qemu/qemu_control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define MONITOR "qmp.sock"
#define INIT_PIPE "orders"
#define PORT "port"
#define FIRST_PORT 2
#define LAST_PORT 9

struct monitor {
    int socket;
    struct buf received;
    const struct timeout *timeout;
    struct error *err;
};

int qemu_control_prepare(const struct vm_folder *folder, struct list *argv, struct error *err)
{
    static const char *const pipes[] = {INIT_PIPE ".in", INIT_PIPE ".out"};
    for (size_t i = 0; i < COUNT(pipes); i++)
        if (mkfifoat(folder->fd, pipes[i], 0600) < 0 && errno != EEXIST)
            return error_errno(err, "cannot make %s/%s", folder->path, pipes[i]);
    list_add_all(argv, "-qmp", "unix:" MONITOR ",server=on,wait=off", "-device", NULL);
    list_take(argv, xformat("virtio-serial-pci,max_ports=%d", LAST_PORT + 1));
    list_add_all(argv, "-chardev", "pipe,id=orders,path=" INIT_PIPE, "-device",
                 "virtserialport,chardev=orders,nr=1", NULL);
    for (int n = FIRST_PORT; n <= LAST_PORT; n++) {
        list_add(argv, "-chardev");
        list_take(argv, xformat("socket,id=" PORT "%d,path=" PORT "%d,server=on,wait=off", n, n));
        list_add(argv, "-device");
        list_take(argv, xformat("virtserialport,chardev=" PORT "%d,nr=%d", n, n));
    }
    return 0;
}

static int fail_as_gone(struct error *err)
{
    return error_set(err, ERR_GONE, NULL, "the VM has ended");
}

static cJSON *receive(struct monitor *m)
{
    struct buf *in = &m->received;
    const char *end;
    while (!(end = memchr(buf_text(in), '\n', in->size))) {
        if (timeout_wait(m->timeout, m->socket, POLLIN, m->err) < 0)
            return NULL;
        ssize_t got = read(m->socket, buf_reserve(in, 4 * KIB), 4 * KIB);
        if (got <= 0) {
            fail_as_gone(m->err);
            return NULL;
        }
        buf_resize(in, in->size + (size_t)got);
    }
    size_t size = (size_t)(end + 1 - in->data);
    cJSON *message = json_parse(in->data, size);
    buf_drop_front(in, size);
    return message ? message : cJSON_CreateObject();
}

/* Returns the command's result, or NULL. QMP's greeting and events are skipped. */
static cJSON *execute(struct monitor *m, const char *command)
{
    char request[64];
    int size = snprintf(request, sizeof request, "{\"execute\":\"%s\"}\n", command);
    send(m->socket, request, (size_t)size, MSG_NOSIGNAL);
    for (cJSON *message; (message = receive(m));) {
        cJSON *value = cJSON_DetachItemFromObjectCaseSensitive(message, "return");
        const cJSON *refusal = json_get(message, "error");
        if (refusal)
            error_fill(m->err, ERR_FAILED, NULL, "QEMU refuses \"%s\": %s", command,
                       json_string(refusal, "desc", "no cause given"));
        bool answered = value || refusal;
        cJSON_Delete(message);
        if (answered)
            return value;
    }
    return NULL;
}

static int run(struct monitor *m, const char *command)
{
    cJSON *value = execute(m, command);
    int result = value ? 0 : -1;
    cJSON_Delete(value);
    return result;
}

static int pause_briefly(const struct timeout *timeout, const char *cause, struct error *err)
{
    if (timeout->cancelled && *timeout->cancelled)
        return error_set(err, ERR_CANCELLED, NULL, "cancelled");
    if (clock_steady() > timeout->deadline)
        return error_set(err, ERR_UNAVAILABLE, NULL, "%s", cause);
    poll(NULL, 0, 20);
    return 0;
}

/* QEMU serves one client at a time, so an open monitor also acts as a lock. */
static int monitor_open(struct monitor *m, const struct vm_folder *folder)
{
    while ((m->socket = socket_in_folder(folder->fd, MONITOR, false)) < 0) {
        if (errno == ENOENT || errno == ECONNREFUSED)
            return fail_as_gone(m->err);
        if (pause_briefly(m->timeout, "QEMU's monitor does not answer", m->err) < 0)
            return -1;
    }
    return run(m, "qmp_capabilities");
}

static void monitor_close(struct monitor *m)
{
    close_fd(&m->socket);
    buf_release(&m->received);
}

int qemu_monitor_command(const struct vm_folder *folder, const char *command,
                         const struct timeout *timeout, struct error *err)
{
    struct monitor m = {.timeout = timeout, .err = err};
    int result = monitor_open(&m, folder);
    if (result == 0)
        result = run(&m, command);
    monitor_close(&m);
    return result;
}

int qemu_hold_paused(const struct vm_folder *folder, const struct timeout *timeout,
                     struct error *err)
{
    struct monitor m = {.timeout = timeout, .err = err};
    if (monitor_open(&m, folder) < 0 || run(&m, "stop") < 0)
        monitor_close(&m);
    buf_release(&m.received);
    return m.socket;
}

int qemu_send_to_init(const struct vm_folder *folder, const char *lines, struct error *err)
{
    int pipe = openat(folder->fd, INIT_PIPE ".in", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (pipe < 0 || write(pipe, lines, strlen(lines)) != (ssize_t)strlen(lines)) {
        error_fill(err, ERR_UNAVAILABLE, NULL, "cannot send a command to the VM: %s",
                   strerror(errno));
        close_fd(&pipe);
    }
    return pipe;
}

/* Returns the lowest port that both sides have closed, so that no data from its last use remains,
 * or 0 if there is none. */
static int find_free_port(const cJSON *devices)
{
    const cJSON *device;
    int lowest = 0;
    cJSON_ArrayForEach(device, devices) {
        const char *label = json_string(device, "label", "");
        int number = starts_with(label, PORT) ? (int)strtol(label + strlen(PORT), NULL, 10) : 0;
        if (number && (!lowest || number < lowest) && !json_bool(device, "frontend-open", true) &&
            starts_with(json_string(device, "filename", ""), "disconnected:"))
            lowest = number;
    }
    return lowest;
}

static int await_free_port(struct monitor *m)
{
    for (cJSON *devices; (devices = execute(m, "query-chardev"));) {
        int number = find_free_port(devices);
        cJSON_Delete(devices);
        if (number)
            return number;
        if (pause_briefly(m->timeout, "all of the VM's ports are in use", m->err) < 0)
            break;
    }
    return -1;
}

static int open_port(const struct vm_folder *folder, const char *init_command, int number,
                     struct error *err)
{
    char *name = xformat(PORT "%d", number);
    char *lines = xformat("clock %lld\n%s %d\n", (long long)clock_wall(), init_command, number);
    int socket = socket_in_folder(folder->fd, name, false), pipe = -1;
    if (socket < 0)
        error_fill(err, ERR_UNAVAILABLE, NULL, "cannot reach the VM: %s", strerror(errno));
    else if ((pipe = qemu_send_to_init(folder, lines, err)) < 0)
        close_fd(&socket);
    close_fd(&pipe);
    free(lines);
    free(name);
    return socket;
}

int qemu_open_port(const struct vm_folder *folder, const char *init_command,
                   const struct timeout *timeout, struct error *err)
{
    struct monitor m = {.timeout = timeout, .err = err};
    int number = -1;
    if (monitor_open(&m, folder) == 0 && run(&m, "cont") == 0)
        number = await_free_port(&m);
    int socket = number < 0 ? -1 : open_port(folder, init_command, number, err);
    monitor_close(&m);
    return socket;
}
