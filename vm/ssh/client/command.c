/* ssh passes none of its options on to the ssh that it runs for a ProxyJump, so that one could
 * prompt or accept an unknown host. Each jump is therefore a ProxyCommand of our own. The commands
 * are in variables, because nesting them would multiply their quotes with each hop. */
#include "vm/ssh/client/command.h"

#include <fnmatch.h>
#include <pwd.h>
#include <unistd.h>

#include "base/key_variables.h"
#include "base/path.h"

#define HOP_VARIABLE "REINS_SSH_HOP_%zu"

static const char *const fixed_settings[] = {
    /* Nobody is asked, only known hosts are trusted, and the user's files stay as they are. */
    "BatchMode=yes", "StrictHostKeyChecking=yes", "NoHostAuthenticationForLocalhost=no",
    "UpdateHostKeys=no", "CheckHostIP=no", "AddKeysToAgent=no",
    /* The host gets no way back to this machine. A shared connection might have one already. */
    "ForwardAgent=no", "ForwardX11=no", "GSSAPIDelegateCredentials=no", "ClearAllForwardings=yes",
    "Tunnel=no", "PermitLocalCommand=no", "ControlMaster=no", "ControlPath=none",
    "ControlPersist=no", "SetEnv=REINS_SSH=1",
    /* The session is one plain stream. */
    "RequestTTY=no", "RemoteCommand=none", "StdinNull=no", "ForkAfterAuthentication=no"};

void ssh_command_start(const char *config, struct list *argv)
{
    list_add(argv, "ssh");
    if (config)
        list_add_all(argv, "-F", config, NULL);
    for (size_t i = 0; i < COUNT(fixed_settings); i++)
        list_add_all(argv, "-o", fixed_settings[i], NULL);
}

static bool is_withheld(const struct list *patterns, const char *variable)
{
    char *name = xmemdup(variable, strcspn(variable, "="));
    bool matches = key_variables_has(name);
    for (size_t i = 0; i < patterns->count; i++)
        matches |= fnmatch(patterns->items[i], name, 0) == 0;
    matches &= !streq(name, "PATH") && !streq(name, "HOME") && !streq(name, "SSH_AUTH_SOCK");
    free(name);
    return matches;
}

void ssh_command_env(const struct list *withheld, struct list *env)
{
    const char *shell = getenv("SHELL");
    for (char **variable = environ; *variable; variable++)
        if (!is_withheld(withheld, *variable))
            list_add(env, *variable);
    list_add(env, SSH_NO_ASKPASS);
    /* ssh runs a ProxyCommand and a Match exec with $SHELL, and a service's user has none. */
    if (shell && (ends_with(shell, "/nologin") || ends_with(shell, "/false")))
        list_add(env, SSH_PLAIN_SHELL);
}

const char *ssh_unusual_home(void)
{
    const char *home = getenv("HOME");
    struct passwd entry, *own = NULL;
    char buffer[4096];
    getpwuid_r(getuid(), &entry, buffer, sizeof buffer, &own);
    return own && !streq(home, own->pw_dir) ? home : NULL;
}

/* Adds a setting whose value is `literal` followed by `rest`, in which % tokens are expanded. */
static void add_setting(struct list *argv, const char *name, const char *literal, const char *rest)
{
    struct buf setting = {0};
    buf_printf(&setting, "%s=\"", name);
    for (const char *at = literal; *at; at++) {
        if (strchr("\"\\%", *at))
            buf_putc(&setting, *at == '%' ? '%' : '\\');
        buf_putc(&setting, *at);
    }
    for (const char *at = rest; *at; at++)
        buf_printf(&setting, strchr("\"\\", *at) ? "\\%c" : "%c", *at);
    buf_putc(&setting, '"');
    list_add(argv, "-o");
    list_take(argv, buf_detach(&setting));
}

static void add_keys(const struct ssh_hop *hop, bool is_jump, struct list *argv)
{
    if (hop->key)
        add_setting(argv, "IdentityFile", hop->key, "");
    if (hop->offers_only_named_keys)
        list_add_all(argv, "-o", "IdentitiesOnly=yes", NULL);
    if (hop->key && !is_jump)
        return;
    /* Naming any key turns ssh's default ones off, so those are named too. */
    const char *home = ssh_unusual_home();
    for (size_t i = 0; (hop->key || home) && i < hop->identities.count; i++) {
        const char *path = hop->identities.items[i];
        if (home && (starts_with(path, "~/") || starts_with(path, "%d/")))
            add_setting(argv, "IdentityFile", home, strchr(path, '/'));
        else
            add_setting(argv, "IdentityFile", "", path);
    }
}

static void add_trust(const struct ssh_hop *hop, struct list *argv)
{
    if (hop->forces_known_hosts)
        add_setting(argv, "UserKnownHostsFile", hop->known_hosts, "");
    if (hop->trusts_nothing_else)
        list_add_all(argv, "-o", "GlobalKnownHostsFile=none", "-o", "KnownHostsCommand=none", "-o",
                     "VerifyHostKeyDNS=no", NULL);
}

static void add_jump(const struct ssh_hop *hop, size_t through, struct list *argv)
{
    /* A ProxyCommand turns CanonicalizeHostname off, so it is given the result. */
    add_setting(argv, "HostName", hop->host, "");
    list_add_all(argv, "-o", "ProxyUseFdpass=no", "-o", NULL);
    list_take(argv, xformat("ProxyCommand=/bin/sh -c \"$" HOP_VARIABLE "\"", through));
}

static void write_hop(const struct ssh_hop *hops, size_t index, size_t count, const char *config,
                      struct list *argv)
{
    const struct ssh_hop *hop = &hops[index];
    ssh_command_start(config, argv);
    /* diagnosis.c reads this log. */
    list_add_all(argv, "-o", "LogLevel=DEBUG1", "-o", "FingerprintHash=sha256", NULL);
    list_extend(argv, &hop->arguments);
    add_keys(hop, index > 0, argv);
    add_trust(hop, argv);
    if (index + 1 < count)
        add_jump(hop, index + 1, argv);
    else if (hop->ignores_proxy)
        list_add_all(argv, "-o", "ProxyCommand=none", NULL);
    if (index) {
        list_add(argv, "-W");
        list_take(argv, xformat("[%s]:%s", hops[index - 1].host, hops[index - 1].port));
        list_add_all(argv, "--", hop->alias, NULL);
        return;
    }
    /* The login shell may be any shell, so the command uses no special syntax. */
    list_add_all(argv, "-o", "SessionType=default", "--", hop->alias, "exec bash --norc -s", NULL);
}

void ssh_command_write(const struct ssh_hop *hops, size_t count, const char *config,
                       struct list *argv, struct list *env)
{
    write_hop(hops, 0, count, config, argv);
    /* No option turns SendEnv off, and a variable may hold a secret. */
    ssh_command_env(&hops->sent_variables, env);
    for (size_t i = 1; i < count; i++) {
        struct list words = {0};
        struct buf variable = {0};
        write_hop(hops, i, count, config, &words);
        buf_printf(&variable, HOP_VARIABLE "=exec", i);
        for (size_t j = 0; j < words.count; j++) {
            buf_putc(&variable, ' ');
            buf_shell_word(&variable, words.items[j]);
        }
        list_take(env, buf_detach(&variable));
        list_release(&words);
    }
}
