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
/* OpenSSH gives room back only once more than 96 KiB are used. */
#define NEAR_AHEAD (160 * KIB)

#if LIBSSH2_VERSION_NUM >= 0x010b01
#define SET_CALLBACK(session, kind, function)                                                      \
    libssh2_session_callback_set2(session, kind, (libssh2_cb_generic *)(function))
#else
#define SET_CALLBACK(session, kind, function)                                                      \
    libssh2_session_callback_set(session, kind, (void *)(function))
#endif

struct ssh {
    struct stream stream;
    struct ssh *tunnel; /* the jump host's connection that carries this one, and owns the socket */
    LIBSSH2_SESSION *session;
    LIBSSH2_CHANNEL *channel;
    /* Once a packet is half sent, libssh2 needs that very call again before any other send. */
    enum { NEITHER, READING, WRITING } sending;
    size_t sending_size;
    bool is_near, awaits_room;
    unsigned long widest_window;
};

struct opening {
    struct ssh *ssh;
    const struct ssh_login *login;
    const struct timeout *timeout;
    struct error *err;
};

static bool is_held_sending(const struct ssh *ssh)
{
    return libssh2_session_block_directions(ssh->session) & LIBSSH2_SESSION_BLOCK_OUTBOUND;
}

/* sshd copies all that its shell has not read yet for each packet that it gets. Filling its window
 * of 2 MiB costs more than all else in sending a project, and on one machine it gains nothing. */
static bool is_far_ahead(struct ssh *ssh)
{
    unsigned long window = libssh2_channel_window_write(ssh->channel);
    ssh->widest_window = MAX(ssh->widest_window, window);
    return ssh->is_near && ssh->sending == NEITHER && ssh->widest_window - window > NEAR_AHEAD;
}

/* Only the outermost connection knows: a send in a tunnel may wait for the jump host's word. */
static short stream_waits_for(struct stream *stream)
{
    struct ssh *ssh = (struct ssh *)stream;
    /* A read may have taken in the news of room, and then the socket has nothing more to tell. */
    if (ssh->awaits_room && !ssh->sending && libssh2_channel_window_write(ssh->channel) &&
        !is_far_ahead(ssh))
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
    ssh->sending = got == LIBSSH2_ERROR_EAGAIN && is_held_sending(ssh) ? READING : NEITHER;
    if (got == LIBSSH2_ERROR_EAGAIN || (got == 0 && !libssh2_channel_eof(ssh->channel)))
        return STREAM_AGAIN;
    return got > 0 ? got : -1;
}

static ssize_t stream_write(struct stream *stream, const void *bytes, size_t size)
{
    struct ssh *ssh = (struct ssh *)stream;
    /* An empty read takes in the news of room. */
    if (is_far_ahead(ssh) && stream_read(stream, &(char){0}, 0) == -1)
        return -1;
    ssh->awaits_room = is_far_ahead(ssh);
    if (ssh->sending == READING || ssh->awaits_room)
        return STREAM_AGAIN;
    if (ssh->sending == NEITHER)
        ssh->sending_size = MIN(size, MAX_PACKET);
    ssize_t wrote = libssh2_channel_write(ssh->channel, bytes, ssh->sending_size);
    ssh->sending = wrote == LIBSSH2_ERROR_EAGAIN && is_held_sending(ssh) ? WRITING : NEITHER;
    ssh->awaits_room = wrote <= 0 && !libssh2_channel_window_write(ssh->channel);
    if (wrote == LIBSSH2_ERROR_EAGAIN || wrote == 0)
        return STREAM_AGAIN;
    return wrote > 0 ? wrote : -1;
}

static void stream_close(struct stream *stream)
{
    struct ssh *ssh = (struct ssh *)stream;
    /* With the socket shut, libssh2's goodbyes fail at once and it frees everything. */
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
    return moved == STREAM_AGAIN ? -EAGAIN : moved < 0 ? -ECONNRESET : moved;
}

static ssize_t tunnel_receive(libssh2_socket_t socket, void *bytes, size_t size, int flags,
                              void **tunnel)
{
    (void)socket, (void)flags;
    return as_socket_result(stream_read(*tunnel, bytes, size));
}

/* libssh2 takes a short send for a full socket and waits, so this stops only where it must. */
static ssize_t tunnel_send(libssh2_socket_t socket, const void *bytes, size_t size, int flags,
                           void **tunnel)
{
    (void)socket, (void)flags;
    ssize_t wrote = 0;
    size_t done = 0;
    /* The session above reads no more until this is sent; an empty read ends what one began. */
    if (((struct ssh *)*tunnel)->sending == READING && stream_read(*tunnel, &(char){0}, 0) == -1)
        return as_socket_result(-1);
    while (done < size &&
           (wrote = stream_write(*tunnel, (const char *)bytes + done, size - done)) > 0)
        done += (size_t)wrote;
    return done && wrote != -1 ? (ssize_t)done : as_socket_result(wrote);
}

