#include "vm/ssh/ssh.h"

#include <errno.h>
#include <libssh2.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "vm/ssh/key.h"
#include "vm/ssh/known_hosts.h"

#define MAX_PACKET 32000
/* How much unacknowledged data to send to a local sshd. It must exceed 96 KiB, because OpenSSH does
 * not adjust the window before that. */
#define MAX_LOCAL_IN_FLIGHT (160 * KIB)

#if LIBSSH2_VERSION_NUM >= 0x010b01
#define SET_CALLBACK(session, kind, function)                                                      \
    libssh2_session_callback_set2(session, kind, (libssh2_cb_generic *)(function))
#else
#define SET_CALLBACK(session, kind, function)                                                      \
    libssh2_session_callback_set(session, kind, (void *)(function))
#endif

struct ssh {
    struct stream stream;
    /* The jump host's connection that carries this one and owns the socket, or NULL. */
    struct ssh *tunnel;
    LIBSSH2_SESSION *session;
    LIBSSH2_CHANNEL *channel;
    /* The call that left a packet half sent. libssh2 needs the same call repeated before any other
     * send. */
    enum { NEITHER, READING, WRITING } sending;
    size_t sending_size;
    bool is_local, awaits_window;
    unsigned long max_window;
};

/* The state of a connection that is being opened. */
struct login_attempt {
    struct ssh *ssh;
    const struct ssh_login *login;
    const struct timeout *timeout;
    struct error *err;
};

static bool is_blocked_on_send(const struct ssh *ssh)
{
    return libssh2_session_block_directions(ssh->session) & LIBSSH2_SESSION_BLOCK_OUTBOUND;
}

/* Returns true if writes to a local sshd should wait. For each packet that it receives, sshd copies
 * all the data that its shell has not read yet. Filling its 2 MiB window would be the largest cost
 * of uploading a project, and gains nothing without network latency. */
static bool should_throttle(struct ssh *ssh)
{
    unsigned long window = libssh2_channel_window_write(ssh->channel);
    ssh->max_window = MAX(ssh->max_window, window);
    return ssh->is_local && ssh->sending == NEITHER &&
           ssh->max_window - window > MAX_LOCAL_IN_FLIGHT;
}

/* The outermost connection decides, because a send through a tunnel may be waiting for data from
 * the jump host. */
static short stream_waits_for(struct stream *stream)
{
    struct ssh *ssh = (struct ssh *)stream;
    /* A read may already have consumed the window adjustment, so the socket would not become
     * readable. */
    if (ssh->awaits_window && !ssh->sending && libssh2_channel_window_write(ssh->channel) &&
        !should_throttle(ssh))
        return POLLOUT;
    while (ssh->tunnel)
        ssh = ssh->tunnel;
    return ssh->sending ? POLLOUT : POLLIN;
}

static ssize_t stream_read(struct stream *stream, void *bytes, size_t size)
{
    struct ssh *ssh = (struct ssh *)stream;
    if (ssh->sending == WRITING)
        return STREAM_AGAIN;
    ssize_t got = libssh2_channel_read(ssh->channel, bytes, size);
    ssh->sending = got == LIBSSH2_ERROR_EAGAIN && is_blocked_on_send(ssh) ? READING : NEITHER;
    if (got == LIBSSH2_ERROR_EAGAIN || (got == 0 && !libssh2_channel_eof(ssh->channel)))
        return STREAM_AGAIN;
    return got > 0 ? got : -1;
}

static ssize_t stream_write(struct stream *stream, const void *bytes, size_t size)
{
    struct ssh *ssh = (struct ssh *)stream;
    /* A zero-length read makes libssh2 process any window adjustment that has arrived. */
    if (should_throttle(ssh) && stream_read(stream, &(char){0}, 0) == -1)
        return -1;
    ssh->awaits_window = should_throttle(ssh);
    if (ssh->sending == READING || ssh->awaits_window)
        return STREAM_AGAIN;
    if (ssh->sending == NEITHER)
        ssh->sending_size = MIN(size, MAX_PACKET);
    ssize_t wrote = libssh2_channel_write(ssh->channel, bytes, ssh->sending_size);
    ssh->sending = wrote == LIBSSH2_ERROR_EAGAIN && is_blocked_on_send(ssh) ? WRITING : NEITHER;
    ssh->awaits_window = wrote <= 0 && !libssh2_channel_window_write(ssh->channel);
    if (wrote == LIBSSH2_ERROR_EAGAIN || wrote == 0)
        return STREAM_AGAIN;
    return wrote > 0 ? wrote : -1;
}

