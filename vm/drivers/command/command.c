/* The command driver: the operator's scripts create and destroy the VM. The create script prints
 * how to connect, which is stored in the record: either an ssh "address", or a "transport" command
 * whose stdin and stdout reach a shell on the VM. */
#include <ctype.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "vm/drivers/command/command_script.h"
#include "vm/drivers/host_program.h"
#include "vm/drivers/ssh/ssh_host.h"
#include "vm/pipe_stream.h"

#define GUEST_CLEANUP_TIMEOUT_S 3

/* Splits a line into words as a shell would, but expands nothing. Returns false if a quote is not
 * closed. */
static bool split_words(const char *line, struct list *words)
{
    struct buf word = {0};
    char quote = 0;
    bool in_word = false;
    for (const char *at = line; *at; at++) {
        if (!quote && isspace((unsigned char)*at)) {
            if (in_word)
                list_take(words, buf_detach(&word));
            in_word = false;
            continue;
        }
        in_word = true;
        if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
            buf_putc(&word, *++at);
        else if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
        else
            buf_putc(&word, *at);
    }
    if (in_word)
        list_take(words, buf_detach(&word));
    return !quote;
}

static bool is_address(const char *word)
{
    const char *at = word;
    while (isalnum((unsigned char)*at) || (*at && strchr("-_.@:[]%", *at)))
        at++;
    return !*at && at > word && *word != '-' && !strchr("@:", at[-1]);
}

static bool store_endpoint(const char *line, cJSON *record)
{
    struct list words = {0};
    bool valid = utf8_valid(line, strlen(line)) && split_words(line, &words) && words.count;
    bool by_ssh = valid && words.count == 1 && is_address(words.items[0]);
    valid = by_ssh || (valid && host_program_exists(words.items[0]));
    if (valid) {
        json_set_string(record, "address", by_ssh ? words.items[0] : NULL);
        if (by_ssh)
            list_release(&words);
        json_set_strings(record, "transport", &words);
    }
    list_release(&words);
    return valid;
}

/* Stores the address or command that a script printed. Only the last line is used, because the
 * tools that a script calls print output of their own. */
static int read_endpoint(const char *key, struct spawn_io *io, cJSON *record, struct error *err)
{
    buf_trim(&io->output);
    const char *text = buf_text(&io->output), *newline = memrchr(text, '\n', io->output.size);
    const char *line = newline ? newline + 1 : text;
    if (store_endpoint(line, record))
        return 0;
    struct buf shown = {0};
    text_one_line(&shown, line, 200);
    error_fill(err, ERR_FAILED,
               "Its last line must be [user@]host[:port], or a program and its arguments.",
               "the %s script printed \"%s\", which is no ssh address and no command", key,
               buf_text(&shown));
    host_program_quote(err, &io->errors);
    buf_release(&shown);
    return -1;
}

static int place(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    (void)err;
    json_set_string(record, "root", json_string(spec->settings, "root", "/var/tmp/reins-$UID"));
    return 0;
}

static struct stream *connect_guest(const struct vm_spec *spec, const cJSON *record,
                                    struct guest_welcome *welcome, struct error *err)
{
    struct guest_options options = {.root = json_string(record, "root", ""),
                                    .name = json_string(record, "name", ""),
                                    .workspace = json_string(spec->settings, "workdir", NULL)};
    const char *address = json_string(record, "address", NULL);
    if (address)
        return ssh_host_connect_guest(spec, address, &options, welcome, err);
    struct list argv = {0}, env = {0};
    struct stream *stream = NULL;
    json_strings(json_get(record, "transport"), &argv);
    command_script_env(spec, record, &env);
    if (!argv.count)
        error_fill(err, ERR_GONE, NULL, "the create script did not finish");
    else {
        stream = pipe_stream_connect_guest(spec, &(struct spawn){.argv = &argv, .env = &env},
                                           &options, welcome, err);
        if (!stream)
            error_context(err, "%s", argv.items[0]);
    }
    list_release(&argv);
    list_release(&env);
    return stream;
}

/* Retries until the guest answers, because a cloud assigns an address long before sshd is
 * listening. */
static int await_boot(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    double boot_s = json_number(spec->settings, "boot_s", 60);
    struct timeout timeout = {clock_steady() + boot_s, spec->cancelled};
    for (unsigned tries = 1;; tries++) {
        struct guest_welcome welcome = {0};
        struct stream *stream = connect_guest(spec, record, &welcome, err);
        guest_welcome_release(&welcome);
        if (stream) {
            stream->close(stream);
            return 0;
        }
        if (err->kind != ERR_UNAVAILABLE)
            return -1;
        if (host_program_retry_wait(&timeout, MIN(0.1 * tries, 2), err) < 0)
            break;
    }
    if (err->kind == ERR_UNAVAILABLE) {
        error_context(err, "the VM did not answer within %g s", boot_s);
        error_remedy(err, "Check what the script prints, or raise \"boot_s\".");
    }
    return -1;
}

