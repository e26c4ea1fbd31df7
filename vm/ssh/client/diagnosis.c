#include "vm/ssh/client/diagnosis.h"

#include "base/text.h"
#include "vm/drivers/host_program.h"
#include "vm/ssh/key.h"

#define DEBUG "debug1: "

/* The part of the log that is about the first hop that did not get through. */
struct evidence {
    const struct ssh_hop *hop;
    bool is_jump, is_behind_jump, has_logged_in, has_timed_out;
    struct list lines;
    struct error *err;
};

/* Returns what follows `start` in the first line that begins with it, or NULL. */
static const char *after(const struct evidence *e, const char *start)
{
    for (size_t i = 0; i < e->lines.count; i++)
        if (starts_with(e->lines.items[i], start))
            return e->lines.items[i] + strlen(start);
    return NULL;
}

/* The same for `text` anywhere in a line that is not debugging output. */
static const char *within(const struct evidence *e, const char *text)
{
    for (size_t i = 0; i < e->lines.count; i++) {
        const char *found = strstr(e->lines.items[i], text);
        if (found && !starts_with(e->lines.items[i], DEBUG))
            return found + strlen(text);
    }
    return NULL;
}

static bool is_login_to(const char *line, const struct ssh_hop *hop)
{
    char *start = xformat("Authenticated to %s (", hop->host);
    bool matches = starts_with(line, start);
    free(start);
    return matches;
}

/* The hops log in one after the other, from the last. Returns the index of the one at fault. */
static size_t collect(struct evidence *e, const struct ssh_hop *hops, size_t count,
                      const struct buf *log)
{
    size_t hop = count - 1;
    for (const char *at = buf_text(log); *at; at += strspn(at, "\r\n")) {
        struct buf line = {0};
        size_t size = strcspn(at, "\r\n");
        text_escape(&line, at, size);
        at += size;
        if (e->has_logged_in || !is_login_to(buf_text(&line), &hops[hop])) {
            list_take(&e->lines, buf_detach(&line));
            continue;
        }
        list_release(&e->lines);
        buf_release(&line);
        e->has_logged_in = !hop;
        hop -= hop > 0;
    }
    return hop;
}

/* Fills the error, and quotes what ssh, a ProxyCommand or the login printed. */
static bool fail_quoting(const struct evidence *e, enum error_kind kind, const char *remedy,
                         const char *cause)
{
    static const char *const noise[] = {"debug", "OpenSSH_", "Transferred: ", "Bytes per second"};
    struct buf said = {0};
    for (size_t i = 0; i < e->lines.count; i++) {
        bool is_noise = false;
        for (size_t j = 0; j < COUNT(noise); j++)
            is_noise |= starts_with(e->lines.items[i], noise[j]);
        if (!is_noise)
            buf_printf(&said, "%s\n", e->lines.items[i]);
    }
    error_fill(e->err, kind, remedy, "%s", cause);
    host_program_quote(e->err, &said);
    buf_release(&said);
    return true;
}

static bool explain_algorithms(const struct evidence *e)
{
    static const char *const settings[][2] = {{"key exchange method", "KexAlgorithms"},
                                              {"host key type", "HostKeyAlgorithms"},
                                              {"cipher", "Ciphers"},
                                              {"MAC", "MACs"}};
    const char *line = after(e, "Unable to negotiate with ");
    const char *kind = line ? strstr(line, "no matching ") : NULL;
    const char *offer = line ? strstr(line, "Their offer: ") : NULL;
    for (size_t i = 0; kind && offer && i < COUNT(settings); i++) {
        if (!starts_with(kind + strlen("no matching "), settings[i][0]))
            continue;
        error_fill(e->err, ERR_FAILED, NULL, "ssh and its sshd have no %s in common; it offers %s",
                   settings[i][0], offer + strlen("Their offer: "));
        error_remedy(e->err, "Allow one of those with %s in your ssh config, or change the host's.",
                     settings[i][1]);
        return true;
    }
    return false;
}

