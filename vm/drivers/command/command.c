/* The operator's scripts make and end the VM. What "create" prints is the way to it, and goes into
 * the record: an ssh "address", or a "transport" whose stdin and stdout reach a shell there. */
#include <ctype.h>

#include "base/clock.h"
#include "base/text.h"
#include "vm/drivers/command/command_script.h"
#include "vm/drivers/host_program.h"
#include "vm/drivers/ssh/ssh_host.h"
#include "vm/pipe_stream.h"

#define FAREWELL_S 3

/* As a shell splits them, but nothing is expanded or run. False if a quote is left open. */
static bool split_words(const char *line, struct list *words)
{
    struct buf word = {0};
    char quote = 0;
    bool begun = false;
    for (const char *at = line; *at; at++) {
        if (!quote && isspace((unsigned char)*at)) {
            if (begun)
                list_take(words, buf_detach(&word));
            begun = false;
            continue;
        }
        begun = true;
        if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
            buf_putc(&word, *++at);
        else if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
        else
            buf_putc(&word, *at);
    }
    if (begun)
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

static bool store_way(const char *line, cJSON *record)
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

/* Only the last line counts, since the tools that a script calls print their own. */
static int read_way(const char *key, struct spawn_io *io, cJSON *record, struct error *err)
{
    buf_trim(&io->output);
    const char *text = buf_text(&io->output), *newline = memrchr(text, '\n', io->output.size);
    const char *line = newline ? newline + 1 : text;
    if (store_way(line, record))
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

static struct stream *reach(const struct vm_spec *spec, const cJSON *record,
                            struct guest_welcome *welcome, struct error *err)
{
    struct guest_place where = {.root = json_string(record, "root", ""),
                                .name = json_string(record, "name", ""),
                                .workspace = json_string(spec->settings, "workdir", NULL)};
    const char *address = json_string(record, "address", NULL);
    if (address)
        return ssh_host_meet_guest(spec, address, &where, welcome, err);
    struct list argv = {0}, env = {0};
    struct stream *stream = NULL;
    json_strings(json_get(record, "transport"), &argv);
    command_script_env(spec, record, &env);
    if (!argv.count)
        error_fill(err, ERR_GONE, NULL, "the create script did not finish");
    else if (!(stream = pipe_stream_meet_guest(spec, &(struct spawn){.argv = &argv, .env = &env},
                                               &where, welcome, err)))
        error_context(err, "%s", argv.items[0]);
    list_release(&argv);
    list_release(&env);
    return stream;
}

/* A cloud has an address for a VM well before its sshd listens. */
static int await_boot(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    double boot_s = json_number(spec->settings, "boot_s", 60);
    struct timeout timeout = {clock_steady() + boot_s, spec->cancelled};
    for (unsigned tries = 1;; tries++) {
        struct guest_welcome welcome = {0};
        struct stream *stream = reach(spec, record, &welcome, err);
        guest_welcome_release(&welcome);
        if (stream) {
            stream->close(stream);
            return 0;
        }
        if (err->kind != ERR_UNAVAILABLE)
            return -1;
        if (host_program_pause(&timeout, MIN(0.1 * tries, 2), err) < 0)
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
        result = read_way("create", &io, record, err);
    if (result == 0 && (result = await_boot(spec, record, err)) < 0)
        host_program_quote(err, &io.errors);
    spawn_io_release(&io);
    return result;
}

static int list(const struct vm_spec *spec, cJSON *records, struct error *err)
{
    if (!json_get(spec->settings, "list"))
        return 0;
    struct spawn_io io = {0};
    int result = command_script_run(spec, "list", NULL, &io, err);
    if (result == 0 && (result = host_program_read_names(&io.output, NULL, records, err)) < 0)
        host_program_quote(err, &io.errors);
    spawn_io_release(&io);
    return result;
}

/* Only the list can tell a VM that is gone from one that is out of reach. */
static int check_listed(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    cJSON *records = cJSON_CreateArray();
    const cJSON *listed;
    struct error ignored;
    bool gone = json_get(spec->settings, "list") && list(spec, records, &ignored) == 0;
    cJSON_ArrayForEach(listed, records)
        gone &= !streq(json_string(listed, "name", ""), json_string(record, "name", ""));
    cJSON_Delete(records);
    return gone ? error_set(err, ERR_GONE, NULL, "the list script no longer names the VM") : 0;
}

static struct stream *connect_to(const struct vm_spec *spec, const cJSON *record,
                                 struct guest_welcome *welcome, struct error *err)
{
    struct stream *stream = reach(spec, record, welcome, err);
    if (!stream && err->kind != ERR_CANCELLED)
        check_listed(spec, record, err);
    return stream;
}

/* Scripts may lend out machines that live on, where the job's folder and processes would stay. */
static void dismiss_guest(struct vm_spec spec, const cJSON *record)
{
    struct guest_welcome welcome = {0};
    struct error ignored;
    cJSON *hurried = cJSON_Duplicate(spec.settings, true);
    json_set_number(hurried, "silence_s", FAREWELL_S);
    spec.settings = hurried;
    struct stream *stream = reach(&spec, record, &welcome, &ignored);
    if (stream) {
        struct timeout timeout = vm_timeout(&spec);
        bootstrap_destroy(stream, spec.epoch, &timeout, &ignored);
        stream->close(stream);
    }
    guest_welcome_release(&welcome);
    cJSON_Delete(hurried);
}

static int destroy(const struct vm_spec *spec, const cJSON *record, struct error *err)
{
    dismiss_guest(*spec, record);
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
        result = read_way("resume", &io, record, err);
    spawn_io_release(&io);
    if (check_listed(spec, record, err) < 0)
        return -1;
    return result < 0 ? -1 : await_boot(spec, record, err);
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