static void stream_close(struct stream *stream)
{
    struct ssh *ssh = (struct ssh *)stream;
    /* Once the socket is shut down, libssh2's disconnect messages fail at once and it frees
     * everything. */
    shutdown(stream->fd, SHUT_RDWR);
    for (int tries = 0; tries < 8 && libssh2_session_free(ssh->session) == LIBSSH2_ERROR_EAGAIN;)
        tries++;
    if (ssh->tunnel)
        stream_close(&ssh->tunnel->stream);
    else
        close(stream->fd);
    free(ssh);
}

static ssize_t as_socket_result(ssize_t moved)
{
    if (moved == STREAM_AGAIN)
        return -EAGAIN;
    return moved < 0 ? -ECONNRESET : moved;
}

static ssize_t tunnel_receive(libssh2_socket_t socket, void *bytes, size_t size, int flags,
                              void **tunnel)
{
    (void)socket;
    (void)flags;
    return as_socket_result(stream_read(*tunnel, bytes, size));
}

/* libssh2 treats a short send as a full socket and waits, so this writes as much as it can. */
static ssize_t tunnel_send(libssh2_socket_t socket, const void *bytes, size_t size, int flags,
                           void **tunnel)
{
    (void)socket;
    (void)flags;
    ssize_t wrote = 0;
    size_t done = 0;
    /* The inner session does not read until this is sent, so finish a half-done read with a
     * zero-length one. */
    if (((struct ssh *)*tunnel)->sending == READING && stream_read(*tunnel, &(char){0}, 0) == -1)
        return as_socket_result(-1);
    while (done < size &&
           (wrote = stream_write(*tunnel, (const char *)bytes + done, size - done)) > 0)
        done += (size_t)wrote;
    return done && wrote != -1 ? (ssize_t)done : as_socket_result(wrote);
}

/* If `code` is EAGAIN, waits for the socket. Returns true if the call should be repeated. */
static bool should_retry(struct login_attempt *a, int code)
{
    struct stream *stream = &a->ssh->stream;
    short events = is_blocked_on_send(a->ssh) ? POLLOUT : POLLIN;
    if (a->ssh->tunnel)
        events = stream_waits_for(stream);
    return code == LIBSSH2_ERROR_EAGAIN &&
           timeout_wait(a->timeout, stream->fd, events, a->err) == 0;
}

/* Repeats a libssh2 call until it stops returning EAGAIN. After a timeout, the socket is shut down
 * and the call repeated so that it fails, because only then does it free its state, such as the
 * keys of an exchange. */
#define AWAIT(a, call)                                                                             \
    ({                                                                                             \
        int code_;                                                                                 \
        while (should_retry((a), code_ = (call)))                                                  \
            ;                                                                                      \
        if (code_ == LIBSSH2_ERROR_EAGAIN && shutdown((a)->ssh->stream.fd, SHUT_RDWR) == 0)        \
            for (int tries_ = 0; tries_ < 8 && (call) == LIBSSH2_ERROR_EAGAIN;)                    \
                tries_++;                                                                          \
        code_;                                                                                     \
    })

static int fail(struct login_attempt *a, int code, const char *action)
{
    char *message = NULL;
    libssh2_session_last_error(a->ssh->session, &message, NULL, 0);
    if (code != LIBSSH2_ERROR_EAGAIN)
        error_fill(a->err, ERR_UNAVAILABLE, "Check that sshd runs there, and see its log.",
                   "cannot %s: %s", action, message ? message : "no cause given");
    return -1;
}

/* Unsupported names are filtered here, because libssh2 1.10 removes them with an overlapping
 * memcpy. */
static void add_if_supported(LIBSSH2_SESSION *session, struct buf *order, const char *algorithm)
{
    const char **supported = NULL;
    int count = libssh2_session_supported_algs(session, LIBSSH2_METHOD_HOSTKEY, &supported);
    for (int i = 0; i < count; i++)
        if (streq(supported[i], algorithm))
            buf_printf(order, "%s%s", order->size ? "," : "", algorithm);
    if (count > 0)
        libssh2_free(session, (void *)supported);
}

/* Prefers the key types that known_hosts lists for the host. libssh2 would otherwise choose ECDSA,
 * and fail if only another type is known. */
