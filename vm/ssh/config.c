#include "vm/ssh/config.h"

#include <errno.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/spawner.h"
#include "base/text.h"

/* Gives the target ownership of a string, and returns the string. */
static char *keep(struct ssh_target *target, char *owned)
{
    list_take(&target->texts, owned);
    return owned;
}

static const char *home(void)
{
    const char *folder = getenv("HOME");
    return folder ? folder : "/";
}

static char *current_user(void)
{
    struct passwd entry, *own = NULL;
    char buffer[4096];
    getpwuid_r(getuid(), &entry, buffer, sizeof buffer, &own);
    return xstrdup(own ? own->pw_name : "root");
}

static bool is_port(const char *text)
{
    char *end;
    long port = strtol(text, &end, 10);
    return *text >= '1' && *text <= '9' && !*end && port <= 65535;
}

static int parse_address(struct ssh_target *target, const char *address, struct error *err)
{
    struct ssh_login *login = &target->login;
    char *host = keep(target, xstrdup(address + (starts_with(address, "ssh://") ? 6 : 0)));
    char *at = strrchr(host, '@');
    if (at) {
        *at = '\0';
        login->user = host;
        host = at + 1;
    }
    char *close = *host == '[' ? strchr(host, ']') : NULL;
    char *colon = strchr(close ? close : host, ':');
    login->host = host + (close != NULL);
    login->port = colon ? colon + 1 : NULL;
    if (colon)
        *colon = '\0';
    if (close)
        *close = '\0';
    if (!*login->host || *login->host == '-' || strpbrk(login->host, " \t\n[],") ||
        (close && close[1]) || streq(login->user, "") || (colon && !is_port(login->port)))
        return error_set(err, ERR_FAILED,
                         "Write [user@]host[:port], with an IPv6 address in brackets.",
                         "not an ssh address");
    return 0;
}

static int run_ssh_config_dump(const struct ssh_login *login, const char *config,
                               struct spawn_io *io, struct error *err)
{
    struct list argv = {0};
    list_add_all(&argv, "ssh", "-G", "-T", "-F", config, NULL);
    if (login->user)
        list_add_all(&argv, "-l", login->user, NULL);
    if (login->port)
        list_add_all(&argv, "-p", login->port, NULL);
    list_add_all(&argv, "--", login->host, NULL);
    int result = spawn_and_wait(&(struct spawn){.argv = &argv, .inherit_env = true}, io, err);
    list_release(&argv);
    if (result == 0 || err->kind != ERR_FAILED)
        return result;
    struct buf message = {0};
    text_one_line(&message, err->cause, 600);
    error_fill(err, ERR_FAILED, NULL, "cannot read %s: %s", config, buf_text(&message));
    error_remedy(err, "%s, or set the VM's \"ssh_config\" to \"/dev/null\".",
                 starts_with(buf_text(&message), "cannot run ssh")
                     ? "Install ssh, which reads it (apt-get install openssh-client)"
                     : "Fix it");
    buf_release(&message);
    return -1;
}

/* Expands the % tokens in an IdentityFile. ssh -G does that for all the other settings that we
 * use. */
static char *expand_identity(struct ssh_target *target, const char *path, const char *alias)
{
    static const char tokens[] = "%dhknpru";
    const struct ssh_login *login = &target->login;
    const char *values[] = {
        "%",   home(),      login->host, login->key_alias ? login->key_alias : alias,
        alias, login->port, login->user, keep(target, current_user())};
    struct buf out = {0};
    for (const char *at = path; *at; at++) {
        const char *token = *at == '%' && at[1] ? strchr(tokens, at[1]) : NULL;
        if (token)
            buf_puts(&out, values[token - tokens]);
        else
            buf_putc(&out, *at);
        at += token != NULL;
    }
    return path_absolute(NULL, keep(target, buf_detach(&out)));
}

/* Parses UserKnownHostsFile. Its paths are separated by spaces, but may contain spaces too. */
static void parse_known_hosts(struct ssh_login *login, char *names)
{
    /* Ignore ssh's default, which is based on the passwd entry instead of $HOME. */
    if (strstr(names, "/.ssh/known_hosts /") && ends_with(names, "/.ssh/known_hosts2"))
        return;
    for (char *gap; (gap = strstr(names, " /")); names = gap + 1) {
        *gap = '\0';
        list_add(&login->more_known_hosts, names);
    }
    login->known_hosts = names;
}

static void apply_setting(struct ssh_target *target, const char *name, char *value)
{
    struct ssh_login *login = &target->login;
    if (streq(name, "hostname"))
        login->host = value;
    else if (streq(name, "user"))
        login->user = value;
    else if (streq(name, "port"))
        login->port = value;
    else if (streq(name, "hostkeyalias"))
        login->key_alias = value;
    else if (streq(name, "identityfile"))
        list_add(&login->identities, value);
    else if (streq(name, "userknownhostsfile"))
        parse_known_hosts(login, value);
    else if (streq(name, "proxyjump"))
        target->jump = value;
    else if (streq(name, "proxycommand"))
        target->has_proxy_command = true;
}

static int read_config(struct ssh_target *target, const char *config, const struct timeout *timeout,
                       struct error *err)
{
    struct spawn_io io = {.timeout_s = timeout->deadline - clock_steady(),
                          .cancelled = timeout->cancelled};
    int result = run_ssh_config_dump(&target->login, config, &io, err);
    char *rest = keep(target, buf_detach(&io.output));
    for (char *line; result == 0 && (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, " ");
        if (line)
            apply_setting(target, name, line);
    }
    spawn_io_release(&io);
    return result;
}

static void apply_defaults(struct ssh_target *target, const char *alias)
{
    struct ssh_login *login = &target->login;
    if (!login->user)
        login->user = keep(target, current_user());
    if (!login->port)
        login->port = "22";
    if (!login->known_hosts)
        login->known_hosts = keep(target, path_join(home(), ".ssh/known_hosts"));
    if (!login->identities.count)
        list_add_all(&login->identities, "%d/.ssh/id_ed25519", "%d/.ssh/id_ecdsa", "%d/.ssh/id_rsa",
                     NULL);
    for (size_t i = 0; i < login->identities.count; i++) {
        char **path = &login->identities.items[i];
        *path = expand_identity(target, keep(target, *path), alias);
    }
}

int ssh_target_find(struct ssh_target *target, const char *address, const char *config,
                    const struct timeout *timeout, struct error *err)
{
    *target = (struct ssh_target){0};
    if (parse_address(target, address, err) < 0)
        return -1;
    const char *alias = target->login.host;
    const char *file = config ? config : keep(target, path_join(home(), ".ssh/config"));
    struct stat status;
    bool exists = stat(file, &status) == 0;
    if (config && !exists)
        return error_set(err, ERR_FAILED, "Point the VM's \"ssh_config\" at a file.",
                         "cannot read %s: %s", file, strerror(errno));
    if (exists && status.st_size && read_config(target, file, timeout, err) < 0)
        return -1;
    apply_defaults(target, alias);
    return 0;
}

void ssh_target_release(struct ssh_target *target)
{
    list_release(&target->login.identities);
    list_release(&target->login.more_known_hosts);
    list_release(&target->texts);
}
