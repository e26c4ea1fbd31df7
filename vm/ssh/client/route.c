#include "vm/ssh/client/route.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/path.h"
#include "vm/pipe_stream.h"
#include "vm/ssh/client/command.h"
#include "vm/ssh/client/diagnosis.h"

#define MAX_JUMPS 8
#define MAX_LOG (256 * KIB)
/* The quotes keep a login that echoes its input from seeming ready. */
#define GREETING "exec 2>&1; echo reins-shell-''ready\n"
#define READY "reins-shell-ready\n"

struct route {
    const struct ssh_options *options;
    const char *config;
    const struct timeout *timeout;
    struct error *err;
    /* The destination comes first. Each hop is reached through the one after it. */
    struct ssh_hop hops[1 + MAX_JUMPS];
    size_t count;
};

/* ssh offers an agent's other keys before the named ones, which can use up a low MaxAuthTries.
 * These are the addresses where it did. Repeating that failure could get this machine banned. */
static struct map impatient_hosts;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_impatient(const struct ssh_hop *hop)
{
    pthread_mutex_lock(&lock);
    bool is_listed = map_get(&impatient_hosts, hop->address);
    pthread_mutex_unlock(&lock);
    return is_listed;
}

static void set_impatient(const struct ssh_hop *hop, bool is_listed)
{
    pthread_mutex_lock(&lock);
    if (is_listed)
        map_put(&impatient_hosts, hop->address, &impatient_hosts);
    else
        map_remove(&impatient_hosts, hop->address);
    pthread_mutex_unlock(&lock);
}

/* Only the destination is restricted to "key". A jump host tries it first, but may need another. */
static void apply_options(const struct ssh_options *options, struct ssh_hop *hop, bool is_jump)
{
    if (options->known_hosts) {
        hop->known_hosts = options->known_hosts;
        hop->forces_known_hosts = true;
        hop->trusts_nothing_else = true;
    }
    hop->key = options->key;
    hop->offers_only_named_keys = (options->key && !is_jump) || is_impatient(hop);
}

static int fail_at(struct route *route, size_t hop)
{
    if (hop)
        error_context(route->err, "the jump host %s", route->hops[hop].address);
    return -1;
}

/* Adds a hop and, recursively, its jump hosts. As in ssh, the last of `jumps` is reached through
 * the others, and only the first one uses the ProxyJump or ProxyCommand of its own config. */
static int add_hop(struct route *route, const char *address, const char *jumps)
{
    size_t index = route->count;
    if (index == COUNT(route->hops))
        return error_set(route->err, ERR_FAILED, "Give the jump host itself \"ProxyJump none\".",
                         "the route has more than %d jump hosts, or goes in a circle", MAX_JUMPS);
    struct ssh_hop *hop = &route->hops[route->count++];
    if (ssh_hop_find(hop, address, route->config, route->timeout, route->err) < 0)
        return fail_at(route, index);
    apply_options(route->options, hop, index > 0);
    hop->ignores_proxy = jumps != NULL;
    jumps = jumps ? jumps : hop->jump;
    if (!jumps || streq(jumps, "none"))
        return 0;
    const char *comma = strrchr(jumps, ',');
    char *others = comma ? xmemdup(jumps, (size_t)(comma - jumps)) : NULL;
    int result = add_hop(route, comma ? comma + 1 : jumps, others);
    free(others);
    return result;
}

/* Adds what `fd` holds now to `text`, of which only the end is kept. Returns what read returned. */
static ssize_t read_more(int fd, struct buf *text)
{
    char bytes[64 * KIB];
    ssize_t got = read(fd, bytes, sizeof bytes);
    for (ssize_t i = 0; i < got; i++)
        buf_putc(text, bytes[i] ? bytes[i] : ' ');
    buf_drop_front(text, text->size - MIN(text->size, MAX_LOG));
    return got;
}

enum login_outcome { LOGIN_PENDING, LOGIN_DONE, LOGIN_ENDED, LOGIN_TIMED_OUT, LOGIN_CANCELLED };