static char *listed_name(const struct ssh_hop *hop)
{
    if (hop->key_alias)
        return xstrdup(hop->key_alias);
    return streq(hop->port, "22") ? xstrdup(hop->host) : xformat("[%s]:%s", hop->host, hop->port);
}

/* `changed_in` is the file that has another key for the host, or NULL. */
static void suggest_trusting(const struct evidence *e, const char *changed_in)
{
    const struct ssh_hop *hop = e->hop;
    struct buf command = {0};
    bool can_scan =
        !hop->key_alias && !e->is_behind_jump && (!hop->has_proxy_command || hop->ignores_proxy);
    char *name = listed_name(hop);
    if (changed_in) {
        buf_puts(&command, "ssh-keygen -R ");
        buf_shell_word(&command, name);
        buf_puts(&command, " -f ");
        buf_shell_word(&command, changed_in);
        buf_puts(&command, " && ");
    }
    if (can_scan)
        buf_printf(&command, "ssh-keyscan -p %s ", hop->port);
    else
        buf_puts(&command, "echo ");
    buf_shell_word(&command, can_scan ? hop->host : name);
    buf_puts(&command, can_scan ? " >> " : " TYPE KEY >> ");
    buf_shell_word(&command, changed_in ? changed_in : hop->known_hosts);
    error_remedy(e->err, "%s, run: %s",
                 can_scan ? "If that is the host's true key"
                          : "With the line of the host's /etc/ssh/ssh_host_*_key.pub",
                 command.data);
    buf_release(&command);
    free(name);
}

/* `offending` is "TYPE key in FILE:LINE". */
static void explain_changed_key(const struct evidence *e, const char *key, const char *offending)
{
    const char *file = strstr(offending, " in "), *end = strrchr(offending, ':');
    char *path = file && end > file ? xmemdup(file + 4, (size_t)(end - file) - 4)
                                    : xstrdup(e->hop->known_hosts);
    error_fill(e->err, ERR_FAILED, NULL, "its host key %.50s has changed from the one in %s", key,
               path);
    suggest_trusting(e, path);
    free(path);
}

static bool explain_host_key(const struct evidence *e)
{
    const char *line = after(e, DEBUG "Server host "), *offending = after(e, "Offending ");
    const char *key = line ? strstr(line, "SHA256:") : NULL;
    const char *invalid = after(e, "Certificate invalid: ");
    if (!key || !after(e, "Host key verification failed"))
        return false;
    if (within(e, "REVOKED HOST KEY") || within(e, " revoked by file ")) {
        error_fill(e->err, ERR_FAILED, "Give the host a new key.",
                   "its host key %.50s, or the authority that signed it, is revoked", key);
    } else if (invalid) {
        error_fill(e->err, ERR_FAILED,
                   "Sign the host's key again, with ssh-keygen -s CA -h -n NAME.",
                   "its host certificate is not valid: %s", invalid);
    } else if (offending) {
        explain_changed_key(e, key, offending);
    } else if (within(e, " host key is known for ")) {
        error_fill(e->err, ERR_FAILED, NULL, "its host key %.50s is unknown to %s%s", key,
                   e->hop->known_hosts,
                   starts_with(line, "certificate") ? ", as is the authority that signed it" : "");
        suggest_trusting(e, NULL);
    } else {
        fail_quoting(e, ERR_FAILED, NULL, "its host key is not accepted");
    }
    return true;
}

/* Takes the name from "NAME TYPE SHA256:...". It is a file, or the comment of an agent's key. */
static char *key_name(const char *text)
{
    const char *hash = strstr(text, " SHA256:");
    const char *end = hash ? memrchr(text, ' ', (size_t)(hash - text)) : NULL;
    return end ? xmemdup(text, (size_t)(end - text)) : xstrdup(text);
}

