#include "vm/ssh/ssh.h"

#include <libssh2.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "vm/ssh/key.h"

#define MAX_PACKET 32000
/* How much unacknowledged data to send to a local sshd. It must exceed 96 KiB, because OpenSSH does
 * not adjust the window before that. */
#define MAX_LOCAL_IN_FLIGHT (160 * KIB)

struct ssh {
    struct stream stream;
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

static short stream_waits_for(struct stream *stream)
{
    struct ssh *ssh = (struct ssh *)stream;
    /* A read may already have consumed the window adjustment, so the socket would not become
     * readable. */
    if (ssh->awaits_window && !ssh->sending && libssh2_channel_window_write(ssh->channel) &&
        !should_throttle(ssh))
        return POLLOUT;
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
    close(stream->fd);
    free(ssh);
}

/* If `code` is EAGAIN, waits for the socket. Returns true if the call should be repeated. */
static bool should_retry(struct login_attempt *a, int code)
{
    struct stream *stream = &a->ssh->stream;
    short events = is_blocked_on_send(a->ssh) ? POLLOUT : POLLIN;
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
        error_fill(a->err, ERR_UNAVAILABLE, NULL, "cannot %s: %s", action,
                   message ? message : "no cause given");
    return -1;
}

static int check_host_key(const char *key, size_t size, const char *file, struct error *err)
{
    struct buf known = {0}, offered = {0};
    buf_putc(&offered, ' ');
    base64_encode(&offered, key, size);
    buf_putc(&offered, '\n');
    int result = file_read(file, MIB, &known, err);
    if (result == 0 && !ends_with(buf_text(&known), offered.data))
        result = error_set(err, ERR_FAILED, NULL, "its host key is not the one in %s", file);
    buf_release(&known);
    buf_release(&offered);
    return result;
}

static int handshake(struct login_attempt *a)
{
    LIBSSH2_SESSION *session = a->ssh->session;
    libssh2_session_method_pref(session, LIBSSH2_METHOD_HOSTKEY, "ssh-ed25519");
    int code = AWAIT(a, libssh2_session_handshake(session, a->ssh->stream.fd));
    size_t size = 0;
    const char *key = code == 0 ? libssh2_session_hostkey(session, &size, NULL) : NULL;
    return key ? check_host_key(key, size, a->login->known_hosts, a->err)
               : fail(a, code, "start ssh");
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

/* Listing the authentication methods is itself a login attempt with the method "none". */
static int try_without_key(LIBSSH2_SESSION *session, const char *user)
{
    if (libssh2_userauth_list(session, user, (unsigned)strlen(user)))
        return LIBSSH2_ERROR_AUTHENTICATION_FAILED;
    return libssh2_userauth_authenticated(session) ? 0 : libssh2_session_last_errno(session);
}

static int log_in(struct login_attempt *a)
{
    if (a->login->key)
        return log_in_with_file(a, a->login->key);
    int code = AWAIT(a, try_without_key(a->ssh->session, a->login->user));
    return code == 0 ? 0 : fail(a, code, "log in");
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

static void start_library(void)
{
    libssh2_init(0);
}

struct stream *ssh_open(int socket, const struct ssh_login *login, const struct timeout *timeout,
                        struct error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    struct ssh *ssh = NEW(struct ssh);
    ssh->stream =
        (struct stream){socket, stream_read, stream_write, stream_waits_for, stream_close};
    ssh->session = libssh2_session_init();
    if (!ssh->session)
        abort();
    libssh2_session_set_blocking(ssh->session, 0);
    struct login_attempt attempt = {ssh, login, timeout, err};
    if (handshake(&attempt) < 0 || log_in(&attempt) < 0 || start_shell(&attempt) < 0) {
        stream_close(&ssh->stream);
        return NULL;
    }
    err->kind = ERR_NONE;
    ssh->is_local = !login->key;
    return &ssh->stream;
}
