#include "vm/guest/proxy.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "vm/box/box_layout.h"
#include "vm/guest/guest.h"
#include "vm/guest/java_trust.h"

#define BUNDLE "trusted.pem"
#define JAVA_STORE "trusted.jks"
#define APT_SETTINGS "apt.conf"

static int listener = -1;
static unsigned port;
static bool has_server;
static struct list variables;

static void start_listening(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, 1024) < 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0)
        close_fd(&listener);
    port = ntohs(address.sin_port);
}

/* Sets each of the space-separated variables to `value`, of which it takes ownership. */
static void set_each(const char *spaced_names, char *value)
{
    struct list names = {0};
    list_split(&names, spaced_names, ' ');
    for (size_t i = 0; i < names.count; i++)
        list_take(&variables, xformat("%s=%s", names.items[i], value));
    list_release(&names);
    free(value);
}

/* Replaces the file atomically, because a running command may be reading it. */
static void replace_file(const char *name, const struct buf *text)
{
    unlinkat(guest.folder_fd, "draft", 0);
    if (file_create_at(guest.folder_fd, "draft", 0644, text->data, text->size) == 0)
        renameat(guest.folder_fd, "draft", guest.folder_fd, name);
}

/* Makes common tools trust the broker's certificates. Their variables replace the system's CA
 * bundle, so the new bundle includes that one too. */
static void install_certificates(const char *certificates)
{
    static const char *const bundles[] = {"/etc/ssl/certs/ca-certificates.crt",
                                          "/etc/pki/tls/certs/ca-bundle.crt",
                                          "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
    struct buf text = {0};
    for (size_t i = 0; !text.size && i < COUNT(bundles); i++)
        file_read_at(AT_FDCWD, bundles[i], O_NONBLOCK, 16 * MIB, &text);
    buf_end_line(&text);
    buf_puts(&text, certificates);
    replace_file(BUNDLE, &text);
    struct buf store = {0};
    java_trust_store(text.data, &store);
    replace_file(JAVA_STORE, &store);
    buf_release(&store);
    buf_resize(&text, 0);
    buf_printf(&text, "Acquire::https::CAInfo \"%s/" BUNDLE "\";\n", guest.folder);
    replace_file(APT_SETTINGS, &text);
    buf_release(&text);
    set_each("SSL_CERT_FILE CURL_CA_BUNDLE GIT_SSL_CAINFO REQUESTS_CA_BUNDLE PIP_CERT "
             "NODE_EXTRA_CA_CERTS npm_config_cafile CARGO_HTTP_CAINFO",
             xformat("%s/" BUNDLE, guest.folder));
    const char *own = getenv("JAVA_TOOL_OPTIONS"); /* an image may set options of its own */
    set_each("JAVA_TOOL_OPTIONS", xformat("-Djavax.net.ssl.trustStore=%s/" JAVA_STORE "%s%s",
                                          guest.folder, own ? " " : "", own ? own : ""));
    set_each("APT_CONFIG", xformat("%s/" APT_SETTINGS, guest.folder));
}

/* Writes the port and password for a local sandbox's process 1, which redirects direct connections
 * to the proxy. */
static void write_proxy_file(const char *credential)
{
    struct buf text = {0};
    buf_printf(&text, "%u %s", port, credential);
    replace_file(BOX_PROXY_FILE, &text);
    buf_release(&text);
}

void proxy_configure(struct frame *frame)
{
    char *credential = frame_text(frame);
    list_release(&variables);
    frame_list(frame, &variables, SIZE_MAX);
    char *certificates = frame_text(frame);
    if (listener < 0)
        start_listening();
    if (listener >= 0)
        set_each("http_proxy https_proxy HTTP_PROXY HTTPS_PROXY",
                 xformat("http://%s@127.0.0.1:%u", credential, port));
    if (listener >= 0 && streq(guest.folder, BOX_JOB))
        write_proxy_file(credential);
    if (*certificates)
        install_certificates(certificates);
    has_server = true;
    free(credential);
    free(certificates);
}

const struct list *proxy_variables(void)
{
    return &variables;
}

int proxy_listener(void)
{
    return has_server ? listener : -1;
}

void proxy_detach(void)
{
    has_server = false;
}

void proxy_forget(void)
{
    close_fd(&listener);
    list_release(&variables);
}
