#include "vm/ssh/client/config.h"

#include "base/clock.h"
#include "base/path.h"
#include "base/spawner.h"
#include "base/text.h"
#include "vm/ssh/client/command.h"

/* Gives the hop ownership of a string, and returns the string. */
static char *keep(struct ssh_hop *hop, char *owned)
{
    list_take(&hop->texts, owned);
    return owned;
}

static bool is_port(const char *text)
{
    char *end;
    long port = strtol(text, &end, 10);
    return *text >= '1' && *text <= '9' && !*end && port <= 65535;
}

/* ssh puts the host and the user into a ProxyCommand as they are, and checks them only from 9.6. */
static bool has_shell_syntax(const char *address)
{
    for (const char *at = address; *at; at++)
        if ((uint8_t)*at < ' ' || strchr("'\"`;&|<>(){}", *at) || (*at == '$' && at[1] != '@'))
            return true;
    return false;
}

static int parse_address(struct ssh_hop *hop, const char *address, struct error *err)
{
    char *host = keep(hop, xstrdup(address + (starts_with(address, "ssh://") ? 6 : 0)));
    char *at = strrchr(host, '@');
    const char *user = at ? host : NULL;
    if (at) {
        *at = '\0';
        list_add_all(&hop->arguments, "-l", user, NULL);
        host = at + 1;
    }
    char *close = *host == '[' ? strchr(host, ']') : NULL;
    char *colon = strchr(close ? close : host, ':');
    hop->alias = host + (close != NULL);
    if (colon) {
        *colon = '\0';
        list_add_all(&hop->arguments, "-p", colon + 1, NULL);
    }
    if (close)
        *close = '\0';
    if (!*hop->alias || *hop->alias == '-' || strpbrk(hop->alias, " \t\n[],") ||
        has_shell_syntax(address) || (close && close[1]) || streq(user, "") ||
        (colon && !is_port(colon + 1)))
        return error_set(err, ERR_FAILED,
                         "Write [user@]host[:port], with an IPv6 address in brackets.",
                         "not an ssh address");
    return 0;
}

static void explain_failure(const char *config, struct error *err)
{
    struct buf message = {0};
    text_one_line(&message, err->cause, 600);
    const char *text = buf_text(&message);
    if (starts_with(text, "cannot run ssh"))
        error_fill(err, ERR_FAILED, "Install it: apt-get install openssh-client", "%s", text);
    else if (starts_with(text, "command-line"))
        error_fill(err, ERR_FAILED, "Install OpenSSH 8.7 or later.", "ssh is too old: %s", text);
    else if (starts_with(text, "No user exists"))
        error_fill(err, ERR_FAILED, "Run reins as a user that /etc/passwd lists.", "ssh: %s", text);
    else if (strstr(text, "contains invalid characters"))
        error_fill(err, ERR_FAILED, NULL, "not an ssh address: %s", text);
    else
        error_fill(err, ERR_FAILED, "Fix it, or set the VM's \"ssh_config\" to \"/dev/null\".",
                   "cannot read %s: %s", or_default(config, "the ssh config"), text);
    buf_release(&message);
}

static int dump_config(const struct ssh_hop *hop, const char *config, struct spawn_io *io,
                       struct error *err)
{
    struct list argv = {0}, env = {0};
    ssh_command_start(config, &argv);
    list_extend(&argv, &hop->arguments);
    list_add_all(&argv, "-o", "LogLevel=ERROR", "-G", "--", hop->alias, NULL);
    ssh_command_env(&(struct list){0}, &env);
    int result = spawn_and_wait(&(struct spawn){.argv = &argv, .env = &env}, io, err);
    if (result < 0 && err->kind == ERR_FAILED)
        explain_failure(config, err);
    list_release(&argv);
    list_release(&env);
    return result;
}

/* The paths of UserKnownHostsFile are separated by spaces, but may contain spaces too. */
static void set_known_hosts(struct ssh_hop *hop, char *names)
{
    char *gap = strstr(names, " /");
    bool is_default = strstr(names, "/.ssh/known_hosts /") && ends_with(names, "/known_hosts2");
    if (gap)
        *gap = '\0';
    hop->forces_known_hosts = is_default && ssh_unusual_home();
    hop->known_hosts =
        hop->forces_known_hosts ? keep(hop, path_absolute(NULL, "~/.ssh/known_hosts")) : names;
}

static void apply_setting(struct ssh_hop *hop, const char *name, char *value)
{
    if (streq(name, "hostname"))
        hop->host = value;
    else if (streq(name, "user"))
        hop->user = value;
    else if (streq(name, "port"))
        hop->port = value;
    else if (streq(name, "hostkeyalias"))
        hop->key_alias = value;
    else if (streq(name, "identityfile"))
        list_add(&hop->identities, value);
    else if (streq(name, "sendenv"))
        list_add(&hop->sent_variables, value);
    else if (streq(name, "userknownhostsfile"))
        set_known_hosts(hop, value);
    else if (streq(name, "proxyjump"))
        hop->jump = value;
    else if (streq(name, "proxycommand"))
        hop->has_proxy_command = true;
}

/* ssh -G leaves the % tokens in ProxyJump. */
static char *expand_jump(const struct ssh_hop *hop)
{
    static const char tokens[] = "%hnpr";
    const char *values[] = {"%", hop->host, hop->alias, hop->port, hop->user};
    struct buf out = {0};
    for (const char *at = hop->jump; *at; at++) {
        const char *token = *at == '%' && at[1] ? strchr(tokens, at[1]) : NULL;
        if (token)
            buf_puts(&out, values[token - tokens]);
        else
            buf_putc(&out, *at);
        at += token != NULL;
    }
    return buf_detach(&out);
}

int ssh_hop_find(struct ssh_hop *hop, const char *address, const char *config,
                 const struct timeout *timeout, struct error *err)
{
    *hop = (struct ssh_hop){.host = "", .port = "", .user = "", .known_hosts = ""};
    hop->address = keep(hop, xstrdup(address));
    if (parse_address(hop, address, err) < 0)
        return -1;
    struct spawn_io io = {.timeout_s = timeout->deadline - clock_steady(),
                          .cancelled = timeout->cancelled};
    int result = dump_config(hop, config, &io, err);
    char *rest = keep(hop, buf_detach(&io.output));
    for (char *line; result == 0 && (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, " ");
        if (line)
            apply_setting(hop, name, line);
    }
    if (hop->jump)
        hop->jump = keep(hop, expand_jump(hop));
    spawn_io_release(&io);
    return result;
}

void ssh_hop_release(struct ssh_hop *hop)
{
    list_release(&hop->identities);
    list_release(&hop->sent_variables);
    list_release(&hop->arguments);
    list_release(&hop->texts);
}
