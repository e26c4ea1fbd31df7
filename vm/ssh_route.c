#include "vm/ssh_route.h"

#include <pwd.h>
#include <unistd.h>

#include "base/path.h"
#include "vm/ssh.h"

struct address {
    char *text;
    struct ssh_login login;
};

/* [user@]host[:port], with an IPv6 address in brackets. */
static void parse_address(struct address *address, const char *text)
{
    char *host = address->text = xstrdup(text), *at = strrchr(host, '@');
    struct ssh_login *login = &address->login;
    if (at) {
        *at = '\0';
        login->user = host;
        host = at + 1;
    }
    char *close = *host == '[' ? strchr(host, ']') : NULL;
    char *colon = strchr(close ? close : host, ':');
    login->host = host + (close != NULL);
    login->port = colon ? colon + 1 : "22";
    if (close)
        *close = '\0';
    if (colon)
        *colon = '\0';
}

struct stream *ssh_route_open(const char *host, const struct ssh_options *options,
                              const struct patience *patience, struct error *err)
{
    struct address address = {0};
    struct passwd entry, *own = NULL;
    char room[4096];
    parse_address(&address, host);
    if (!address.login.user) {
        getpwuid_r(getuid(), &entry, room, sizeof room, &own);
        address.login.user = own ? own->pw_name : "root";
    }
    const char *home = getenv("HOME");
    char *usual = path_join(home ? home : "", ".ssh/known_hosts");
    address.login.key = options->key;
    address.login.known_hosts = options->known_hosts ? options->known_hosts : usual;
    int socket = tcp_connect(address.login.host, address.login.port, patience, err);
    struct stream *stream = socket < 0 ? NULL : ssh_open(socket, &address.login, patience, err);
    free(usual);
    free(address.text);
    return stream;
}
