/* Any Linux host with sshd. A VM is a folder there, with a guest of its own. */
#include "vm/ssh.h"

#include <pwd.h>
#include <unistd.h>

#include "base/path.h"
#include "vm/driver.h"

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

static int place(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    (void)err;
    static atomic_uint turn;
    const cJSON *hosts = json_get(spec->settings, "hosts");
    unsigned index = turn++ % (unsigned)cJSON_GetArraySize(hosts);
    json_set_string(record, "host", cJSON_GetArrayItem(hosts, (int)index)->valuestring);
    json_set_string(record, "root", json_string(spec->settings, "root", "/var/tmp/reins-$UID"));
    return 0;
}

static struct stream *open_shell(const struct vm_spec *spec, const char *host, struct error *err)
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
    address.login.key = json_string(spec->settings, "key", NULL);
    address.login.known_hosts = json_string(spec->settings, "known_hosts", usual);
    struct patience patience = vm_patience(spec);
    int socket = tcp_connect(address.login.host, address.login.port, &patience, err);
    struct stream *stream = socket < 0 ? NULL : ssh_open(socket, &address.login, &patience, err);
    free(usual);
    free(address.text);
    return stream;
}

static struct stream *connect_to(const struct vm_spec *spec, const cJSON *record,
                                 struct guest_welcome *welcome, struct error *err)
{
    const char *host = json_string(record, "host", "");
    struct guest_place where = {.root = json_string(record, "root", ""),
                                .name = json_string(record, "name", "")};
    struct stream *stream = vm_meet_guest(spec, open_shell(spec, host, err), &where, welcome, err);
    if (!stream)
        error_context(err, "%s", host);
    return stream;
}

static int destroy(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    struct guest_welcome welcome = {0};
    struct stream *stream = connect_to(spec, record, &welcome, err);
    struct patience patience = vm_patience(spec);
    int result = stream ? bootstrap_destroy(stream, spec->epoch, &patience, err) : -1;
    if (stream)
        stream->close(stream);
    guest_welcome_release(&welcome);
    return result;
}

const struct driver ssh_driver = {
    .name = "ssh", .place = place, .connect = connect_to, .destroy = destroy};