/* Waits until the shell answers. `log` gets ssh's stderr, and then what the login printed. */
static enum login_outcome await_shell(struct stream *ssh, const struct timeout *timeout,
                                      struct buf *log)
{
    struct pollfd watch[] = {{ssh->fd, POLLIN, 0}, {pipe_stream_errors(ssh), POLLIN, 0}};
    struct buf printed = {0};
    enum login_outcome outcome = LOGIN_PENDING;
    send(ssh->fd, GREETING, strlen(GREETING), MSG_NOSIGNAL);
    while (outcome == LOGIN_PENDING) {
        bool has_output = poll(watch, COUNT(watch), 100) > 0 && watch[0].revents;
        if (has_output && read_more(ssh->fd, &printed) <= 0)
            outcome = LOGIN_ENDED;
        else if (strstr(buf_text(&printed), READY))
            outcome = LOGIN_DONE;
        else if (timeout->cancelled && *timeout->cancelled)
            outcome = LOGIN_CANCELLED;
        else if (clock_steady() > timeout->deadline)
            outcome = LOGIN_TIMED_OUT;
        if (watch[1].fd >= 0 && read_more(watch[1].fd, log) == 0)
            watch[1].fd = -1;
    }
    buf_printf(log, "\n%s", buf_text(&printed));
    buf_release(&printed);
    return outcome;
}

static struct stream *start_ssh(const struct route *route)
{
    struct list argv = {0}, env = {0};
    ssh_command_write(route->hops, route->count, route->config, &argv, &env);
    struct stream *ssh = pipe_stream_open(&(struct spawn){.argv = &argv, .env = &env}, route->err);
    list_release(&argv);
    list_release(&env);
    return ssh;
}

static struct stream *try_route(struct route *route, struct ssh_failure *failure)
{
    struct buf log = {0};
    struct stream *ssh = start_ssh(route);
    *failure = (struct ssh_failure){0};
    if (!ssh)
        return NULL;
    enum login_outcome outcome = await_shell(ssh, route->timeout, &log);
    if (outcome == LOGIN_CANCELLED)
        error_fill(route->err, ERR_CANCELLED, NULL, "cancelled");
    else if (outcome != LOGIN_DONE)
        *failure =
            ssh_diagnose(route->hops, route->count, &log, outcome == LOGIN_TIMED_OUT, route->err);
    buf_release(&log);
    if (outcome == LOGIN_DONE)
        return ssh;
    ssh->close(ssh);
    return NULL;
}

static struct stream *connect_hops(struct route *route)
{
    struct ssh_failure failure, crowded = {0};
    struct error first_error;
    struct stream *ssh;
    while (!(ssh = try_route(route, &failure)) && failure.has_too_many_keys &&
           !route->hops[failure.hop].offers_only_named_keys) {
        crowded = failure;
        first_error = *route->err;
        route->hops[failure.hop].offers_only_named_keys = true;
        set_impatient(&route->hops[failure.hop], true);
    }
    if (ssh) {
        route->err->kind = ERR_NONE;
        return ssh;
    }
    if (route->err->kind == ERR_FAILED)
        set_impatient(&route->hops[failure.hop], false);
    if (route->err->kind == ERR_FAILED && crowded.has_too_many_keys && crowded.hop == failure.hop)
        *route->err = first_error;
    fail_at(route, failure.hop);
    return NULL;
}

struct stream *ssh_route_open(const char *address, const struct ssh_options *options,
                              const struct timeout *timeout, struct error *err)
{
    if (options->config && access(options->config, F_OK) < 0) {
        error_fill(err, ERR_FAILED, "Point the VM's \"ssh_config\" at a file.",
                   "cannot read %s: %s", options->config, strerror(errno));
        return NULL;
    }
    char *usual = path_absolute(NULL, SSH_USUAL_CONFIG);
    struct route route = {
        .options = options, .config = options->config, .timeout = timeout, .err = err};
    if (!route.config && ssh_unusual_home())
        route.config = access(usual, F_OK) == 0 ? usual : SSH_NO_CONFIG;
    struct stream *stream =
        add_hop(&route, address, options->jump) < 0 ? NULL : connect_hops(&route);
    for (size_t i = 0; i < route.count; i++)
        ssh_hop_release(&route.hops[i]);
    free(usual);
    return stream;
}