static void explain_refused_keys(const struct evidence *e)
{
    static const char offering[] = DEBUG "Offering public key: ";
    struct list keys = {0};
    struct buf names = {0};
    bool has_certificate = false;
    for (size_t i = 0; i < e->lines.count; i++)
        if (starts_with(e->lines.items[i], offering)) {
            list_take(&keys, key_name(e->lines.items[i] + strlen(offering)));
            has_certificate |= strstr(e->lines.items[i], "-CERT SHA256:") != NULL;
        }
    list_join(&names, &keys, 5);
    if (has_certificate)
        error_fill(e->err, ERR_FAILED,
                   "Check its dates and principals with ssh-keygen -L, and the host's "
                   "TrustedUserCAKeys.",
                   "the certificate is refused for the user %s (tried %s)", e->hop->user,
                   names.data);
    else if (e->hop->key && !e->is_jump)
        ssh_key_explain(e->hop->key, e->hop->user, e->err);
    else if (keys.count)
        error_fill(e->err, ERR_FAILED,
                   "Add one of them to that user's authorized_keys." SSH_OTHER_REFUSALS,
                   "every key is refused for the user %s (tried %s)", e->hop->user, names.data);
    else
        error_fill(e->err, ERR_FAILED,
                   "Name a key file as the VM's \"key\", or load one with ssh-add.",
                   "there is no key to log in with");
    buf_release(&names);
    list_release(&keys);
}

static void explain_unusable_key(const struct evidence *e, const char *accepted)
{
    char *name = key_name(accepted);
    if (within(e, "signing failed"))
        error_fill(e->err, ERR_FAILED, "Use a key that needs no PIN, touch or confirmation.",
                   "the host accepts the key %s, but signing failed%s", name,
                   within(e, "signing failed"));
    else
        error_fill(e->err, ERR_FAILED, "Load it with ssh-add.",
                   "the host accepts the key %s, but it has a passphrase or no private half", name);
    free(name);
}

static bool has_too_many_keys(const struct evidence *e)
{
    return within(e, ": Too many authentication failures");
}

static bool explain_login(const struct evidence *e)
{
    const char *methods = within(e, ": Permission denied (");
    const char *accepted = after(e, DEBUG "Server accepts key: ");
    const char *open_file = after(e, "Permissions 0");
    if (has_too_many_keys(e) && (!e->hop->key || e->is_jump))
        error_fill(e->err, ERR_FAILED,
                   "Name the right one as the VM's \"key\", or as IdentityFile in your ssh config.",
                   "its sshd refused as many keys for the user %s as MaxAuthTries allows",
                   e->hop->user);
    else if (!methods && !has_too_many_keys(e))
        return false;
    else if (methods && (!strstr(methods, "publickey") || within(e, " with partial success")))
        error_fill(e->err, ERR_FAILED,
                   "Let that user log in with a key alone; reins never prompts.",
                   "its sshd asks the user %s for %.*s", e->hop->user, (int)strcspn(methods, ")"),
                   methods);
    else if (open_file)
        error_fill(e->err, ERR_FAILED, "Run chmod 600 on it.",
                   "ssh ignores a key that others can read: permissions 0%s", open_file);
    else if (accepted)
        explain_unusable_key(e, accepted);
    else if (after(e, DEBUG "send_pubkey_test: no mutual signature algorithm"))
        error_fill(e->err, ERR_FAILED,
                   "Use another type of key, or change PubkeyAcceptedAlgorithms on either side.",
                   "ssh and its sshd have no signature algorithm in common for the key");
    else
        explain_refused_keys(e);
    return true;
}