static void prefer_known_types(LIBSSH2_SESSION *session, const struct known_host *known)
{
    static const char *const algorithms[] = {"ssh-ed25519",
                                             "ecdsa-sha2-nistp256",
                                             "ecdsa-sha2-nistp384",
                                             "ecdsa-sha2-nistp521",
                                             "rsa-sha2-512",
                                             "rsa-sha2-256",
                                             "ssh-rsa"};
    struct buf order = {0};
    for (int listed = 1; listed >= 0; listed--)
        for (size_t i = 0; i < COUNT(algorithms); i++) {
            const char *type = starts_with(algorithms[i], "rsa-") ? "ssh-rsa" : algorithms[i];
            if (list_has(&known->types, type) == listed)
                add_if_supported(session, &order, algorithms[i]);
        }
    libssh2_session_method_pref(session, LIBSSH2_METHOD_HOSTKEY, order.data);
    buf_release(&order);
}

static int handshake(struct login_attempt *a)
{
    LIBSSH2_SESSION *session = a->ssh->session;
    const struct ssh_login *login = a->login;
    struct known_host known = {.file = login->known_hosts,
                               .host = login->key_alias ? login->key_alias : login->host,
                               .port = login->key_alias ? "22" : login->port,
                               .is_indirect = login->key_alias || a->ssh->tunnel};
    known_hosts_load(&known, login->known_hosts);
    for (size_t i = 0; i < login->more_known_hosts.count; i++)
        known_hosts_load(&known, login->more_known_hosts.items[i]);
    prefer_known_types(session, &known);
    int code = AWAIT(a, libssh2_session_handshake(session, a->ssh->stream.fd));
    size_t size = 0;
    const char *key = code == 0 ? libssh2_session_hostkey(session, &size, NULL) : NULL;
    int result = key ? known_hosts_check(&known, key, size, a->err) : fail(a, code, "start ssh");
    known_hosts_release(&known);
    return result;
}

static bool is_refusal(int code)
{
    return code == LIBSSH2_ERROR_AUTHENTICATION_FAILED || code == LIBSSH2_ERROR_FILE ||
           code == LIBSSH2_ERROR_PUBLICKEY_UNVERIFIED ||
           code == LIBSSH2_ERROR_KEYFILE_AUTH_FAILED || code == LIBSSH2_ERROR_METHOD_NONE ||
           code == LIBSSH2_ERROR_PROTO || code == -1;
}

static int log_in_with_file(struct login_attempt *a, const char *path)
{
    int code = AWAIT(
        a, libssh2_userauth_publickey_fromfile(a->ssh->session, a->login->user, NULL, path, ""));
    if (code == 0)
        return 0;
    return is_refusal(code) ? ssh_key_explain(path, a->login->user, a->err)
                            : fail(a, code, "log in");
}

static int log_in_with_agent(struct login_attempt *a)
{
    LIBSSH2_AGENT *agent = libssh2_agent_init(a->ssh->session);
    struct libssh2_agent_publickey *key = NULL;
    int code = -1;
    bool connected = agent && libssh2_agent_connect(agent) == 0;
    bool listed = connected && libssh2_agent_list_identities(agent) == 0, only_rsa = true;
    while (listed && code && code != LIBSSH2_ERROR_EAGAIN &&
           libssh2_agent_get_identity(agent, &key, key) == 0) {
        code = AWAIT(a, libssh2_agent_userauth(agent, a->login->user, key));
        only_rsa &= memmem(key->blob, MIN(key->blob_len, 16), "ssh-rsa", 7) != NULL;
        if (code && only_rsa && ssh_rsa_is_outdated())
            error_fill(a->err, ERR_FAILED, "Add an Ed25519 key to the agent and to the host.",
                       "ssh-agent has only RSA keys, which libssh2 %s can sign with only by SHA-1",
                       libssh2_version(0));
        else if (code && code != LIBSSH2_ERROR_EAGAIN)
            error_fill(a->err, ERR_FAILED, "Add one of them to that user's authorized_keys.",
                       "every key in ssh-agent is refused for the user %s", a->login->user);
    }
    if (agent)
        libssh2_agent_free(agent);
    return code ? -1 : 0;
}

/* Listing the authentication methods is itself a login attempt with the method "none". */
static int try_without_key(LIBSSH2_SESSION *session, const char *user)
{
    if (libssh2_userauth_list(session, user, (unsigned)strlen(user)))
        return LIBSSH2_ERROR_AUTHENTICATION_FAILED;
    return libssh2_userauth_authenticated(session) ? 0 : libssh2_session_last_errno(session);
}