static bool again(struct opening *o, int code)
{
    struct stream *stream = &o->ssh->stream;
    short events = is_held_sending(o->ssh) ? POLLOUT : POLLIN;
    if (o->ssh->tunnel)
        events = stream_waits_for(stream);
    return code == LIBSSH2_ERROR_EAGAIN &&
           timeout_wait(o->timeout, stream->fd, events, o->err) == 0;
}

/* Repeats a libssh2 call until it no longer wants to wait. A call that is given up is made to fail
 * on a shut socket, since only then does it free what it holds, such as the keys of an exchange. */
#define AWAIT(o, call)                                                                             \
    ({                                                                                             \
        int code_;                                                                                 \
        while (again((o), code_ = (call)))                                                         \
            ;                                                                                      \
        if (code_ == LIBSSH2_ERROR_EAGAIN && shutdown((o)->ssh->stream.fd, SHUT_RDWR) == 0)        \
            for (int tries_ = 0; tries_ < 8 && (call) == LIBSSH2_ERROR_EAGAIN;)                    \
                tries_++;                                                                          \
        code_;                                                                                     \
    })

static int fail(struct opening *o, int code, const char *doing)
{
    char *message = NULL;
    libssh2_session_last_error(o->ssh->session, &message, NULL, 0);
    if (code != LIBSSH2_ERROR_EAGAIN)
        error_fill(o->err, ERR_UNAVAILABLE, "Check that sshd runs there, and see its log.",
                   "cannot %s: %s", doing, message ? message : "no cause given");
    return -1;
}

/* libssh2 1.10 drops a name that it lacks with a memcpy between overlapping ranges. */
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

/* libssh2 would choose ECDSA, and find it unknown where known_hosts has only another type. */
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

static int shake_hands(struct opening *o)
{
    LIBSSH2_SESSION *session = o->ssh->session;
    const struct ssh_login *login = o->login;
    struct known_host known = {.file = login->known_hosts,
                               .host = login->key_alias ? login->key_alias : login->host,
                               .port = login->key_alias ? "22" : login->port,
                               .is_indirect = login->key_alias || o->ssh->tunnel};
    known_host_load(&known, login->known_hosts);
    for (size_t i = 0; i < login->more_known_hosts.count; i++)
        known_host_load(&known, login->more_known_hosts.items[i]);
    prefer_known_types(session, &known);
    int code = AWAIT(o, libssh2_session_handshake(session, o->ssh->stream.fd));
    size_t size = 0;
    const char *key = code == 0 ? libssh2_session_hostkey(session, &size, NULL) : NULL;
    int result = key ? known_host_check(&known, key, size, o->err) : fail(o, code, "start ssh");
    known_host_release(&known);
    return result;
}

static bool is_refusal(int code)
{
    return code == LIBSSH2_ERROR_AUTHENTICATION_FAILED || code == LIBSSH2_ERROR_FILE ||
           code == LIBSSH2_ERROR_PUBLICKEY_UNVERIFIED ||
           code == LIBSSH2_ERROR_KEYFILE_AUTH_FAILED || code == LIBSSH2_ERROR_METHOD_NONE ||
           code == LIBSSH2_ERROR_PROTO || code == -1;
}

static int log_in_with_file(struct opening *o, const char *path)
{
    int code = AWAIT(
        o, libssh2_userauth_publickey_fromfile(o->ssh->session, o->login->user, NULL, path, ""));
    if (code == 0)
        return 0;
    return is_refusal(code) ? ssh_key_explain(path, o->login->user, o->err)
                            : fail(o, code, "log in");
}

static int log_in_with_agent(struct opening *o)
{
    LIBSSH2_AGENT *agent = libssh2_agent_init(o->ssh->session);
    struct libssh2_agent_publickey *key = NULL;
    int code = -1;
    bool connected = agent && libssh2_agent_connect(agent) == 0;
    bool listed = connected && libssh2_agent_list_identities(agent) == 0, only_rsa = true;
    while (listed && code && code != LIBSSH2_ERROR_EAGAIN &&
           libssh2_agent_get_identity(agent, &key, key) == 0) {
        code = AWAIT(o, libssh2_agent_userauth(agent, o->login->user, key));
        only_rsa &= memmem(key->blob, MIN(key->blob_len, 16), "ssh-rsa", 7) != NULL;
        if (code && only_rsa && ssh_rsa_is_outdated())
            error_fill(o->err, ERR_FAILED, "Add an Ed25519 key to the agent and to the host.",
                       "ssh-agent has only RSA keys, which libssh2 %s can sign with only by SHA-1",
                       libssh2_version(0));
        else if (code && code != LIBSSH2_ERROR_EAGAIN)
            error_fill(o->err, ERR_FAILED, "Add one of them to that user's authorized_keys.",
                       "every key in ssh-agent is refused for the user %s", o->login->user);
    }
    if (agent)
        libssh2_agent_free(agent);
    return code ? -1 : 0;
}