static bool explain_address(const struct evidence *e)
{
    const char *refused = after(e, "ssh: connect to host ");
    const char *unknown = after(e, "ssh: Could not resolve hostname ");
    const char *beyond = within(e, "open failed: connect failed");
    if (refused && strrchr(refused, ':'))
        error_fill(e->err, ERR_UNAVAILABLE, "Check the address, and that sshd runs there.",
                   "cannot connect%s", strrchr(refused, ':'));
    else if (unknown)
        error_fill(e->err, ERR_UNAVAILABLE, "Check the host's name.", "cannot look up %s", unknown);
    else if (beyond)
        error_fill(e->err, ERR_UNAVAILABLE, "Check the address as the jump host sees it.",
                   "the jump host cannot connect to port %s of %s%s", e->hop->port, e->hop->host,
                   beyond);
    else
        return false;
    return true;
}

static bool explain_session(const struct evidence *e)
{
    if (!e->has_logged_in)
        return false;
    if (e->has_timed_out)
        return fail_quoting(e, ERR_UNAVAILABLE, "Check the host's load, and its login scripts.",
                            "the login worked, but the shell gave no answer in time");
    if (within(e, " request failed on channel") || within(e, "open failed: "))
        return fail_quoting(e, ERR_FAILED, "Check MaxSessions in the host's sshd_config.",
                            "the login worked, but sshd starts no shell");
    const char *status = after(e, DEBUG "Exit status ");
    if (status && *status != '-')
        return fail_quoting(e, ERR_FAILED, "The user needs a login shell that can run bash.",
                            "the login worked, but bash did not start");
    return fail_quoting(e, ERR_UNAVAILABLE, NULL, "the connection was closed");
}

static void explain_connection(const struct evidence *e)
{
    bool has_sshd = after(e, DEBUG "Remote protocol version");
    bool has_proxy = e->hop->has_proxy_command && !e->hop->ignores_proxy;
    if (has_proxy && !has_sshd)
        fail_quoting(e, ERR_UNAVAILABLE, "Try the ProxyCommand of your ssh config by hand.",
                     e->has_timed_out ? "its ProxyCommand gave no answer in time"
                                      : "its ProxyCommand reached no sshd");
    else if (e->has_timed_out && has_sshd)
        fail_quoting(e, ERR_UNAVAILABLE,
                     "Check the host's load, and that no key waits for a touch or a confirmation.",
                     "its sshd answers, but the login did not end in time");
    else if (e->has_timed_out)
        fail_quoting(e, ERR_UNAVAILABLE, "Check that the host is up and can be reached.",
                     "no answer in time");
    else if (after(e, DEBUG "kex_exchange_identification: banner line") && !has_sshd &&
             !strstr(after(e, DEBUG "kex_exchange_identification: banner line"), "MaxStartups"))
        fail_quoting(e, ERR_UNAVAILABLE, "Check the port.", "what answers there is not sshd");
    else
        fail_quoting(e, ERR_UNAVAILABLE,
                     "See the log of its sshd, which may have reached MaxStartups or banned this "
                     "machine.",
                     "the connection was closed before the login");
}

struct ssh_failure ssh_diagnose(const struct ssh_hop *hops, size_t count, const struct buf *log,
                                bool has_timed_out, struct error *err)
{
    struct evidence e = {.has_timed_out = has_timed_out, .err = err};
    struct ssh_failure failure = {.hop = collect(&e, hops, count, log)};
    e.hop = &hops[failure.hop];
    e.is_jump = failure.hop > 0;
    e.is_behind_jump = failure.hop + 1 < count;
    if (e.is_behind_jump && !e.has_logged_in && within(&e, "open failed: administratively")) {
        failure.hop++;
        error_fill(err, ERR_UNAVAILABLE,
                   "Allow TCP forwarding there: see AllowTcpForwarding and PermitOpen.",
                   "it refuses to forward to port %s of %s", e.hop->port, e.hop->host);
    } else if (!explain_session(&e) && !explain_address(&e) && !explain_algorithms(&e) &&
               !explain_host_key(&e) && !explain_login(&e)) {
        explain_connection(&e);
    }
    failure.has_too_many_keys = has_too_many_keys(&e);
    list_release(&e.lines);
    return failure;
}
