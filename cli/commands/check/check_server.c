/* The config's "server": its certificate, its address and its URL. */
#include <errno.h>
#include <sys/socket.h>

#include "actors/server/listener.h"
#include "base/certificate.h"
#include "base/clock.h"
#include "base/file.h"
#include "cli/commands/check/check_http.h"
#include "cli/ui/table.h"
#include "config/url_host.h"
#include "store/queue.h"

#define EXPIRY_WARNING_S (14 * 86400)
#define UNHEALTHY "the server there cannot run jobs; its log has the cause"

static int read_certificate(const cJSON *tls, struct buf *pem, struct validity *validity,
                            struct error *err)
{
    struct buf key = {0};
    int result = file_read(json_string(tls, "certificate", ""), MIB, pem, err);
    if (result == 0)
        result = file_read(json_string(tls, "key", ""), MIB, &key, err);
    if (result < 0)
        error_fill(err, ERR_USAGE, "Give files that the server's user can read.", "%s", err->cause);
    else if (!certificate_validity(pem, validity))
        result = error_set(err, ERR_USAGE, "Give a PEM file.", "the file has no certificate");
    else
        result = certificate_check_key(pem, &key, err);
    buf_release(&key);
    return result;
}

static int check_dates(const struct validity *validity, struct error *err)
{
    if (clock_wall() > validity->until)
        return error_set(err, ERR_FAILED, "Renew it, and restart the server.", "it expired at %s",
                         table_time(validity->until).text);
    if (clock_wall() < validity->from)
        return error_set(err, ERR_FAILED, "Check this machine's clock.",
                         "it is not valid before %s", table_time(validity->from).text);
    return 0;
}

/* The wrong host is only a warning, since a proxy in front may have a certificate of its own. */
static void check_tls(const struct checker *checker, const cJSON *server)
{
    const cJSON *tls = json_get(server, "tls");
    struct buf pem = {0}, detail = {0};
    struct validity validity = {0};
    struct url_host target;
    struct error err;
    bool is_valid =
        read_certificate(tls, &pem, &validity, &err) == 0 && check_dates(&validity, &err) == 0;
    bool expires_soon = validity.until < clock_wall() + EXPIRY_WARNING_S;
    bool lacks_host = url_host_parse(&target, json_string(server, "url", "")) &&
                      !certificate_has_host(&pem, target.host);
    buf_printf(&detail, "it matches its key, and expires %sat %s", expires_soon ? "soon, " : "",
               table_time(validity.until).text);
    if (lacks_host)
        buf_printf(&detail, "; it is not for %s, the host of \"url\"", target.host);
    checker->report(checker->context, "tls", json_string(tls, "certificate", ""), detail.data,
                    expires_soon || lacks_host, is_valid ? NULL : &err);
    buf_release(&detail);
    buf_release(&pem);
}

/* Returns 0 or an errno. The socket never listens, so a server can start meanwhile. */
static int try_bind(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool is_bound = fd >= 0 &&
                    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
                    bind(fd, address->ai_addr, address->ai_addrlen) == 0;
    close_fd(&fd);
    return is_bound ? 0 : errno;
}

static void check_occupant(const struct checker *checker, const cJSON *server,
                           const struct addrinfo *address)
{
    const char *given = json_string(server, "listen", "");
    char *name = listener_name_of(address->ai_addr, address->ai_addrlen);
    char *url = xformat("http%s://%s", json_get(server, "tls") ? "s" : "", name);
    struct error err;
    int health = check_health_at(checker, url, true, &err);
    if (health < 0) {
        /* The running server may be from before "tls" was added or removed. */
        free(url);
        url = xformat("http%s://%s", json_get(server, "tls") ? "" : "s", name);
        health = check_health_at(checker, url, true, &err);
    }
    error_fill(&err, ERR_FAILED, "Stop that program, or choose another port.",
               "something other than reins listens there");
    if (health == 0)
        checker_warn(checker, "listen", given, UNHEALTHY);
    else
        checker_report(checker, "listen", given, "a healthy server listens there", health, &err);
    free(url);
    free(name);
}

static void check_listen(const struct checker *checker, const cJSON *server)
{
    const char *given = json_string(server, "listen", "");
    struct error err;
    struct addrinfo *address = listener_resolve(given, json_get(server, "tls"), &err);
    bool needs_flag = !address;
    if (!address)
        address = listener_resolve(given, true, &err);
    if (!address) {
        checker_report(checker, "listen", given, NULL, -1, &err);
        return;
    }
    int cause = try_bind(address);
    error_fill(&err, ERR_USAGE, "Give an address of this machine.", "cannot listen there: %s",
               strerror(cause));
    if (cause == EADDRINUSE)
        check_occupant(checker, server, address);
    else if (cause == EACCES)
        checker_warn(checker, "listen", given, "this port needs CAP_NET_BIND_SERVICE");
    else if (!cause && needs_flag)
        checker_warn(checker, "listen", given,
                     "it is free, but without \"tls\", `reins serve` needs --plain-http there");
    else
        checker_report(checker, "listen", given, "it is free", cause ? -1 : 0, &err);
    freeaddrinfo(address);
}

static bool may_have_server(struct store *store)
{
    struct queue_load load = {0};
    struct error err;
    if (!store_is_shared(store))
        return store_has_other_locks(store);
    return queue_read_load(store, "", &load, &err) == 0 && load.servers;
}

static bool is_example(const char *url)
{
    struct url_host target;
    return url_host_parse(&target, url) &&
           (ends_with(target.host, ".example.com") || ends_with(target.host, ".example"));
}

/* No failure, since the address that people use need not work from this machine. */
static void check_url(const struct checker *checker, const char *url)
{
    struct error err;
    if (is_example(url)) {
        checker_warn(checker, "url", url, "it is an example's; give the server's own address");
        return;
    }
    if (!may_have_server(checker->store)) {
        checker_report(checker, "url", url, "not tried: no server is running", 0, NULL);
        return;
    }
    int health = check_health_at(checker, url, false, &err);
    char *detail = xformat("the server is not reached from here: %s", health < 0 ? err.cause : "");
    if (health > 0)
        checker_report(checker, "url", url, "a healthy server answers there", 0, NULL);
    else
        checker_warn(checker, "url", url, health < 0 ? detail : UNHEALTHY);
    free(detail);
}

void check_server(const struct checker *checker)
{
    const cJSON *server = json_get(checker->config->root, "server");
    if (json_get(server, "tls"))
        check_tls(checker, server);
    if (json_get(server, "listen"))
        check_listen(checker, server);
    if (json_get(server, "url"))
        check_url(checker, json_string(server, "url", ""));
}