/* Asking which methods there are is itself a login by the method "none". */
static int try_without_key(LIBSSH2_SESSION *session, const char *user)
{
    if (libssh2_userauth_list(session, user, (unsigned)strlen(user)))
        return LIBSSH2_ERROR_AUTHENTICATION_FAILED;
    return libssh2_userauth_authenticated(session) ? 0 : libssh2_session_last_errno(session);
}

static int log_in(struct opening *o)
{
    const struct list *files = &o->login->identities;
    if (o->login->needs_no_key) {
        int code = AWAIT(o, try_without_key(o->ssh->session, o->login->user));
        return code == 0 ? 0 : fail(o, code, "log in");
    }
    if (o->login->key)
        return log_in_with_file(o, o->login->key);
    error_fill(o->err, ERR_FAILED, "Name a key file as the VM's \"key\", or load one with ssh-add.",
               "there is no key to log in with");
    /* The files come first, since a full agent could use up the tries that sshd allows. */
    for (size_t i = 0; i < files->count && o->err->kind == ERR_FAILED; i++)
        if (access(files->items[i], R_OK) == 0 && log_in_with_file(o, files->items[i]) == 0)
            return 0;
    return o->err->kind == ERR_FAILED ? log_in_with_agent(o) : -1;
}

static int try_channel(struct ssh *ssh)
{
    ssh->channel = libssh2_channel_open_session(ssh->session);
    return ssh->channel ? 0 : libssh2_session_last_errno(ssh->session);
}

static int start_shell(struct opening *o)
{
    int code = AWAIT(o, try_channel(o->ssh));
    if (code == 0)
        code = AWAIT(o, libssh2_channel_handle_extended_data2(o->ssh->channel,
                                                              LIBSSH2_CHANNEL_EXTENDED_DATA_MERGE));
    /* The login shell may be any shell, so it is given nothing to interpret. */
    if (code == 0)
        code = AWAIT(o, libssh2_channel_exec(o->ssh->channel, "exec bash --norc -s"));
    return code == 0 ? 0 : fail(o, code, "start a shell");
}

static int try_tunnel(struct ssh *ssh, const struct ssh_login *next)
{
    ssh->channel =
        libssh2_channel_direct_tcpip(ssh->session, next->host, (int)strtol(next->port, NULL, 10));
    return ssh->channel ? 0 : libssh2_session_last_errno(ssh->session);
}

static int start_tunnel(struct opening *o, const struct ssh_login *next)
{
    int code = AWAIT(o, try_tunnel(o->ssh, next));
    if (code == 0)
        return 0;
    char *doing = xformat("go on to port %s of %s", next->port, next->host);
    fail(o, code, doing);
    free(doing);
    if (code == LIBSSH2_ERROR_CHANNEL_FAILURE)
        error_remedy(o->err, "Check the address, and that the jump host allows TCP forwarding.");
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

static struct stream *open_channel(struct opening *o, const struct ssh_login *next)
{
    if (shake_hands(o) == 0 && log_in(o) == 0 &&
        (next ? start_tunnel(o, next) : start_shell(o)) == 0) {
        o->err->kind = ERR_NONE;
        o->ssh->is_near = o->login->is_near;
        return &o->ssh->stream;
    }
    stream_close(&o->ssh->stream);
    return NULL;
}

struct stream *ssh_open(int socket, const struct ssh_login *login, const struct timeout *timeout,
                        struct error *err)
{
    return open_channel(&(struct opening){ssh_new(socket, NULL), login, timeout, err}, NULL);
}

struct stream *ssh_open_over(struct stream *tunnel, const struct ssh_login *login,
                             const struct timeout *timeout, struct error *err)
{
    return open_channel(&(struct opening){ssh_new(-1, tunnel), login, timeout, err}, NULL);
}

struct stream *ssh_open_tunnel(int socket, struct stream *tunnel, const struct ssh_login *login,
                               const struct ssh_login *next, const struct timeout *timeout,
                               struct error *err)
{
    return open_channel(&(struct opening){ssh_new(socket, tunnel), login, timeout, err}, next);
}
