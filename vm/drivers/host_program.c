#include "vm/drivers/host_program.h"

#include <ctype.h>
#include <fnmatch.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"

#define MAX_QUOTED 600

static const char default_variables[] =
    "PATH HOME USER LOGNAME LANG LC_* TZ TMPDIR XDG_* SSH_AUTH_SOCK DBUS_SESSION_BUS_ADDRESS "
    "SSL_CERT_FILE SSL_CERT_DIR HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy "
    "KUBECONFIG KUBERNETES_SERVICE_* DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG DOCKER_CERT_PATH "
    "DOCKER_TLS_VERIFY CONTAINER_HOST CONTAINERS_* REGISTRY_AUTH_FILE";

void host_program_env(const struct vm_spec *spec, struct list *env)
{
    struct list patterns = {0};
    list_split(&patterns, default_variables, ' ');
    json_strings(json_get(spec->settings, "pass_env"), &patterns);
    for (char **setting = environ; *setting; setting++) {
        char *name = xmemdup(*setting, strcspn(*setting, "="));
        for (size_t i = 0; i < patterns.count; i++)
            if (fnmatch(patterns.items[i], name, 0) == 0)
                list_add_once(env, *setting);
        free(name);
    }
    list_release(&patterns);
}

void host_program_quote(struct error *err, const struct buf *errors)
{
    struct buf folded = {0}, line = {0};
    text_fold(&folded, buf_text(errors), errors->size);
    buf_trim(&folded);
    for (size_t i = 0; i < folded.size; i++)
        if (folded.data[i] == '\n')
            folded.data[i] = ' ';
    const char *text = buf_text(&folded);
    text_one_line(&line, text + utf8_floor(text, folded.size - MIN(folded.size, MAX_QUOTED)),
                  MAX_QUOTED + 4);
    if (line.size && err->kind != ERR_CANCELLED) {
        struct error original = *err;
        error_fill(err, original.kind, original.remedy, "%s: %s", original.cause, line.data);
    }
    buf_release(&folded);
    buf_release(&line);
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool host_program_exists(const char *name)
{
    if (strchr(name, '/'))
        return is_program(name);
    struct list folders = {0};
    const char *search = getenv("PATH");
    bool found = false;
    list_split(&folders, search ? search : "/bin:/usr/bin", ':');
    for (size_t i = 0; i < folders.count && !found; i++) {
        char *path = path_join(folders.items[i], name);
        found = is_program(path);
        free(path);
    }
    list_release(&folders);
    return found;
}

static bool is_name(const char *line)
{
    while (isalnum((unsigned char)*line) || *line == '-' || *line == '_' || *line == '.')
        line++;
    return !*line;
}

int host_program_read_names(const struct buf *listing, const char *host, cJSON *records,
                            struct error *err)
{
    struct list lines = {0};
    struct buf shown = {0};
    list_split(&lines, buf_text(listing), '\n');
    for (size_t i = 0; i < lines.count && !shown.size; i++) {
        if (!is_name(lines.items[i])) {
            buf_putc(&shown, '"');
            text_one_line(&shown, lines.items[i], 200);
        } else if (starts_with(lines.items[i], "reins-")) {
            cJSON *record = json_push(records);
            json_set_string(record, "name", lines.items[i]);
            if (host)
                json_set_string(record, "host", host);
        }
    }
    int result = 0;
    if (shown.size)
        result = error_set(err, ERR_FAILED, "Make it print one VM name per line.",
                           "the list of VMs has the line %s\"", shown.data);
    buf_release(&shown);
    list_release(&lines);
    return result;
}

int host_program_retry_wait(const struct timeout *timeout, double seconds, struct error *err)
{
    for (double end = clock_steady() + seconds; clock_steady() < end; poll(NULL, 0, 20)) {
        if (timeout->cancelled && *timeout->cancelled)
            return error_set(err, ERR_CANCELLED, NULL, "cancelled");
        if (clock_steady() > timeout->deadline) {
            err->kind = ERR_UNAVAILABLE;
            return -1;
        }
    }
    return 0;
}