static int create(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    struct spawn_io io = {0};
    int result = command_script_create(spec, record, &io, err);
    if (result == 0)
        result = read_endpoint("create", &io, record, err);
    if (result == 0 && await_boot(spec, record, err) < 0) {
        host_program_quote(err, &io.errors);
        result = -1;
    }
    spawn_io_release(&io);
    return result;
}

static int list(const struct vm_spec *spec, cJSON *records, struct error *err)
{
    if (!json_get(spec->settings, "list"))
        return 0;
    struct spawn_io io = {0};
    int result = command_script_run(spec, "list", NULL, &io, err);
    if (result == 0 && host_program_read_names(&io.output, NULL, records, err) < 0) {
        host_program_quote(err, &io.errors);
        result = -1;
    }
    spawn_io_release(&io);
    return result;
}

/* Fails with ERR_GONE if the list script works and no longer names the VM. That is the only way to
 * tell a VM that is gone from one that is unreachable. */
static int check_listed(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    if (!json_get(spec->settings, "list"))
        return 0;
    cJSON *records = cJSON_CreateArray();
    const cJSON *listed;
    struct error list_err;
    bool gone = list(spec, records, &list_err) == 0;
    if (!gone)
        log_failure(LOG_WARN, &list_err, "cannot check whether VM %s still exists",
                    json_string(record, "name", ""));
    cJSON_ArrayForEach(listed, records)
        gone &= !streq(json_string(listed, "name", ""), json_string(record, "name", ""));
    cJSON_Delete(records);
    return gone ? error_set(err, ERR_GONE, NULL, "the list script no longer names the VM") : 0;
}

static struct stream *connect_to(const struct vm_spec *spec, const cJSON *record,
                                 struct guest_welcome *welcome, struct error *err)
{
    struct stream *stream = connect_guest(spec, record, welcome, err);
    if (!stream && err->kind != ERR_CANCELLED)
        check_listed(spec, record, err);
    return stream;
}

/* Tells the guest to clean up, if it answers quickly. The scripts may hand out long-lived machines,
 * on which the job's folder and processes would otherwise remain. */
static void clean_up_guest(struct vm_spec spec, const cJSON *record)
{
    struct guest_welcome welcome = {0};
    struct error err;
    cJSON *settings_copy = cJSON_Duplicate(spec.settings, true);
    json_set_number(settings_copy, "silence_s", GUEST_CLEANUP_TIMEOUT_S);
    spec.settings = settings_copy;
    struct stream *stream = connect_guest(&spec, record, &welcome, &err);
    struct timeout timeout = vm_timeout(&spec);
    if (!stream || bootstrap_destroy(stream, spec.epoch, &timeout, &err) < 0)
        log_failure(LOG_DEBUG, &err, "the guest on VM %s did not clean up",
                    json_string(record, "name", ""));
    if (stream)
        stream->close(stream);
    guest_welcome_release(&welcome);
    cJSON_Delete(settings_copy);
}

static int destroy(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    clean_up_guest(*spec, record);
    return command_script_destroy(spec, record, err);
}

static int suspend(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    if (!json_get(spec->settings, "suspend"))
        return error_set(err, ERR_NOT_FOUND, NULL, "the VM has no suspend script");
    struct spawn_io io = {0};
    int result = command_script_run(spec, "suspend", record, &io, err);
    spawn_io_release(&io);
    return result;
}

static int resume(const struct vm_spec *spec, cJSON *record, struct error *err)
{
    if (!json_get(spec->settings, "resume"))
        return 0;
    struct spawn_io io = {0};
    int result = command_script_run(spec, "resume", record, &io, err);
    buf_trim(&io.output);
    if (result == 0 && io.output.size)
        result = read_endpoint("resume", &io, record, err);
    spawn_io_release(&io);
    if (check_listed(spec, record, err) < 0 || result < 0)
        return -1;
    return await_boot(spec, record, err);
}

static void describe(const struct vm_spec *spec, struct buf *out)
{
    buf_puts(out, "isolation and limits are up to the scripts");
    if (!json_get(spec->settings, "list"))
        buf_puts(out, "; with no \"list\", a VM that is gone looks like one that is out of reach");
}

const struct driver command_driver = {.name = "command",
                                      .place = place,
                                      .create = create,
                                      .connect = connect_to,
                                      .destroy = destroy,
                                      .suspend = suspend,
                                      .resume = resume,
                                      .list = list,
                                      .describe = describe};