static int log_in(struct login_attempt *a)
{
    const struct list *files = &a->login->identities;
    if (a->login->needs_no_key) {
        int code = AWAIT(a, try_without_key(a->ssh->session, a->login->user));
        return code == 0 ? 0 : fail(a, code, "log in");
    }
    if (a->login->key)
        return log_in_with_file(a, a->login->key);
    error_fill(a->err, ERR_FAILED, "Name a key file as the VM's \"key\", or load one with ssh-add.",
               "there is no key to log in with");
    /* Key files are tried first, because an agent with many keys could use up sshd's
     * MaxAuthTries. */
    for (size_t i = 0; i < files->count && a->err->kind == ERR_FAILED; i++)
        if (access(files->items[i], R_OK) == 0 && log_in_with_file(a, files->items[i]) == 0)
            return 0;
    return a->err->kind == ERR_FAILED ? log_in_with_agent(a) : -1;
}

static int try_channel(struct ssh *ssh)
{
    ssh->channel = libssh2_channel_open_session(ssh->session);
    return ssh->channel ? 0 : libssh2_session_last_errno(ssh->session);
}

static int start_shell(struct login_attempt *a)
{
    int code = AWAIT(a, try_channel(a->ssh));
    if (code == 0)
        code = AWAIT(a, libssh2_channel_handle_extended_data2(a->ssh->channel,
                                                              LIBSSH2_CHANNEL_EXTENDED_DATA_MERGE));
    /* The login shell may be any shell, so the command uses no special syntax. */
    const char *command = a->login->command ? a->login->command : "exec bash --norc -s";
    if (code == 0)
        code = AWAIT(a, libssh2_channel_exec(a->ssh->channel, command));
    return code == 0 ? 0 : fail(a, code, "start a shell");
}

static int try_tunnel(struct ssh *ssh, const struct ssh_login *next)
{
    ssh->channel =
        libssh2_channel_direct_tcpip(ssh->session, next->host, (int)strtol(next->port, NULL, 10));
    return ssh->channel ? 0 : libssh2_session_last_errno(ssh->session);
}

static int start_tunnel(struct login_attempt *a, const struct ssh_login *next)
{
    int code = AWAIT(a, try_tunnel(a->ssh, next));
    if (code == 0)
        return 0;
    char *action = xformat("forward to port %s of %s", next->port, next->host);
    fail(a, code, action);
    free(action);
    if (code == LIBSSH2_ERROR_CHANNEL_FAILURE)
        error_remedy(a->err, "Check the address, and that the jump host allows TCP forwarding.");
    return -1;
}

static void start_library(void)
{
    libssh2_init(0);
}

static struct ssh *ssh_new(int socket, struct stream *tunnel)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    struct ssh *ssh = NEW(struct ssh);
    ssh->stream = (struct stream){tunnel ? tunnel->fd : socket, stream_read, stream_write,
                                  stream_waits_for, stream_close};
    ssh->tunnel = (struct ssh *)tunnel;
    ssh->session = libssh2_session_init_ex(NULL, NULL, NULL, tunnel);
    if (!ssh->session)
        abort();
    libssh2_session_set_blocking(ssh->session, 0);
    if (tunnel) {
        SET_CALLBACK(ssh->session, LIBSSH2_CALLBACK_SEND, tunnel_send);
        SET_CALLBACK(ssh->session, LIBSSH2_CALLBACK_RECV, tunnel_receive);
    }
    return ssh;
}

static struct stream *open_channel(struct login_attempt *a, const struct ssh_login *next)
{
    if (handshake(a) == 0 && log_in(a) == 0 &&
        (next ? start_tunnel(a, next) : start_shell(a)) == 0) {
        a->err->kind = ERR_NONE;
        a->ssh->is_local = a->login->is_local;
        return &a->ssh->stream;
    }
    stream_close(&a->ssh->stream);
    return NULL;
}

struct stream *ssh_open(int socket, const struct ssh_login *login, const struct timeout *timeout,
                        struct error *err)
{
    return open_channel(&(struct login_attempt){ssh_new(socket, NULL), login, timeout, err}, NULL);
}

struct stream *ssh_open_over(struct stream *tunnel, const struct ssh_login *login,
                             const struct timeout *timeout, struct error *err)
{
    return open_channel(&(struct login_attempt){ssh_new(-1, tunnel), login, timeout, err}, NULL);
}

struct stream *ssh_open_tunnel(int socket, struct stream *tunnel, const struct ssh_login *login,
                               const struct ssh_login *next, const struct timeout *timeout,
                               struct error *err)
{
    return open_channel(&(struct login_attempt){ssh_new(socket, tunnel), login, timeout, err},
                        next);
}
