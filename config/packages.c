#include "config/packages.h"

#include "config/url_host.h"

#define AS_ROOT "$([ \"$(id -u)\" = 0 ] || echo sudo -nE) "

static const struct manager {
    const char *name, *command;
    bool takes_one;     /* its command is run for each package */
    const char *hosts;  /* separated by spaces */
    const char *mirror; /* the variable with the URL of another registry, or NULL */
} managers[] = {
    {"apt", AS_ROOT "apt-get update -q\n" AS_ROOT "apt-get install -qy --no-install-recommends",
     false,
     "deb.debian.org security.debian.org archive.ubuntu.com security.ubuntu.com ports.ubuntu.com",
     NULL},
    {"cargo", "cargo install -q --root ~/.local", false, "index.crates.io static.crates.io", NULL},
    {"gem", "gem install -q --user-install --no-document --bindir ~/.local/bin", false,
     "rubygems.org index.rubygems.org", NULL},
    {"go", "GOBIN=~/.local/bin go install", true, "proxy.golang.org sum.golang.org", "GOPROXY"},
    {"npm", "npm install -g --prefix ~/.local", false, "registry.npmjs.org", "npm_config_registry"},
    {"pip", "PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install -q", false,
     "pypi.org files.pythonhosted.org", "PIP_INDEX_URL"},
};

static void add_commands(struct buf *script, const struct manager *manager, const cJSON *names)
{
    const cJSON *name;
    cJSON_ArrayForEach(name, names) {
        bool needs_version = streq(manager->name, "go") && !strchr(name->valuestring, '@');
        if (name == names->child || manager->takes_one)
            buf_printf(script, "\n%s", manager->command);
        buf_putc(script, ' ');
        buf_shell_word(script, name->valuestring);
        buf_puts(script, needs_version ? "@latest" : "");
    }
}

/* It leaves the workspace, so that no file of the project is taken for a package or a module. */
char *packages_script(const cJSON *packages)
{
    struct buf commands = {0};
    for (size_t i = 0; i < COUNT(managers); i++)
        add_commands(&commands, &managers[i], json_get(packages, managers[i].name));
    char *script = NULL;
    if (commands.size)
        script = xformat("set -e; cd /; export DEBIAN_FRONTEND=noninteractive%s\n", commands.data);
    buf_release(&commands);
    return script;
}

static void add_registries(const cJSON *vm, const struct manager *manager, struct list *hosts)
{
    struct url_host mirror;
    const char *given =
        manager->mirror ? json_string(json_get(vm, "env"), manager->mirror, "") : "";
    char *url = xmemdup(given, strcspn(given, ",|"));
    if (url_host_parse(&mirror, url))
        list_take(hosts, xformat(strchr(mirror.host, ':') ? "[%s]:%d" : "%s:%d", mirror.host,
                                 mirror.port));
    else
        list_split(hosts, manager->hosts, ' ');
    free(url);
}

void packages_list_registries(const cJSON *vm, const char *manager, struct list *hosts)
{
    for (size_t i = 0; i < COUNT(managers); i++)
        if (!manager || streq(manager, managers[i].name))
            add_registries(vm, &managers[i], hosts);
}
